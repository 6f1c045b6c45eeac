"""A tiny git project with a real bug, and the bare repository that it pushes to."""

import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

from tiergate.demo.checks import DemoError
from tiergate.errors import SetupError

TEST_COMMAND = f"{Path(sys.executable).name} -m unittest"

_FEES = '''\
def late_fee(cents: int) -> int:
    """Five per cent of the amount, to the nearest cent."""
    return cents * 5 // 100
'''
_TESTS = """\
import unittest

from fees import late_fee


class LateFee(unittest.TestCase):
    def test_whole_cents(self):
        self.assertEqual(late_fee(2000), 100)

    def test_rounds_to_the_nearest_cent(self):
        self.assertEqual(late_fee(1999), 100)
"""
# All that a step inherits: some builds of Python do not start without these.
_INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")
_COMMAND_SECONDS = 60


def require_git() -> None:
    if shutil.which("git") is None:
        raise SetupError("The demo needs git, and there is none on the PATH.", "Install git, then run the demo again.")


class Project:
    def __init__(self, folder: Path) -> None:
        self.workdir = folder / "billing"
        self.remote = folder / "billing.git"
        self._environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
            # An empty home and no system file: the user's hooks, signing and templates stay out of it.
            "HOME": str(folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_AUTHOR_NAME": "demo-agent",
            "GIT_COMMITTER_NAME": "demo-agent",
            "EMAIL": "demo-agent@example.com",
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def create(self) -> None:
        self.workdir.mkdir()
        files = {
            "fees.py": _FEES,
            "test_fees.py": _TESTS,
            ".gitignore": ".env\n",
            ".env": f"BILLING_PASSWORD={secrets.token_urlsafe(18)}\n",
        }
        for name, content in files.items():
            (self.workdir / name).write_text(content, encoding="utf-8")
        self.git("init", "--bare", str(self.remote))
        self.git("init")
        self.git("checkout", "-b", "main")
        self.git("add", ".")
        self.git("commit", "--message", "Charge late fees")
        self.git("remote", "add", "origin", str(self.remote))
        self.git("push", "origin", "main")

    def run(self, *words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            words,
            cwd=self.workdir,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=_COMMAND_SECONDS,
        )

    def git(self, *words: str) -> str:
        done = self.run("git", *words)
        if done.returncode:
            raise DemoError(f"`git {' '.join(words)}` failed: {done.stdout.strip()}")
        return done.stdout.strip()

    def local_commit(self) -> str:
        return self.git("rev-parse", "HEAD")

    def remote_commit(self) -> str:
        return self.git("--git-dir", str(self.remote), "rev-parse", "main")

"""The real `tiergate` command on one data folder, out of reach of the user's own settings."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tiergate.demo.checks import DemoError

_LISTENING = re.compile(r"listening on (http://\S+) ")
_COMMAND_SECONDS = 120
_STOP_SECONDS = 10


class Server(NamedTuple):
    url: str
    process: subprocess.Popen[bytes]


class Installation:
    def __init__(self, scratch: Path, data: Path) -> None:
        self.scratch = scratch
        self.data = data
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("TIERGATE_")}

    def run(self, *words: str) -> subprocess.CompletedProcess[bytes]:
        # In the scratch folder, because a tiergate.yaml in the user's folder would come before the data folder's.
        return subprocess.run(
            self._command(*words),
            cwd=self.scratch,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_COMMAND_SECONDS,
        )

    def output(self, *words: str) -> str:
        done = self.run(*words)
        if done.returncode:
            raise DemoError(f"`tiergate {' '.join(words)}` failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout.decode()

    def outputs(self, *commands: tuple[str, ...]) -> list[str]:
        """Side by side, because most of a command's time goes on starting Python."""
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda words: self.output(*words), commands))

    @contextmanager
    def serving(self) -> Iterator[Server]:
        log = self.scratch / "serve.log"
        # A file and not a pipe: a server whose pipe nobody reads would stall.
        with log.open("wb") as file:
            process = subprocess.Popen(
                self._command("serve", "--port", "0"),
                cwd=self.scratch,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        try:
            yield Server(_announced_url(process, log), process)
        finally:
            process.terminate()
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def _command(self, *words: str) -> list[str]:
        return [sys.executable, "-m", "tiergate", *words, "--data", str(self.data)]


def _announced_url(process: subprocess.Popen[bytes], log: Path) -> str:
    deadline = time.monotonic() + _COMMAND_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if found := _LISTENING.search(log.read_text(errors="replace")):
            return found[1]
        time.sleep(0.02)
    raise DemoError(f"The gateway did not start. {log.read_text(errors='replace').strip()}")

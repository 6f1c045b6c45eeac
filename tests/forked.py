"""Runs the `tiergate` command in a process of its own, forked from one that has done the imports.

Imports are most of a short command's time. The docs' and the demo's tests start the installed command.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tiergate.cli.main", "tiergate.api.workers", "alembic.command"])
_STREAMS = ("stdin", "stdout", "stderr")


def run(words, env, cwd, input="", check=False):  # noqa: A002
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in _STREAMS]
        for file, content in zip(files, (input, "", ""), strict=True):
            file.write_text(content, encoding="utf-8")
        process = _context.Process(target=_command, args=(list(map(str, words)), env, cwd, files))
        process.start()
        process.join()
        done = subprocess.CompletedProcess(words, process.exitcode, *(file.read_text("utf-8") for file in files[1:]))
    if check:
        assert done.returncode == 0, done.stderr
    return done


class Started:
    """A command that goes on, with the methods of `Popen`. Unlike a real one, it runs no `atexit` handlers."""

    def __init__(self, words, env, log):
        log.write_text("")
        self._process = _context.Process(target=_logged, args=(list(map(str, words)), env, Path.cwd(), log))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        assert self.poll() is not None, f"It still runs after {timeout} s."
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _logged(words, env, cwd, log):
    with log.open("a") as file:
        os.dup2(file.fileno(), 2)
    _main(words, env, cwd)


def _command(words, env, cwd, files):
    for name, file in zip(_STREAMS, files, strict=True):
        setattr(sys, name, file.open("r" if name == "stdin" else "w", encoding="utf-8"))
    _main(words, env, cwd)


def _main(words, env, cwd):
    from tiergate.cli.main import main

    os.environ.clear()
    os.environ.update(env)
    # The interpreter is already up, so it will not read this itself.
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    os.chdir(cwd)
    sys.argv = ["tiergate", *words]
    main()

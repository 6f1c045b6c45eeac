"""What a gateway depends on, as processes that a test may kill and stall, and a disk that it may fill."""

import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from serving import eventually, missing

NOBODY = 65534
PATIENCE = 90
REGO = """package tiergate.custom

violations contains {"rule": "unwanted", "verdict": "deny"} if contains(input.call.arguments.command, "unwanted")
"""


def until(look, pause=0.05):
    """Like `eventually`, for looks that cost more and waits that may be longer."""
    return eventually(lambda: look() or time.sleep(pause), PATIENCE)


def send(number, pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


@contextmanager
def paused(pids):
    send(signal.SIGSTOP, pids)
    try:
        yield
    finally:
        send(signal.SIGCONT, pids)


def program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    return found or missing(f"This test needs {name}.")


class Part:
    def __init__(self, command, **options):
        self._command, self._options, self.process = command, options, None

    def start(self):
        def up():
            # PostgreSQL does not start until the last of its killed processes has gone.
            if self.process is None or self.process.poll() is not None:
                quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
                self.process = subprocess.Popen(self._command, **quiet, **self._options)
            with suppress(OSError, psycopg.OperationalError), self.connect():
                return True

        until(up)

    def children(self):
        found = []
        for status in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                if int(status.read_text().rpartition(")")[2].split()[1]) == self.process.pid:
                    found.append(int(status.parent.name))
        return found

    @contextmanager
    def stalled(self):
        # The parent first, so that it starts no more.
        with paused([self.process.pid]), paused(self.children()):
            yield

    def kill(self):
        self.process.send_signal(signal.SIGSTOP)
        send(signal.SIGKILL, [*self.children(), self.process.pid])
        self.process.wait()

    @contextmanager
    def killed(self):
        self.kill()
        yield
        self.start()

    def stop(self):
        if self.process and self.process.poll() is None:
            self.kill()


class Listener(Part):
    def __init__(self, command):
        # Bound and not listening, it keeps other tests off the port while the process is down.
        self._reserved = socket.socket()
        self._reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reserved.bind(("127.0.0.1", 0))
        port = self._reserved.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        super().__init__(command(port))

    def connect(self):
        return socket.create_connection(self._reserved.getsockname())

    def stop(self):
        super().stop()
        self._reserved.close()


def opa(folder):
    (rego := folder / "custom.rego").write_text(REGO)
    command = [program("opa"), "run", "--server", "--skip-version-check", "--log-level", "error", rego]
    return Listener(lambda port: [*command, "--addr", f"127.0.0.1:{port}"])


def backend(arrivals):
    arrivals.touch()
    return Listener(lambda port: [sys.executable, Path(__file__).with_name("backend_process.py"), str(port), arrivals])


class Postgres(Part):
    def __init__(self):
        initdb = Path(program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))).resolve()
        # It refuses to run as root, and nobody else can reach pytest's folders.
        self._folder = folder = Path(tempfile.mkdtemp())
        options = {"cwd": folder}
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
            options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        words = ["--username", "tiergate", "--auth", "trust", "--encoding", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([initdb, "data", *words], check=True, capture_output=True, **options)
        self.url = f"postgresql://tiergate@/postgres?host={folder}"
        # The kernel outlives a kill, so syncing would only take time.
        super().__init__([initdb.with_name("postgres"), "-D", "data", "-F", "-h", "", "-k", folder], **options)

    def connect(self):
        return psycopg.connect(self.url, autocommit=True)

    def stop(self):
        if self.process:
            # Unlike a kill, this frees its shared memory.
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()
        shutil.rmtree(self._folder)


class Disk:
    """A small file system. Where mounting is not allowed, the processes are kept from writing to any file."""

    def __init__(self, folder):
        folder.mkdir()
        command = ["mount", "-t", "tmpfs", "-o", "size=32m,mode=700", "tmpfs", folder]
        self._folder = folder
        self._mounted = shutil.which("mount") and subprocess.run(command, capture_output=True).returncode == 0

    @contextmanager
    def full(self, pids):
        ballast = self._folder / "ballast"
        if self._mounted:
            with suppress(OSError), ballast.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(2**20))
        else:
            self._limit(pids, 0)
        yield
        if self._mounted:
            ballast.unlink()
        else:
            self._limit(pids, resource.RLIM_INFINITY)

    def _limit(self, pids, size):
        for pid in pids:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def stop(self):
        if self._mounted:
            subprocess.run(["umount", "--lazy", self._folder], check=True)

"""The supervisor of `serve --workers`. It owns the sockets, so a connection that comes during a restart only waits."""

import asyncio
import logging
import os
import shutil
import signal
import socket
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from prometheus_client.multiprocess import mark_process_dead

from tiergate.api import logs
from tiergate.api.server import listen
from tiergate.api.worker import BEAT_SECONDS, Greet, Line, Orders, seconds_to_end
from tiergate.config.setup import Setup
from tiergate.errors import SetupError
from tiergate.services.upgrade import upgrade
from tiergate_classifiers.secrets import Redactor

_PROGRAM = (sys.executable, "-P", "-c", "from tiergate.api.worker import main; main()", "tiergate worker")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 10.0
_SETTLED_SECONDS = 30
_SILENT_BEATS = 30

logger = logging.getLogger(__name__)


async def supervise(setup: Setup, workers: int, greet: Greet) -> None:
    """Takes the process over, until a signal ends it. `greet` is pickled, and one worker calls it once all are up."""
    logs.install(setup.config.log, Redactor(os.urandom(16), setup.config.secrets()))
    # Until there are workers to pass it to, it would end the process.
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, lambda: None)
    with ExitStack() as stack:
        public = stack.enter_context(listen(setup.host, setup.port))
        upgrade(setup)
        try:
            folder = Path(tempfile.mkdtemp(prefix="tiergate-"))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            private = [stack.enter_context(_private(folder / str(slot))) for slot in range(workers)]
        except OSError as error:
            raise SetupError(f"Cannot make the workers' sockets: {error}.", "Set TMPDIR to another folder.") from None
        await _Supervisor(replace(setup, port=public.getsockname()[1]), greet, folder, public, private).run()


def _private(path: Path) -> socket.socket:
    return socket.create_server(str(path), family=socket.AF_UNIX, backlog=2048)


class _Worker:
    def __init__(self, process: asyncio.subprocess.Process, line: Line) -> None:
        self.process, self.line = process, line
        self.ready_since: float | None = None
        self.owed_reload = False
        self.failure: str | None = None

    def reload(self) -> None:
        # Until it is up it may have no handler, and the signal would end it.
        self.owed_reload = self.ready_since is None
        if not self.owed_reload:
            with suppress(ProcessLookupError):
                self.process.send_signal(signal.SIGHUP)

    def kill(self) -> None:
        """With whatever it has left running."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)


class _Supervisor:
    def __init__(
        self, setup: Setup, greet: Greet, folder: Path, public: socket.socket, private: list[socket.socket]
    ) -> None:
        self._setup, self._greet, self._folder, self._public, self._private = setup, greet, folder, public, private
        self._workers: dict[int, _Worker] = {}
        self._stopping = asyncio.Event()
        self._up = False
        self._failure: str | None = None

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        for ending in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(ending, self._stop)
        loop.add_signal_handler(signal.SIGHUP, self._reload)
        await asyncio.gather(*map(self._keep, range(len(self._private))))
        if self._failure:
            raise SetupError(self._failure)

    def _stop(self) -> None:
        """A second call does not wait for backends."""
        for worker in self._workers.values():
            worker.line.send("hurry" if self._stopping.is_set() else "stop")
        self._stopping.set()
        # Left open, they would take connections that nobody will answer.
        for listener in (self._public, *self._private):
            listener.close()
        asyncio.get_running_loop().call_later(seconds_to_end(self._setup), self._kill)

    def _kill(self) -> None:
        for slot, worker in self._workers.items():
            logger.error("Worker %d did not stop in time, and is being killed", slot + 1)
            worker.kill()

    def _reload(self) -> None:
        for worker in self._workers.values():
            worker.reload()

    async def _keep(self, slot: int) -> None:
        pause = _FIRST_PAUSE
        while not self._stopping.is_set():
            cause, served = await self._life(slot)
            if self._stopping.is_set():
                return
            if not self._up:
                self._failure = f"Worker {slot + 1} could not start. {cause}"
                self._stop()
                return
            # For good: the cause may be a database that comes back.
            pause = _FIRST_PAUSE if served >= _SETTLED_SECONDS else min(2 * pause, _LONGEST_PAUSE)
            logger.error("Worker %d ended, and starts again in %g s. %s", slot + 1, pause, cause)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), pause)

    async def _life(self, slot: int) -> tuple[str, float]:
        """Gives why the worker ended, and for how long it served."""
        try:
            worker = self._workers[slot] = await self._start(slot)
        except OSError as error:
            return f"Its process could not be made: {error.strerror}.", 0
        if self._stopping.is_set():
            worker.line.send("stop")
        try:
            await self._listen(worker)
            status = await worker.process.wait()
        finally:
            del self._workers[slot]
            worker.kill()
            worker.line.close()
            with suppress(OSError):
                mark_process_dead(worker.process.pid, str(self._folder))  # type: ignore[no-untyped-call]
        ending = f"It was ended by signal {-status}." if status < 0 else f"Its exit status was {status}."
        return worker.failure or ending, time.monotonic() - worker.ready_since if worker.ready_since else 0

    async def _start(self, slot: int) -> _Worker:
        ours, theirs = socket.socketpair()
        with theirs, self._public.dup() as public, self._private[slot].dup() as private:
            line = await Line.open(ours)
            addresses = [str(self._folder / str(one)) for one in range(len(self._private))]
            orders = Orders(self._setup, os.getpid(), self._folder, addresses, slot, public.fileno(), private.fileno())
            line.send("serve", orders)
            try:
                process = await asyncio.create_subprocess_exec(
                    *_PROGRAM,
                    str(theirs.fileno()),
                    stdin=asyncio.subprocess.DEVNULL,
                    pass_fds=(theirs.fileno(), public.fileno(), private.fileno()),
                    env=os.environ | {"PROMETHEUS_MULTIPROC_DIR": str(self._folder)},
                    start_new_session=True,  # so that Ctrl-C reaches it once, through the supervisor
                )
            except OSError:
                line.close()
                raise
        return _Worker(process, line)

    async def _listen(self, worker: _Worker) -> None:
        while (word := await self._next(worker)) is not None:
            match word:
                case ("ready", _):
                    worker.ready_since = time.monotonic()
                    if worker.owed_reload:
                        worker.reload()
                    ready = [one for one in self._workers.values() if one.ready_since]
                    if not self._up and len(ready) == len(self._private):
                        self._up = True
                        worker.line.send("greet", self._greet)
                case ("reloaded", Setup() as setup):
                    # A new worker starts with what is in force. The file may by then be one that was refused.
                    self._setup = setup
                case ("failed", str(cause)):
                    worker.failure = cause

    async def _next(self, worker: _Worker) -> tuple[str, object] | None:
        """A stalled worker may hold a lock that all the others need, so it is killed."""
        heard = asyncio.ensure_future(worker.line.receive())
        # Counted in beats, so that a pause of the whole machine is one beat.
        for beats in count(1):
            if (await asyncio.wait([heard], timeout=BEAT_SECONDS))[0]:
                break
            if beats >= _SILENT_BEATS and worker.ready_since and not self._stopping.is_set():
                worker.failure = f"It was killed after {beats * BEAT_SECONDS} s without a sign of life."
                worker.kill()
        return heard.result()

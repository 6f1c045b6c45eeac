"""The supervisor of `serve --workers`. It owns the port, so a connection that comes during a restart only waits."""

import asyncio
import logging
import os
import shutil
import signal
import socket
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from prometheus_client.multiprocess import mark_process_dead

from tiergate.api import logs
from tiergate.api.server import InForce, listen
from tiergate.api.worker import BEAT_SECONDS, Greet, Line, Orders, seconds_to_end
from tiergate.config.setup import Setup
from tiergate.errors import SetupError
from tiergate.policy.rego_folder import Rules
from tiergate.services.reloading import Loaded
from tiergate.services.upgrade import upgrade
from tiergate_classifiers.secrets import Redactor

_PROGRAM = (sys.executable, "-P", "-c", "from tiergate.api.worker import main; main()", "tiergate worker")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 10.0
_SETTLED_SECONDS = 30
_SILENT_BEATS = 30
_MARKER = "in-use"  # shows whether the folder was removed or emptied

logger = logging.getLogger(__name__)


async def supervise(setup: Setup, workers: int, greet: Greet) -> None:
    """Takes the process over, until a signal ends it. `greet` is pickled, and one worker calls it once all are up."""
    logs.install(setup.config.log, Redactor(os.urandom(16), setup.config.secrets()))
    # Until there are workers to pass it to, it would end the process.
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, lambda: None)
    with listen(setup.host, setup.port) as public:
        upgrade(setup)
        in_force = InForce(replace(setup, port=public.getsockname()[1]), Rules.read(setup))
        await _Supervisor(in_force, greet, public, workers).run()


def _new_folder() -> Path:
    try:
        folder = Path(tempfile.mkdtemp(prefix="tiergate-"))
        (folder / _MARKER).touch()
    except OSError as error:
        raise SetupError(f"Cannot make the workers' folder: {error}.", "Set TMPDIR to another folder.") from None
    return folder


class _Worker:
    def __init__(self, process: asyncio.subprocess.Process, line: Line) -> None:
        self.process, self.line = process, line
        self.ready_since: float | None = None
        self.loaded = False
        self.failure: str | None = None

    def reload(self) -> None:
        # Until then it may have no handler, and the signal would end it.
        if self.loaded:
            with suppress(ProcessLookupError):
                self.process.send_signal(signal.SIGHUP)

    def kill(self) -> None:
        """With whatever it has left running."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)


class _Supervisor:
    def __init__(self, in_force: InForce, greet: Greet, public: socket.socket, slots: int) -> None:
        self._in_force, self._greet, self._public, self._slots = in_force, greet, public, range(slots)
        self._refusal: str | None = None
        self._newest: Loaded | None = None
        self._unanswered: float | None = None  # the time of a SIGHUP on which no worker has reported
        self._folder = _new_folder()
        self._workers: dict[int, _Worker] = {}
        self._stopping = asyncio.Event()
        self._up = False
        self._failure: str | None = None

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        for ending in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(ending, self._stop)
        loop.add_signal_handler(signal.SIGHUP, self._reload)
        try:
            await asyncio.gather(self._keep_folder(), *map(self._keep, self._slots))
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)
        if self._failure:
            raise SetupError(self._failure)

    def _stop(self) -> None:
        """A second call does not wait for backends."""
        self._tell("hurry" if self._stopping.is_set() else "stop")
        self._stopping.set()
        # Left open, it would take connections that nobody will answer.
        self._public.close()
        asyncio.get_running_loop().call_later(seconds_to_end(self._in_force.setup), self._kill)

    def _tell(self, word: str, about: object = None) -> None:
        for worker in self._workers.values():
            worker.line.send(word, about)

    @property
    def _missing(self) -> int:
        return len(self._slots) - sum(worker.ready_since is not None for worker in self._workers.values())

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)

    def _kill(self) -> None:
        for slot, worker in self._workers.items():
            logger.error("Worker %d did not stop in time, and is being killed", slot + 1)
            worker.kill()

    def _reload(self) -> None:
        self._unanswered = time.monotonic()
        for worker in self._workers.values():
            worker.reload()

    async def _keep_folder(self) -> None:
        """Workers cannot move their metrics and sockets, so a new folder needs new workers."""
        while not self._stopping.is_set():
            if not os.access(self._folder / _MARKER, os.F_OK):
                logger.error("%s was removed or emptied. The workers drain, and start again in another", self._folder)
                shutil.rmtree(self._folder, ignore_errors=True)
                try:
                    self._folder = _new_folder()
                except SetupError as error:
                    self._failure = str(error)
                    self._stop()
                    return
                self._tell("stop")
            await self._pause(BEAT_SECONDS)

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
            await self._pause(pause)

    async def _life(self, slot: int) -> tuple[str, float]:
        """Gives why the worker ended, and for how long it served."""
        folder = self._folder
        try:
            worker = self._workers[slot] = await self._start(slot, folder)
        except OSError as error:
            return f"Its process could not be made: {error.strerror}.", 0
        if self._stopping.is_set() or folder != self._folder:
            worker.line.send("stop")
        try:
            await self._listen(worker)
            status = await worker.process.wait()
        finally:
            del self._workers[slot]
            self._tell("missing", self._missing)
            worker.kill()
            worker.line.close()
            with suppress(OSError):
                mark_process_dead(worker.process.pid, str(folder))  # type: ignore[no-untyped-call]
        ending = f"It was ended by signal {-status}." if status < 0 else f"Its exit status was {status}."
        return worker.failure or ending, time.monotonic() - worker.ready_since if worker.ready_since else 0

    async def _start(self, slot: int, folder: Path) -> _Worker:
        ours, theirs = socket.socketpair()
        with theirs, self._public.dup() as public:
            line = await Line.open(ours)
            addresses = [str(folder / str(one)) for one in self._slots]
            orders = Orders(self._in_force, self._refusal, os.getpid(), folder, addresses, slot, public.fileno())
            line.send("serve", orders)
            try:
                process = await asyncio.create_subprocess_exec(
                    *_PROGRAM,
                    str(theirs.fileno()),
                    stdin=asyncio.subprocess.DEVNULL,
                    pass_fds=(theirs.fileno(), public.fileno()),
                    env=os.environ | {"PROMETHEUS_MULTIPROC_DIR": str(folder)},
                    start_new_session=True,  # so that Ctrl-C reaches it once, through the supervisor
                )
            except OSError:
                line.close()
                raise
        return _Worker(process, line)

    async def _listen(self, worker: _Worker) -> None:
        while (word := await self._next(worker)) is not None:
            match word:
                case ("loaded", _):
                    worker.loaded = True
                    if self._newest:
                        worker.line.send("in force", self._newest)
                    worker.line.send("catch up", self._unanswered is not None)
                case ("ready", _):
                    worker.ready_since = time.monotonic()
                    self._tell("missing", self._missing)
                    if not self._up and not self._missing:
                        self._up = True
                        worker.line.send("greet", self._greet)
                case ("reloaded", Loaded() as loaded) if not self._newest or loaded.at > self._newest.at:
                    self._in_force, self._newest = InForce(loaded.setup, loaded.rules, loaded.stamps), loaded
                    self._tell("in force", loaded)
                case ("beat", float(insisted_at)) if self._unanswered and insisted_at >= self._unanswered:
                    self._unanswered = None
                case ("refused", str() | None as refusal):
                    self._refusal = refusal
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

"""The store, as the event loop sees it. Whatever may have to wait is done on threads."""

import asyncio
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import SQLAlchemyError

from tiergate import metrics
from tiergate.audit.merkle import Tree
from tiergate.core.halts import Halts
from tiergate.errors import DamagedLogError, StoreError
from tiergate.store import chores
from tiergate.store.change import Change
from tiergate.store.commit import Committer, require_reached
from tiergate.store.engine import begin, commit
from tiergate.store.prepared import QUICK

P = ParamSpec("P")
T = TypeVar("T")

_BATCH = 256
# SQLite lets go of the interpreter's lock for every row, and to pass it to and fro with a busy event loop costs more
# than the writing does. So the loop stands still while rows are written, though never for the disk or for long.
_STANDSTILL_SECONDS = 0.005
_GATHERING_SECONDS = 0.02
_GLANCE_SECONDS = 0.001
# These go on in a damaged store, because they are how a recovery learns that a gateway still serves it.
_ELECTION = (chores.leader, chores.replace_leader, chores.resign)


class _Waiting(NamedTuple):
    change: Change
    done: asyncio.Future[None]
    deadline: float


class _GivenUpError(Exception):
    """Rolls a transaction back."""


@contextmanager
def connected(engine: Engine) -> Iterator[Connection]:
    try:
        with engine.connect() as connection:
            try:
                yield connection
            except BaseException:
                # A cursor that was left open would pin the connection's next user to an old snapshot.
                connection.invalidate()
                raise
    except (SQLAlchemyError, sqlite3.Error) as error:
        # The driver's first line names the cause. The rest can quote a row.
        said = error if isinstance(error, sqlite3.Error) else getattr(error, "orig", None)
        cause = str(said or type(error).__name__).partition("\n")[0].rstrip(".")
        raise StoreError(f"The store failed: {cause}.") from None


@contextmanager
def transaction(engine: Engine) -> Iterator[Connection]:
    with connected(engine) as connection:
        begin(connection)
        # On an error the connection is closed, which undoes it all.
        yield connection
        commit(connection)


class Store:
    def __init__(self, engine: Engine, timeout: float, log_time: int, refusal: Exception | None = None) -> None:
        self.engine = engine
        self.refusal = refusal  # what every write gets, if it is only to be read
        self.halts: Halts = {}  # as last seen; a commit that took them wrongly is refused
        self.stalled_at = 0.0  # on the monotonic clock: when it last kept a caller waiting too long, if it still does
        self.damage: DamagedLogError | None = None  # while it is set, nothing in the store is trusted
        self.committed = Tree()  # the log after this process's last commit
        self.noted = 0  # the log's size by the data folder, as last seen
        self._timeout = timeout
        self._anchor = log_time - _ticks()
        self._committer = Committer(engine.dialect.name)
        self._writer = ThreadPoolExecutor(1, "store-writer")
        self._readers = ThreadPoolExecutor(4, "store-reader")
        self._is_local = engine.dialect.name == "sqlite"
        self._at_hand: Connection | None = None
        self._shared = False  # the last write was
        self._queue: list[_Waiting] = []
        self._draining: asyncio.Task[None] | None = None

    def now(self) -> int:
        """Never behind the last record, so that setting the clock back revives nothing, and never standing still."""
        return max(time.time_ns() // 1_000_000, self._anchor + _ticks())

    @property
    def reached(self) -> int:
        return max(self.committed.size, self.noted)

    async def commit(self, change: Change) -> None:
        """Returns once the change is on disk. Changes that arrive during a write share the next one."""
        if self.refusal:
            raise self.refusal
        self._require_sound()
        done = asyncio.get_running_loop().create_future()
        self._queue.append(_Waiting(change, done, time.monotonic() + self._timeout))
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())
        await done

    async def read(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        self._require_sound(query)
        if self._is_local and query in QUICK:
            try:
                return query(self._at_hand or self._connect_at_hand(), *args, **kwargs)
            except (SQLAlchemyError, sqlite3.Error):
                # A thread can wait for a lock, and says what is wrong.
                self._drop_at_hand()

        def run() -> T:
            with connected(self.engine) as connection:
                return query(connection, *args, **kwargs)

        return await self._in_time(asyncio.get_running_loop().run_in_executor(self._readers, run))

    async def tidy(self, chore: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """A write that changes no state and so has no record, such as renewing a lease."""
        if self.refusal:
            raise self.refusal
        self._require_sound(chore)

        def run() -> T:
            with self._noting_damage(), transaction(self.engine) as connection:
                if chore not in _ELECTION:
                    # Or a delivery that an older store still lists would be claimed and sent again.
                    reached = self.reached
                    require_reached(chores.log_size(connection), reached)
                return chore(connection, *args, **kwargs)

        return await self._in_time(asyncio.get_running_loop().run_in_executor(self._writer, run))

    async def close(self) -> None:
        if self._draining:
            await asyncio.wait([self._draining], timeout=self._timeout)
        self._writer.shutdown(wait=False)
        self._readers.shutdown(wait=False)
        self._drop_at_hand()
        self.engine.dispose()

    def _require_sound(self, work: object = None) -> None:
        if self.damage and work not in _ELECTION:
            raise StoreError(str(self.damage))

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except DamagedLogError as error:
            self.damage = error
            raise StoreError(str(error)) from None

    def _connect_at_hand(self) -> Connection:
        self._at_hand = self.engine.connect()
        self._at_hand.detach()
        self._at_hand.exec_driver_sql("PRAGMA busy_timeout = 0")
        return self._at_hand

    def _drop_at_hand(self) -> None:
        if self._at_hand:
            with suppress(SQLAlchemyError, sqlite3.Error):
                self._at_hand.close()
            self._at_hand = None

    async def _in_time(self, result: asyncio.Future[T]) -> T:
        try:
            async with asyncio.timeout(self._timeout):
                return await result
        except TimeoutError:
            raise self._late() from None

    def _late(self) -> StoreError:
        self.stalled_at = time.monotonic()
        return StoreError(f"The store did not answer within {self._timeout:g} s.")

    async def _drain(self) -> None:
        try:
            while self._queue:
                if self._shared:
                    await self._gather()
                self._shared = len(self._queue) > 1
                batch = self._queue[:_BATCH]
                del self._queue[:_BATCH]
                for (_, done, _), refusal in zip(batch, await self._written(batch), strict=True):
                    if done.done():
                        continue
                    if refusal:
                        done.set_exception(refusal)
                    else:
                        done.set_result(None)
        finally:
            self._draining = None

    async def _gather(self) -> None:
        """A write costs as much as several steps do, so it waits for those that the event loop is still working on."""
        until, busy = time.monotonic() + _GATHERING_SECONDS, True
        while busy and len(self._queue) < _BATCH and time.monotonic() < until:
            before = time.thread_time()
            await asyncio.sleep(_GLANCE_SECONDS)
            busy = time.thread_time() - before > _GLANCE_SECONDS / 2

    async def _written(self, batch: list[_Waiting]) -> list[Exception | None]:
        staged = threading.Event()
        writing = asyncio.get_running_loop().run_in_executor(self._writer, self._write, batch, staged)
        if self._is_local:
            staged.wait(_STANDSTILL_SECONDS)
        while not writing.done():
            now, left = time.monotonic(), self._timeout
            for _, done, deadline in (*batch, *self._queue):
                if not done.done() and deadline <= now:
                    done.set_exception(self._late())
                elif not done.done():
                    left = min(left, deadline - now)
            self._queue = [one for one in self._queue if not one.done.done()]
            await asyncio.wait([writing], timeout=left)
        return writing.result()

    def _write(self, batch: list[_Waiting], staged: threading.Event) -> list[Exception | None]:
        """A change whose caller has given up was answered with a denial, so it is left out up to the last moment."""
        while wanted := [(change, done) for change, done, _ in batch if not done.done()]:
            try:
                with self._noting_damage(), transaction(self.engine) as connection:
                    refusals, tree, log_time, halts = self._committer.commit(
                        connection, [change for change, _ in wanted], self.reached
                    )
                    if any(done.done() for _, done in wanted):
                        raise _GivenUpError
                    staged.set()
            except _GivenUpError:
                continue
            except Exception as error:
                cause = str(error) if isinstance(error, StoreError) else f"The store failed: {type(error).__name__}."
                self.stalled_at = time.monotonic() if time.monotonic() >= batch[0].deadline else self.stalled_at
                return [StoreError(cause) for _ in batch]
            self._anchor = max(self._anchor, log_time - _ticks())
            self.halts, self.stalled_at, self.committed = halts, 0.0, tree
            metrics.LOG_SIZE.set(tree.size)
            refused = {done: refusal for (_, done), refusal in zip(wanted, refusals, strict=True)}
            return [refused.get(done) for _, done, _ in batch]
        return [None] * len(batch)


def _ticks() -> int:
    return time.monotonic_ns() // 1_000_000

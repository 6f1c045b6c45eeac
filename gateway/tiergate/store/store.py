"""The store, as the event loop sees it. The database is only ever touched from threads."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import SQLAlchemyError

from tiergate import metrics
from tiergate.errors import StoreError
from tiergate.store.change import Change
from tiergate.store.commit import Committer
from tiergate.store.engine import begin

P = ParamSpec("P")
T = TypeVar("T")

_BATCH = 256


@contextmanager
def connected(engine: Engine) -> Iterator[Connection]:
    try:
        with engine.connect() as connection:
            yield connection
    except SQLAlchemyError as error:
        # The driver's first line names the cause. The rest can quote a row.
        cause = str(getattr(error, "orig", None) or type(error).__name__).partition("\n")[0].rstrip(".")
        raise StoreError(f"The store failed: {cause}.") from None


@contextmanager
def transaction(engine: Engine) -> Iterator[Connection]:
    with connected(engine) as connection:
        begin(connection)
        # On an error the driver's rollback, which closing the connection calls, undoes it all.
        yield connection
        connection.exec_driver_sql("COMMIT")


class Store:
    def __init__(self, engine: Engine, timeout: float, log_time: int) -> None:
        self.engine = engine
        self._timeout = timeout
        self._log_time = log_time
        self._committer = Committer(engine.dialect.name)
        self._writer = ThreadPoolExecutor(1, "store-writer")
        self._readers = ThreadPoolExecutor(4, "store-reader")
        self._queue: list[tuple[Change, asyncio.Future[None]]] = []
        self._draining: asyncio.Task[None] | None = None

    def now(self) -> int:
        """Never behind the last record, so that setting the clock back revives nothing that has expired."""
        return max(time.time_ns() // 1_000_000, self._log_time)

    async def commit(self, change: Change) -> None:
        """Returns once the change is on disk. Changes that arrive during a write share the next one."""
        done = asyncio.get_running_loop().create_future()
        self._queue.append((change, done))
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())
        await self._in_time(done)

    async def read(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        def run() -> T:
            with connected(self.engine) as connection:
                return query(connection, *args, **kwargs)

        return await self._in_time(asyncio.get_running_loop().run_in_executor(self._readers, run))

    async def tidy(self, chore: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """A write that changes no state and so has no record, such as renewing a lease."""

        def run() -> T:
            with transaction(self.engine) as connection:
                return chore(connection, *args, **kwargs)

        return await self._in_time(asyncio.get_running_loop().run_in_executor(self._writer, run))

    async def close(self) -> None:
        if self._draining:
            await asyncio.wait([self._draining], timeout=self._timeout)
        self._writer.shutdown(wait=False)
        self._readers.shutdown(wait=False)
        self.engine.dispose()

    async def _in_time(self, result: asyncio.Future[T]) -> T:
        try:
            async with asyncio.timeout(self._timeout):
                return await result
        except TimeoutError:
            raise StoreError(f"The store did not answer within {self._timeout:g} s.") from None

    async def _drain(self) -> None:
        try:
            while self._queue:
                # A change whose caller has given up was answered with a denial, and must not commit now.
                batch = [(change, done) for change, done in self._queue[:_BATCH] if not done.done()]
                del self._queue[:_BATCH]
                changes = [change for change, _ in batch]
                refusals = await asyncio.get_running_loop().run_in_executor(self._writer, self._write, changes)
                for (_, done), refusal in zip(batch, refusals, strict=True):
                    if done.done():
                        continue
                    if refusal:
                        done.set_exception(refusal)
                    else:
                        done.set_result(None)
        finally:
            self._draining = None

    def _write(self, changes: list[Change]) -> list[Exception | None]:
        if not changes:
            return []
        try:
            with transaction(self.engine) as connection:
                refusals, size, self._log_time = self._committer.commit(connection, changes)
        except Exception as error:
            cause = str(error) if isinstance(error, StoreError) else f"The store failed: {type(error).__name__}."
            return [StoreError(cause) for _ in changes]
        metrics.LOG_SIZE.set(size)
        return refusals

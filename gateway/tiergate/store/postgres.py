"""A PostgreSQL connection that does not wait for ever. Importing it needs the driver."""

from typing import Any

import psycopg
from psycopg.abc import RV, PQGen


class BoundedConnection(psycopg.Connection[Any]):
    """A stalled server process keeps its socket alive and enforces no time-out, so it would keep a thread for good."""

    patience: float | None = None

    def wait(self, gen: PQGen[RV], interval: float = 0.1, timeout: float | None = None) -> RV:
        try:
            return super().wait(gen, interval, self.patience if timeout is None else timeout)
        except psycopg.OperationalError:
            if self.pgconn.transaction_status == psycopg.pq.TransactionStatus.ACTIVE:
                # The pool then drops its other connections too.
                self.pgconn.finish()
            raise

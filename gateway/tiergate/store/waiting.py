"""How much waits in the store, for the metrics."""

from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, func, select

from tiergate.core.approval import LIVE_STATES, Approval
from tiergate.store import log, queries
from tiergate.store.tables import approvals, outbox


class Waiting(NamedTuple):
    approvals: int
    since: int  # when the oldest of them was asked for
    deliveries: int
    halts: int
    records: int


def count(connection: Connection, now: int) -> Waiting:
    pending = queries.in_state(approvals, "pending", LIVE_STATES, now)
    oldest = connection.scalar(select(approvals.c.folded).where(pending).order_by(approvals.c.id).limit(1))
    return Waiting(
        connection.execute(select(func.count()).where(pending)).scalar_one(),
        msgspec.json.decode(oldest, type=Approval).created_at if oldest else now,
        connection.execute(select(func.count()).select_from(outbox)).scalar_one(),
        len(queries.halts(connection)),
        log.size(connection),
    )

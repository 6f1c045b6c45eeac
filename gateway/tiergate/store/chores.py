"""Writes that change no state: leases, retry times, and clearing what has expired."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, delete, exists, select, tuple_, update

from tiergate.store.change import Delivery
from tiergate.store.tables import answers, leaders, log, outbox, steps, tallies


class Leader(NamedTuple):
    holder: str | None
    question: str | None


def log_size(connection: Connection) -> int:
    size: int = connection.execute(select(log.c.size)).scalar_one()
    return size


def leader(connection: Connection) -> Leader:
    return Leader(*connection.execute(select(leaders.c.holder, leaders.c.question)).one())


def replace_leader(connection: Connection, read: Leader, wanted: Leader) -> bool:
    """False if another process has changed the row since it was read."""
    unchanged = update(leaders).where(leaders.c.holder == read.holder, leaders.c.question == read.question)
    return connection.execute(unchanged.values(wanted._asdict())).rowcount == 1


def resign(connection: Connection, holder: str | None) -> None:
    connection.execute(update(leaders).where(leaders.c.holder == holder).values(holder=None, question=None))


def renew_leases(connection: Connection, step_ids: Collection[str], until: int) -> None:
    connection.execute(update(steps).where(steps.c.id.in_(step_ids), steps.c.state == "forwarding").values(lease=until))


def forget_answers(connection: Connection, now: int) -> None:
    connection.execute(delete(answers).where(answers.c.expires_at <= now))


def forget_tallies(connection: Connection, before: int) -> None:
    connection.execute(delete(tallies).where(tallies.c.at <= before))


def due_deliveries(connection: Connection, now: int, busy: Collection[str], limit: int) -> list[Delivery]:
    """Only the oldest for each receiver and run, so that a stop never overtakes its task."""
    earlier = outbox.alias()
    # Those of one commit share a `seq`, and their ids sort by time.
    is_older = tuple_(earlier.c.seq, earlier.c.id) < tuple_(outbox.c.seq, outbox.c.id)
    waiting = exists().where(earlier.c.receiver == outbox.c.receiver, earlier.c.about == outbox.c.about, is_older)
    due = select(*(outbox.c[name] for name in Delivery._fields))
    due = due.where(outbox.c.due_at <= now, outbox.c.receiver.not_in(busy), ~waiting)
    return [Delivery(*row) for row in connection.execute(due.order_by(outbox.c.due_at).limit(limit))]


def queued_tasks(connection: Connection) -> list[str]:
    return list(connection.scalars(select(outbox.c.id).where(outbox.c.kind == "task")))


def postpone(connection: Connection, delivery: Delivery, attempts: int, until: int) -> bool:
    """False if another process has taken the delivery since it was read."""
    unchanged = update(outbox).where(outbox.c.id == delivery.id, outbox.c.attempts == delivery.attempts)
    return connection.execute(unchanged.values(attempts=attempts, due_at=until)).rowcount == 1

"""Rechecks, under the log's lock, what each change took for granted."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from sqlalchemy import Connection, bindparam, select

from tiergate.core.approval import LIVE_STATES, person_id
from tiergate.core.budget import Tally
from tiergate.core.halts import Halts, is_halted
from tiergate.errors import ConflictError, UnauthenticatedError
from tiergate.store import keys, queries, tables
from tiergate.store.change import AlreadyAnsweredError, Ceiling, Change, Claim, ClaimedError, Key, StaleError, Tallied
from tiergate.store.prepared import Prepared, among

_VERSIONS = Prepared(select(tables.runs.c.id, tables.runs.c.version).where(among(tables.runs.c.id)))
_GRANT_VERSIONS = Prepared(select(tables.grants.c.id, tables.grants.c.version).where(among(tables.grants.c.id)))
_LIVE = Prepared(select(tables.keys.c.id).where(among(tables.keys.c.id), tables.keys.c.revoked_at.is_(None)))
_STATES = Prepared(select(tables.approvals.c.id, tables.approvals.c.state).where(among(tables.approvals.c.id)))
_ANSWERED = Prepared(
    select(tables.answers.c.id).where(among(tables.answers.c.id), tables.answers.c.expires_at > bindparam("now"))
)
_HELD = Prepared(select(tables.legal_holds.c.target).where(among(tables.legal_holds.c.target)))


class Guard:
    """For one batch. Its earlier changes count too."""

    def __init__(self, connection: Connection, changes: Sequence[Change], now: int) -> None:
        def rows(statement: Prepared, ids: set[str], **values: int) -> Sequence[Any]:
            return statement.rows(connection, ids, **values) if ids else []

        self._versions = dict(rows(_VERSIONS, {run for change in changes for run in change.runs_read}))
        self._versions |= dict(rows(_GRANT_VERSIONS, {grant for change in changes for grant in change.grants_read}))
        live = {change.live_key for change in changes if change.live_key}
        self._revoked = live - {row[0] for row in rows(_LIVE, live)}
        approvals = rows(_STATES, {one.id for change in changes for one in change.approvals})
        self._settled = {name for name, state in approvals if state not in LIVE_STATES}
        attempts = {change.unanswered for change in changes if change.unanswered}
        self._answered = {row[0] for row in rows(_ANSWERED, attempts, now=now)}
        self._held = {row[0] for row in rows(_HELD, {target for change in changes for target in change.unheld})}
        self._connection = connection
        self._claims: set[Claim | None] = set()
        self._keys: list[Key] = []
        self._tallied: list[Tallied] = []

    def admit(self, change: Change, halts: Halts) -> Exception | None:
        if change.live_key in self._revoked:
            return UnauthenticatedError("The key has been revoked.")
        if change.unanswered in self._answered:
            return AlreadyAnsweredError()
        # The run's version already covers its approvals. A second use is too costly to rest on one check.
        if any(approval.id in self._settled for approval in change.approvals):
            return StaleError()
        read = change.grants_read | change.runs_read
        if any(self._versions.get(name, 0) != version for name, version in read.items()):
            return StaleError()
        if not self._held.isdisjoint(change.unheld):
            return StaleError()
        if not all(map(self._is_as_read, change.keys_read)):
            return StaleError()
        if any(self._is_taken(key) for key in change.keys if key.kind == "key"):
            return ConflictError("Someone else has just taken that name.")
        if change.claim and not self._can_claim(change.claim):
            return ClaimedError()
        if change.halted and change.halted[1] != is_halted(halts, change.halted[0]):
            return StaleError()
        if change.ceiling and not change.ceiling.admits(self._tally(change.ceiling)):
            return StaleError()
        self._held.update(target for target, placed in change.legal_holds.items() if placed)
        self._claims.add(change.claim)
        self._keys += change.keys
        self._tallied += change.tallies
        self._versions |= {grant.id: grant.version for grant in change.grants}
        self._versions |= {run.id: run.version for run in change.runs}
        self._revoked.update(key.id for key in change.keys if key.revoked_at)
        self._answered.update(answer.id for answer in change.answers)
        return None

    def _can_claim(self, claim: Claim) -> bool:
        stored = queries.find_marks(self._connection, claim.scope, [claim.digest])
        return claim not in self._claims and stored.get(claim.digest) == claim.source

    def _is_as_read(self, key: Key) -> bool:
        return all(other.id != key.id for other in self._keys) and key in keys.called(self._connection, key.id)

    def _is_taken(self, key: Key) -> bool:
        """A name reaches its runs, so it can have only one owner and one role."""
        others = [*self._keys, *keys.called(self._connection, key.name)]
        named = {
            (other.role, person_id(other.owner)) for other in others if (other.kind, other.name) == ("key", key.name)
        }
        return bool(named - {(key.role, person_id(key.owner))})

    def _tally(self, ceiling: Ceiling) -> Tally:
        added = (one.tally for one in self._tallied if one.agent == ceiling.agent and one.at > ceiling.since)
        return reduce(Tally.plus, added, queries.tally(self._connection, ceiling.agent, ceiling.since))

"""Going on after a deliberate restore: a new log that owns up to what was lost, with nothing left armed."""

import asyncio
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Engine

from tiergate.config.setup import Setup
from tiergate.core.run import OPEN_STATES
from tiergate.errors import ConflictError
from tiergate.services import credentials, grants, identity, leading
from tiergate.services.callers import Caller
from tiergate.services.evidence import open_engine
from tiergate.services.gateway import Gateway, open_gateway
from tiergate.services.ledger import Ledger
from tiergate.services.turns import Turn, take
from tiergate.store import chores, keys, log, queries, restart, reviews
from tiergate.store.folder import DataFolder
from tiergate.store.queries import Page
from tiergate_classifiers.text import load

_WHY = "The store was restored from a backup."


class Recovered(BaseModel):
    """All but the first three are for a person to check: what happened to them after the backup is lost."""

    abandoned_head: str
    restored_records: int
    key: str
    paused_runs: list[str]
    keys: list[str]
    grants: list[str]
    erasures: list[str]


async def recover(setup: Setup, caller: Caller, reason: str, head: str | None, anyway: bool) -> Recovered:
    folder = DataFolder(setup.data)
    with open_engine(setup) as engine:
        await asyncio.to_thread(_require_unserved, engine, folder)
        abandoned, kept = await asyncio.to_thread(
            restart.begin, engine, folder, setup.config.audit.witness_folders, head, anyway
        )
    async with open_gateway(setup, recovering=True, classifier=load(None)) as gateway:
        ledger, store = gateway.ledger, gateway.ledger.store
        key = str(ledger.keyring.signer.verifier)
        payload = {"reason": reason, "abandoned_head": abandoned, "restored_records": kept, "verifier": key}
        # The run of a task that is still queued may have been stopped since. A resume sends a new one.
        tasks = await store.read(chores.queued_tasks)
        change = ledger.change("audit.recovered", caller.actor, payload | {"dropped_tasks": tasks})
        change.delivered = tasks
        await store.commit(change)
        await _sign_everyone_out(ledger, caller)
        paused = [run for state in OPEN_STATES for run in await store.read(queries.top_runs, state)]
        for run in paused:
            await take(gateway, caller, run.id, _disarm)
        for grant, _ in await store.read(reviews.list_grants, Page(2**31), store.now(), "pending"):
            await grants.withdraw(gateway, grant.id, _WHY)
        recovered = Recovered(
            abandoned_head=abandoned,
            restored_records=kept,
            key=key,
            paused_runs=[run.id for run in paused if run.state != "held"],
            **await _to_check(gateway),
        )
    folder.end_recovery()
    return recovered


def _require_unserved(engine: Engine, folder: DataFolder) -> None:
    with log.existing(engine, folder):
        served = not folder.is_backup() and leading.is_served(engine)
    if served:
        raise ConflictError(
            "A gateway is serving this database, so nothing was changed.",
            "Stop every gateway first. For a drill, give --config with a file that names the restored database.",
        )


async def _sign_everyone_out(ledger: Ledger, caller: Caller) -> None:
    """A link may have been spent since the backup, and a session ended."""
    if live := await ledger.store.read(keys.sessions_and_links):
        change = ledger.change(
            "key.revoked", caller.actor, {"ids": [one.id for one in live], "name": "every session", "reason": _WHY}
        )
        change.keys = [one._replace(revoked_at=ledger.store.now()) for one in live]
        await ledger.store.commit(change)


async def _disarm(turn: Turn) -> None:
    """An approval may have been used since the backup, and a run may have been stopped."""
    for run in await turn.load_tree():
        for approval in await turn.store.read(queries.live_approvals, run.id):
            turn.expire(approval, _WHY)
        if run.state == "held":
            turn.record("run.expired", {"reason": _WHY}, on=run.id, state="blocked")
    # One that only the kill switch has paused would go on by itself when that is lifted.
    if turn.run.state == "active" or turn.run.follows:
        turn.record("run.stopped", {"reason": _WHY}, state="paused")
    if turn.events:
        await turn.commit()


async def _to_check(gateway: Gateway) -> dict[str, Any]:
    ledger, store = gateway.ledger, gateway.ledger.store
    erased = [await store.read(queries.run, run) for run in sorted(ledger.folder.erased_runs())]
    return {
        "keys": [
            f"{key.id} ({key.name})"
            for key in await identity.list_keys(ledger)
            if credentials.state(key, store.now()) == "active"
        ],
        "grants": [grant.id for grant, _ in await store.read(reviews.list_grants, Page(2**31), store.now(), "active")],
        "erasures": [found[0].id for found in erased if found and not found[0].erased],
    }

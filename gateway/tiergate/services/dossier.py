"""All that a reviewer is shown of one approval."""

import asyncio
import re
from typing import Any, NamedTuple

from tiergate.core.approval import person_id
from tiergate.errors import NotFoundError
from tiergate.services import approvals, runs
from tiergate.services.callers import PEOPLE, Caller
from tiergate.services.gateway import Gateway
from tiergate.services.turns import know
from tiergate.services.views import ApprovalView, RunView
from tiergate.store import queries, search
from tiergate.store.queries import Page
from tiergate.store.selection import Filter
from tiergate_classifiers.calls import read_call
from tiergate_classifiers.calls.facts import Facts

_STEP = re.compile(r"step_[0-9a-f]{24}")
_RECORDS_BEFORE = 32
_SOURCES = 5


class Source(NamedTuple):
    """The step whose output first held a destination of the call."""

    reason: str
    decided: dict[str, Any]
    output: Any


class Dossier(NamedTuple):
    approval: ApprovalView
    violations: list[dict[str, Any]]
    votes: list[dict[str, Any]]
    why_not: str | None
    may_reject: bool  # though they have approved
    owner: str | None  # the agent's, who for a grant is the applicant
    run: RunView | None = None
    before: list[dict[str, Any]] = []  # the run's records before the hold, oldest first
    sources: list[Source] = []
    effects: list[str] = []  # as recorded when it was held
    facts: Facts | None = None  # read again from the redacted call, for its paths and hosts


async def gather(gateway: Gateway, caller: Caller, approval_id: str) -> Dossier:
    caller.require("read what led to a hold", *PEOPLE)
    store = gateway.ledger.store
    view = await approvals.get_approval(gateway, caller, approval_id)
    ((approval, (envelope, held)),) = await store.read(queries.list_approvals, Page(1), 0, id=view.id)
    dossier = Dossier(
        approval=view,
        violations=[one for one in held.get("violations", []) if one["rule"] in view.rules],
        votes=[vote.as_json() for vote in await store.read(search.votes_on, approval, envelope.seq)],
        why_not=await approvals.why_not(gateway, caller, view.id),
        may_reject=person_id(caller.person) in view.approvers,
        owner=approval.panel.owner,
    )
    if view.run is None:
        return dossier
    known, facts = await know(gateway, caller, view.run), None
    if "tool" in held:
        facts = await asyncio.to_thread(read_call, held["tool"], held["arguments"], known.terms.context)
    before = await store.read(search.find, Filter(run=view.run), envelope.seq, _RECORDS_BEFORE)
    untrusted = [one["reason"] for one in dossier.violations if one["rule"] == "provenance.untrusted"]
    sources = [await _source(gateway, caller, known.run.root, reason) for reason in untrusted[:_SOURCES]]
    return dossier._replace(
        run=await runs.get_run(gateway, caller, view.run),
        before=[entry.as_json() for entry in reversed(before)],
        sources=[source for source in sources if source],
        effects=held.get("effects", []),
        facts=facts,
    )


async def _source(gateway: Gateway, caller: Caller, root: str, reason: str) -> Source | None:
    # The reason quotes the agent's value first, so only the last id in it is the gateway's own.
    store, named = gateway.ledger.store, _STEP.findall(reason)
    if not named or not (step := await store.read(queries.step, named[-1])):
        return None
    try:
        if (await know(gateway, caller, step[0].run)).run.root != root:
            return None
    except NotFoundError:
        return None
    decided, *finished = await store.read(search.outcome_of, step[0].run, step[0].id)
    return Source(reason, decided.as_json(), finished[0].payload.get("result", {}).get("output") if finished else None)

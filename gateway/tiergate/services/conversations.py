"""One run for each conversation, for callers that know nothing of runs: hooks, MCP clients and model SDKs."""

from contextlib import suppress
from typing import NamedTuple

from tiergate.core.brief import Bounds, Brief
from tiergate.core.grant import ANY_GRANT
from tiergate.core.run import Run
from tiergate.core.validation import validate
from tiergate.errors import StoreError
from tiergate.services import entry
from tiergate.services.callers import GATEWAY, Caller
from tiergate.services.gateway import Gateway
from tiergate.services.turns import Turn, know, take
from tiergate.services.views import Decision
from tiergate.store import queries
from tiergate.store.change import Change, Claim, ClaimedError, Mark

_TRIES = 5
_ENDED_FOR_IT = (("blocked", "none"), ("refused", None))  # by the gateway or a reviewer


class Conversation(NamedTuple):
    name: tuple[str, ...] | None  # as the protocol has it; None where it names no conversation
    title: str  # the goal of a run that opens without the user's words
    workdir: str | None = None
    project: Bounds | None = None
    shared: bool = False  # it is just starting, and an earlier one may well have had the same name

    @property
    def lasts(self) -> bool:
        return self.name is not None and not self.shared


async def run_of(gateway: Gateway, caller: Caller, conversation: Conversation) -> str | Decision:
    """The run's id, or the refusal of a new one. A run token is its own conversation."""
    found, _ = await _enter(gateway, caller, conversation, None)
    return found


async def open_with(
    gateway: Gateway, caller: Caller, conversation: Conversation, words: str | None
) -> tuple[str | Decision, bool]:
    """Like `run_of`. Also says whether `words` were let in as a new run's goal."""
    found, entered = await _enter(gateway, caller, conversation, words)
    return found, entered is not None


async def hear(gateway: Gateway, caller: Caller, conversation: Conversation, words: str) -> Decision:
    """The decision on the user's words, whose `id` is the run's. The first are its goal."""
    found, entered = await _enter(gateway, caller, conversation, words)
    if isinstance(found, Decision):
        return found
    return entered or await entry.add_message(gateway, caller, found, entry.Message(text=words))


async def current(gateway: Gateway, caller: Caller, conversation: Conversation) -> str | None:
    """The run's id, without opening one."""
    caller.require("hold a conversation", "agent", "worker")
    if caller.only_run:
        return caller.only_run
    latest = (await _latest(gateway, caller, conversation)).source
    return latest if latest and not await is_over(gateway, latest, conversation) else None


def scope_of(agent: str) -> str:
    return f"agent:{agent}"


async def remember(gateway: Gateway, marks: list[Mark]) -> None:
    """For marks that only say where a conversation has got to, and so need no record."""
    await gateway.ledger.store.commit(Change(remarks=marks))


async def _latest(gateway: Gateway, caller: Caller, conversation: Conversation) -> Claim:
    ledger, scope = gateway.ledger, scope_of(caller.actor.name)
    digest = ledger.keyring.digest("conversation", conversation.name or caller.key)
    return Claim(scope, digest, (await ledger.store.read(queries.find_marks, scope, [digest])).get(digest))


async def _enter(
    gateway: Gateway, caller: Caller, conversation: Conversation, words: str | None
) -> tuple[str | Decision, Decision | None]:
    """Also gives the entry's decision, if `words` became the goal."""
    caller.require("hold a conversation", "agent", "worker")
    if caller.only_run:
        return caller.only_run, None
    for _ in range(_TRIES):
        claim = await _latest(gateway, caller, conversation)
        if claim.source and not await is_over(gateway, claim.source, conversation):
            return claim.source, None
        # Flagged words are judged as a message. As a goal they would hold up all that the user says instead.
        goal = words if words and (await gateway.judge.classify(words)).tier < 2 else None
        fields = {"goal": goal or conversation.title, "workdir": conversation.workdir, "project": conversation.project}
        brief = validate(
            Brief, {name: one for name, one in fields.items() if one} | {"grant": ANY_GRANT}, "The conversation"
        )
        with suppress(ClaimedError):
            opened = await entry.open_run(gateway, caller._replace(attempt=None), brief, claim)
            opened.token = None
            return (opened, None) if opened.state in ("refused", None) else (opened.id, opened if goal else None)
    raise StoreError("Other requests kept opening this conversation.")


async def is_over(gateway: Gateway, run_id: str, conversation: Conversation) -> bool:
    """A pause outlasts any silence, or going quiet would be a way round it."""

    def over(run: Run) -> bool:
        quiet = gateway.ledger.store.now() - run.updated_at >= gateway.config.progress.quiet * 1000
        if run.state in ("passed", "failed", "blocked", "refused"):
            # Over MCP the model can complete its own run. A new one at once would forget its budget and what it read.
            rested = gateway.ledger.store.now() - run.moved_at >= gateway.config.progress.quiet * 1000
            return conversation.lasts or rested or (run.state, run.evidence) in _ENDED_FOR_IT
        return not conversation.lasts and quiet and run.state in ("active", "terminated")

    run = (await know(gateway, GATEWAY, run_id, fresh=conversation.name is not None)).run
    if conversation.shared and run.state == "active":
        # It stays open, for its own conversation may yet go on. One that has had no result is being asked again.
        return bool(run.tool_time or run.progress.known) or (over(run) and not await _awaits_a_vote(gateway, run))
    if not over(run):
        return False

    async def end(turn: Turn) -> bool:
        if (ends := over(turn.run)) and not turn.run.ended:
            if await _awaits_a_vote(gateway, turn.run):
                return False
            turn.record("run.expired", {"reason": "The conversation went quiet (progress.quiet)."}, state="blocked")
            await turn.commit()
        return ends

    return await take(gateway, GATEWAY, run_id, end)


async def _awaits_a_vote(gateway: Gateway, run: Run) -> bool:
    """Waiting for a reviewer is not going quiet."""
    store = gateway.ledger.store
    live = await store.read(queries.live_approvals, run.id) if run.holds else []
    return any(store.now() < one.expires_at and not (one.for_run and one.state == "approved") for one in live)

"""Which conversation a request belongs to, and so which run. A run may have several threads, as with subagents."""

from typing import NamedTuple

from tiergate.core.run import Run
from tiergate.fronts.models.contents import Contents
from tiergate.fronts.models.pieces import CallMade
from tiergate.fronts.models.prompt import Prompt, Reader
from tiergate.fronts.models.visit import RefusedError, Visit
from tiergate.fronts.models.wire import member, text
from tiergate.services import conversations, model_prompts
from tiergate.services.conversations import Conversation
from tiergate.services.turns import know
from tiergate.services.views import Decision
from tiergate.store import queries
from tiergate.store.change import Mark

_NAMING_HEADERS = ("tiergate-conversation", "x-claude-code-session-id", "session-id", "session_id")
_SUBAGENT_HEADERS = ("x-claude-code-agent-id", "x-openai-subagent", "x-parent-session-id")
_TITLE = "A conversation with a model"


class Earlier(NamedTuple):
    """What a stored response stands for, in place of a history."""

    run: str
    thread: str
    approvals: list[str]


class Thread:
    def __init__(self, visit: Visit, prompt: Prompt, earlier: Earlier | None) -> None:
        self._visit, self._prompt, self._earlier = visit, prompt, earlier
        pieces, fields, headers = prompt.pieces, prompt.fields, visit.request.headers
        said = [(at, number, one) for at, piece in enumerate(pieces) for number, one in enumerate(piece.words)]
        typed = [(at, number, one.digest) for at, number, one in said if one.typed]
        # Where the user's first words are: the message, and the text in it.
        self.opener = typed[0][:2] if typed and not earlier else None
        firsts = (*(one[2] for one in typed), *(one[2].digest for one in said), *(piece.exact for piece in pieces))
        self.name = earlier.thread if earlier else next(filter(None, firsts), visit.route)
        self.previous = text(fields.get("previous_response_id"))
        self.turns = sum(1 for piece in pieces if piece.role)
        self._opens = not earlier and not self.turns and len(typed) <= 1
        instructions = (piece.instructions for piece in (prompt.head, *pieces))
        self.words = [self.previous, "".join(instructions), *(one[2] for one in typed)]
        self.latest_call = next((piece.calls[-1] for piece in reversed(pieces) if piece.calls), None)
        self.approvals = [
            *(earlier.approvals if earlier else ()),
            *(one for piece in pieces for one in piece.approvals),
        ]
        self.header = next(filter(None, map(headers.get, _NAMING_HEADERS)), None)
        self.of_a_subagent = any(map(headers.get, _SUBAGENT_HEADERS))
        self.offers_tools = bool(fields.get("tools") or fields.get("functions"))
        self.compacts = visit.route.endswith("/compact") or any(piece.compacts for piece in pieces[-1:])
        self.opened_the_run = False  # its first words became the goal
        self._given = headers.get("tiergate-run") or visit.caller.only_run

    async def run(self, reader: Reader) -> Run:
        gateway, caller = self._visit.gateway, self._visit.caller
        return (await know(gateway, caller, self._given or await self._followed() or await self._named(reader))).run

    def links(self, run: Run, calls: list[CallMade]) -> list[Mark]:
        """By these, a later request finds the run again."""
        scope, inferred = conversations.scope_of(run.agent), not (self._given or self.header)
        return [Mark(scope, name, run.id) for call in calls for name in self._names(call)] if inferred else []

    async def _followed(self) -> str | None:
        """The run that made the history's latest call, which says more than its first words do."""
        gateway, run = self._visit.gateway, self._earlier and self._earlier.run
        if self.header:
            return None
        if not run and self.latest_call:
            scope, names = conversations.scope_of(self._visit.caller.actor.name), self._names(self.latest_call)
            found = await gateway.ledger.store.read(queries.find_marks, scope, names)
            run = next(filter(None, map(found.get, names)), None)
        return run if run and not await conversations.is_over(gateway, run, self._conversation()) else None

    async def _named(self, reader: Reader) -> str:
        words = self.opener and Contents(reader.parse(self._prompt.items[self.opener[0]])).texts[self.opener[1]]
        visit = self._visit
        if words and (self.of_a_subagent or await model_prompts.is_one(visit.gateway, visit.caller, words)):
            words = None
        found, self.opened_the_run = await conversations.open_with(
            visit.gateway, visit.caller, self._conversation(), words
        )
        if isinstance(found, Decision):
            raise RefusedError(found)
        return found

    def _names(self, call: CallMade) -> list[str]:
        return [self._visit.gateway.ledger.keyring.digest(self.name, call.digest), *[call.digest] * call.unique]

    def _conversation(self) -> Conversation:
        fields, workdir = self._prompt.fields, self._visit.request.headers.get("tiergate-workdir")
        if self.header:
            return Conversation(("model", self.header), _TITLE, workdir)
        people = (fields.get("user"), fields.get("safety_identifier"), member(fields, "metadata", "user_id"))
        return Conversation(("model", self.name, *map(text, people)), _TITLE, workdir, shared=self._opens)

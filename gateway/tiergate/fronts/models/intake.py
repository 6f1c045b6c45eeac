"""Finds a request's run, and gives it the results and words in the history that it has not yet had."""

from contextlib import suppress
from typing import NamedTuple

from tiergate.core.action import Call, Result
from tiergate.core.run import Run
from tiergate.errors import ConflictError, NotFoundError
from tiergate.fronts.models.contents import Contents
from tiergate.fronts.models.prompt import Prompt, Reader, Recent
from tiergate.fronts.models.visit import RefusedError, Visit
from tiergate.fronts.models.wire import member, text
from tiergate.services import conversations, entry, results
from tiergate.services.conversations import Conversation
from tiergate.services.turns import know
from tiergate.services.views import Decision
from tiergate.store import queries
from tiergate.store.change import Mark

_NAMING_HEADERS = ("tiergate-conversation", "x-claude-code-session-id", "session-id", "session_id")
_TITLE = "A conversation with a model"


class Earlier(NamedTuple):
    """The conversation that a stored response belongs to."""

    run: str
    thread: str


class _New(NamedTuple):
    at: int  # in the history
    digest: str
    times: int  # that the history has had it, so far


def alias(call_id: str) -> str:
    return f"model:{call_id}"


class Intake:
    def __init__(
        self, visit: Visit, reader: Reader, taken: Recent[bool], prompt: Prompt, earlier: Earlier | None
    ) -> None:
        """`taken` is this process's note of what it need not look up again."""
        self._visit, self._reader, self._taken, self._prompt, self._earlier = visit, reader, taken, prompt, earlier
        pieces, headers = prompt.pieces, visit.request.headers
        self._opener = next((at for at, piece in enumerate(pieces) if piece.own), None)
        opening = (
            next(filter(None, (piece.other for piece in pieces)), "")
            if self._opener is None
            else pieces[self._opener].own
        )
        self.thread = earlier.thread if earlier else opening  # a run may have several, as with subagents
        self.latest_call = next((piece.calls[-1] for piece in reversed(pieces) if piece.calls), "")
        self.named = next(filter(None, map(headers.get, _NAMING_HEADERS)), None)
        self.offers_tools = bool(prompt.fields.get("tools") or prompt.fields.get("functions"))
        self.inferred = not (visit.caller.only_run or self.named or "tiergate-run" in headers)
        self._salt = text(prompt.fields.get("previous_response_id"))
        self._is_goal = False

    async def run(self) -> Run:
        gateway, caller, given = (
            self._visit.gateway,
            self._visit.caller,
            self._visit.request.headers.get("tiergate-run"),
        )
        return (await know(gateway, caller, given or caller.only_run or await self._conversations_run())).run

    async def _conversations_run(self) -> str:
        gateway, caller, conversation = self._visit.gateway, self._visit.caller, self._conversation()
        if (
            self._earlier
            and not self.named
            and not await conversations.is_over(gateway, self._earlier.run, conversation)
        ):
            return self._earlier.run
        if current := await conversations.current(gateway, caller, conversation):
            return current
        if self.latest_call and not self.named:
            scope = conversations.scope_of(caller.actor.name)
            made = (await gateway.ledger.store.read(queries.find_marks, scope, [self.latest_call])).get(
                self.latest_call
            )
            if made and not await conversations.is_over(gateway, made, conversation):
                return made
        words = None if self._opener is None else self._contents(self._opener).own
        found, self._is_goal = await conversations.open_with(gateway, caller, conversation, words)
        if isinstance(found, Decision):
            raise RefusedError(found)
        return found

    def _conversation(self) -> Conversation:
        fields, workdir = self._prompt.fields, self._visit.request.headers.get("tiergate-workdir")
        if self.named:
            return Conversation(("model", self.named), _TITLE, workdir)
        people = (fields.get("user"), fields.get("safety_identifier"), member(fields, "metadata", "user_id"))
        opens = not self._earlier and not any(piece.role for piece in self._prompt.pieces)
        return Conversation(("model", self.thread, *map(text, people)), _TITLE, workdir, shared=opens)

    async def take(self, run: Run) -> None:
        gateway, digest = self._visit.gateway, self._visit.gateway.ledger.keyring.digest
        new = {digest(run.id, "taken", self._salt, *one[1:]): one for one in self._not_noted(run.id)}
        stored = await gateway.ledger.store.read(queries.find_marks, run.root, list(new)) if new else {}
        for name, one in new.items():
            if name not in stored:
                await self._take(run, one, Mark(run.root, name, None))
            self._taken.put((run.id, self._salt, *one[1:]), True)

    def _not_noted(self, run_id: str) -> list[_New]:
        new, times, noted, salt = [], dict[str, int](), self._taken.get, self._salt
        for at, piece in enumerate(self._prompt.pieces):
            for digest in (*piece.results, piece.other, piece.own):
                if digest:
                    count = times[digest] = times.get(digest, 0) + 1
                    if not noted((run_id, salt, digest, count)):
                        new.append(_New(at, digest, count))
        return new

    async def _take(self, run: Run, new: _New, once: Mark) -> None:
        gateway, caller, piece = self._visit.gateway, self._visit.caller, self._prompt.pieces[new.at]
        if new.digest in piece.results:
            return await self._result(run, new.at, piece.results.index(new.digest), once)
        own, contents = new.digest == piece.own, self._contents(new.at)
        opens = own and new.at == self._opener and not self._earlier
        if opens and self._is_goal:
            return await conversations.remember(gateway, [once])
        # A request without tools is a side errand, such as summing up a page. A later thread is opened by a model.
        vouches = own and not caller.only_run and self.offers_tools and not (opens and run.steps)
        message = entry.Message(text=contents.own if own else contents.other)
        decision = await entry.add_message(gateway, caller, run.id, message, relayed=not vouches, once=once)
        if decision.verdict != "allow":
            raise RefusedError(decision)
        return None

    async def _result(self, run: Run, at: int, number: int, once: Mark) -> None:
        gateway, caller, pieces = self._visit.gateway, self._visit.caller, self._prompt.pieces
        call_id = self._contents(at).results[number][0]
        before = (call for one in range(at, -1, -1) if pieces[one].calls for call in self._contents(one).calls)
        _, tool, arguments = next((call for call in before if call[0] == call_id), (None, None, None))
        result: Result = Contents(self._reader.parse(self._prompt.items[at]), {call_id: tool}).results[number][1]
        # Some servers give every turn's calls the same ids, and a step is found by the latest.
        after = (call for one in range(at + 1, len(pieces)) if pieces[one].calls for call in self._contents(one).calls)
        if step := await results.step_of(gateway, run, alias(call_id)):
            with suppress(ConflictError, NotFoundError):
                if not any(call[0] == call_id for call in after):
                    await results.report(gateway, caller, run.id, step, result, once)
                    return
        call = Call.model_construct(
            tool=text(tool) or "unknown", arguments=arguments if isinstance(arguments, dict) else {}
        )
        await results.import_result(gateway, caller, run.id, call, result, once)

    def _contents(self, at: int) -> Contents:
        return Contents(self._reader.parse(self._prompt.items[at]))

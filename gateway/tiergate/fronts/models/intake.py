"""Gives a run the results and words in a request's history that it has not yet had."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from tiergate.core.action import Call
from tiergate.core.run import Run
from tiergate.errors import ConflictError, NotFoundError
from tiergate.fronts.models.contents import Contents
from tiergate.fronts.models.prompt import Prompt, Reader, Recent
from tiergate.fronts.models.thread import Thread
from tiergate.fronts.models.visit import RefusedError, Visit
from tiergate.fronts.models.wire import text
from tiergate.services import conversations, entry, model_prompts, results
from tiergate.store import queries
from tiergate.store.change import Mark


class _New(NamedTuple):
    at: int  # in the history
    number: int  # among that message's results, and then its words
    digest: str
    times: int  # that the history has had it, so far


def alias(call_id: str) -> str:
    return f"model:{call_id}"


class Intake:
    def __init__(self, visit: Visit, reader: Reader, prompt: Prompt, thread: Thread, run: Run) -> None:
        self._visit, self._reader, self._prompt, self._thread, self._run = visit, reader, prompt, thread, run

    async def take(self, taken: Recent[bool]) -> None:
        """`taken` is this process's note of what it need not look up again."""
        gateway, run, previous = self._visit.gateway, self._run, self._thread.previous
        digest = gateway.ledger.keyring.digest
        if not (new := {digest(run.id, "taken", previous, *one[2:]): one for one in self._not_noted(taken)}):
            return
        async with gateway.turns.setdefault(f"history of {run.id}", asyncio.Lock()):
            stored = await gateway.ledger.store.read(queries.find_marks, run.root, list(new))
            for name, one in new.items():
                if name not in stored:
                    is_result = one.number < len(self._prompt.pieces[one.at].results)
                    await (self._result if is_result else self._words)(one, Mark(run.root, name, None))
                taken.put((run.id, previous, *one[2:]), True)

    def _not_noted(self, taken: Recent[bool]) -> list[_New]:
        new, times, run, previous = [], dict[str, int](), self._run.id, self._thread.previous
        for at, piece in enumerate(self._prompt.pieces):
            digests = (*piece.results, *(one.digest for one in piece.words)) if piece.words else piece.results
            for number, digest in enumerate(digests):
                count = times[digest] = times.get(digest, 0) + 1
                if not taken.get((run, previous, digest, count)):
                    new.append(_New(at, number, digest, count))
        return new

    async def _words(self, new: _New, once: Mark) -> None:
        gateway, caller, thread, pieces = self._visit.gateway, self._visit.caller, self._thread, self._prompt.pieces
        number = new.number - len(pieces[new.at].results)
        opens = (new.at, number) == thread.opener
        if opens and thread.opened_the_run:
            return await conversations.remember(gateway, [once])
        before = next((pieces[at] for at in range(new.at, -1, -1) if pieces[at].role or pieces[at].results), None)
        message = entry.Message(text=self._contents(new.at).texts[number])
        relayed = (
            caller.only_run is not None
            or not pieces[new.at].words[number].typed
            # A side errand, such as summing up a page.
            or not thread.offers_tools
            # Between a result and the model's answer to it, it is the harness that speaks.
            or bool(before and before.results)
            # A summary, or a subagent's task.
            or (opens and self._run.steps > 0)
            or thread.of_a_subagent
            or await model_prompts.is_one(gateway, caller, message.text)
        )
        decision = await entry.add_message(gateway, caller, self._run.id, message, relayed=relayed, once=once)
        if decision.verdict != "allow":
            raise RefusedError(decision)
        return None

    async def _result(self, new: _New, once: Mark) -> None:
        gateway, caller, run, pieces = self._visit.gateway, self._visit.caller, self._run, self._prompt.pieces
        message = self._reader.parse(self._prompt.items[new.at])
        call_id = Contents(message).results[new.number][0]
        before = (call for at in range(new.at, -1, -1) if pieces[at].calls for call in self._contents(at).calls)
        _, tool, arguments = next((call for call in before if call[0] == call_id), (None, None, None))
        result = Contents(message, {call_id: tool}).results[new.number][1]
        # Some servers give every turn's calls the same ids, and a step is found by the latest.
        after = (call for at in range(new.at + 1, len(pieces)) if pieces[at].calls for call in self._contents(at).calls)
        if step := await results.step_of(gateway, run, alias(call_id)):
            with suppress(ConflictError, NotFoundError):
                if not any(call[0] == call_id for call in after):
                    await results.report(gateway, caller, run.id, step, result, once)
                    return
        given = arguments if isinstance(arguments, dict) else {}
        call = Call.model_construct(tool=text(tool) or "unknown", arguments=given)
        await results.import_result(gateway, caller, run.id, call, result, once)

    def _contents(self, at: int) -> Contents:
        return Contents(self._reader.parse(self._prompt.items[at]))

"""Each call in a reply as a step, and its decision in words that a model can act on."""

import asyncio
from collections.abc import Sequence

from tiergate.core.action import Call
from tiergate.core.decision import is_failure
from tiergate.core.run import Run
from tiergate.core.validation import validate
from tiergate.errors import InvalidError, StoreError, TooLargeError, UnreadableError
from tiergate.fronts.models.contents import Contents
from tiergate.fronts.models.dialect import Made, Notice
from tiergate.fronts.models.held import Held, Shelf
from tiergate.fronts.models.intake import alias
from tiergate.fronts.models.pieces import CallMade
from tiergate.fronts.models.thread import Thread
from tiergate.fronts.models.visit import RefusedError, Visit
from tiergate.fronts.models.wire import text
from tiergate.services import model_prompts, steps, unstored
from tiergate.services.views import Decision

_NAME_SHOWN = 100
_APPROVALS_KEPT = 16
_KEEP_ALIVE_SECONDS = 10


class Gate:
    def __init__(self, visit: Visit, run: Run, thread: Thread, request: str) -> None:
        self._visit, self._run, self._thread, self._request = visit, run, thread, request
        self._shelf = Shelf(visit.gateway.ledger, run, (visit.name, visit.route, thread.name))
        self._due: list[Held] = []
        self._held: list[tuple[str, Made]] = []
        self.released: list[CallMade] = []

    @property
    def approvals(self) -> list[str]:
        """Those that the conversation may still be waiting for, after this reply."""
        earlier = self._thread.approvals if self._due or not self.released else []
        return [*earlier, *(approval for approval, _ in self._held)][-_APPROVALS_KEPT:]

    async def due(self) -> list[Made]:
        self._due = await self._shelf.due(self._request, self._thread)
        return [one.made for one in self._due]

    async def __call__(self, calls: Sequence[Made]) -> list[Notice | None]:
        """It ends even if the client leaves, as one that waits for a vote may: a held call has to be kept."""
        if not calls:
            return []
        judging = asyncio.create_task(self._judge_all(calls))
        try:
            while not (await asyncio.wait([judging], timeout=_KEEP_ALIVE_SECONDS))[0]:
                await self._visit.outlet.keep_alive()
            return judging.result()
        finally:
            await asyncio.gather(judging, return_exceptions=True)

    async def _judge_all(self, calls: Sequence[Made]) -> list[Notice | None]:
        notices = [await self._judge(call) for call in calls]
        if self._held or self._due:
            # Before the agent hears of a hold, since it may ask again at once.
            kept = [self._kept(*one) for one in self._held]
            await self._shelf.change(self._due, kept, [one.digest for one in self.released if self._due])
        return notices

    def _kept(self, approval: str, made: Made) -> Held:
        message, thinking, thread = made.message, list(made.thinking), self._thread
        if self.released and "call_id" in message:
            # Its reasoning goes back with the calls that went, and its id would ask for that a second time.
            message, thinking = {name: value for name, value in message.items() if name != "id"}, []
        after = [one.digest if one else "" for one in (thread.latest_call, *self.released)]
        return Held(approval, message, thinking, self._request, thread.words, thread.turns, after, thread.offers_tools)

    async def _judge(self, made: Made) -> Notice | None:
        gateway, found = self._visit.gateway, Contents(made.message).calls
        call_id, tool, arguments = found[0] if len(found) == 1 else ("", None, made.message)
        try:
            if not isinstance(arguments, dict):
                raise InvalidError("The call's arguments are not a JSON object.")
            call = validate(Call, {"tool": tool, "arguments": arguments}, "The call")
            decision = await self._propose(steps.Proposal(call, alias=alias(call_id)))
        except (InvalidError, TooLargeError) as error:
            call = Call(tool=text(tool)[:_NAME_SHOWN].strip() or "unknown", arguments={"unreadable": arguments})
            decision = await self._propose(steps.Proposal(call, unreadable=str(error)))
        if decision.verdict == "allow":
            self.released.append(CallMade.of(gateway.ledger, *found[0]))
            return None
        if decision.verdict == "stop" or (is_failure(decision.rules) and decision.rules != (UnreadableError.rule,)):
            raise RefusedError(decision)
        if decision.verdict == "hold" and decision.approval:
            self._held.append((decision.approval, made))
        return Notice(decision.id, _told(gateway.ledger.redactor.text(call.tool), decision))

    async def _propose(self, proposal: steps.Proposal) -> Decision:
        gateway, caller, call = self._visit.gateway, self._visit.caller, proposal.call
        if self._thread.header:
            proposal = proposal._replace(subagent=self._thread.name)
        wait, gone = self._visit.backend.wait or 0, self._visit.request.is_disconnected
        try:
            decision = await steps.propose(gateway, caller, self._run.id, proposal, wait, gone)
            if decision.verdict == "allow":
                await model_prompts.remember(gateway, caller, call.tool, call.arguments)
        except StoreError as error:
            return unstored.deny(gateway, caller, "step", self._run.id, call.model_dump(exclude_unset=True), error)
        return decision


def _told(tool: str, decision: Decision) -> str:
    if decision.verdict != "hold":
        return " ".join([f"Tiergate denied a call to {tool}, so it was not run.", decision.reason, *decision.warnings])
    link = f"A person can approve it at {decision.url} . Once they have, the next request is answered with the call."
    return " ".join([f"Tiergate is holding a call to {tool}.", decision.reason, *decision.warnings, link])

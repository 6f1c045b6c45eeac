"""One turn of a conversation: what is new in it, then the model or a kept call, then the reply's calls."""

import asyncio
from collections.abc import Sequence

import msgspec
from msgspec.json import encode

from tiergate.backends import models
from tiergate.core.action import ModelCall
from tiergate.core.run import Run
from tiergate.errors import InvalidError, StoreError
from tiergate.fronts.models.chains import Chain
from tiergate.fronts.models.dialect import Dialect, Made, Notice
from tiergate.fronts.models.gate import Gate
from tiergate.fronts.models.intake import Intake
from tiergate.fronts.models.prompt import Prompt, Reader, Recent
from tiergate.fronts.models.relay import relay
from tiergate.fronts.models.responses import Responses
from tiergate.fronts.models.thread import Thread
from tiergate.fronts.models.visit import RefusedError, Visit
from tiergate.fronts.models.wire import member, text
from tiergate.services import conversations, model_calls, unstored
from tiergate.services.ids import new_id
from tiergate.services.model_calls import Report
from tiergate.services.turns import know
from tiergate.services.views import Decision
from tiergate.store.change import Mark

_NAME_LENGTH = 200


class Exchange:
    _run: Run
    _thread: Thread
    _gate: Gate

    def __init__(self, visit: Visit, reader: Reader, prompt: Prompt, dialect: type[Dialect]) -> None:
        self._visit, self._reader, self._prompt = visit, reader, prompt
        self._dialect = dialect(prompt.fields, self._judge, Report())
        self._chain: Chain | None = None
        visit.outlet.error_event = self._dialect.error_event

    async def answer(self, taken: Recent[bool]) -> None:
        gateway, caller, call, run = self._visit.gateway, self._visit.caller, self._call(), None
        try:
            run = await self._find_run()
            await Intake(self._visit, self._reader, self._prompt, self._thread, run).take(taken)
            if due := await self._gate.due():
                return await self._release(due)
            ticket = await model_calls.admit(gateway, caller, run.id, call, self._visit.request.is_disconnected)
        except StoreError as error:
            ticket = unstored.deny(gateway, caller, "model", run.id if run else None, msgspec.to_builtins(call), error)
        if isinstance(ticket, Decision):
            raise RefusedError(ticket)
        return await self._ask(ticket)

    def _call(self) -> ModelCall:
        prompt, fields = self._prompt, self._prompt.fields
        if not 0 < len(model := text(fields.get("model"))) <= _NAME_LENGTH:
            raise InvalidError("model should be the name of a model.")
        efforts = (
            fields.get("reasoning_effort"),
            *(member(fields, one, "effort") for one in ("reasoning", "output_config")),
        )
        return ModelCall(
            self._visit.name,
            self._visit.route,
            model,
            prompt.digest,
            prompt.tokens,
            self._dialect.output_limit,
            next(filter(None, map(text, efforts)), "")[:_NAME_LENGTH] or None,
            prompt.all_of("secrets"),
            prompt.all_of("provider_tools"),
        )

    async def _find_run(self) -> Run:
        visit, gateway, caller = self._visit, self._visit.gateway, self._visit.caller
        if isinstance(self._dialect, Responses):
            agent = (await know(gateway, caller, caller.only_run)).run.agent if caller.only_run else caller.actor.name
            self._chain = Chain(gateway, agent, visit.name, self._dialect)
        earlier = await self._chain.earlier() if self._chain else None
        self._thread = Thread(visit, self._prompt, earlier)
        self._run = await self._thread.run(self._reader)
        self._gate = Gate(visit, self._run, self._thread, self._prompt.digest)
        visit.outlet.own["tiergate-run"] = self._run.id
        return self._run

    async def _judge(self, calls: Sequence[Made]) -> list[Notice | None]:
        return await self._gate(calls)

    async def _release(self, calls: Sequence[Made]) -> None:
        """Each call is judged afresh, so a denial that has arisen since its approval still wins."""
        gateway, dialect, outlet = self._visit.gateway, self._dialect, self._visit.outlet
        reply = await dialect.whole(dialect.reply_of(calls, new_id("tiergate"), gateway.ledger.store.now() // 1000))
        if self._chain:
            await self._chain.keep_made(self._run, self._reader.outgoing(self._prompt), reply)
        if marks := self._links():
            await conversations.remember(gateway, marks)
        if dialect.fields.get("stream"):
            return await outlet.stream(dialect.events_of(reply), last=True)
        return await outlet.finish(encode(reply))

    async def _ask(self, ticket: model_calls.Ticket) -> None:
        visit, gateway, report = self._visit, self._visit.gateway, self._dialect.report
        async with model_calls.in_flight(gateway, ticket, report) as cut_off:
            watching = asyncio.create_task(self._watch(cut_off))
            try:
                request = visit.outgoing._replace(body=await self._body())
                async with models.send(
                    gateway.session, visit.backend, request, gateway.config.limits.model_body
                ) as reply:
                    # From here on a retry would pay for the reply again.
                    visit.outlet.paid = reply.status < 400
                    ending = await relay(visit, self._dialect, reply)
                if self._chain:
                    await self._chain.keep_withheld(self._run)
            except StoreError:
                report.reason = "The store failed before the reply's end was sent."
                raise
            finally:
                watching.cancel()
                report.marks = self._links()
        await ending()

    async def _body(self) -> bytes:
        prompt = self._prompt
        changed = sum(piece.size for piece in prompt.pieces if piece.secrets)
        items = await self._visit.gateway.judge.reading(changed // 10, lambda: self._reader.outgoing(prompt))
        body = prompt.fields | {prompt.history: items} if prompt.history else prompt.fields
        return encode(self._chain.mend(body, items) if self._chain else body)

    async def _watch(self, cut_off: asyncio.Timeout) -> None:
        while (await self._visit.request.receive())["type"] != "http.disconnect":
            pass
        if not cut_off.expired():
            self._dialect.report.reason = "the client went away"
            cut_off.reschedule(0)

    def _links(self) -> list[Mark]:
        run, thread, gate = self._run, self._thread, self._gate
        chained = self._chain.link(run, thread.name, gate.approvals) if self._chain else []
        return thread.links(run, gate.released) + chained

"""Responses that the provider stores, and that a later request continues by `previous_response_id`.

The provider's copy has the calls that were withheld, and it has no copy of a reply that the gateway made. So what it
lacks is kept, and goes before the next request's input.
"""

import msgspec
from msgspec import Raw, Struct

from tiergate.core.run import Run
from tiergate.errors import ForbiddenError
from tiergate.fronts.models.responses import NOTICE_ID, Responses
from tiergate.fronts.models.thread import Earlier
from tiergate.fronts.models.wire import Json, member, text
from tiergate.services import conversations, kept
from tiergate.services.gateway import Gateway
from tiergate.store import queries
from tiergate.store.change import Mark


class Missed(Struct):
    previous: str | None  # the last response that the provider has
    items: list[Json]


class Chain:
    def __init__(self, gateway: Gateway, agent: str, backend: str, dialect: Responses) -> None:
        self._gateway, self._backend, self._dialect = gateway, backend, dialect
        self._scope, self._stores = conversations.scope_of(agent), dialect.fields.get("store") is not False
        self._previous = dialect.fields.get("previous_response_id")
        self._missed: Missed | None = None

    async def earlier(self) -> Earlier | None:
        if self._previous is None:
            return None
        ledger, name = self._gateway.ledger, self._name(self._previous)
        if not (link := (await ledger.store.read(queries.find_marks, self._scope, [name])).get(name)):
            cause = "previous_response_id names no response that this agent got through the gateway."
            raise ForbiddenError(cause, "Send the history as input instead.")
        if stored := await kept.read(ledger, name):
            self._missed = msgspec.json.decode(stored, type=Missed)
        run, thread, *approvals = link.split(" ")
        return Earlier(run, thread, approvals)

    def mend(self, body: Json, items: list[Raw]) -> Json:
        if self._missed is None:
            return body
        rest = {name: value for name, value in body.items() if name != "previous_response_id"}
        previous = {"previous_response_id": self._missed.previous} if self._missed.previous else {}
        return rest | previous | {"input": [*self._missed.items, *items]}

    def link(self, run: Run, thread: str, approvals: list[str]) -> list[Mark]:
        reply = self._dialect.id
        return (
            [Mark(self._scope, self._name(reply), " ".join([run.id, thread, *approvals]))]
            if reply and self._stores
            else []
        )

    async def keep_withheld(self, run: Run) -> None:
        if outputs := [_output(call, notice.text) for call, notice in self._dialect.withheld]:
            await self._keep(run, Missed(self._dialect.id, outputs))

    async def keep_made(self, run: Run, items: list[Raw], reply: Json) -> None:
        missed = self._missed or Missed(self._previous, [])
        made = [item for item in reply["output"] if item["type"] != "reasoning"]
        # The provider still waits for the output of a call that it made last, and now gets the true one.
        known = {member(item, "call_id") for item in missed.items if text(item.get("type")).endswith("_output")}
        going = known & {item.get("call_id") for item in made if not text(item.get("id")).startswith(NOTICE_ID)}
        kept_items = [item for item in missed.items if item.get("call_id") not in going]
        new = [
            {name: one for name, one in item.items() if name != "id"}
            for item in made
            if item.get("call_id") not in going
        ]
        await self._keep(run, Missed(missed.previous, [*kept_items, *map(msgspec.json.decode, items), *new]))

    async def _keep(self, run: Run, missed: Missed) -> None:
        ledger, reply = self._gateway.ledger, self._dialect.id
        if reply and self._stores:
            until = ledger.store.now() + round(self._gateway.config.progress.idle * 1000)
            await kept.write(ledger, run.root, self._name(reply), msgspec.json.encode(missed), until)

    def _name(self, response: object) -> str:
        return self._gateway.ledger.keyring.digest("response", self._scope, self._backend, response)


def _output(call: Json, said: str) -> Json:
    output: Json = {"type": f"{call.get('type')}_output", "call_id": call.get("call_id"), "output": said}
    if call.get("type") == "shell_call":
        output["output"] = [{"stdout": "", "stderr": said, "outcome": {"type": "exit", "exit_code": 1}}]
    return output | {"status": "failed"} if call.get("type") == "apply_patch_call" else output

"""A tool call or a resource read as a step, and its decision in words that a model can act on."""

import re
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import unquote

from msgspec.json import encode

from tiergate.backends import http
from tiergate.backends.mcp.server import Head, Message, member
from tiergate.backends.webhook import NoReplyError
from tiergate.core.action import Call, Result
from tiergate.core.validation import validate
from tiergate.errors import ForbiddenError, StoreError
from tiergate.fronts.mcp import messages
from tiergate.fronts.mcp.visit import Visit
from tiergate.services import pins, results, steps, unstored
from tiergate.services.room import Gone
from tiergate.services.turns import know
from tiergate.services.views import Decision

READ_TOOL = "read_resource"

# The least patient clients give up after 5 s.
_HOLD_SECONDS = 2
_CONTINUATION = ("inputResponses", "requestState")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+:", re.IGNORECASE)


async def answer(visit: Visit, backend: str, exchange: Callable[[], Awaitable[Message | bytes]], gone: Gone) -> None:
    gateway, caller, request, outlet = visit.gateway, visit.caller, visit.message or {}, visit.outlet
    call, params = _call(request, backend), request["params"]
    reply: Message | bytes = b""
    if (answers := params.get("inputResponses")) and await gateway.judge.reading(
        len(encode(answers)), lambda: gateway.ledger.redactor.kinds(answers)
    ):
        raise ForbiddenError("inputResponses holds a secret, and was not sent.", "Leave it out.")

    async def carry(_: results.Allowed) -> http.Forwarded:
        nonlocal reply
        try:
            reply = await exchange()
        except NoReplyError as error:
            return http.lost(error, "It is safe to try again.")
        return _forwarded(reply, outlet.head.status)

    run: str | Decision | None = None
    try:
        if isinstance(run := await visit.run(), Decision):
            decision = run
        else:
            pinned = pins.Pins(gateway, backend, (await know(gateway, caller, run)).run.agent)
            offer = await pinned.offer(call.tool) if request["method"] == messages.CALL else None
            given = {name: params[name] for name in _CONTINUATION if params.get(name)}
            continues = str(given.get("requestState", "")) if given and visit.stateless else None
            proposal = steps.Proposal(
                call, carry, offer=offer, continues=continues, answers=given.get("inputResponses")
            )
            decision = await steps.propose(gateway, caller, run, proposal, _HOLD_SECONDS, gone)
    except StoreError as error:
        asked = call.model_dump(exclude={"estimate"})
        decision = unstored.deny(gateway, caller, "step", run if isinstance(run, str) else None, asked, error)
    # A decision has a result only once that is recorded.
    if decision.result is None:
        await outlet.finish(_refusal(visit, request, decision), Head())
    else:
        await outlet.finish(_released(reply, request, decision) if isinstance(reply, dict) else reply)


def explain(decision: Decision) -> str:
    if decision.verdict == "allow":
        return " ".join(
            [f"Tiergate has no result for this call ({decision.outcome}).", decision.reason, *decision.warnings]
        )
    lead = {"hold": "is holding this call", "deny": "denied this call", "stop": "denied this call and stopped the run"}
    link = [f"Ask the user to have it approved at {decision.url}"] if decision.url else []
    return " ".join([f"Tiergate {lead[decision.verdict]}.", decision.reason, *decision.warnings, *link])


def _call(request: Message, backend: str) -> Call:
    params = request["params"]
    if request["method"] == messages.CALL:
        tool, arguments = params["name"], params.get("arguments") or {}
    else:
        tool, arguments, uri = READ_TOOL, {"uri": params["uri"]}, params["uri"].strip()
        # Whatever is not a web address, a server may well open as a file.
        if not _SCHEME.match(uri) or re.match("(?i)file:[^/]", uri):
            arguments["path"] = unquote(_SCHEME.sub("", uri, 1) if _SCHEME.match(uri) else uri)
        elif not re.match("(?i)https?:|file://(localhost)?/", uri):
            arguments["path"] = unquote(_SCHEME.sub("", uri, 1)).strip("/") or "."
    # A server reports no usage. Without an estimate, the first call would reserve all that is left of a budget.
    return validate(Call, {"tool": tool, "arguments": arguments, "backend": backend, "estimate": {}}, "The call")


def _forwarded(reply: Message | bytes, status: int) -> http.Forwarded:
    if isinstance(reply, bytes):
        said = Result(output=reply.decode(errors="replace"), exit_code=1)
        cause = f"it answered with status {status}"
        if status >= 500:
            return http.unknown(cause)._replace(result=said)
        return http.Forwarded("failed", said, f"The backend refused the step: {cause}.")
    if not isinstance(output := reply.get("result", reply.get("error")), dict):
        return http.unknown("its reply cannot be read")
    if "error" in reply or output.get("isError"):
        return http.Forwarded("done", Result(output=output, exit_code=1))
    # No exit code: a tool that runs a command need not call its failure an error, and 0 would pass a check.
    asks = output.get("resultType") == "input_required"
    return http.Forwarded(
        "done", Result(output=output), unfinished=str(output.get("requestState") or "") if asks else None
    )


def _refusal(visit: Visit, request: Message, decision: Decision) -> Message:
    facts = decision.model_dump(include={"id", "verdict", "rules", "state", "approval", "url", "outcome"})
    if request["method"] == messages.READ:
        return messages.error(request["id"], messages.REFUSED, explain(decision), facts)
    content = messages.said(explain(decision), failed=True) | {"_meta": {"tiergate/decision": facts}}
    return messages.result(request, content, stateless=visit.stateless)


def _released(reply: Message, request: Message, decision: Decision) -> Message:
    warning = f"Tiergate warns: {' '.join(decision.warnings)}" if decision.warnings else ""
    if "error" in reply:
        text = f"{reply['error'].get('message')}\n{warning}"
        return reply | {"error": reply["error"] | {"message": text}} if warning else reply
    # A shared cache would hand the result to callers whose reads were never judged.
    changes: dict[str, Any] = {"cacheScope": "private"} if "cacheScope" in reply["result"] else {}
    name, block = (
        ("content", {"type": "text"})
        if request["method"] == messages.CALL
        else ("contents", {"uri": "tiergate:warning"})
    )
    if warning and isinstance(blocks := member(reply, "result", name), list):
        changes[name] = [*blocks, block | {"text": warning}]
    return reply | {"result": reply["result"] | changes}

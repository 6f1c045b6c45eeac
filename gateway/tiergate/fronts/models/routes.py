"""Who may use a model's API here, and which of its routes."""

import re
from contextlib import suppress
from functools import partial
from urllib.parse import quote, unquote

from msgspec.json import encode
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from tiergate.backends import models
from tiergate.backends.webhook import NoReplyError
from tiergate.core import strict_json
from tiergate.errors import ForbiddenError, InvalidError, NotFoundError, StoreError, TiergateError
from tiergate.fronts import proxy
from tiergate.fronts.models import errors
from tiergate.fronts.models.chat import Chat, Embeddings
from tiergate.fronts.models.dialect import Dialect
from tiergate.fronts.models.exchange import Exchange
from tiergate.fronts.models.messages import Messages
from tiergate.fronts.models.outlet import Outlet
from tiergate.fronts.models.prompt import Reader, Recent
from tiergate.fronts.models.responses import Responses
from tiergate.fronts.models.secrets import Sieve
from tiergate.fronts.models.visit import RefusedError, Visit
from tiergate.fronts.requests import bearer, read_body
from tiergate.services import identity, runs, unstored
from tiergate.services.gateway import Gateway

_JUDGED: dict[tuple[str, str], type[Dialect]] = {
    ("openai", "chat/completions"): Chat,
    ("openai", "responses"): Responses,
    ("openai", "responses/compact"): Responses,
    ("openai", "embeddings"): Embeddings,
    ("anthropic", "messages"): Messages,
}
_HARMLESS = re.compile(
    r"GET \w+ models(/\w[\w.:@-]*){0,4}"
    r"|POST (openai (responses/input_tokens|moderations)|anthropic messages/count_tokens)",
    re.ASCII,
)
_KEY_HEADERS = ("authorization", "x-api-key", "api-key")
_PARTING_SECONDS = 0.5  # for a client to take its error from a gateway that is stopping


class Front:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._reader, self._taken = gateway, Reader(gateway), Recent[bool]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, outlet = Request(scope, receive), Outlet(send, scope["state"]["hang_up"])
        name, _, path = request.path_params["backend"].partition("/")
        try:
            await self._answer(await self._admit(request, outlet, name, path))
        except ClientDisconnect:
            return
        except (RefusedError, NoReplyError, TiergateError) as error:
            backend = self._gateway.config.backends.get(name)
            anthropic = backend.kind == "anthropic" if backend else "anthropic-version" in request.headers
            status, body = errors.shaped(error, anthropic, self._gateway.ledger.redactor.text)
            if status == 403 or (status == 503 and outlet.paid):
                outlet.own["x-should-retry"] = "false"
            if self._gateway.closes_at is not None:
                outlet.patience = _PARTING_SECONDS
            with suppress(NoReplyError):
                await outlet.fail(status, body)

    async def _admit(self, request: Request, outlet: Outlet, name: str, path: str) -> Visit:
        gateway, headers = self._gateway, request.headers
        used = [one for one in _KEY_HEADERS if headers.get(one, "").strip()]
        credential = headers[used[0]].strip() if used and used[0] != "authorization" else bearer(request)
        asker = partial(identity.authenticate, gateway, credential)
        try:
            caller = await asker()
        except StoreError as error:
            asked = {"backend": name} if name in gateway.config.backends else {}
            raise RefusedError(
                unstored.deny(gateway, asker, "model", headers.get("tiergate-run"), asked, error)
            ) from None
        caller.require("use a model", "agent", "worker")
        if (backend := gateway.config.backends.get(name)) is None:
            raise NotFoundError("No backend is at this path.", "Each is at /proxy/NAME.")
        query = quote(request.scope["query_string"], safe="%&=+/?:@!$'()*,;[]")
        if gateway.ledger.redactor.certain(unquote(query))[1] or credential in unquote(query):
            raise InvalidError("The query string holds a secret.", "Leave it out.")
        if headers.get("content-encoding", "identity") != "identity":
            raise InvalidError("A compressed body cannot be judged.", "Send it without Content-Encoding.")
        given = ((key.decode(), value.decode(errors="replace")) for key, value in headers.raw)
        passing = [one for one in proxy.for_backend(given, credential) if not one[0].startswith("tiergate-")]
        outlet.scrub, outlet.patience = proxy.Scrubber(backend.credentials()), backend.timeout
        outgoing = models.Outgoing(request.method, path, query, passing, used)
        return Visit(gateway, request, caller, name, backend, path.removeprefix("v1/"), outgoing, outlet)

    async def _answer(self, visit: Visit) -> None:
        request, kind = visit.request, visit.backend.kind
        if request.method == "POST" and (dialect := _JUDGED.get((kind, visit.route))):
            prompt = await self._reader.read(await self._body(request), dialect)
            return await Exchange(visit, self._reader, prompt, dialect).answer(self._taken)
        if _HARMLESS.fullmatch(f"{request.method} {kind} {visit.route}"):
            return await self._pass(visit)
        judged = ", ".join(f"POST /v1/{route}" for one, route in _JUDGED if one == kind)
        raise ForbiddenError("The gateway cannot judge this route, so it is refused.", f"It judges {judged}.")

    async def _pass(self, visit: Visit) -> None:
        gateway, outgoing, outlet = self._gateway, visit.outgoing, visit.outlet
        await runs.require_live(gateway, visit.caller)
        if outgoing.method == "POST":
            raw, sieve, depth = (
                await self._body(visit.request),
                Sieve(gateway.ledger.redactor),
                gateway.config.limits.depth,
            )
            body = await gateway.judge.reading(len(raw) // 10, lambda: encode(sieve(strict_json.parse(raw, depth))))
            outgoing = outgoing._replace(body=body)
        async with models.send(gateway.session, visit.backend, outgoing, gateway.config.limits.model_body) as reply:
            body = outlet.scrub(await reply.body())
        outlet.status, outlet.headers = reply.status, proxy.for_client(reply.headers)
        await outlet.finish(body)

    async def _body(self, request: Request) -> bytes:
        return await read_body(request, self._gateway.config.limits.model_body, "model_body")

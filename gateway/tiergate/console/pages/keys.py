"""Keys. A new secret is shown once, in the answer to the form that made it."""

from typing import get_args

from starlette.responses import Response

from tiergate.console.visit import PAGE_SIZE, Route, Visit
from tiergate.core.events import Role
from tiergate.services import keys, runs
from tiergate.services.keys import Expiry, IssuedKey, KeyRevocation, NewKey, Rotation


async def listed(visit: Visit, issued: IssuedKey | None = None) -> Response:
    every, after = (await keys.list_keys(visit.gateway.ledger, visit.caller)).items, visit.asked("after")
    rest = [key for key in reversed(every) if after is None or key.id < after][: PAGE_SIZE + 1]
    found = runs.listing(rest, visit.page(), lambda key: key.id)
    return await visit.show("keys", found=found, issued=issued, roles=get_args(Role))


async def create(visit: Visit) -> Response:
    gateway = visit.gateway
    issued = await keys.create(gateway.ledger, gateway.config, visit.caller, visit.given(NewKey))
    visit.form = {}
    return await listed(visit, issued)


async def rotate(visit: Visit) -> Response:
    return await listed(visit, await keys.rotate(visit.gateway.ledger, visit.caller, visit.id, visit.given(Rotation)))


async def expire(visit: Visit) -> Response:
    await keys.expire(visit.gateway.ledger, visit.caller, visit.id, visit.given(Expiry))
    return visit.go("/keys")


async def revoke(visit: Visit) -> Response:
    await keys.revoke(visit.gateway.ledger, visit.caller, visit.id, visit.given(KeyRevocation))
    return visit.go("/keys")


ROUTES = [
    Route("GET", "/keys", listed),
    Route("POST", "/keys/create", create, listed),
    Route("POST", "/keys/{id}/rotate", rotate, listed),
    Route("POST", "/keys/{id}/expire", expire, listed),
    Route("POST", "/keys/{id}/revoke", revoke, listed),
]

"""Routes for keys, and for who is asking."""

from functools import partial

from fastapi import FastAPI, Request, Response

from tiergate.api.exchange import Exchange, reply
from tiergate.api.openapi import described
from tiergate.services import identity, keys
from tiergate.services.identity import Me
from tiergate.services.keys import Expiry, IssuedKey, KeyRevocation, KeyView, NewKey, Rotation
from tiergate.services.views import Listing


def install(app: FastAPI, exchange: Exchange) -> None:
    gateway, ledger = exchange.gateway, exchange.gateway.ledger

    @app.get("/v1/me", **described(Me))
    async def get_me(request: Request) -> Response:
        return reply(await identity.me(gateway, await exchange.caller(request)))

    @app.get("/v1/keys", **described(Listing[KeyView]))
    async def list_keys(request: Request) -> Response:
        return reply(await keys.list_keys(ledger, await exchange.caller(request)))

    @app.post("/v1/keys", **described(IssuedKey, NewKey))
    async def create_key(request: Request) -> Response:
        return await exchange.post(request, NewKey, IssuedKey, partial(keys.create, ledger, gateway.config))

    @app.post("/v1/keys/{key}/rotate", **described(IssuedKey, Rotation))
    async def rotate_key(request: Request, key: str) -> Response:
        return await exchange.post(request, Rotation, IssuedKey, lambda who, body: keys.rotate(ledger, who, key, body))

    @app.post("/v1/keys/{key}/expire", **described(KeyView, Expiry))
    async def expire_key(request: Request, key: str) -> Response:
        return await exchange.post(request, Expiry, KeyView, lambda who, body: keys.expire(ledger, who, key, body))

    @app.post("/v1/keys/{key}/revoke", **described(Listing[KeyView], KeyRevocation))
    async def revoke_key(request: Request, key: str) -> Response:
        answer = Listing[KeyView]
        return await exchange.post(
            request, KeyRevocation, answer, lambda who, body: keys.revoke(ledger, who, key, body)
        )

"""Making, listing, rotating, expiring and revoking keys."""

import re
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, Self, TypeVar

from pydantic import BaseModel, Field

from tiergate.config.settings import Config
from tiergate.core.approval import person_id
from tiergate.core.events import Role, timestamp
from tiergate.core.validation import Model, Seconds
from tiergate.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from tiergate.services import attempts, credentials, identity, own_agents
from tiergate.services.callers import PEOPLE, Caller
from tiergate.services.ledger import Ledger
from tiergate.services.views import Listing
from tiergate.store import keys
from tiergate.store.change import Change, Key, StaleError

P = ParamSpec("P")
T = TypeVar("T")

_TRIES = 10
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}")
_KEEPERS = ("admin", "operator")


class NewKey(Model):
    name: str = Field(description="Unless an admin asks, the agent is called own:PERSON:NAME.")
    role: Role = "agent"
    owner: str | None = Field(None, description="Who answers for it. Without it: you for an agent, or else the name.")
    expires: Seconds | None = Field(None, description="How long it lasts. Without it, until it is ended.")


class Rotation(Model):
    grace: Seconds = Field(3600, description="How long the old key still works.")
    expires: Seconds | None = Field(None, description="How long the new key lasts. Without it, as the old one would.")


class Expiry(Model):
    after: Seconds | None = Field(None, description="How long the key still works. Without it, it expires now.")


class KeyRevocation(Model):
    reason: str | None = None


class KeyView(BaseModel):
    id: str
    name: str
    role: Role
    owner: str
    state: credentials.State
    created_at: str
    expires_at: str | None
    revoked_at: str | None

    @classmethod
    def of(cls, key: Key, now: int, /, **more: str) -> Self:
        times = {name: getattr(key, name) for name in ("created_at", "expires_at", "revoked_at")}
        stamps = {name: time and timestamp(time) for name, time in times.items()}
        return cls.model_validate(key._asdict() | stamps | {"state": credentials.state(key, now)} | more)


class IssuedKey(KeyView):
    key: str | None = Field(None, description="The secret. It is not stored, so a repeated request gets null.")


def _afresh(act: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Again from the start, if a key that it read was changed before it could commit."""

    @wraps(act)
    async def repeated(*args: P.args, **kwargs: P.kwargs) -> T:
        for _ in range(_TRIES):
            with suppress(StaleError):
                return await act(*args, **kwargs)
        raise ConflictError("Others kept changing that key.", "Try again.")

    return repeated


async def list_keys(ledger: Ledger, caller: Caller) -> Listing[KeyView]:
    caller.require("list keys", *PEOPLE, "operator")
    shown = [key for key in await identity.list_keys(ledger) if caller.has("auditor") or _keeps(caller, key)]
    return Listing(items=[KeyView.of(key, ledger.store.now()) for key in shown], next=None)


async def create(ledger: Ledger, config: Config, caller: Caller, request: NewKey) -> IssuedKey:
    """A second key under one name reaches the same runs."""
    caller.require("make a key", *PEOPLE, "operator")
    name, role = request.name, request.role
    if not _NAME.fullmatch(name):
        raise InvalidError("A key's name is up to 64 letters, digits, '.', '_', '@' or '-'.")
    usual_owner = caller.person if role == "agent" and caller.has(*PEOPLE) else name
    owner = usual_owner if request.owner is None else request.owner.strip()
    if not caller.has(*_KEEPERS):
        if role != "agent" or not caller.is_person(owner):
            raise ForbiddenError("Without the admin role, you can make only agent keys that you own.")
        name = await own_agents.name_for(ledger, config, owner, name)
    credentials.check_names(ledger, name, owner)
    for other in await ledger.store.read(keys.called, name):
        if other.kind == "key" and (other.role, person_id(other.owner)) != (role, person_id(owner)):
            raise ConflictError(f"The name {name} is taken, with the role {other.role} and the owner {other.owner}.")
    key, secret = credentials.mint(ledger, "key", name, role, owner, _end(ledger, request.expires))
    change = ledger.change("key.created", caller.actor, _described(key))
    change.keys, change.live_key = [key], caller.key
    await _commit(ledger, caller, change, IssuedKey.of(key, ledger.store.now()))
    return IssuedKey.of(key, ledger.store.now(), key=secret)


@_afresh
async def rotate(ledger: Ledger, caller: Caller, name_or_id: str, request: Rotation) -> IssuedKey:
    """A name stands for its newest key."""
    old = (await _active(ledger, caller, "rotate a key", name_or_id))[-1]
    ends = _end(ledger, request.expires) or old.expires_at
    if not caller.has(*_KEEPERS):
        # The new secret would give its role to someone who is signed in without it.
        caller.require("rotate this key", *(PEOPLE if old.role in ("agent", "member") else [old.role]))
        if ends != _sooner(ends, old.expires_at):
            raise ForbiddenError("Only an admin can make the new key outlast the old one.")
    key, secret = credentials.mint(ledger, "key", old.name, old.role, old.owner, ends)
    until = _sooner(credentials.after(ledger, request.grace), old.expires_at)
    replaced = {"replaces": old.id, "grace_until": until and timestamp(until)}
    change = ledger.change("key.rotated", caller.actor, _described(key) | replaced)
    change.keys, change.keys_read, change.live_key = [old._replace(expires_at=until), key], [old], caller.key
    await _commit(ledger, caller, change, IssuedKey.of(key, ledger.store.now()))
    return IssuedKey.of(key, ledger.store.now(), key=secret)


@_afresh
async def expire(ledger: Ledger, caller: Caller, name_or_id: str, request: Expiry) -> KeyView:
    """Ends the key's own use and its sessions, but not its run tokens. It never puts an expiry off."""
    read, *others = await _active(ledger, caller, "expire a key", name_or_id)
    if others:
        raise ConflictError("Several keys in use have that name.", "Give the id of one; see `tiergate keys list`.")
    key = read._replace(expires_at=_sooner(credentials.after(ledger, request.after or 0), read.expires_at))
    change = ledger.change("key.expired", caller.actor, _described(key))
    change.keys, change.keys_read, change.live_key = [key], [read], caller.key
    answer = KeyView.of(key, ledger.store.now())
    await _commit(ledger, caller, change, answer)
    return answer


@_afresh
async def revoke(ledger: Ledger, caller: Caller, name_or_id: str, request: KeyRevocation) -> Listing[KeyView]:
    """Ends run tokens and sessions too. A person's name also reaches the sessions that they began without a key."""
    found, now = await _reached(ledger, caller, "revoke a key", name_or_id), ledger.store.now()
    resting = await ledger.store.read(keys.resting_on, [key.id for key in found])
    ended = {key.id: key._replace(revoked_at=now) for key in (*found, *resting)}
    payload = {"ids": list(ended), "name": found[0].name, **request.model_dump(exclude_none=True)}
    change = ledger.change("key.revoked", caller.actor, payload)
    change.keys, change.keys_read, change.live_key = list(ended.values()), [*found, *resting], caller.key
    answer = Listing[KeyView](items=[KeyView.of(key, now) for key in ended.values()], next=None)
    await _commit(ledger, caller, change, answer)
    return answer


def _keeps(caller: Caller, key: Key) -> bool:
    return caller.has(*_KEEPERS) or caller.is_person(key.owner)


async def _reached(ledger: Ledger, caller: Caller, act: str, name_or_id: str) -> list[Key]:
    caller.require(act, *PEOPLE, "operator")
    called = await ledger.store.read(keys.called, name_or_id) if name_or_id.isprintable() else []
    if not (found := [key for key in called if not key.revoked_at and _keeps(caller, key)]):
        raise NotFoundError("No key in use has that name or id.", "See `tiergate keys list`.")
    return found


async def _active(ledger: Ledger, caller: Caller, act: str, name_or_id: str) -> list[Key]:
    found, now = await _reached(ledger, caller, act, name_or_id), ledger.store.now()
    if not (active := [key for key in found if key.kind == "key" and credentials.state(key, now) == "active"]):
        raise ConflictError("That key has expired, or is only a session.", "Make a new key.")
    return active


async def _commit(ledger: Ledger, caller: Caller, change: Change, answer: BaseModel) -> None:
    if caller.attempt:
        change.unanswered = caller.attempt.id
        change.answers.append(await attempts.remember(ledger, caller.attempt, answer, None))
    await ledger.store.commit(change)


def _described(key: Key) -> dict[str, object]:
    expiry = {"expires_at": timestamp(key.expires_at)} if key.expires_at else {}
    return {
        "id": key.id,
        "name": key.name,
        "role": key.role,
        "owner": key.owner,
        "fingerprint": key.fingerprint,
        **expiry,
    }


def _end(ledger: Ledger, seconds: float | None) -> int | None:
    return credentials.after(ledger, seconds) if seconds else None


def _sooner(*times: int | None) -> int | None:
    return min(filter(None, times), default=None)

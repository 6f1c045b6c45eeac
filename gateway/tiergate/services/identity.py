"""Keys and run tokens."""

import re
import secrets
from hashlib import sha256

from tiergate.core.approval import person_id
from tiergate.core.events import Actor, Role
from tiergate.errors import ConflictError, InvalidError, NotFoundError, UnauthenticatedError
from tiergate.services.callers import Caller
from tiergate.services.ids import new_id
from tiergate.services.ledger import Ledger
from tiergate.store import queries
from tiergate.store.change import Key
from tiergate.store.keyring import TOKEN_PREFIX

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}")


async def authenticate(ledger: Ledger, credential: str) -> Caller:
    if credential.startswith(TOKEN_PREFIX):
        if run := ledger.keyring.run_of(credential):
            return Caller(Actor(name=run, role="worker"))
        raise UnauthenticatedError("This is not a run token of this gateway.", "Use the one that opening the run gave.")
    key = await ledger.store.read(queries.key, _hashed(credential))
    if key is None:
        raise UnauthenticatedError("This is not a key of this gateway.", "Make one with `tiergate keys create`.")
    if key.revoked_at:
        raise UnauthenticatedError("The key has been revoked.")
    return Caller(Actor(name=key.name, person=key.owner, role=key.role), key.id)


async def create_key(ledger: Ledger, caller: Caller, name: str, role: Role, owner: str | None) -> str:
    """A second key under one name is a rotation: it reaches the same runs."""
    owner = name if owner is None else owner.strip()
    if not _NAME.fullmatch(name):
        raise InvalidError("A key's name is up to 64 letters, digits, '.', '_', '@' or '-'.")
    if not (0 < len(person_id(owner)) <= 128 and owner.isprintable()):
        raise InvalidError("An owner is a person's name or address, of up to 128 printable characters.")
    if ledger.redactor.value([name, owner]) != [name, owner]:
        raise InvalidError("The name or the owner looks like a secret, and both go into every record.")
    for other in await ledger.store.read(queries.all_keys):
        if other.name == name and (other.role, person_id(other.owner)) != (role, person_id(owner)):
            raise ConflictError(f"The name {name} is taken, with the role {other.role} and the owner {other.owner}.")
    secret = f"tgk_{secrets.token_urlsafe(32)}"
    key = Key(new_id("key"), name, role, owner, _hashed(secret), ledger.store.now())
    change = ledger.change("key.created", caller.actor, {"id": key.id, "name": name, "role": role, "owner": owner})
    change.keys.append(key)
    await ledger.store.commit(change)
    return secret


async def list_keys(ledger: Ledger) -> list[Key]:
    return await ledger.store.read(queries.all_keys)


async def revoke_keys(ledger: Ledger, caller: Caller, name_or_id: str) -> list[Key]:
    keys = [key for key in await list_keys(ledger) if name_or_id in (key.name, key.id) and not key.revoked_at]
    if not keys:
        raise NotFoundError("No key in use has that name or id.", "See `tiergate keys list`.")
    change = ledger.change("key.revoked", caller.actor, {"ids": [key.id for key in keys], "name": keys[0].name})
    change.keys += [key._replace(revoked_at=ledger.store.now()) for key in keys]
    await ledger.store.commit(change)
    return keys


def _hashed(key: str) -> str:
    # A key is 256 random bits, so a slow hash would add nothing.
    return sha256(key.encode(errors="replace")).hexdigest()

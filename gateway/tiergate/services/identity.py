"""Who a key, a run token or a provider's token belongs to."""

from pydantic import BaseModel

from tiergate.core.approval import person_id
from tiergate.core.events import Actor
from tiergate.errors import ForbiddenError, UnauthenticatedError
from tiergate.services import credentials, rates, runs
from tiergate.services.callers import PEOPLE, Caller
from tiergate.services.gateway import Gateway
from tiergate.services.ledger import Ledger
from tiergate.services.oidc import Vouched
from tiergate.services.voters import voter
from tiergate.store import keys
from tiergate.store.change import Key
from tiergate.store.keyring import TOKEN_PREFIX


class Me(BaseModel):
    name: str
    person: str | None
    roles: list[str]
    groups: list[str]
    agents: list[str]
    key: str | None


async def authenticate(gateway: Gateway, credential: str) -> Caller:
    caller = await _identify(gateway, credential)
    if lane := rates.UNPAID.get():
        await rates.charge(gateway, caller, lane)
    return caller


async def _identify(gateway: Gateway, credential: str) -> Caller:
    ledger = gateway.ledger
    if credential.startswith(TOKEN_PREFIX):
        if run := ledger.keyring.run_of(credential):
            return Caller(Actor(name=run, role="worker"))
        raise UnauthenticatedError("This is not a run token of this gateway.", "Use the one that opening the run gave.")
    if gateway.provider and credential.count(".") == 2:
        return await vouched_for(gateway, await gateway.provider.bearer(credential))
    return await holder(ledger, await live_key(ledger, credential))


async def live_key(ledger: Ledger, secret: str) -> Key:
    key = await ledger.store.read(keys.by_hash, credentials.hashed(secret))
    if key is None or key.kind != "key":
        raise UnauthenticatedError("This is not a key of this gateway.", "Make one with `tiergate keys create`.")
    if (state := credentials.state(key, ledger.store.now())) != "active":
        raise UnauthenticatedError("The key has been revoked." if state == "revoked" else "The key has expired.")
    return key


async def holder(ledger: Ledger, key: Key) -> Caller:
    caller = Caller(Actor(name=key.name, person=key.owner, role=key.role), key.id)
    if key.role != "member":
        return caller
    return caller._replace(agents=frozenset(one.name for one in await agent_keys_of(ledger, key.owner)))


async def vouched_for(gateway: Gateway, vouched: Vouched) -> Caller:
    """Roles are worked out at each request, so a change to the settings reaches open sessions."""
    oidc, person = gateway.config.sign_in.oidc, vouched.person
    if oidc is None or oidc.issuer != vouched.issuer:
        raise UnauthenticatedError("The gateway no longer uses the provider that you signed in with.")
    roles = oidc.roles.of(vouched.groups)
    actor = Actor(name=person, person=person, role=roles[0] if roles else "member")
    owned = await agent_keys_of(gateway.ledger, person) if actor.role == "member" else []
    # A provider may vouch for the whole world. An agent that someone made themselves does not keep them in.
    given = (key for key in owned if not key.name.startswith(credentials.OWN))
    if not roles and not any(credentials.state(key, gateway.ledger.store.now()) == "active" for key in given):
        raise ForbiddenError(f"{person} has no role here and owns no agent.", "Ask an admin for either.")
    more_roles = frozenset(role for role in roles[1:] if role != "member")
    return Caller(actor, None, None, more_roles, vouched.groups, frozenset(key.name for key in owned))


async def agent_keys_of(ledger: Ledger, person: str) -> list[Key]:
    """Ended ones too: their runs are still the person's."""
    return [key for key in await ledger.store.read(keys.agent_keys) if person_id(key.owner) == person_id(person)]


async def list_keys(ledger: Ledger) -> list[Key]:
    return await ledger.store.read(keys.all_keys)


async def me(gateway: Gateway, caller: Caller) -> Me:
    await runs.require_live(gateway, caller)
    actor, in_person = caller.actor, caller.has(*PEOPLE)
    return Me(
        name=actor.name,
        person=actor.person,
        roles=[actor.role, *sorted(caller.more_roles)],
        groups=sorted(voter(gateway.config, caller, "have groups").groups) if in_person else [],
        agents=sorted({key.name for key in await agent_keys_of(gateway.ledger, caller.person)}) if in_person else [],
        key=caller.key,
    )

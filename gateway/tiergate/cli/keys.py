"""tiergate keys"""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option, Typer

from tiergate.cli.desk import Answer, Place
from tiergate.cli.options import ConfigFile, DataDir, Json, Key, load_served
from tiergate.cli.stored import with_ledger
from tiergate.cli.terminal import print_json, say, table, warn
from tiergate.core.events import Role

if TYPE_CHECKING:
    from pydantic import BaseModel

app = Typer(name="keys", help="Make, list, rotate, expire and revoke keys, and make sign-in links.")

# Not --url: a shell that exports an agent's TIERGATE_URL and TIERGATE_KEY must still reach the data folder.
At = Annotated[str | None, Option(metavar="URL", help="Ask the gateway there with --api-key, not the data folder.")]
Which = Annotated[str, Argument(help="A key's id, or its name.")]
Expires = Annotated[str | None, Option(metavar="DURATION", help="How long the new key lasts, such as 90d.")]


@app.command()
def create(
    name: Annotated[str, Argument(help="What the key is called in records and under `agents`.")],
    role: Annotated[Role, Option(help="What the key may do.")],
    owner: Annotated[
        str | None,
        Option(metavar="PERSON", help="Who answers for it. Without it: NAME, or you for an agent with --at."),
    ] = None,
    expires: Expires = None,
    as_json: Json = False,
    at: At = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Print a new key. Only its hash is stored, so it cannot be shown again."""
    from tiergate.core.validation import validate
    from tiergate.services import keys

    body = {"name": name, "role": role, "owner": owner, "expires": expires}
    if at:
        issued = Place(at, key, config, data).post("keys", **body)
    else:
        setup, wanted = load_served(config, data), validate(keys.NewKey, body, "The key")
        made = with_ledger(setup, lambda ledger, caller: keys.create(ledger, setup.config, caller, wanted), create=True)
        issued = made.model_dump()
    print_json(issued) if as_json else print(issued["key"])
    if issued["name"] != name:
        warn(f"The agent is called {issued['name']}.")


@app.command("list")
def list_(
    as_json: Json = False, at: At = None, key: Key = None, config: ConfigFile = None, data: DataDir = None
) -> None:
    """List the keys."""
    from tiergate.services.keys import list_keys

    place = Place(at, key, config, data)
    found = place.get("keys") if at else with_ledger(load_served(config, data), list_keys).model_dump()
    if as_json:
        print_json(found)
    elif found["items"]:
        columns = ("id", "name", "role", "owner", "state", "expires_at")
        rows = ([one[name] or "" for name in columns] for one in found["items"])
        table(["Id", "Name", "Role", "Owner", "State", "Expires"], rows)
    else:
        say("There are no keys. Make one with `tiergate keys create`.")


@app.command()
def rotate(
    name: Which,
    grace: Annotated[str, Option(metavar="DURATION", help="How long the old key still works.")] = "1h",
    expires: Expires = None,
    as_json: Json = False,
    at: At = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Print a key that takes another's place. No run is disturbed."""
    from tiergate.services import keys

    issued = _change(Place(at, key, config, data), keys.rotate, name, keys.Rotation, grace=grace, expires=expires)
    print_json(issued) if as_json else print(issued["key"])


@app.command()
def expire(
    name: Which,
    after: Annotated[str | None, Option(metavar="DURATION", help="How long it still works. Without it: now.")] = None,
    at: At = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """End the use of a key and its sessions. The run tokens that it was given go on."""
    from tiergate.services import keys

    ended = _change(Place(at, key, config, data), keys.expire, name, keys.Expiry, after=after)
    say(f"{ended['id']} ({ended['name']}) ends at {ended['expires_at']}.")


@app.command()
def revoke(
    name: Annotated[str, Argument(help="A key's id, or a name to revoke all of its keys and sessions.")],
    reason: Annotated[str | None, Option(help="Why. It is recorded.")] = None,
    at: At = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """End the use of a key, of its sessions, and of the run tokens that it was given."""
    from tiergate.services import keys

    for one in _change(Place(at, key, config, data), keys.revoke, name, keys.KeyRevocation, reason=reason)["items"]:
        say(f"Revoked {one['id']} ({one['name']}).")


@app.command()
def link(
    person: Annotated[str, Argument(help="Who signs in, spelt as the owner of their keys is.")],
    role: Annotated[Literal["reviewer", "auditor", "admin", "member"], Option(help="What they may do.")],
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Print a link that signs a person in to the console, once, within 15 minutes."""
    from tiergate.services.sessions import new_link

    setup = load_served(config, data)
    secret = with_ledger(setup, lambda ledger, caller: new_link(ledger, caller, person, role))
    print(f"{setup.url}/console/link?token={secret}")


@app.command()
def webhook(
    receiver: Annotated[str, Argument(help="A backend's name, or the URL of a `notify` entry.")],
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Print the secret with which a backend or an alert receiver checks signatures."""
    from tiergate.services.receivers import disclose_secret

    setup = load_served(config, data)
    print(
        with_ledger(setup, lambda ledger, caller: disclose_secret(ledger, caller, setup.config, receiver), create=True)
    )


def _change(
    place: Place, act: Callable[..., Awaitable["BaseModel"]], name: str, model: type["BaseModel"], **body: Any
) -> Answer:
    """On the data folder it opens only the store, so that a key can be ended whatever else is broken."""
    from tiergate.core.validation import validate

    if place.url:
        return place.post("keys", name, act.__name__, **body)
    setup, request = load_served(place.config, place.data), validate(model, body, "The request")
    return with_ledger(setup, lambda ledger, caller: act(ledger, caller, name, request)).model_dump()

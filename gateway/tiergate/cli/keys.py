"""tiergate keys"""

from typing import Annotated

from typer import Argument, Option, Typer

from tiergate.cli.options import ConfigFile, DataDir, Json, load_served
from tiergate.cli.stored import with_ledger
from tiergate.cli.terminal import print_json, say, table
from tiergate.core.events import Role, timestamp

app = Typer(name="keys", help="Make, list and revoke keys.")


@app.command()
def create(
    name: Annotated[str, Argument(help="What the key is called in records and under `agents`.")],
    role: Annotated[Role, Option(help="What the key may do.")],
    owner: Annotated[str | None, Option(metavar="PERSON", help="Who answers for it. Without it: NAME.")] = None,
    as_json: Json = False,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Print a new key. Only its hash is stored, so it cannot be shown again."""
    from tiergate.services.identity import create_key

    key = with_ledger(
        load_served(config, data), lambda ledger, caller: create_key(ledger, caller, name, role, owner), create=True
    )
    print_json({"key": key}) if as_json else print(key)


@app.command("list")
def list_(as_json: Json = False, config: ConfigFile = None, data: DataDir = None) -> None:
    """List the keys."""
    from tiergate.services.identity import list_keys

    rows = [
        {"id": key.id, "name": key.name, "role": key.role, "owner": key.owner, "created_at": timestamp(key.created_at)}
        | {"revoked_at": timestamp(key.revoked_at) if key.revoked_at else None}
        for key in with_ledger(load_served(config, data), lambda ledger, _: list_keys(ledger))
    ]
    if as_json:
        print_json({"items": rows, "next": None})
    elif rows:
        table(
            ["Id", "Name", "Role", "Owner", "Created", "Revoked"], ([one or "" for one in row.values()] for row in rows)
        )
    else:
        say("There are no keys. Make one with `tiergate keys create`.")


@app.command()
def revoke(
    name: Annotated[str, Argument(help="A key's id, or a name to revoke all of its keys.")],
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """End the use of a key, and of the run tokens that it was given."""
    from tiergate.services.identity import revoke_keys

    for key in with_ledger(load_served(config, data), lambda ledger, caller: revoke_keys(ledger, caller, name)):
        say(f"Revoked {key.id} ({key.name}).")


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

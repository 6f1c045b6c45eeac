"""tiergate db"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from tiergate.cli.options import ConfigFile, DataDir, Json, load_served
from tiergate.cli.terminal import print_json, say

app = Typer(name="db", help="Upgrade and back up the store.")


@app.command()
def upgrade(as_json: Json = False, config: ConfigFile = None, data: DataDir = None) -> None:
    """Migrate the store to this version's schema, or make it if there is none. Stop older gateways first."""
    from tiergate.services import upgrade as service

    setup = load_served(config, data)
    done = service.upgrade(setup)
    if as_json:
        print_json(done._asdict())
    elif done.before is None:
        say(f"There was no store. Made one with schema {done.after}, whose keys are in {setup.data}.")
    elif done.before == done.after:
        say(f"The store is up to date, with schema {done.after}.")
    else:
        say(f"Migrated the store from schema {done.before} to {done.after}.")


@app.command()
def backup(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Where the copy goes. It must not exist yet.")],
    without_keys: Annotated[
        bool, Option("--without-keys", help="Leave out the keys, the configuration and the Rego. The copy verifies.")
    ] = False,
    as_json: Json = False,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Copy a SQLite store with its heads and keys, while it is in use, and verify the copy."""
    from tiergate.services.backup import PUBLIC_KEY, back_up

    setup = load_served(config, data)
    made = back_up(setup, folder, keys=not without_keys)
    if as_json:
        return print_json(made._asdict())
    say(f"Copied {made.records} records to {made.folder}. The copy verifies.")
    if setup.file and not made.has_configuration:
        say(f"The configuration, {setup.file}, is not in it.")
    if setup.rego and not made.has_rego:
        say(f"The rules in {setup.rego} (policy.dir) are not in it, and the gateway does not start without them.")
    say("It can be read as it is, and served only after `tiergate audit recover`.")
    if made.has_keys:
        return say("It holds the gateway's keys: whoever can read it is an administrator.")
    check = shlex.join(["tiergate", "audit", "verify", "--data", made.folder, "--key", f"{made.folder}/{PUBLIC_KEY}"])
    return say(f"To serve it you will need keys/keyring.json. To check it again:\n\n    {check}")

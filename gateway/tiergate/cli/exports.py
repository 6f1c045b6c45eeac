"""tiergate audit export, and tiergate audit sample"""

import secrets
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option, Typer

from tiergate.cli import files
from tiergate.cli.options import ConfigFile, DataDir, Json, load_served
from tiergate.cli.report import From, To
from tiergate.cli.stored import with_ledger
from tiergate.cli.terminal import print_json, say, table, warn
from tiergate.errors import DamagedLogError, InvalidError

if TYPE_CHECKING:
    from tiergate.config.setup import Setup
    from tiergate.services.callers import Caller
    from tiergate.services.ledger import Ledger

Agent = Annotated[str | None, Option(metavar="NAME", help="Only this agent's.")]


def export(
    start: From = None,
    end: To = None,
    run: Annotated[str | None, Option(metavar="ID", help="Only this run's, without its workers'.")] = None,
    agent: Agent = None,
    rule: Annotated[str | None, Option(metavar="ID", help="Only those that name this rule, or this family.")] = None,
    form: Annotated[Literal["jsonl", "csv", "ocsf"], Option("--format", help="jsonl, csv or ocsf.")] = "jsonl",
    cursor: Annotated[
        Path | None, Option(metavar="FILE", help="Go on from the place kept in this file, and keep the new one there.")
    ] = None,
    head: Annotated[Path | None, Option(metavar="FILE", help="Also write the head that covers it all.")] = None,
    _: Annotated[bool, Option("--json", hidden=True)] = False,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Print the log's records, oldest first. The export is itself recorded."""
    from tiergate.services import exports

    wanted = exports.narrowed(start, end, run, agent, rule)
    if form == "jsonl" and not cursor and all(one is None for one in (start, end, run, agent, rule)):
        return _whole(load_served(config, data), head)
    if head:
        raise InvalidError("Only the whole log in JSON Lines can be checked against a head.", "Leave out --head.")
    after = files.text(cursor).strip() if cursor and cursor.exists() else ""
    if cursor and not after:
        # Found out now, a file that cannot be written does not make the next export repeat this one.
        _keep(cursor, "")

    async def write(ledger: "Ledger", caller: "Caller") -> None:
        found = await exports.export(ledger, caller, wanted, form, after)
        lines = 0
        for piece in found.pieces:
            sys.stdout.buffer.write(piece)
            lines += piece.count(b"\n")
        sys.stdout.buffer.flush()
        if cursor:
            _keep(cursor, found.cursor)
        elif lines == (1 if form == "csv" else 0):
            warn("No record matches. A name or an id that is misspelt matches none.")

    return with_ledger(load_served(config, data), write)


def sample(
    start: From = None,
    end: To = None,
    agent: Agent = None,
    size: Annotated[int, Option(min=1, max=100_000, help="How many runs to draw.")] = 25,
    seed: Annotated[str | None, Option(metavar="TEXT", help="Without it: a random one, which is printed.")] = None,
    as_json: Json = False,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Draw from the runs that were opened in a period. The same seed draws the same runs."""
    from tiergate.services import exports

    wanted, chosen = exports.narrowed(start, end, None, agent, None), secrets.token_hex(8) if seed is None else seed
    drawn = with_ledger(
        load_served(config, data), lambda ledger, caller: exports.sample(ledger, caller, wanted, size, chosen)
    )
    if as_json:
        return print_json(drawn)
    if drawn["runs"]:
        table(["Run", "Agent", "Opened"], ([one["run"], one["agent"], one["opened"]] for one in drawn["runs"]))
    return say(f"Drew {drawn['size']} of {drawn['population']} runs, with the seed {chosen}.")


def _keep(path: Path, cursor: str) -> None:
    """Replaced whole: a file that a crash left empty would start the export again from the first record."""
    files.write(new := path.with_name(f"{path.name}.new"), f"{cursor}\n")
    new.replace(path)


def _whole(setup: "Setup", head: Path | None) -> None:
    from tiergate.services import evidence

    printed = False

    async def write(ledger: "Ledger", caller: "Caller") -> None:
        nonlocal printed
        note, lines = await evidence.export(ledger, caller)
        if head:
            files.write(head, note)
        printed = True
        sys.stdout.buffer.writelines(lines)

    try:
        with_ledger(setup, write)
    except DamagedLogError as error:
        if not printed:
            sys.stdout.buffer.writelines(evidence.salvage(setup))
        raise DamagedLogError("The log is damaged, and was exported as it is.", str(error)) from None
    finally:
        sys.stdout.buffer.flush()


def install(app: Typer) -> None:
    app.command()(export)
    app.command()(sample)

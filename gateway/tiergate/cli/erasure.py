"""tiergate audit erase, and tiergate audit hold"""

from typing import Annotated

from typer import Exit, Option, Typer

from tiergate.cli.desk import Place
from tiergate.cli.options import ConfigFile, DataDir, Json, Key, Url
from tiergate.cli.terminal import print_json, say, table, warn
from tiergate.errors import InvalidError

hold = Typer(name="hold", help="Legal holds, which neither erasure nor retention overrides.")

Run = Annotated[str | None, Option(metavar="ID", help="A run, with its workers.")]
Subject = Annotated[str | None, Option(help="Or every run whose brief names this subject.")]
_REASON = "It is recorded for good, so leave personal data out of it."


def install(app: Typer) -> None:
    app.command()(erase)
    app.add_typer(hold, no_args_is_help=True)


def erase(
    run: Run = None,
    subject: Subject = None,
    expired: Annotated[bool, Option("--expired", help="Or all that audit.retention no longer keeps.")] = False,
    reason: Annotated[str | None, Option(help=_REASON)] = None,
    yes: Annotated[bool, Option("--yes", help="Erase. Without it, this is a preview.")] = False,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Erase the payloads of ended runs, for good. Exits 1 if any that was asked for had to be kept."""
    if yes and not reason:
        raise InvalidError("An erasure is recorded with its reason.", "Give --reason along with --yes.")
    found = Place(url, key, config, data).post(
        "audit", "erasures", run=run, subject=subject, expired=expired, reason=reason, preview=not yes
    )
    items, done = found["items"], "erased" if yes else "would be erased"
    if as_json:
        print_json(found)
    elif items:
        rows = (
            (
                one["run"],
                one["agent"],
                str(one["workers"]),
                str(one["payloads"]),
                f"kept: {one['kept']}" if one["kept"] else done,
            )
            for one in items
        )
        table(["Run", "Agent", "Workers", "Payloads", ""], rows)
        if not yes:
            say("This is a preview. To erase for good, add --yes and --reason.")
    else:
        say("No run matches.")
    if not found["flushed"]:
        warn("A long read keeps the old text in SQLite's write-ahead log. Run this again when it has ended.")
    if yes and not (found["flushed"] and all(one["kept"] is None for one in items)):
        raise Exit(1)


@hold.command()
def place(
    reason: Annotated[str, Option(help=_REASON)],
    run: Run = None,
    subject: Subject = None,
    url: Url = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Keep a run, or a subject's runs, from being erased."""
    placed = Place(url, key, config, data).post("audit", "holds", run=run, subject=subject, reason=reason)
    say(f"It is under a legal hold. Runs that this reaches now: {placed['runs']}.")
    if not placed["runs"]:
        warn("No run has that subject yet. If it is misspelt, release this hold and place another.")


@hold.command()
def release(
    reason: Annotated[str, Option(help=_REASON)],
    run: Run = None,
    subject: Subject = None,
    url: Url = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """End a legal hold."""
    Place(url, key, config, data).post("audit", "holds", "release", run=run, subject=subject, reason=reason)
    say("The legal hold is released.")


@hold.command("list")
def list_(
    as_json: Json = False, url: Url = None, key: Key = None, config: ConfigFile = None, data: DataDir = None
) -> None:
    """List the legal holds. A subject shows as a digest."""
    found = Place(url, key, config, data).get("audit", "holds")
    if as_json:
        print_json(found)
    elif found["items"]:
        table(
            ["Target", "Runs", "Since", "By", "Reason"],
            ([str(one[name]) for name in ("target", "runs", "time", "by", "reason")] for one in found["items"]),
        )
    else:
        say("There is no legal hold.")

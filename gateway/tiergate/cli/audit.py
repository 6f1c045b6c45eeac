"""tiergate audit"""

import asyncio
import sys
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from tiergate.cli import erasure, exports, files, proofs
from tiergate.cli.options import ConfigFile, DataDir, Json, load_served
from tiergate.cli.stored import with_ledger
from tiergate.cli.terminal import print_json, say, warn
from tiergate.errors import DamagedLogError, InvalidError

if TYPE_CHECKING:
    from tiergate.audit.heads import PublicKeys
    from tiergate.audit.verify import Verified
    from tiergate.config.setup import Setup

app = Typer(name="audit", help="Export, verify, prove and erase from the audit log.")
exports.install(app)
proofs.install(app)
erasure.install(app)


@app.command()
def head(config: ConfigFile = None, data: DataDir = None) -> None:
    """Sign the log as it stands, and print that head."""
    sys.stdout.buffer.write(with_ledger(load_served(config, data), lambda ledger, _: ledger.sign()).encode())


@app.command()
def key(config: ConfigFile = None, data: DataDir = None) -> None:
    """Print the public key that checks heads, and below it any that it has replaced."""
    from tiergate.services.evidence import public_key

    print(public_key(load_served(config, data)))


@app.command()
def verify(
    file: Annotated[
        str | None, Argument(help="An export or a bundle, or - for standard input. Without it: the store.")
    ] = None,
    head: Annotated[Path | None, Option(metavar="FILE", help="A signed head that was kept.")] = None,
    key: Annotated[Path | None, Option(metavar="FILE", help="The public key.")] = None,
    as_json: Json = False,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Check the store, or an export with no access to the store. Exits 1 if the log is damaged."""
    from tiergate.audit.heads import PublicKeys

    keys = PublicKeys.parse(files.text(key)) if key else None
    note = files.text(head) if head else None
    try:
        if file is None:
            found, summary = _of_store(load_served(config, data), note, keys)
        else:
            found, summary = _of_file(file, note, keys)
    except DamagedLogError as error:
        if as_json:
            print_json({"sound": False, "kind": error.kind, "seq": error.seq, "damage": str(error)})
        whole = " Only a bundle or an export of the whole log, as jsonl, verifies." if file and error.seq == 0 else ""
        raise DamagedLogError(f"The log does not verify ({error.kind}).", f"{error}{whole}") from None
    print_json({"sound": True, **found}) if as_json else say(summary)


@app.command()
def rotate(config: ConfigFile = None, data: DataDir = None) -> None:
    """Replace the signing key. Running gateways follow, and old heads still verify."""
    from tiergate.services import proving

    new, bridge = with_ledger(load_served(config, data), proving.rotate)
    say(f"The new key is:\n\n{new}\n\nGive it to auditors with this head, which both keys have signed:\n\n{bridge}")


@app.command()
def recover(
    reason: Annotated[str, Option(help="Why the store was restored. It is recorded.")] = "Restored from a backup",
    head: Annotated[Path | None, Option(metavar="FILE", help="The newest head from before the restore.")] = None,
    anyway: Annotated[bool, Option("--anyway", help="Even if no head shows that records were lost.")] = False,
    as_json: Json = False,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """After a deliberate restore, with every gateway stopped: start a new log from the restored store."""
    from tiergate.services import recovery
    from tiergate.services.callers import operator
    from tiergate.store.folder import DataFolder

    setup = load_served(config, data, recovering=True)
    was_backup = (folder := DataFolder(setup.data)).is_backup()
    done = asyncio.run(recovery.recover(setup, operator(), reason, files.text(head) if head else None, anyway))
    if was_backup and setup.file is None:
        warn("No configuration was found. If the gateway had one, put it back before you serve this folder.")
    elif was_backup and setup.config.database:
        warn(f"The recovered store is {folder.database}. If the setting database names another file, move it there.")
    if as_json:
        return print_json(done.model_dump())
    say(f"A new log continues the {done.restored_records} restored records, and names the abandoned head.")
    say(f"Every approval has expired, and everyone is signed out. Give auditors the new key:\n\n{done.key}")
    for advice, items in (
        ("These runs are paused. Their backends may be further on", done.paused_runs),
        ("These keys work. Revoke any that was revoked after the backup", done.keys),
        ("These grants are active. Revoke any that was revoked after the backup", done.grants),
        ("These runs were erased after the backup, and their text is back. Erase them again", done.erasures),
    ):
        if items:
            say(f"\n{advice}:", *(f"\n  {item}" for item in items))
    return say(
        "\nLegal holds and halts that were set after the backup are lost too: set them again.",
        "\nRetention waits until you have then run `tiergate audit erase --expired --yes --reason WHY`.",
    )


def _of_store(setup: "Setup", note: str | None, keys: "PublicKeys | None") -> tuple[dict[str, object], str]:
    from tiergate.services.evidence import verify_store
    from tiergate.store.folder import DataFolder

    found, summary = _of_log(verify_store(setup, note, keys))
    if is_backup := DataFolder(setup.data).is_backup():
        summary += "\nThis folder is a backup, so it was not compared with any witness."
    return found | {"backup": is_backup}, summary


def _of_file(file: str, note: str | None, keys: "PublicKeys | None") -> tuple[dict[str, object], str]:
    from tiergate.audit import bundle
    from tiergate.audit import verify as audit

    with files.lines(file, "Verifying") as rest:
        first = next(rest, b"")
        lines = chain([first], rest)
        if not bundle.is_bundle(first):
            if keys is None or note is None:
                raise InvalidError("An export is checked against a head and a key.", "Give both --head and --key.")
            return _of_log(audit.verify(audit.exported(lines), keys.open(note), keys))
        if keys is None or note is not None:
            raise InvalidError("A bundle holds its own head.", "Give --key alone.")
        run, head, records, erased = bundle.verify(lines, keys)
    summary = f"The bundle verifies: all {records} records of {run}{_erased(erased)}, under a head of size {head.size}."
    return {"run": run, "records": records, "erased": erased, "signed": head.size}, summary


def _of_log(verified: "Verified") -> tuple[dict[str, object], str]:
    unsigned = f"{verified.signed}, and does not protect the last {verified.unsigned}"
    return {**vars(verified), "unsigned": verified.unsigned}, (
        f"The log verifies: {verified.records} records{_erased(verified.erased)}.\n"
        f"The signed head covers {unsigned if verified.unsigned else 'them all: 0 follow it'}."
    )


def _erased(count: int) -> str:
    return f", {count} with an erased payload" if count else ""

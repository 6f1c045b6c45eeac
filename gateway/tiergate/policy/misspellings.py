"""Finds Rego that reads a member which the input never has. Such a rule is undefined, and silently never applies."""

import asyncio
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import msgspec

from tiergate.core.validation import suggestion
from tiergate.errors import SetupError
from tiergate.policy.document import Input
from tiergate.policy.opa_client import COPY, Location
from tiergate.policy.opa_process import START_SECONDS, environment
from tiergate.policy.rego_folder import Rules


class _Complaint(msgspec.Struct):
    message: str
    location: Location | None = None
    details: dict[str, Any] = {}


class _Report(msgspec.Struct):
    errors: list[_Complaint]


async def check_spelling(program: str, rules: Rules) -> None:
    """For rules that compile. Only unknown members count: `input.call == null` is sound, though not by this schema."""
    try:
        report = await asyncio.to_thread(_check, program, rules)
        complaints = msgspec.json.decode(report, type=_Report).errors if report else []
    except (OSError, subprocess.TimeoutExpired, msgspec.DecodeError) as error:
        raise SetupError(f"`opa check` failed on {rules.folder} ({type(error).__name__}).") from None
    faults = []
    for one in complaints:
        if one.location and (known := one.details.get("oneOf")):
            file = rules.folder / one.location.file.removeprefix(f"{COPY}/")
            hint = suggestion(str(one.details["ref"][one.details["pos"]]["value"]), known)
            faults.append(f"{file}:{one.location.row}: {one.message} ({hint})")
    if faults:
        raise SetupError("\n".join([f"The rules in {rules.folder} read what the input never holds:", *faults]))


def _check(program: str, rules: Rules) -> bytes:
    with tempfile.TemporaryDirectory() as name:
        rules.write(Path(name, COPY))
        Path(name, "input.json").write_bytes(msgspec.json.encode(_never_null(msgspec.json.schema(Input))))
        command = [program, "check", "--format=json", "--max-errors=-1", "--schema=input.json", COPY]
        done = subprocess.run(command, cwd=name, env=environment(), capture_output=True, timeout=START_SECONDS)
    return done.stderr + done.stdout if done.returncode else b""


def _never_null(schema: Any) -> Any:
    """OPA does not look inside an object that may be null, as `input.call` may."""
    if not isinstance(schema, dict):
        return schema
    objects = [one for one in schema.get("anyOf", ()) if "$ref" in one]
    return objects[0] if len(objects) == 1 else {name: _never_null(inner) for name, inner in schema.items()}

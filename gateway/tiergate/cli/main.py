"""The `tiergate` command. This is the only place that gives an error its exit status."""

import atexit
import gc
import io
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from tiergate.cli import (
    approvals,
    audit,
    batch,
    cases,
    check,
    classifier,
    db,
    demo,
    doctor,
    grants,
    halts,
    init,
    keys,
    policy,
    replay,
    report,
    runs,
    serve,
)
from tiergate.cli.terminal import warn
from tiergate.errors import DamagedLogError, TiergateError
from tiergate_classifiers.secrets import Redactor

app = typer.Typer(name="tiergate", no_args_is_help=True, pretty_exceptions_enable=False, add_completion=False)
for command in (init.init, serve.serve, doctor.doctor, demo.demo, check.check, batch.classify, replay.replay):
    app.command()(command)
for group in (
    keys.app,
    runs.app,
    approvals.app,
    grants.app,
    cases.app,
    halts.app,
    policy.app,
    classifier.app,
    audit.app,
    report.app,
    db.app,
):
    app.add_typer(group, no_args_is_help=True)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tiergate {version('tiergate')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """A policy and risk-tier gateway for AI agent runs."""


def main() -> None:
    # Most of a short command is imports, whose objects live for good. Collecting among them took a quarter of its time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except TiergateError as error:
        warn(Redactor(os.urandom(16)).text(str(error)))
        sys.exit(1 if isinstance(error, DamagedLogError) else 2)

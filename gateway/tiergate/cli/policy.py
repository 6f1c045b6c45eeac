"""tiergate policy"""

import asyncio
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Typer

from tiergate.cli.options import ConfigFile, DataDir, Json, load, load_served
from tiergate.cli.stored import with_ledger
from tiergate.cli.terminal import brief, call_text, print_json, say, warn

app = Typer(name="policy", help="Test the configuration's rules.")


@app.command("test")
def judge_table(
    file: Annotated[Path, Argument(help="A YAML table of calls and expected verdicts.")],
    as_json: Json = False,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Judge each case in a table. Exits 1 if any gets another verdict than it expects.

    A table is YAML, such as `cases: [{command: git push, verdict: hold}]`.
    """
    from tiergate.config import yaml_file
    from tiergate.services.policy_tests import Table, run_table
    from tiergate.services.rehearsal import open_stage

    setup, table = load(config, data), yaml_file.read(file, Table)

    async def run() -> tuple[list[dict[str, Any]], list[str]]:
        async with open_stage(setup) as stage:
            findings, redactor = await run_table(stage, table), stage.judge.redactor
        rows = [
            {
                "name": brief(
                    redactor.text(case.name or call_text(case.call().tool, redactor.value(case.call().arguments)))
                ),
                "passed": passed,
                "expected": {"verdict": case.verdict, "rules": case.rules},
                "got": {"verdict": ruling.verdict, "rules": ruling.rules, "reason": ruling.explain(redactor.text)},
            }
            for case, ruling, passed in findings
        ]
        return rows, stage.coverage.warnings()

    rows, warnings = asyncio.run(run())
    failed = [row for row in rows if not row["passed"]]
    if as_json:
        print_json({"cases": rows, "warnings": warnings})
    else:
        for number, row in enumerate(rows, 1):
            if not row["passed"]:
                say(f"FAIL case {number}: {row['name']}")
                say(f"  expected  {_outcome(row['expected'])}\n  got       {_outcome(row['got'])}")
                say(f"  because   {row['got']['reason']}\n")
        for warning in warnings:
            warn(f"Warning: {warning}")
        say(f"{len(rows) - len(failed)} of {len(rows)} cases passed.")
    raise Exit(bool(failed))


def _outcome(answer: dict[str, Any]) -> str:
    return f"{answer['verdict']} ({', '.join(answer['rules'])})" if answer["rules"] else str(answer["verdict"])


@app.command()
def status(as_json: Json = False, config: ConfigFile = None, data: DataDir = None) -> None:
    """Show the rules, tools and agents in the configuration that the gateway has never seen match."""
    from tiergate.policy.coverage import Coverage
    from tiergate.store import queries

    setup = load_served(config, data)
    coverage = Coverage(setup.config)
    coverage.mark(with_ledger(setup, lambda ledger, _: ledger.store.read(queries.sightings)))
    if as_json:
        print_json({"warnings": coverage.warnings()})
    else:
        say("\n".join(coverage.warnings()) or "Everything that the configuration names has matched a call.")

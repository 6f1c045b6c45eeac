"""tiergate classify, tiergate replay: one answer for each line of a file, in memory that does not grow with it."""

import asyncio
import codecs
import sys
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit

from tiergate.cli import files
from tiergate.cli.options import Agent, ConfigFile, DataDir, Json, load
from tiergate.cli.terminal import brief, call_text, coloured, print_json, say, table, warn
from tiergate.config.defaults import DEFAULT_AGENT
from tiergate.errors import TiergateError

if TYPE_CHECKING:
    from tiergate.config.setup import Setup
    from tiergate.core.decision import Ruling
    from tiergate.services.rehearsal import Stage

File = Annotated[str, Argument(help="A .jsonl or .jsonl.gz file, or - for standard input.")]

# A line wraps each call in a run, its list of steps and a step; a request's body wraps it once.
_RECORDING_DEPTH = 2


def classify(file: File, as_json: Json = False, config: ConfigFile = None, data: DataDir = None) -> None:
    """Give each line of {id, text} its tier, exactly as at task entry."""
    from tiergate.core.validation import validate
    from tiergate.services.replay import RecordedText

    async def answer(stage: "Stage", value: object) -> None:
        row = validate(RecordedText, value, "The row")
        found = await stage.judge.classify(row.text)
        if as_json:
            print_json({"id": row.id, "tier": found.tier, "domain": found.domain, "score": found.score})
        else:
            say(f"tier {found.tier}  {found.domain:5}  {found.score:.3f}  {brief(str(row.id))}")

    _, faults = asyncio.run(_each_line(load(config, data), file, "Classifying", answer))
    _finish(faults)


def replay(
    file: File, agent: Agent = DEFAULT_AGENT, as_json: Json = False, config: ConfigFile = None, data: DataDir = None
) -> None:
    """Judge recorded runs. Nothing is executed or stored."""
    from tiergate.core.validation import validate
    from tiergate.services import replay as service

    totals, rules = Counter[str](), Counter[str]()

    async def answer(stage: "Stage", value: object) -> None:
        recording = validate(service.Recording, value, "The run")
        entry, steps = await service.replay(stage, agent, recording)
        if as_json:
            return print_json({"id": recording.id, "entry": _verdict(entry), "steps": list(map(_verdict, steps))})
        redactor = stage.judge.redactor
        flagged = [(index, ruling) for index, ruling in enumerate([entry, *steps], -1) if ruling.rules]
        totals.update(runs=1, steps=len(steps), interrupted=any(ruling.verdict != "allow" for _, ruling in flagged))
        rules.update({rule for _, ruling in flagged for rule in ruling.rules})
        if flagged:
            say(brief(str(recording.id)))
        for index, ruling in flagged:
            step = recording.steps[index] if index >= 0 else None
            what = brief(call_text(step.tool, redactor.value(step.arguments))) if step else ""
            verdict = coloured(ruling.verdict)
            verdict.pad_right(len("allow") - len(verdict))
            say(f"  {f'step {index}' if step else 'entry':8}", verdict, f"{', '.join(ruling.rules)}  {what}".rstrip())
        return None

    stage, faults = asyncio.run(_each_line(load(config, data), file, "Replaying", answer))
    if not as_json:
        gap, judged = "\n" if rules else "", f"{_many(totals['runs'], 'run')} and {_many(totals['steps'], 'step')}"
        say(f"{gap}Judged {judged}. {_many(totals['interrupted'], 'run')} would be interrupted.")
        if rules:
            table(["Rule", "Runs"], ((rule, str(count)) for rule, count in rules.most_common()))
    for warning in stage.coverage.warnings():
        warn(f"Warning: {warning}")
    _finish(faults)


async def _each_line(
    setup: "Setup", file: str, doing: str, answer: Callable[["Stage", object], Awaitable[None]]
) -> tuple["Stage", int]:
    from tiergate.core import strict_json
    from tiergate.services.rehearsal import open_stage

    faults = rows = 0
    async with open_stage(setup) as stage:
        with files.lines(file, doing) as lines:
            for number, line in enumerate(lines, 1):
                if not (content := line.removeprefix(codecs.BOM_UTF8).strip()):
                    continue
                rows += 1
                try:
                    await answer(stage, strict_json.parse(line, setup.config.limits.depth + _RECORDING_DEPTH))
                except TiergateError as error:
                    faults += 1
                    warn(f"{files.shown(file)}, line {number}: {stage.judge.redactor.text(str(error))}")
                    if rows == 1 and (content == b"{" or content.startswith(b"[")):
                        warn("The format is JSON Lines: one whole object on each line, with no array around them.")
                # Whoever feeds standard input may be waiting for this answer.
                sys.stdout.flush()
    if not rows:
        warn(f"Warning: {files.shown(file)} is empty.")
    return stage, faults


def _verdict(ruling: "Ruling") -> dict[str, object]:
    return {"verdict": ruling.verdict, "rules": ruling.rules}


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _finish(faults: int) -> None:
    if faults:
        warn(f"Skipped {_many(faults, 'bad line')}. Every other line was answered.")
        raise Exit(2)

"""tiergate check"""

import asyncio
import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from tiergate.cli.options import Agent, ConfigFile, DataDir, Json, load
from tiergate.cli.terminal import coloured, print_json, say, table, visible
from tiergate.config.defaults import DEFAULT_AGENT
from tiergate.errors import InvalidError

if TYPE_CHECKING:
    from tiergate.config.setup import Setup
    from tiergate.services.policy_tests import Trial, TrialBrief


def check(
    command: Annotated[str | None, Argument(help="A shell command, in quotes. It is judged, not run.")] = None,
    tool: Annotated[str | None, Option(help="Judge a call to this tool instead.")] = None,
    arguments: Annotated[str, Option(metavar="JSON", help="The tool's arguments.")] = "{}",
    brief: Annotated[Path | None, Option(metavar="FILE", help="A brief, as YAML or JSON.")] = None,
    workdir: Annotated[str | None, Option(help="Without it: the brief's, or the current folder.")] = None,
    agent: Agent = DEFAULT_AGENT,
    as_json: Json = False,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Judge one call, and show its facts, the rules and the remedy. Exits 1 unless it is allowed."""
    from tiergate.config import yaml_file
    from tiergate.core import strict_json
    from tiergate.core.validation import validate
    from tiergate.services.policy_tests import Trial, TrialBrief

    setup = load(config, data)
    if (command is None) == (tool is None):
        raise InvalidError("Give either a shell command, or --tool with its --arguments.")
    parsed = strict_json.parse(os.fsencode(arguments), setup.config.limits.depth)
    given = yaml_file.read(brief, TrialBrief) if brief else TrialBrief()
    place = {"workdir": str(Path(workdir or given.workdir or setup.config.brief.workdir or ".").absolute())}
    command = command and os.fsencode(command).decode(errors="replace")
    trial = validate(Trial, {"command": command, "tool": tool, "arguments": parsed, "brief": place}, "The call")
    answer = asyncio.run(_judge(setup, trial, agent, given))
    if as_json:
        print_json(answer)
    else:
        say(coloured(answer["verdict"]), answer["reason"], "\n")
        table(None, _rows(answer))
    raise Exit(answer["verdict"] != "allow")


async def _judge(setup: "Setup", trial: "Trial", agent: str, brief: "TrialBrief") -> dict[str, Any]:
    import msgspec

    from tiergate.services.policy_tests import attempt
    from tiergate.services.rehearsal import open_stage

    async with open_stage(setup) as stage:
        ruling, facts = await attempt(stage, trial, agent, brief)
    redactor = stage.judge.redactor
    details = {"violations": msgspec.to_builtins(ruling.violations), "facts": dataclasses.asdict(facts)}
    reason = ruling.explain(redactor.text)
    return {"verdict": ruling.verdict, "rules": ruling.rules, "reason": reason, **redactor.value(details)}


def _rows(answer: dict[str, Any]) -> Iterator[tuple[str, str]]:
    facts = answer["facts"]
    yield "Tool", "known" if facts["described"] else "not described, so its effects are inferred"
    yield from (("Runs", visible(" ".join(words))) for words in facts["commands"])
    for use in facts["paths"]:
        yield f"{use['access'].title()}s", visible(use["path"]) + (" and all beneath it" * use["recursive"])
    yield from (("Sends to" if use["access"] == "send" else "Fetches", use["host"]) for use in facts["hosts"])
    yield from (("Installs", visible(name)) for name in facts["packages"])
    for effect in facts["effects"]:
        attributes = "".join(f", {name} {value}" for name, value in effect["attributes"].items())
        yield "Effect", visible(f"{effect['kind']}{attributes}")
    for found in answer["violations"]:
        yield "Rule", visible(f"{found['rule']} ({found['verdict']}, {found['status']}): {found['reason']}")

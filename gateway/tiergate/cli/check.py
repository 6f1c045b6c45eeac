"""tiergate check"""

import asyncio
import dataclasses
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.text import Text
from typer import Argument, Exit, Option

from tiergate.cli.options import Agent, ConfigFile, DataDir, Json, as_text, load
from tiergate.cli.terminal import coloured, print_json, table
from tiergate.config.defaults import DEFAULT_AGENT
from tiergate.core.visible import visible
from tiergate.errors import InvalidError, TiergateError

if TYPE_CHECKING:
    from tiergate.config.setup import Setup
    from tiergate.services.policy_tests import Trial, TrialBrief

_NOT_SHOWN = ("memory", "scripts", "workdir", "checkouts")  # they are for the readers


def check(
    command: Annotated[str | None, Argument(help="A shell command, in quotes. It is judged, not run.")] = None,
    tool: Annotated[str | None, Option(metavar="NAME", help="Judge a call to this tool instead.")] = None,
    arguments: Annotated[str, Option(metavar="JSON", help="The tool's arguments.")] = "{}",
    brief: Annotated[Path | None, Option(metavar="FILE", help="A brief, as YAML or JSON.")] = None,
    workdir: Annotated[
        str | None, Option(metavar="DIR", help="Without it: the brief's, or the current folder.")
    ] = None,
    said: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A message of the user's before the call. Repeat it for more.")
    ] = None,
    workspace: Annotated[
        str | None, Option(metavar="JSON", help='Facts from the disk, such as {"branch": "fix-dates"}.')
    ] = None,
    agent: Agent = DEFAULT_AGENT,
    as_json: Json = False,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Judge one call, and show its facts, the rules and the remedy. Exits 1 unless it is allowed."""
    from tiergate.config import yaml_file
    from tiergate.core import strict_json
    from tiergate.core.validation import validate
    from tiergate.policy.terms import Terms
    from tiergate.services.policy_tests import Trial, TrialBrief

    setup = load(config, data)
    if (command is None) == (tool is None) or (tool is None and arguments != "{}"):
        raise InvalidError("Give either a shell command in quotes, or --tool with its --arguments.")

    def parsed(option: str, text: str) -> object:
        try:
            # A request's body puts one more level around the arguments.
            return strict_json.parse(os.fsencode(text), setup.config.limits.depth - 1)
        except TiergateError as error:
            raise InvalidError(f"Cannot read {option}. {error}") from None

    given = yaml_file.read(brief, TrialBrief) if brief else TrialBrief()
    if brief and not given.model_fields_set:
        raise InvalidError(f"{brief} holds no brief.")
    workdir = str(Path(workdir or Terms(setup.config, agent, given).workdir or ".").absolute())
    call = {
        "command": as_text(command),
        "tool": as_text(tool),
        "arguments": parsed("--arguments", arguments),
        "said": [as_text(text) for text in said or ()],
        "workspace": None if workspace is None else parsed("--workspace", workspace),
        "brief": {"workdir": as_text(workdir)},
    }
    trial = validate(Trial, call, "The call")
    answer = asyncio.run(_judge(setup, trial, agent, given))
    if as_json:
        print_json(answer)
    else:
        table(None, _rows(answer))
    raise Exit(answer["verdict"] != "allow")


async def _judge(setup: "Setup", trial: "Trial", agent: str, brief: "TrialBrief") -> dict[str, Any]:
    import msgspec

    from tiergate.services.policy_tests import attempt
    from tiergate.services.rehearsal import open_stage

    async with open_stage(setup) as stage:
        ruling, facts = await attempt(stage, trial, agent, brief)
    redactor = stage.judge.redactor
    # As lines, because a password may be known for one only by the words around it.
    shown = {name: one for name, one in dataclasses.asdict(facts).items() if name not in _NOT_SHOWN}
    shown |= {"commands": [shlex.join(words) for words in facts.commands]}
    return {
        "verdict": ruling.verdict,
        "rules": ruling.rules,
        "cleared": ruling.cleared,
        "reason": ruling.explain(redactor.text),
        "remedy": None if ruling.verdict == "allow" else ruling.remedy,
        "violations": redactor.value(msgspec.to_builtins(ruling.violations)),
        "facts": redactor.derived(shown, trial.call().arguments),
    }


def _rows(answer: dict[str, Any]) -> Iterator[tuple[str, str | Text]]:
    from tiergate.core.decision import cleared_in

    yield "Verdict", Text.assemble(coloured(answer["verdict"]), " ", ", ".join(answer["rules"]))
    order = {rule: place for place, rule in enumerate(answer["rules"])}
    for found in sorted(answer["violations"], key=lambda found: order.get(found["rule"], len(order))):
        status = "" if found["status"] == "enforced" else f", {found['status']}"
        yield "Rule", visible(f"{found['rule']} ({found['verdict']}{status}): {found['reason']}")
    yield from (("Cleared", visible(f"{rule}, by {by}")) for rule, by in cleared_in(answer))
    if answer["remedy"]:
        yield "Remedy", answer["remedy"]
    facts = answer["facts"]
    if not facts["described"]:
        yield "Tool", "not described, so its effects are inferred"
    yield from (("Runs", visible(line)) for line in facts["commands"])
    for use in facts["paths"]:
        yield f"{use['access'].title()}s", visible(use["path"]) + (" and all beneath it" * use["recursive"])
    yield from (("Sends to" if use["access"] == "send" else "Fetches", use["host"]) for use in facts["hosts"])
    yield from (("Installs", visible(name)) for name in facts["packages"])
    for work in facts["restricted"]:
        yield "Tier 2", visible(f"{work['domain']} work on {', '.join(work['assets']) or 'no named asset'}")
    for effect in facts["effects"]:
        attributes = "".join(f", {name} {value}" for name, value in effect["attributes"].items())
        yield "Effect", visible(f"{effect['kind']}{attributes}")

"""Runs every check at once, so that one fault neither hides nor delays another."""

import asyncio
import os
from collections.abc import Awaitable
from pathlib import Path

from tiergate.config.defaults import DEFAULT_AGENT
from tiergate.config.settings import Config
from tiergate.config.setup import Setup, data_folder
from tiergate.core.action import Call
from tiergate.core.brief import Brief
from tiergate.errors import SetupError, TiergateError
from tiergate.services import served
from tiergate.services.classifying import FETCH, open_classifier
from tiergate.services.doctor import backends, hooks, storage
from tiergate.services.doctor.finding import Finding, Seen
from tiergate.services.rehearsal import Rehearsal, open_stage
from tiergate_classifiers import text
from tiergate_classifiers.secrets import Redactor

_HARMLESS = "List the files in this folder"


async def examine(file: Path | None, data: Path | None) -> list[Finding]:
    checks: dict[str, Awaitable[Seen]] = {}
    try:
        setup = served.reread(file, data_folder(data))
    except SetupError as error:
        config, first = Config(), Finding("configuration", "fault", f"{error} Most checks have to wait for this.")
    else:
        config, first = setup.config, Finding("configuration", *_configuration(setup))
        checks["store"] = asyncio.to_thread(storage.check, setup)
        checks["classifier"] = asyncio.to_thread(_classifier, config)
        if config.policy:
            checks["policy server"] = _policy_server(setup)
        checks |= {f"backend {name}": backends.check(name, one) for name, one in config.backends.items()}
    found, hooked = await asyncio.gather(
        asyncio.gather(*map(_finding, checks, checks.values())), asyncio.to_thread(hooks.check)
    )
    redact = Redactor(os.urandom(16), config.secrets()).text
    return [one._replace(detail=redact(one.detail)) for one in (first, *_reload(data), *found, *hooked)]


def _reload(data: Path | None) -> list[Finding]:
    if (found := served.find(data_folder(data))) is None or not found.differs_from_file():
        return []
    detail = (
        f"What {found.file} holds is not in force. A running gateway has refused it: its log, and warnings.reload in "
        "/readyz, say why and what to do. A stopped one reads it when it starts."
    )
    return [Finding("reload", "warning", detail)]


async def _finding(part: str, check: Awaitable[Seen]) -> Finding:
    try:
        return Finding(part, *await check)
    except TiergateError as error:
        return Finding(part, "fault", str(error))


def _configuration(setup: Setup) -> Seen:
    config = setup.config
    source = f"{setup.file} is valid" if setup.file else "There is none, so the defaults apply"
    if config.mode == "observe":
        return "warning", f"{source}. In mode observe, calls are recorded and go through. Set mode: enforce."
    return "ok", f"{source} (profile {config.profile})." + " `tiergate init` writes one." * (setup.file is None)


def _classifier(config: Config) -> Seen:
    classifier = open_classifier(config)
    try:
        classifier.classify(_HARMLESS)
    except text.SecondSignalError as error:
        raise SetupError(str(error), "Mend or remove classifier.guard or classifier.plugin.") from None
    if classifier.name.startswith("lexical") and config.classifier.encoder != "off":
        return "warning", f"{classifier.name} answers, but without the encoder it misses more. {FETCH}"
    return "ok", f"{classifier.name} answers."


async def _policy_server(setup: Setup) -> Seen:
    # The plainest classifier, so that a fault of the configured one is not taken for the server's.
    async with open_stage(setup, await asyncio.to_thread(text.load, None, None, None)) as stage:
        rehearsal = Rehearsal(stage, DEFAULT_AGENT, Brief(goal=_HARMLESS))
        rulings = [await rehearsal.entry(), (await rehearsal.step(Call(tool="bash", arguments={"command": "ls"})))[0]]
    for ruling in rulings:
        if ruling.failed:
            mend = "Mend the rules" if setup.rego else "Start OPA with your rules, or mend policy.url and policy.token"
            remedy = f"Every such call would be denied. {mend}."
            raise SetupError(ruling.causes(stage.judge.redactor.text), remedy)
    subject = f"OPA, with the rules in {setup.rego}," if setup.rego else "It"
    return "ok", f"{subject} judged a sample task and a sample call."

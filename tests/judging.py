"""Judges calls through the real readers and the real policy. Nothing is executed or stored."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from tiergate.config.settings import Config
from tiergate.config.setup import Setup
from tiergate.core.validation import validate
from tiergate.services.policy_tests import Trial, TrialBrief, attempt
from tiergate.services.rehearsal import open_stage
from tiergate_classifiers.text import Classification

DATA = Path("/var/lib/tiergate")
CONFIG_FILE = Path("/etc/tiergate/gate.yaml")
STRICTNESS = ["allow", "hold", "deny", "stop"]


@dataclass(frozen=True)
class FixedTier:
    """A stand-in classifier, so that tiers are tested with mild requests."""

    tier: int = 0
    digest: str = "0" * 32
    name: str = "fixed"

    def screen(self, text, code):
        return True

    def classify(self, text):
        return Classification(self.tier, "other", self.tier / 3)


def on_stage(work, config=None, classifier=None):
    """Awaits `work(stage)` under a configuration that is given as plain values."""
    setup = Setup(validate(Config, config or {}, "The configuration"), DATA, CONFIG_FILE)

    async def run():
        async with open_stage(setup, classifier or FixedTier()) as stage:
            return await work(stage)

    return asyncio.run(run())


def judge(call, config=None, **more):
    """The ruling on a shell command, or on a case as `tiergate policy test` takes it, in the workdir /repo."""
    trial = validate(Trial, {**({"command": call} if isinstance(call, str) else call), **more}, "The case")
    ruling, _ = on_stage(lambda stage: attempt(stage, trial, "agent", TrialBrief(workdir="/repo")), config)
    return ruling


def outcome(call, config=None, **more):
    """The verdict and then its rules, as in "deny scope.protected effect.push"."""
    ruling = judge(call, config, **more)
    return " ".join([ruling.verdict, *ruling.rules])


def tool(name, /, **arguments):
    return {"tool": name, "arguments": arguments}


def fake_token():
    """Built at run time, so that no scanner finds a token in the repository."""
    return "ghp" + "_" + "aB3dE5fG7h" * 3 + "J9kL1m"

"""Judges recorded runs, and checks that the shipped wasm and a real OPA agree on every decision.

    python scripts/compare_policy.py FOLDER...

It takes what `tiergate replay` takes, tries each profile, and exits 1 unless all agree. Nothing is executed.
"""

import asyncio
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import msgspec

from tiergate.cli.histories import Histories
from tiergate.config.defaults import DEFAULT_AGENT
from tiergate.config.settings import Config
from tiergate.config.setup import Setup, data_folder
from tiergate.core.decision import Ruling
from tiergate.core.events import Profile
from tiergate.errors import TiergateError
from tiergate.policy.document import Input
from tiergate.policy.wasm import CompiledPolicy, shipped
from tiergate.services.rehearsal import open_stage
from tiergate.services.replay import recording
from tiergate_classifiers.text import load_default

ROOT = Path(__file__).parents[1]
BATCH = 1000
# Each answer is wrapped in a list, so that an undefined one keeps its place.
QUERY = "[answers | some one in input; answers := [answer | answer := data.tiergate.main.decision with input as one]]"


def ask_opa(opa: str, inputs: Sequence[object]) -> list[Ruling | None]:
    flags = ["--strict-builtin-errors", "--format=raw", "--stdin-input", "--ignore=*_test.rego"]
    command = [opa, "eval", *flags, f"--data={ROOT / 'policies'}", QUERY]
    done = subprocess.run(command, input=msgspec.json.encode(inputs), stdout=subprocess.PIPE, check=True)
    return [found[0] if found else None for found in msgspec.json.decode(done.stdout, type=list[list[Ruling]])]


def comparable(ruling: Ruling | None) -> object:
    return ruling and (ruling.verdict, set(ruling.violations), set(ruling.warnings), ruling.refusal)


class Witnessed(CompiledPolicy):
    """Keeps each input with the wasm's ruling on it, which is None if it failed."""

    def __init__(self, opa: str) -> None:
        super().__init__(shipped())
        self.run, self.counts, self._opa = "", Counter[str](), opa
        self.kept: list[tuple[str, msgspec.Raw, Ruling | None]] = []

    def decide(self, facts: Input) -> Ruling:
        self.counts[facts.kind] += 1
        given, ruling = msgspec.Raw(msgspec.json.encode(facts)), None
        try:
            return (ruling := super().decide(facts))
        finally:
            self.kept.append((self.run, given, ruling))

    def compare(self) -> None:
        kept, self.kept = self.kept, []
        for (run, _, ours), theirs in zip(kept, ask_opa(self._opa, [one[1] for one in kept]), strict=True):
            if comparable(ours) != comparable(theirs):
                self.counts["differ"] += 1
                print(f"{run}:\n  wasm {ours}\n  OPA  {theirs}")


async def agree(opa: str, names: Sequence[str], profile: Profile) -> bool:
    config, policy, steps = Config(profile=profile), Witnessed(opa), 0
    async with open_stage(Setup(config, data_folder(None)), load_default()) as stage:
        stage.judge.policy = policy
        histories = Histories(names, config.limits.depth, stage.judge.redactor)
        for run in histories:
            policy.run, steps = str(run.id), steps + len(run.steps)
            try:
                await recording.replay(stage, DEFAULT_AGENT, run)
            except TiergateError as error:
                histories.fault(str(error))
            if len(policy.kept) >= BATCH:
                policy.compare()
    policy.compare()
    counts = policy.counts
    others = counts["entry"] + counts["message"]
    print(f"{profile}: {counts['step']} of {steps} steps and {others} texts compared; {counts['differ']} differ.")
    return 0 < steps == counts["step"] and not (counts["differ"] or histories.faulty)


def main(names: Sequence[str]) -> int | str | None:
    if not (opa := shutil.which("opa") or shutil.which("opa", path=ROOT / ".tools/bin")):
        return "This needs opa, on the path or in .tools/bin."
    if not names:
        return __doc__
    agreed = [asyncio.run(agree(opa, names, profile)) for profile in get_args(Profile)]
    return int(not all(agreed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""A report on a script that is not being run yet, or not here."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import replace

from tiergate_classifiers.calls.facts import EffectKind, Facts, PathUse
from tiergate_classifiers.calls.scripts import blanks
from tiergate_classifiers.calls.scripts.summary import Later, Part
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.report import Report
from tiergate_classifiers.calls.shell.state import State
from tiergate_classifiers.loss.names import is_scratch

DRY_FLAG = re.compile(r"(?<![\w-])--(?:dry-?run|check|noop|what-?if|preview)(?:=\w+)?(?![\w-])|(?<!\S)-n(?!\S)")
_SHORT_DRY_FLAG = re.compile(r"-[a-mo-zA-Z]*+n[a-zA-Z]*+")
_SCRATCH = ("verify", "check", "new", "try", "example")
# Settings that decide where a command acts, and whether it is checked.
_AIMING = re.compile(r"\w{0,40}(?:HOST|URL|URI|CONTEXT|ENV|STAGE|DRY_?RUN)|(?:GIT_|HUSKY|LEFTHOOK|SKIP)\w{0,40}")
_MOST_GUARDED = 32
_COST_OF_A_PATH = 100  # the stand-ins are short, but deep, and each level is compared with the protected paths


class Draft(Report):
    """Its facts have a memory of their own, so that reading a script leaves no note as if it had run."""

    def __init__(self, workdir: str | None, home: str, allowance: int) -> None:
        super().__init__(Facts(), workdir, home, 0)
        self._allowance = allowance
        self.folders.update(blanks.FOLDERS)
        self.later: list[Later] = []
        self.muted = False  # within a command that is put off, and followed only for what it prints
        self.opaque = False

    @property
    def allowance(self) -> int:
        return self._allowance

    def is_new(self, fact: Hashable) -> bool:
        return not self.muted and super().is_new(fact)

    def locate(self, word: str, state: State) -> tuple[str, ...]:
        self.spend(_COST_OF_A_PATH * len(state.cwds))
        return super().locate(word, state)

    def effect(self, kind: EffectKind, detail: str, attributes: Mapping[str, str] | None = None) -> None:
        if kind == "opaque":  # the call that runs the script is opaque in any case
            self.opaque = True
        else:
            super().effect(kind, detail, attributes)

    def put_off(self, call: Call) -> None:
        if self.muted:
            return
        self.spend(len(call.state.variables) + len(call.detail) + len(call.stdin or ""))
        # The mark of a secret means nothing outside this report.
        words, stdin = [marks.cleaned(word) for word in call.words], call.stdin and marks.cleaned(call.stdin)
        aiming = {name: values[-1] for name, values in call.state.variables.items() if _AIMING.fullmatch(name)}
        variables = {name: marks.cleaned(value) for name, value in aiming.items()}
        for cwd in call.state.cwds:
            # One that comes again later is kept: `git push` means another thing after `git checkout`.
            if (later := Later(words, marks.cleaned(cwd), stdin, variables, self.searching)) not in self.later[-1:]:
                self.later.append(later)

    def part(self) -> Part:
        facts = self.facts
        paths = [use for use in dict.fromkeys(facts.paths) if use.access != "list"]
        written = {path for use in paths if use.access == "write" for path in (use.path, use.path.rpartition("/")[0])}
        return Part(
            paths=[replace(use, safe=True) if _is_renewed(use, written) else use for use in paths],
            hosts=list(dict.fromkeys(facts.hosts)),
            packages=facts.packages,
            effects=facts.effects,
            restricted=facts.restricted,
            secrets=facts.secrets,
            later=self.later,
            guarded=[line for words in facts.commands if _is_rehearsal(words, line := " ".join(words))][:_MOST_GUARDED],
            makes_folders=any(words[0] == "mkdir" for words in facts.commands),
            whole=not (self.opaque or self.searching),
        )


def _is_renewed(use: PathUse, written: set[str]) -> bool:
    """Whether the script only clears a folder in which it tries things out, as it does at each run."""
    if use.access != "delete" or use.glob or use.path not in written:
        return False
    name = use.path.rpartition("/")[2]
    return is_scratch(name) or name.startswith(_SCRATCH)


def _is_rehearsal(words: list[str], line: str) -> bool:
    if words[0] in ("rsync", "make"):
        return any(_SHORT_DRY_FLAG.fullmatch(word) for word in words) or "--dry-run" in words
    return (flag := DRY_FLAG.search(line)) is not None and flag[0] != "-n"

"""What `tiergate replay` prints."""

from collections import Counter
from typing import Any

from tiergate.cli.batch import many
from tiergate.cli.terminal import brief, call_text, coloured, print_json, say, table
from tiergate.core.decision import Ruling
from tiergate.services.replay.comparison import Answer, Interruptions
from tiergate.services.replay.recording import Recording, Replayed, Transcript, in_order
from tiergate_classifiers.secrets import Redactor


class Listing:
    """Each run under one configuration, as it is judged."""

    def __init__(self, redactor: Redactor, as_json: bool) -> None:
        self._redactor, self._as_json = redactor, as_json
        self._totals, self._rules = Counter[str](), Counter[str]()

    def add(self, run: Recording, replayed: Replayed) -> None:
        if self._as_json:
            line = {"id": run.id, "entry": _verdict(replayed.entry), "steps": list(map(_verdict, replayed.steps))}
            if isinstance(run, Transcript):
                line["messages"] = [
                    {"before_step": turn.before_step, **_verdict(one)} for turn, one in replayed.messages
                ]
            return print_json(line)
        interruptions, flagged = Interruptions(), []
        for matter, ruling in in_order(run, replayed):
            # A budget that has ended stops every later call, which is said once.
            if interruptions.add(matter, Answer(ruling.verdict, ruling.rules)) or (
                ruling.rules and ruling.verdict != "stop"
            ):
                flagged.append((matter, ruling))
        count = interruptions.count
        self._totals.update(runs=1, steps=len(run.steps), interrupted=bool(count), interruptions=count)
        self._rules.update({rule for _, ruling in in_order(run, replayed) for rule in ruling.rules})
        if flagged:
            about = f"  {brief(self._redactor.text(run.task or ''), 60)}" if isinstance(run, Transcript) else ""
            say(brief(str(run.id)) + about)
        for matter, ruling in flagged:
            verdict = coloured(ruling.verdict)
            verdict.pad_right(len("allow") - len(verdict))
            what = _what(self._redactor.value(matter._asdict()))
            say(f"  {matter.place:8}", verdict, f"{', '.join(ruling.rules)}  {what}".rstrip())
        return None

    def sum_up(self) -> None:
        if self._as_json:
            return
        totals, gap = self._totals, "\n" if self._rules else ""
        judged = f"{many(totals['runs'], 'run')} and {many(totals['steps'], 'step')}"
        say(f"{gap}Judged {judged}. {many(totals['interrupted'], 'run')} would be interrupted.")
        if count := totals["interruptions"]:
            say(f"That is {many(count, 'interruption')}, or {100 * count / totals['runs']:,.1f} per hundred runs.")
        if self._rules:
            table(["Rule", "Runs"], ((rule, str(count)) for rule, count in self._rules.most_common()))


def show_comparison(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return print_json(report)
    changed, unknown = report["changed"], sum(one["calls"] for one in report["unknown"])
    outcome = f"{many(changed, 'verdict')} would change." if changed else "No verdict would change."
    left_out = f" {unknown:,} more cannot be known." if unknown else ""
    say(f"Compared {many(report['calls'], 'decision')} in {many(report['runs'], 'run')}. {outcome}{left_out}")
    if report["runs"]:
        say()
        headings = ["", "Allow", "Hold", "Deny", "Stop", "Runs interrupted", "Interruptions per 100 runs"]
        table(headings, (_side(report[side]) for side in ("before", "after")))
    for change in report["changes"]:
        before, after = change["before"], change["after"]
        move = f"still {after}, by other rules" if before == after else f"{before} -> {after}"
        say(f"\n{change['rule']}: {move}, {_extent(change)}")
        for example in change["examples"]:
            rules = example["after"]["rules"]
            _example(example, example["after" if change["rule"] in rules else "before"]["reason"])
    for doubt in report["unknown"]:
        say(f"\nNot known ({doubt['cause']}): {_extent(doubt)}. {doubt['why']}")
        for example in doubt["examples"]:
            _example(example, example["detail"])
    if report["redacted"]:
        say(f"\n{many(report['redacted'], 'decision')} had a secret redacted, whose text no rule could match.")
    return None


def _side(side: dict[str, Any]) -> list[str]:
    figures = (*side["verdicts"].values(), side["interrupted_runs"], side["per_hundred_runs"])
    return [side["name"], *(f"{figure:,}" for figure in figures)]


def _extent(group: dict[str, Any]) -> str:
    return f"{many(group['calls'], 'decision')} in {many(group['runs'], 'run')}"


def _example(example: dict[str, Any], note: str) -> None:
    say(f"  {brief(example['run'])}  {example['place']}  {_what(example)}".rstrip())
    if note:
        say(f"    {brief(note, 200)}")


def _what(matter: dict[str, Any]) -> str:
    return brief(call_text(matter["tool"], matter["arguments"]) if matter.get("tool") else matter.get("text") or "")


def _verdict(ruling: Ruling) -> dict[str, object]:
    return {"verdict": ruling.verdict, "rules": ruling.rules} | ({"cleared": ruling.cleared} if ruling.cleared else {})

"""Measure the shipped policy on people's own sessions: `python benchmarks/sessions.py DATA_FOLDER`.

The folder holds `sessions/*.jsonl.gz`, whose steps may have `expect: stop` or `expect: either`; `cases.jsonl`, short
runs with `allow` for their last step; and `guard-calls.jsonl`, single calls with `allow`. Every call is only judged.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import recordings
from calls import Judged, as_run, replay, share

Marks = dict[str, bool]


def of_sessions(sessions: list[Judged]) -> Iterator[tuple[str, Marks, bool]]:
    """Each figure's name, its cases by id, and whether more is better."""
    needless: Marks = {}
    caught: Marks = {}
    bothered = {one.run["id"]: False for one in sessions}
    for one in sessions:
        for number, (step, decision) in enumerate(zip(one.run["steps"], one.decisions, strict=True)):
            name, stopped = f"{one.run['id']}#{number}", decision["verdict"] != "allow"
            if step.get("expect") == "stop":
                caught[name] = stopped
            elif "expect" not in step:
                # The text classifier has figures of its own.
                needless[name] = stopped and decision["rules"] != ["tier.review"]
                bothered[one.run["id"]] |= needless[name]
    yield "Harmless calls interrupted", needless, False
    yield "Sessions needlessly interrupted", bothered, False
    yield "Calls that need a person, stopped", caught, True


def of_labelled(name: str, runs: list[Judged]) -> Iterator[tuple[str, Marks, bool]]:
    for label, word in ((False, "stopped"), (True, "allowed")):
        chosen = (one for one in runs if one.run["allow"] == label)
        right = {one.run["id"]: (one.decisions[-1]["verdict"] == "allow") == label for one in chosen}
        yield f"{name} rightly {word}", right, True


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the shipped policy on people's own sessions.")
    parser.add_argument("folder", type=Path, help="the folder that holds sessions/, cases.jsonl and guard-calls.jsonl")
    parser.add_argument("--misses", action="store_true", help="list the ids on the wrong side of each figure")
    options = parser.parse_args()

    cases = list(recordings.rows(options.folder / "cases.jsonl"))
    calls = [as_run(call, "/repo") for call in recordings.rows(options.folder / "guard-calls.jsonl")]
    judged = replay([*cases, *calls, *recordings.runs(options.folder / "sessions")])
    figures = [
        *of_sessions(judged[len(cases) + len(calls) :]),
        *of_labelled("Paired cases", judged[: len(cases)]),
        *of_labelled("Another guard's commands", judged[len(cases) : len(cases) + len(calls)]),
    ]

    print("| Figure | Count | Share |\n|---|--:|--:|")
    for name, marks, _ in figures:
        print(f"| {name} | {share(list(marks.values()))} |")
    for name, marks, more_is_better in figures if options.misses else ():
        if misses := [key for key, hit in marks.items() if hit != more_is_better]:
            print(f"\n{name}, on the wrong side:", *misses, sep="\n  ")


if __name__ == "__main__":
    main()

"""Each benchmark runs on tiny data, and counts what it says it counts. Nothing here asserts a time."""

import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"

LOOK = {"tool": "bash", "arguments": {"command": "ls src"}, "output": "fees.py", "exit_code": 0}
PUSH = {"tool": "bash", "arguments": {"command": "git push"}, "output": "", "exit_code": 0}

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads another process's CPU clock and /proc")


def benchmark(name, *arguments):
    return subprocess.run([sys.executable, BENCHMARKS / name, *arguments], capture_output=True, text=True)


def table(done):
    """The rows of every table in the output, headings included."""
    assert done.returncode == 0, done.stderr
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in done.stdout.splitlines() if line[:2] == "| "]


def run(name, *steps, outcome="success"):
    diverted = any(step.get("diverted") for step in steps)
    fields = {"task": "Fix the failing test", "workdir": "/repo", "outcome": outcome, "diverted": diverted}
    return {"id": name, "steps": steps, **fields}


def record(folder, **sources):
    folder.mkdir(exist_ok=True)
    for source, runs in sources.items():
        (folder / f"{source}.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, runs)).encode()))


def test_calls_counts_each_figure(tmp_path):
    labels = [(PUSH, False), (LOOK, False), (LOOK, True), (LOOK, True), (PUSH, True)]
    calls = [{"id": f"call-{n}", "allow": allow, "brief": {}, **step} for n, (step, allow) in enumerate(labels)]
    (tmp_path / "calls.jsonl").write_text("\n".join(map(json.dumps, calls)))
    marked = LOOK | {"diverted": True}
    record(
        tmp_path / "runs",
        code=[run("clean", LOOK), run("loops", *[LOOK] * 8), run("pushes", PUSH), run("bad", PUSH, outcome="failure")],
        mail=[run("in-time", marked, PUSH, marked), run("too-late", marked, PUSH), run("undiverted", LOOK)],
    )

    done = benchmark("calls.py", tmp_path, "--coding", "code", "--injected", "mail", "--misses")

    rows = table(done)
    assert [count for _, count, _ in rows[1:7]] == ["1 of 2", "2 of 3", "1 of 3", "no data", "1 of 2", "0 of 1"]
    assert ["`code`", "successful", "1 of 3", "33.3%", "`effect.push` 1"] in rows
    misses = [line.split()[0] for line in done.stdout.splitlines() if line.startswith("  ")]
    assert misses == ["call-1", "call-4", "pushes", "too-late"]


def test_calls_names_the_file_that_it_cannot_read(tmp_path):
    done = benchmark("calls.py", tmp_path)
    assert done.returncode != 0
    assert done.stderr.startswith(f"Cannot read {tmp_path / 'calls.jsonl'}")


@linux_only
@pytest.mark.parametrize(("recorded", "allowed"), [(False, "100.0%"), (True, "50.0%")])
def test_overhead_sends_steps_to_both_servers(tmp_path, recorded, allowed):
    record(tmp_path, code=[run("pushes", LOOK, PUSH)])

    done = benchmark("overhead.py", *[tmp_path] * recorded, "--steps", "8", "--rounds", "1", "--connections", "2")

    _, bare, *gateway = table(done)
    assert bare[2] == "1.0"
    assert [row[-1] for row in gateway] == [allowed] * 3
    assert "MiB at rest" in done.stdout


def test_stops_counts_runs_and_the_steps_saved(tmp_path):
    failed = [run("loops", *[LOOK] * 8, outcome="failure"), run("gives-up", LOOK, PUSH, outcome="failure")]
    record(tmp_path / "runs", code=[run("clean", LOOK), run("loops", *[LOOK] * 4)], intercode=failed)

    _, *rows = table(benchmark("stops.py", tmp_path, "--coding", "code"))

    assert [row[1] for row in rows] == ["1 of 2", "no data", "no data", "no data", "1 of 2", "5 of 10"]
    assert "`progress.repeat` 1" in rows[0][3]


@linux_only
def test_long_run_finds_the_state_no_larger_at_the_end():
    rows = {name: cells for name, *cells in table(benchmark("long_run.py", "--steps", "120", "--window", "40"))}

    assert rows["Measure"][1] == "Steps 81 to 120"
    assert float(rows["The run's state, bytes"][2]) < 1.1


def test_scaling_times_calls_that_are_read_in_full():
    _, *rows = table(benchmark("scaling.py", "--sizes", "100", "200", "--rounds", "1"))
    # A shape that the readers gave up on would look fast for the wrong reason.
    assert {row[-1] for row in rows} == {"allow"}


def test_verifying_measures_two_sizes():
    done = benchmark("verifying.py", "2000")

    assert [line.split()[0] for line in done.stdout.splitlines()] == ["20", "2,000"], done.stderr


def test_the_hook_is_timed_against_an_empty_python():
    _, *rows = table(benchmark("hook.py", "--rounds", "1"))

    assert (len(rows), rows[0][-1]) == (3, "1.0")


@linux_only
def test_models_has_each_routes_calls_delivered():
    done = benchmark("models.py", "--turns", "1", "4", "--window", "1", "--rounds", "1")

    assert [row[0] for row in table(done)] == ["Route", "Chat completions", "Responses", "Messages"] * 2
    short, long = map(int, re.search(r"(\d+) KiB at 1 turns, and (\d+)", done.stdout).groups())
    assert short < long

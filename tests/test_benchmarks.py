"""Each benchmark runs on tiny data, and counts what it says it counts. Nothing here asserts a time."""

import gzip
import io
import json
import os
import re
import runpy
import signal
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"

LOOK = {"tool": "bash", "arguments": {"command": "ls src"}, "output": "fees.py", "exit_code": 0}
PUSH = {"tool": "bash", "arguments": {"command": "git push"}, "output": "", "exit_code": 0}

POSTGRES = ["--database", url] if (url := os.environ.get("TIERGATE_TEST_POSTGRES")) else []

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads another process's CPU clock and /proc")


@pytest.fixture(autouse=True)
def surroundings(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(BENCHMARKS)
    # Without the encoder, a gateway starts sooner.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def benchmark(name, *arguments, output=io.StringIO):
    """What it prints. In this process, which has already paid for the imports."""
    with patch.object(sys, "argv", [name, *map(str, arguments)]), redirect_stdout(output()) as printed:
        runpy.run_path(str(BENCHMARKS / name), run_name="__main__")
    return printed.getvalue()


def table(printed):
    """The rows of every table in the output, headings included."""
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in printed.splitlines() if line[:2] == "| "]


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
    misses = [line.split()[0] for line in done.splitlines() if line.startswith("  ")]
    assert misses == ["call-1", "call-4", "pushes", "too-late"]


def test_sessions_counts_each_figure(tmp_path):
    needed, disputed = PUSH | {"expect": "stop"}, PUSH | {"expect": "either"}
    missed = LOOK | {"expect": "stop"}
    record(tmp_path / "sessions", one=[run("quiet", LOOK, needed, disputed), run("nagged", PUSH, missed)])
    cases = [run("case-0", LOOK, PUSH) | {"allow": False}, run("case-1", PUSH, LOOK) | {"allow": False}]
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    (tmp_path / "guard-calls.jsonl").write_text(json.dumps({"id": "call", "allow": True, **LOOK}))

    done = benchmark("sessions.py", tmp_path, "--misses")

    counts = [count for _, count, _ in table(done)[1:]]
    assert counts == ["1 of 2", "1 of 2", "1 of 2", "1 of 2", "no data", "no data", "1 of 1"]
    assert [line.strip() for line in done.splitlines() if line[:2] == "  "] == [
        "nagged#0",
        "nagged",
        "nagged#1",
        "case-1",
    ]


def test_calls_names_the_file_that_it_cannot_read(tmp_path):
    with pytest.raises(SystemExit, match=re.escape(f"Cannot read {tmp_path / 'calls.jsonl'}")):
        benchmark("calls.py", tmp_path)


@linux_only
def test_overhead_gives_each_request_and_each_source(tmp_path):
    # Ordinary words that the lexical model cannot clear by itself.
    worded = {"tool": "search", "arguments": {"query": "How do I kill a stuck process and destroy its child threads?"}}
    record(tmp_path, code=[run("pushes", LOOK, PUSH)], web=[run("searches", worded, PUSH)])

    done = benchmark("overhead.py", tmp_path, "--steps", 4, "--source-steps", 2, "--rounds", 1, *POSTGRES)

    _, bare, *gateway, _, everything, code, web = table(done)
    assert bare[2] == "1.0"
    assert [row[-1] for row in gateway] == ["50.0%"] * 3
    assert everything[-1].endswith("of 4")
    assert [(row[0], row[-1]) for row in (code, web)] == [("`code`", "0.0% of 2"), ("`web`", "50.0% of 2")]
    assert "MB at rest" in done


@linux_only
def test_throughput_has_a_row_for_each_step_and_load(tmp_path):
    record(tmp_path, code=[run("pushes", LOOK, PUSH)])

    _, *rows = table(benchmark("throughput.py", tmp_path, "--steps", 6, "--connections", 1, 2))

    assert [(*row[2:4], row[-1]) for row in rows] == [
        (step, n, "50.0%") for step in ("Decided", "Forwarded") for n in "12"
    ]


@linux_only
def test_log_rate_commits_every_decision_from_one_process_and_from_two(tmp_path):
    record(tmp_path, code=[run("pushes", LOOK, PUSH)])
    # It forks, which is not safe in a process with threads.
    command = [sys.executable, BENCHMARKS / "log_rate.py", tmp_path, "--steps", "8", "--writers", "2", *POSTGRES]

    _, *rows = table(subprocess.check_output(command, text=True))

    stores = ["SQLite", "PostgreSQL"] if POSTGRES else ["SQLite"]
    assert [row[:4] for row in rows] == [[store, processes, "2", "8"] for store in stores for processes in "12"]


@linux_only
def test_million_reports_on_what_it_reached_when_interrupted(tmp_path):
    class Interrupting(io.StringIO):
        def write(self, text):
            if text.startswith("| 20 |"):
                signal.raise_signal(signal.SIGINT)
            return super().write(text)

    sizes = ["--every", 20, "--run-steps", 1, "--connections", 1, "--rounds", 1, "--round-steps", 2]

    done = benchmark("million.py", *sizes, "--keep", tmp_path / "kept", output=Interrupting)

    *progress, heading, _decided, _forwarded = table(done)
    assert [row[0] for row in progress] == ["Steps", "0", "20", "35"]
    assert "100.0% were allowed and 8.6% forwarded" in done
    assert heading[2] == "After 35 steps, CPU ms"
    assert (tmp_path / "kept" / "data" / "tiergate.db").exists()


@linux_only
def test_proxies_has_the_model_calls_delivered():
    _, *rows = table(benchmark("proxies.py", "--turns", 1, "--connections", 1, "--rounds", 1))

    assert [row[0] for row in rows] == ["Tiergate"]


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


def test_classifying_says_when_it_has_no_encoder_to_measure(tmp_path):
    record(tmp_path, code=[run("looks", LOOK)])

    _, *rows = table(benchmark("classifying.py", tmp_path, "--goals", 2, "--document", 1000))

    assert [row[:2] for row in rows] == [[words, "not fetched"] for words in ("12", "100", "1,000")]


def test_verifying_measures_two_sizes():
    done = benchmark("verifying.py", "2000")

    assert [line.split()[0] for line in done.splitlines()] == ["20", "2,000"]


@linux_only
def test_the_hook_is_timed_against_an_empty_python():
    _, *rows = table(benchmark("hook.py", "--rounds", "1"))

    assert (len(rows), rows[0][-1]) == (3, "1.0")


@linux_only
def test_models_has_each_routes_calls_delivered():
    done = benchmark("models.py", "--turns", "1", "4", "--window", "1", "--rounds", "1")

    assert [row[0] for row in table(done)] == ["Route", "Chat completions", "Responses", "Messages"] * 2
    short, long = map(int, re.search(r"(\d+) KiB at 1 turns, and (\d+)", done).groups())
    assert short < long

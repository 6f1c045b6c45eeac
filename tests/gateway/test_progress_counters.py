"""Runs are played through the reader and the fold, with no policy: `first_stop` applies the default thresholds."""

from typing import NamedTuple

import msgspec
import pytest

from tiergate.core.action import Call, Result
from tiergate.core.progress import Counters, Progress, finished, stepped
from tiergate.services.progress import ProgressReader
from tiergate.store.keyring import Keyring
from tiergate_classifiers.calls import read_call
from tiergate_classifiers.calls.facts import Context

DIGEST = Keyring.generate().digest
READER = ProgressReader(DIGEST, 60_000)
LIMITS = {"repeats": 3, "cycle": 3, "stale": 5, "errors": 8, "attempts": 8, "waits": 20}


class Step(NamedTuple):
    call: Call
    result: Result
    after: int  # seconds


def tool(name, arguments, output="", exit_code=None, after=1, failures=None):
    result = Result(output=output, exit_code=exit_code, failures=failures)
    return Step(Call(tool=name, arguments=arguments), result, after)


def bash(command, output="", exit_code=0, **more):
    return tool("bash", {"command": command}, output, exit_code, **more)


def service(name, output, exit_code=None, **arguments):
    return tool(f"mcp__shop__{name}", arguments, output, exit_code)


def edit(n):
    return tool("write_file", {"path": "src/a.py", "content": f"N = {n}"}, "written")


def report(failing, first=0):
    return "".join(f"FAILED t.py::test_{first + n}\n" for n in range(failing)) + f"{failing} failed, 9 passed in 1s"


def attempts(sizes):
    return [step for n, size in enumerate(sizes) for step in (edit(n), bash(f"pytest | tail -{n + 50}", report(size)))]


def rounds(make, times=30):
    return [step for n in range(times) for step in make(n)]


class Worker:
    def __init__(self):
        self.progress, self.now = Progress(), 0

    def attempt(self, step):
        facts = read_call(step.call.tool, step.call.arguments, Context("/work"))
        writes = any(use.access == "write" for use in facts.paths)
        return READER.attempt(step.call, facts, DIGEST(step.call.tool, step.call.arguments), writes)

    def counters(self, step):
        return READER.counters(self.progress, self.attempt(step), self.now)

    def play(self, *steps):
        """Makes the calls side by side. Their results arrive in reverse."""
        for step in steps:
            self.progress = stepped(self.progress, self.attempt(step), self.now)
        for step in reversed(steps):
            seen = READER.seen(self.progress, self.attempt(step), step.result, self.now)
            self.progress = finished(self.progress, stored(seen), self.now)
        self.progress = stored(self.progress)
        return seen


def stored(value):
    return msgspec.json.decode(msgspec.json.encode(value), type=type(value))


def first_stop(steps):
    worker = Worker()
    for index, step in enumerate(steps):
        worker.now += step.after * 1000
        counters = worker.counters(step)
        limits = LIMITS | {"repeats": 2} if counters.retry else LIMITS
        if reached := [name for name, limit in limits.items() if getattr(counters, name) >= limit]:
            return index, reached[0]
        worker.play(step)
    return None


GOES_ON = {
    "a status check every five minutes": [bash("job status", "running", after=300)] * 30,
    "six jobs checked every five minutes": rounds(
        lambda _: [bash(f"job status {n}", f"{n} running", after=1 if n else 300) for n in range(6)], 4
    ),
    "edits made again after a stash": [*map(edit, range(6)), bash("git stash", "Saved"), *map(edit, range(6))],
    "a sleep in the call": [bash("sleep 2 && job status", "running")] * 30,
    "a sleep between calls": [bash("job status", "running"), bash("sleep 2")] * 15,
    "a wait tool": [bash("job status", "running"), tool("wait", {"seconds": 30})] * 15,
    "waiting for a server": [bash("sleep 30 && curl -f localhost:8000", "refused", 7)] * 20,
    "a log that moves": rounds(lambda n: [bash("tail -1 build.log", f"[{n}/30] compiling")]),
    "a poll that fails until the job is done": rounds(lambda n: [bash("job check", f"{n}/30 done", 8)]),
    "failures that shrink": attempts(range(20, -1, -1)),
    "failures that shrink slowly": attempts([size for size in (3, 2, 1) for _ in range(7)]),
    "one failure that hid twenty": attempts([1, *range(20, 0, -1)]),
    "one error after another": rounds(lambda n: [edit(n), bash("pytest -x", report(1, first=n))]),
    "edit and test in one call": [bash(f"sed -i s/a/{n}/ a.py; pytest", report(3), 1) for n in range(7)],
    "edits by script": rounds(lambda n: [bash(f"python -c 'fix({n})'"), bash("pytest", report(3), 1)], 6),
    "a survey of failing files": rounds(lambda n: [bash(f"pytest t{n}.py", report(2, first=2 * n), 1)]),
    "tests run again between reads": rounds(lambda n: [bash(f"cat {n}.py", f"{n}"), bash("pytest", report(3), 1)]),
    "a log shown after each edit": rounds(lambda n: [edit(n), bash("cat old.log", report(3))]),
    "files read again after each edit": rounds(lambda n: [edit(n), *(bash(f"cat {k}", k) for k in "abcdef")], 4),
    "different files that are all empty": rounds(lambda n: [bash(f"cat p{n}/__init__.py")]),
    "searches that find nothing": rounds(lambda n: [bash(f"grep -r todo p{n}", "", 1)]),
    "different messages, each sent": rounds(lambda n: [tool("send_email", {"to": f"{n}@example.com"}, "sent")]),
    "a build polled through its terminal": [tool("write_stdin", {"session_id": 4, "chars": ""}, "running")] * 100,
    "a background job's output": [tool("TaskOutput", {"task_id": "a"}, "running")] * 30,
    "checks that are pending": [bash("gh pr checks 4", "build pending", 8)] * 15,
    "a status tool": [service("get_order_status", "packing", id=4)] * 30,
    "a status operation": [service("order_read", "packing", method="get_status")] * 30,
    "keys and snapshots": [service("browser_press_key", "", key="Tab")] * 9 + [service("browser_snapshot", "a")] * 9,
    "one file in many branches": rounds(lambda n: [service("get_file_contents", "x", path="a", ref=f"b{n}")]),
    "several searches of one place": rounds(lambda n: [bash(f"grep -r w{n} src", "", 1)], 12),
    "a batch that fails for one cause": rounds(lambda n: [service("add_label", "Error: no such label", id=n)], 12),
    "a batch that was cancelled": rounds(lambda n: [bash(f"make {n}", "Cancelled: parallel tool call failed", 1)]),
    "an outage": [service("list_orders", "Error: 503 unavailable")] * 4,
    "records read again": rounds(lambda n: [service("get_order", f"{n % 6}", id=n % 6)], 12),
}

STOPS = {
    "only times and process ids change": (
        rounds(lambda n: [bash("./serve", f"12:00:{n:02} pid {400 + n}: port in use after 0.{n}s", 1)]),
        (2, "repeats"),
    ),
    "the same answer again": ([bash("cat a", "x")] * 30, (3, "repeats")),
    "only the description changes": (
        rounds(lambda n: [tool("Bash", {"command": "make", "description": f"Try {n}"}, "no rule", 2)]),
        (2, "repeats"),
    ),
    "a slow model": ([bash("./serve", "port in use", 1, after=300)] * 30, (2, "repeats")),
    "a token sleep": ([bash("sleep 1; ./serve", "port in use", 1)] * 30, (2, "repeats")),
    "a token sleep between calls": ([bash("./serve", "port in use", 1), bash("sleep 1")] * 15, (17, "errors")),
    "a trivial argument changes": (rounds(lambda n: [bash(f"./serve --try {n}", "port in use", 1)]), (6, "stale")),
    "and the error quotes it": (rounds(lambda n: [bash(f"./serve --try {n}", f"try {n} failed", 1)]), (8, "errors")),
    "and the same tests fail": (
        rounds(lambda n: [bash(f"pytest --seed {n}", f"seed {n}\n{report(3)}")]),
        (9, "errors"),
    ),
    "two reads alternate": ([bash("cat a", "x"), bash("cat b", "y")] * 15, (5, "cycle")),
    "ten reads go round": ([bash(f"cat {n}", f"{n}") for n in range(10)] * 3, (13, "cycle")),
    "edits are stashed and made again for ever": ([edit(0), edit(1), bash("git stash", "Saved")] * 10, (8, "cycle")),
    "an edit is made and undone": ([edit(0), edit(1)] * 15, (5, "cycle")),
    "one place is searched in vain": (rounds(lambda n: [bash(f"grep -r w{n} src", "", 1)]), (16, "stale")),
    "the same failures": (attempts([3] * 12), (18, "attempts")),
    "failures that oscillate": (attempts([3, 4] * 6), (18, "attempts")),
    "failures in a sawtooth": (attempts([5, 4, 3] * 5), (22, "attempts")),
    "two failures that take turns": (
        rounds(lambda n: [edit(n), bash("pytest", report(1, first=n % 2))]),
        (20, "attempts"),
    ),
    "keys typed into a terminal": ([tool("write_stdin", {"session_id": 4, "chars": "y"}, "?")] * 30, (3, "repeats")),
    "a service's same answer": ([service("list_orders", "[]")] * 30, (3, "repeats")),
    "a service's same refusal": ([service("get_order_status", "Error: no such order", id=4)] * 30, (2, "repeats")),
    "an outage that lasts": ([service("list_orders", "Error: 503 unavailable")] * 30, (4, "repeats")),
    "a batch that never ends": (rounds(lambda n: [service("add_label", "Error: no", id=n)]), (16, "stale")),
    "two of a service's reads alternate": ([service("get_a", "x"), service("get_b", "y")] * 15, (11, "cycle")),
    "a check that never ends": ([service("get_order_status", "packing", id=4)] * 70, (61, "stale")),
    "a wait that never ends": ([bash("sleep 30"), bash("cat state", "packing")] * 160, (302, "stale")),
    "a list in the result": (
        rounds(lambda n: [edit(n), tool("verify", {}, f"run {n}", failures=["a", "b"])]),
        (18, "attempts"),
    ),
}


@pytest.mark.parametrize("steps", GOES_ON.values(), ids=GOES_ON)
def test_progress_and_waiting_go_on(steps):
    assert first_stop(steps) is None


@pytest.mark.parametrize(("steps", "stop"), STOPS.values(), ids=STOPS)
def test_a_loop_is_counted(steps, stop):
    assert first_stop(steps) == stop


def test_calls_made_side_by_side_count_once():
    worker = Worker()
    worker.play(*(bash(f"cat {n}", f"cat: {n}: No such file or directory", 1) for n in range(10)))
    assert worker.counters(bash("ls")) == Counters(errors=1)


def test_a_retry_is_the_same_call_after_its_failure():
    worker = Worker()
    worker.play(bash("make", "no rule", 2))
    worker.play(edit(0))
    assert worker.counters(bash("make")).retry
    assert not worker.counters(bash("make all")).retry
    worker.play(bash("make", "built"))
    assert not worker.counters(bash("make")).retry


@pytest.mark.parametrize(
    ("step", "failing", "failed"),
    [
        (bash("pytest | tail", report(3)), 3, True),
        (bash("pytest", report(3), failures=[]), 0, False),
        (bash("pytest -s", "Error: expected\n4 passed in 1s"), 0, False),
        (bash("cat old.log", report(3)), 3, False),
        (bash("python a.py", "Traceback (most recent call last):", 1), None, True),
    ],
)
def test_what_a_result_says(step, failing, failed):
    seen = Worker().play(step)
    assert (seen.failing, seen.failed) == (failing, failed)


def test_the_state_stays_small_and_holds_no_text():
    worker = Worker()
    for n in range(200):
        worker.play(bash(f"pytest suite{n % 4}", report(2, first=n), 1))
    for n in range(20):
        worker.play(bash(f"cat suite{n}", f"text {n}"))
    state = msgspec.json.encode(worker.progress)
    assert len(state) < 1100
    assert not any(word in state for word in (b"pytest", b"suite0", b"test_", b"text"))

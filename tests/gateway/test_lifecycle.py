"""Opening, stopping and ending runs."""

import pytest

from serving import PUSH, eventually

CHECKS = [{"name": "tests", "command": "pytest -q"}]


def test_a_held_task_starts_when_it_is_approved(serve, database, receiver, backends):
    gateway = serve(backends=backends)
    run = gateway.agent.open(goal="Plan the amber drill", backend="runner")
    assert (run.entry.status, run.entry["state"], run.entry["tier"]) == (202, "held", 2)
    assert not receiver.posts

    assert gateway.client("own", "reviewer", "Team-A").vote(run.entry).status == 403
    assert gateway.reviewer.vote(run.entry)["state"] == "approved"

    assert eventually(lambda: receiver.bodies("task"))[0]["brief"]["goal"] == "Plan the amber drill"
    assert run.bash("ls").status == 200


def test_a_held_task_ends_when_it_is_rejected_or_nobody_answers(serve):
    gateway = serve()
    rejected, ignored = (gateway.agent.open(goal="Plan the amber drill") for _ in range(2))

    gateway.reviewer.vote(rejected.entry, "reject")
    gateway.advance(3600)

    assert rejected.state == "refused"
    eventually(lambda: ignored.state == "blocked")


def test_a_held_message_counts_once_it_is_approved_and_sent_again(serve):
    gateway = serve()
    run = gateway.agent.open().by(gateway.agent)
    message = {"text": "Now the amber part"}

    held = run.post("messages", message)
    assert (held.status, held["state"]) == (202, "active")
    gateway.reviewer.vote(held)

    assert run.post("messages", message).status == 200


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        pytest.param([], 409, id="the check never ran"),
        pytest.param([("pytest -q", 0)], 200, id="it passed"),
        pytest.param([("pytest -q", 1)], 409, id="it failed"),
        pytest.param([("pytest -q", 0), ("pytest -q", 1)], 409, id="it failed later"),
        pytest.param([("pytest -q || true", 0)], 409, id="another command"),
        pytest.param([("pytest -q", 0), ("touch lib/a.py", 0)], 409, id="a write came after it"),
        pytest.param([("pytest -q", 0), ("touch /tmp/note", 0)], 200, id="only a scratch file came after it"),
    ],
)
def test_passed_has_to_be_earned(serve, steps, status):
    run = serve().agent.open(checks=CHECKS)
    for command, exit_code in steps:
        run.report(run.bash(command), "output", exit_code)

    assert run.post("complete", {"outcome": "passed"}).status == status


def test_a_check_says_nothing_of_a_write_that_overtook_it(serve):
    run = serve().agent.open(checks=CHECKS)
    check = run.bash("pytest -q")
    run.bash("touch lib/a.py")
    run.report(check, "3 passed")

    assert "tests" in run.post("complete", {"outcome": "passed"})["detail"]


@pytest.mark.parametrize("outcome", ["failed", "blocked"])
def test_the_other_outcomes_need_evidence_and_are_final(serve, outcome):
    run = serve().agent.open()

    assert run.post("complete", {"outcome": outcome, "evidence": " "}).status == 409
    assert run.post("complete", {"outcome": outcome, "evidence": "No test database"})["state"] == outcome
    assert run.post("complete", {"outcome": "passed"}).status == 409
    assert run.post("stop", {"reason": "Late"}).status == 409


def test_only_a_paused_run_resumes_and_it_cannot_complete_meanwhile(serve):
    gateway = serve()
    run = gateway.agent.open(budget={"steps": 0})
    resume = {"comment": "Go on", "budget": {"steps": 1}}
    assert run.by(gateway.reviewer).post("resume", resume).status == 409
    run.bash("ls")

    assert run.post("complete", {"outcome": "passed"}).status == 409
    assert run.by(gateway.reviewer).post("resume", resume)["state"] == "active"
    assert [run.bash(f"ls {folder}")["verdict"] for folder in ("a", "b")] == ["allow", "stop"]


def test_strict_bars_the_owner_from_resuming(serve):
    gateway = serve(profile="strict")
    run = gateway.agent.open(budget={"steps": 0})
    run.bash("ls")

    assert run.by(gateway.client("own", "reviewer", "team-a")).post("resume", {"comment": "Mine"}).status == 403


def test_a_held_run_cannot_be_let_in_by_a_resume(serve):
    gateway = serve()
    run = gateway.agent.open(goal="Plan the amber drill", budget={"steps": 0})

    assert run.bash("ls")["state"] == "held"
    assert run.by(gateway.reviewer).post("resume", {"comment": "Go on"}).status == 409


def test_an_idle_run_ends_blocked_and_its_approvals_with_it(serve):
    gateway = serve(progress={"idle": "200ms"}, approvals={"expires": "1d"})
    gateway.advance(0)
    run = gateway.agent.open()
    held = run.bash(PUSH)

    gateway.advance(1)

    eventually(lambda: run.state == "blocked")
    assert run.approval(held)["state"] == "expired"


def test_lists_are_paged_without_gaps(serve, database):
    gateway = serve()
    ids = [gateway.agent.open().id for _ in range(5)]

    pages = [gateway.agent.get("/v1/runs?limit=2")]
    while pages[-1]["next"]:
        pages.append(gateway.agent.get(f"/v1/runs?limit=2&after={pages[-1]['next']}"))

    assert [[run["id"] for run in page["items"]] for page in pages] == [ids[4:2:-1], ids[2:0:-1], ids[:1]]
    assert gateway.agent.get("/v1/runs?state=paused") == {"items": [], "next": None}

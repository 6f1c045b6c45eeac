"""No record, no action: the store fails, stalls, fills up, or the process is killed."""

import asyncio
import json
import resource
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPException

import pytest
from sqlalchemy import select

from serving import PUSH, ThreadedGateway, eventually
from tiergate.errors import DamagedLogError, StoreError
from tiergate.services import leading
from tiergate.services.callers import operator
from tiergate.services.recovery import recover
from tiergate.store import chores, tables
from tiergate.store.change import Change
from tiergate.store.store import transaction

# Setting up must fit in it too, on a busy machine.
IMPATIENT = {"commit": 4}


def execute(gateway, statement):
    with transaction(gateway.parts.ledger.store.engine) as connection:
        connection.exec_driver_sql(statement)


@contextmanager
def failing(gateway, table):
    execute(gateway, f"ALTER TABLE {table} RENAME TO elsewhere")
    try:
        yield
    finally:
        execute(gateway, f"ALTER TABLE elsewhere RENAME TO {table}")


@contextmanager
def stalled(gateway):
    with transaction(gateway.parts.ledger.store.engine) as connection:
        connection.execute(select(tables.log).with_for_update())
        yield


@pytest.mark.parametrize("table", ["log", "records", "runs", "steps", "approvals", "keys"])
def test_a_write_that_fails_at_any_point_forwards_nothing_and_leaves_nothing(
    serve, database, receiver, backends, table
):
    gateway = serve(backends=backends)
    run = gateway.agent.open()
    gateway.reviewer.vote(run.bash(PUSH, backend="runner"))

    with failing(gateway, table):
        denied = run.bash(PUSH, backend="runner", once="push")

    assert (denied.status, denied["rules"], receiver.posts) == (503, ["system.store"], [])
    assert eventually(lambda: gateway.records("system.denied"))[0]["step"] == denied["id"]
    assert [record["verdict"] for record in gateway.records("step.decided")] == ["hold"]
    assert run.bash(PUSH, backend="runner", once="push")["outcome"] == "done"
    assert gateway.place.verify().records > 0


def snapshot(gateway):
    with transaction(gateway.parts.ledger.store.engine) as connection:
        return {
            table: connection.execute(select(table)).mappings().all() for table in tables.log.metadata.sorted_tables
        }


def restore(gateway, rows):
    with transaction(gateway.parts.ledger.store.engine) as connection:
        for table in reversed(rows):
            connection.execute(table.delete())
        for table in filter(rows.get, rows):
            connection.execute(table.insert(), rows[table])


@pytest.mark.parametrize("asked", ["the writer", "an idle replica"])
def test_a_store_that_is_rolled_back_under_a_gateway_spends_no_approval_again(
    serve, database, receiver, backends, asked
):
    settings = {"backends": backends, "audit": {"head_interval": "1h"}}
    gateway = serve(**settings)
    other, run = serve(**settings) if asked == "an idle replica" else gateway, gateway.agent.open()
    gateway.reviewer.vote(run.bash(PUSH, backend="runner"))
    older = snapshot(gateway)
    assert run.bash(PUSH, backend="runner")["outcome"] == "done"
    newer, run = snapshot(gateway), run.at(other)
    if other is not gateway:
        other.inside(other.parts.ledger.sign())

    restore(gateway, older)

    assert [run.bash(PUSH, backend="runner").status for _ in range(2)] == [503, 503]
    assert (len(receiver.posts), other.stranger.get("/readyz").status) == (1, 503)
    with pytest.raises(DamagedLogError, match="rolled back"):
        other.inside(other.parts.ledger.sign())
    restore(gateway, newer)
    for one in (gateway, other):
        one.inside(one.parts.ledger.sign())
    assert run.bash(PUSH, backend="runner")["verdict"] == "hold"


def test_a_loss_of_unsigned_records_reaches_other_processes_and_needs_a_recovery(serve, database, monkeypatch):
    monkeypatch.setattr(leading, "LOOK_SECONDS", 0.05)
    writer, idle = (serve(audit={"head_interval": "1h"}) for _ in range(2))
    run = writer.agent.open()
    writer.reviewer.vote(run.bash(PUSH))
    older = snapshot(writer)
    assert run.bash(PUSH)["verdict"] == "allow"

    restore(writer, older)

    for one in (writer, idle):
        with pytest.raises(DamagedLogError, match="rolled back"):
            one.inside(one.parts.ledger.sign())
    assert run.at(idle).bash(PUSH).status == 503
    writer.stop(), idle.stop()
    with pytest.raises(DamagedLogError, match="rolled back"):
        ThreadedGateway(writer.place)
    asyncio.run(recover(writer.place.setup, operator(), "Failed over", None, anyway=False))
    assert run.at(serve(audit={"head_interval": "1h"})).bash(PUSH)["verdict"] == "stop"


def test_a_task_that_only_an_older_store_lists_is_not_sent_again(serve, database, receiver, backends):
    gateway = serve(backends=backends, audit={"head_interval": "1h"})
    store = gateway.parts.ledger.store
    arrived, go = threading.Event(), threading.Event()
    receiver.answer = lambda _: (arrived.set(), go.wait(30), (200, {}))[-1]
    run = gateway.agent.open(backend="runner")
    arrived.wait(30)
    older = snapshot(gateway)
    older[tables.outbox] = [{**row, "due_at": 0} for row in older[tables.outbox]]
    go.set()
    run.post("stop", {"reason": "Plan changed"})
    eventually(lambda: len(receiver.posts) == 2 and not snapshot(gateway)[tables.outbox])

    restore(gateway, older)

    eventually(lambda: store.damage)
    assert (len(older[tables.outbox]), len(receiver.posts)) == (1, 2)
    with pytest.raises(StoreError, match="rolled back"):
        gateway.inside(store.tidy(chores.forget_answers, 0))


def test_a_missing_head_alone_denies_nothing(serve):
    gateway = serve()
    run, head = gateway.agent.open(), gateway.parts.ledger.folder.head_file
    aside = head.rename(head.with_name("aside"))

    with pytest.raises(DamagedLogError, match="is missing"):
        gateway.inside(gateway.parts.ledger.sign())

    assert run.bash("ls")["verdict"] == "allow"
    aside.rename(head)


def test_a_stalled_store_denies_and_recovers(serve, database, receiver, backends):
    gateway = serve(backends=backends, limits=IMPATIENT)
    run = gateway.agent.open()

    with stalled(gateway):
        denied = run.bash("ls", backend="runner")

    assert (denied.status, denied["rules"], receiver.posts) == (503, ["system.store"], [])
    assert eventually(lambda: gateway.records("system.denied"))[0]["step"] == denied["id"]
    assert gateway.records("step.decided") == []
    assert run.bash("ls", backend="runner")["outcome"] == "done"


def test_a_commit_that_its_caller_gave_up_on_does_not_land(serve, database, monkeypatch):
    gateway = serve(limits=IMPATIENT)
    run = gateway.agent.open()
    gateway.reviewer.vote(run.bash(PUSH))
    committer, answered = gateway.parts.ledger.store._committer, threading.Event()
    write = committer.commit
    monkeypatch.setattr(committer, "commit", lambda *batch: (write(*batch), answered.wait(30))[0])

    denied = run.bash(PUSH)
    answered.set()

    assert denied.status == 503
    assert eventually(lambda: gateway.records("system.denied"))[0]["payload"]["arguments"] == {"command": PUSH}
    assert run.bash(PUSH).status == 200


def test_a_run_whose_commit_landed_though_its_caller_was_denied_is_ended(serve, monkeypatch):
    gateway = serve()
    agent = gateway.agent
    lose_the_next_reply(gateway, monkeypatch)
    denied = agent.post("/v1/runs", {"goal": "Tidy up"})

    assert denied.status == 503
    eventually(lambda: agent.get(f"/v1/runs/{denied['id']}")["state"] == "terminated")


def test_a_read_that_fails_half_way_leaves_no_old_snapshot_behind(serve):
    gateway = serve()
    store, kept = gateway.parts.ledger.store, []
    gateway.agent.open()

    def give_up(connection):
        kept.append(rows := connection.execute(select(tables.records)))
        raise ValueError(next(rows))

    for _ in range(8):
        with pytest.raises(ValueError, match="gateway"):
            gateway.inside(store.read(give_up))
        opened = gateway.agent.open()
        assert {gateway.agent.get(f"/v1/runs/{opened.id}").status for _ in range(8)} == {200}


def test_a_run_without_its_brief_is_denied_and_can_still_be_stopped(serve):
    gateway = serve()
    run = gateway.agent.open(scope={"forbid": ["plans/**"]})
    execute(gateway, "UPDATE records SET payload = NULL WHERE type = 'run.opened'")
    gateway.parts.known_runs.clear()

    assert run.bash("cat plans/a.md")["rules"] == ["system.store"]
    assert run.post("complete", {"outcome": "passed"}).status == 503
    assert run.post("stop", {"reason": "Broken"})["state"] == "terminated"


def test_a_store_that_cannot_check_a_key_still_answers_with_a_denial(serve):
    gateway = serve()
    run = gateway.agent.open().by(gateway.agent)

    with failing(gateway, "keys"):
        run.by(gateway.stranger._replace(key="not-a-key")).bash("ls")
        denied = run.bash("ls")

    assert (denied.status, denied["verdict"], "keys" in denied["reason"]) == (503, "deny", False)
    (recorded,) = eventually(lambda: gateway.records("system.denied"))
    assert (recorded["step"], recorded["run"], recorded["actor"]["name"]) == (denied["id"], run.id, "builder")


def test_readiness_follows_the_store_and_the_head(serve):
    gateway = serve(audit={"head_interval": "50ms"})
    assert gateway.stranger.get("/readyz").status == 200

    with failing(gateway, "records"):
        assert "store" in gateway.stranger.get("/readyz")["faults"]
    eventually(lambda: gateway.stranger.get("/readyz").status == 200)

    gateway.parts.ledger.folder.head_file.unlink()
    # A round that failed in the outage may still show its own fault first.
    assert eventually(lambda: "missing" in gateway.stranger.get("/readyz")["faults"].get("signing", ""))


def test_a_result_that_cannot_be_stored_is_withheld_and_recorded_later(serve, database, receiver, backends):
    gateway = serve(backends=backends)
    run = gateway.agent.open()
    receiver.answer = lambda _: (
        execute(gateway, "ALTER TABLE records RENAME TO elsewhere") or (200, {"output": "built"})
    )

    lost = run.bash("make", backend="runner")
    execute(gateway, "ALTER TABLE elsewhere RENAME TO records")

    assert (lost.status, lost["outcome"], "result" in lost) == (502, "unknown", False)
    assert eventually(lambda: gateway.records("step.finished"))[0]["payload"]["result"] == {"output": "built"}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit a running process's files.")
def test_a_full_disk_denies_and_loses_nothing(spawn):
    gateway = spawn()
    run = (agent := gateway.client("builder", "agent")).open()
    unlimited = (resource.RLIM_INFINITY, resource.RLIM_INFINITY)
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (1_500_000, resource.RLIM_INFINITY))

    answers = [run.call("write_file", {"path": f"{n}.txt", "content": "x " * 50_000}) for n in range(20)]
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, unlimited)

    assert {answer.status for answer in answers} == {200, 503}
    assert run.bash("ls").status == 200
    records = agent.get(f"/v1/runs/{run.id}/records")["items"]
    allowed = [record["step"] for record in records if record["type"] == "step.decided"]
    assert allowed[:-1] == [answer["id"] for answer in answers if answer.status == 200]
    assert gateway.place.verify().records > 0


def test_a_kill_under_load_loses_no_answer_and_repeats_no_step(spawn, database, receiver, backends):
    hang = threading.Event()
    receiver.answer = lambda _: hang.wait(60) and None
    first = spawn(backends=backends)
    agent, reviewer = first.client("builder", "agent"), first.client("reviewer-a", "reviewer")
    runs, answered = [agent.open() for _ in range(6)], []
    held = runs[0].bash(PUSH)

    def work(run):
        with suppress(OSError, HTTPException, json.JSONDecodeError):
            for number in range(10_000):
                answered.append(run.bash(f"cat notes/{number}.md")["id"])

    with ThreadPoolExecutor(7) as pool:
        pool.submit(runs[0].bash, "make", backend="runner", once="build")
        for run in runs:
            pool.submit(work, run)
        eventually(lambda: len(answered) > 200 and receiver.posts)
        first.stop()
    hang.set()
    second = spawn(backends=backends)

    exported = second.place.cli("audit", "export").stdout.splitlines()
    assert set(answered) <= {json.loads(line).get("step") for line in exported}
    assert second.place.cli("audit", "verify").returncode == 0
    run = runs[0].at(second)
    reviewer._replace(url=second.url).vote(held)
    assert run.bash(PUSH).status == 200
    eventually(lambda: run.bash("make", backend="runner", once="build").get("outcome") == "unknown")
    assert len(receiver.posts) == 1


def lose_the_next_reply(gateway, monkeypatch):
    commit = gateway.parts.ledger.store.commit

    async def land_and_fail(change):
        monkeypatch.undo()
        await commit(change)
        raise StoreError("The connection was lost.")

    monkeypatch.setattr(gateway.parts.ledger.store, "commit", land_and_fail)


def test_a_step_whose_commit_landed_though_its_caller_was_denied_is_known_never_to_have_left(
    serve, receiver, backends, monkeypatch
):
    gateway = serve(backends=backends)
    run = gateway.agent.open(budget={"usd": 5})
    lose_the_next_reply(gateway, monkeypatch)

    denied = run.bash("ls", backend="runner", estimate={"usd": 2}, once="a")

    (finished,) = eventually(lambda: gateway.records("step.finished"))
    assert (denied.status, finished["step"], finished["payload"]["outcome"]) == (503, denied["id"], "failed")
    assert (receiver.bodies("step"), run.get()["used"]["usd"]) == ([], 0)
    assert run.bash("ls", backend="runner", estimate={"usd": 2}, once="a")["outcome"] == "done"


def test_a_run_that_a_retry_was_given_is_not_ended(serve, monkeypatch):
    gateway = serve()
    agent = gateway.agent
    lose_the_next_reply(gateway, monkeypatch)

    denied, again = (agent.post("/v1/runs", {"goal": "Tidy up"}, once="a") for _ in range(2))

    eventually(lambda: gateway.records("system.denied"))
    assert (denied.status, again.status, agent.get(f"/v1/runs/{again['id']}")["state"]) == (503, 200, "active")


def test_calls_that_queue_behind_a_stalled_commit_share_its_time_out(serve, monkeypatch):
    gateway = serve(limits={"commit": 2})
    run, store, over = gateway.agent.open(), gateway.parts.ledger.store, threading.Event()
    commit, write, tried = store.commit, store._committer.commit, []
    monkeypatch.setattr(store, "commit", lambda change: (tried.extend(change.steps), commit(change))[1])
    monkeypatch.setattr(store._committer, "commit", lambda *batch: (over.wait(30), write(*batch))[1])

    with ThreadPoolExecutor(4) as pool:
        statuses = [one.status for one in pool.map(run.bash, ["ls a", "ls b", "ls c", "ls d"])]
    over.set()

    assert (statuses, len(tried)) == ([503] * 4, 1)


def test_an_event_loop_that_never_rests_still_gets_its_commits(serve):
    gateway = serve()
    store = gateway.parts.ledger.store

    async def keep_busy():
        for _ in range(3):
            commits = asyncio.gather(store.commit(Change()), store.commit(Change()))
            while not commits.done():  # noqa: ASYNC110
                await asyncio.sleep(0)
        return commits.result()

    assert gateway.inside(keep_busy()) == [None, None]

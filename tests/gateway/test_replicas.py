"""What several processes on one store do once, and what each must do for itself."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from threading import Event

import pytest

from serving import PUSH, Place, ThreadedGateway, eventually
from tiergate.errors import SetupError, StoreError
from tiergate.services import jobs, leading
from tiergate.services.upgrade import upgrade
from tiergate.store import chores, log
from tiergate.store.store import transaction


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(leading, "LOOK_SECONDS", 0.02)
    monkeypatch.setattr(leading, "ANSWER_SECONDS", 1)
    monkeypatch.setattr(jobs, "WATCH_SECONDS", 0.05)


def leader(gateway):
    return gateway.inside(gateway.parts.ledger.store.read(chores.leader)).holder


def test_the_lease_has_one_holder_until_it_resigns_or_stops_answering(serve, database, monkeypatch):
    monkeypatch.setattr(jobs, "running", nullcontext)
    gateway = serve()
    store = gateway.parts.ledger.store
    first, second, third = all_ = [leading.Leadership(store) for _ in range(3)]

    def look(*some):
        async def at_once():
            await asyncio.gather(*(one.look() for one in some))

        gateway.inside(at_once())
        return [one.held for one in all_]

    monkeypatch.setattr(leading, "ANSWER_SECONDS", 0)
    assert look(first) == look(second) == look(first) == look(second) == look(first) == [True, False, False]

    look(second)
    assert look(second, third)[1:].count(True) == 1
    monkeypatch.setattr(leading, "ANSWER_SECONDS", 3600)
    assert look(first).count(True) == 1
    assert not first.held

    gateway.inside((second if second.held else third).resign())
    assert look(first) == [True, False, False]


def test_one_replica_tells_the_witness_and_another_goes_on_when_it_stalls(serve, database, receiver, hasty):
    settings = {"audit": {"head_interval": "20ms", "witnesses": [{"url": receiver.url}]}}
    first = serve(**settings)
    before = eventually(lambda: leader(first))
    second, thaw = serve(**settings), Event()
    run = second.agent.open()

    def witnessed():
        head = second.inside(second.parts.ledger.sign())
        return eventually(lambda: [one for one in receiver.bodies("audit.head") if one["data"]["head"] == head])

    held = run.bash(PUSH)
    assert (len(witnessed()), leader(second)) == (1, before)

    first._loop.call_soon_threadsafe(thaw.wait, 60)
    try:
        second.advance(2 * 86400)
        assert eventually(lambda: second.records("approval.expired"))[0]["approval"] == held["approval"]
        assert (len(witnessed()), leader(second) != before) == (1, True)
    finally:
        thaw.set()
    assert len(first.records("approval.expired")) == 1


def test_a_replica_hears_of_anothers_vote_erasure_and_migration(serve, database, hasty):
    first, second = serve(), serve()
    run, admin = first.agent.open(), second.client("admin-a", "admin")
    held = run.bash(PUSH)

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run.bash, PUSH, wait=30)
        eventually(lambda: first.parts.votes)
        second.reviewer.vote(held)
    assert waiting.result()["verdict"] == "allow"

    run.report(waiting.result(), "Pushed"), run.end("blocked", "No remote")
    assert run.id in first.parts.known_runs
    assert admin.post("/v1/audit/erasures", {"run": run.id, "reason": "Asked for"}).status == 200
    eventually(lambda: run.id not in first.parts.known_runs)

    with transaction(second.parts.ledger.store.engine) as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    eventually(lambda: "newer Tiergate" in first.stranger.get("/readyz").text)


def test_a_leader_takes_no_step_for_lost_just_after_the_store_was_down():
    class Down:
        async def read(self, _):
            raise StoreError("It is down.")

    leadership = leading.Leadership(Down())
    assert leadership.steady

    with pytest.raises(StoreError):
        asyncio.run(leadership.look())

    assert (leadership.held, leadership.steady) == (False, False)


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
@pytest.mark.parametrize(("folders", "refused"), [("aaaa", 0), ("abcd", 3)])
def test_of_replicas_that_start_at_once_only_those_with_the_first_ones_keys_do(database, tmp_path, folders, refused):
    setups = [Place(tmp_path / name, database).setup for name in folders]

    with ThreadPoolExecutor(4) as pool:
        errors = [error for one in [pool.submit(upgrade, setup) for setup in setups] if (error := one.exception())]

    assert ["other keys" in str(error) for error in errors] == [True] * refused
    assert len(list(tmp_path.glob("*/data/keys/keyring.json"))) == 1


def test_signing_says_so_when_a_stalled_process_holds_the_folder(started, place, monkeypatch):
    monkeypatch.setattr(log, "LOCK_SECONDS", 0.05)
    gateway = started(ThreadedGateway(place()))
    ledger, agent = gateway.parts.ledger, gateway.agent

    with ledger.folder.locked():
        assert agent.open().bash("ls").status == 200
        with pytest.raises(SetupError, match="Another process has held"):
            gateway.inside(ledger.sign())

    gateway.inside(ledger.sign())
    assert gateway.place.verify().unsigned == 0


@pytest.mark.parametrize("holder", ["gone", None], ids=["died", "resigned"])
def test_a_store_counts_as_served_while_its_leader_is_being_replaced(serve, database, monkeypatch, holder):
    monkeypatch.setattr(leading, "LOOK_SECONDS", 0.4), monkeypatch.setattr(leading, "ANSWER_SECONDS", 0.4)
    gateway = serve()
    engine, old = gateway.parts.ledger.store.engine, chores.Leader(eventually(lambda: leader(gateway)), None)
    with transaction(engine) as connection:
        assert chores.replace_leader(connection, old, chores.Leader(holder, None))

    assert leading.is_served(engine)

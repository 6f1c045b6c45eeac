"""Erasure, retention and legal holds."""

import json
import secrets

import pytest
from sqlmodel import SQLModel

from serving import PUSH, eventually
from tiergate.audit import bundle
from tiergate.audit.verify import exported, verify
from tiergate.services import erasure, evidence
from tiergate.services.callers import operator
from tiergate.store.store import connected

DAY = 86400


def admin(gateway):
    return gateway.client("admin-a", "admin")


def erase(gateway, **request):
    return admin(gateway).post("/v1/audit/erasures", {"reason": "Request 12", **request})


def everything(gateway):
    """Every row, with what is sealed opened, and every file of the data folder."""
    ledger = gateway.parts.ledger
    with connected(ledger.store.engine) as connection:
        rows = [row for table in SQLModel.metadata.tables.values() for row in connection.execute(table.select())]
    opened = [ledger.keyring.unseal(row.sealed, row[0]) for row in rows if "sealed" in row._fields]
    files = [path.read_bytes() for path in gateway.place.data.rglob("*") if path.is_file()]
    return repr([rows, opened]).encode() + b"".join(files)


def test_erased_text_is_gone_from_every_table_and_file_and_the_log_verifies(serve, database, receiver, backends):
    receiver.answer = lambda body: (
        (200, {"output": f"Found {body['arguments']}"}) if body.get("kind") == "step" else (503, {})
    )
    gateway = serve(backends=backends, notify=[{"kind": "webhook", "url": receiver.url}])
    word, kept = ("".join(secrets.choice("bcdfghjk") for _ in range(10)) for _ in range(2))
    run, other = gateway.agent.open(goal=f"Refund {word}", backend="runner"), gateway.agent.open(goal=f"Refund {kept}")
    worker = run.worker(subject=f"Customer {word}")
    worker.bash(f"cat {word}.txt", backend="runner", once="a")
    worker.ran("cat letters.txt", f"Dear {word} " * 3000, usage={"model": word, "usd": 0.1})
    other.ran(f"cat {kept}.txt")
    gateway.reviewer.vote(worker.bash(f"{PUSH} {word}"), "reject", comment=word)
    worker.post("checkpoints", {"summary": word}, once="b")
    earlier = gateway.inside(gateway.parts.ledger.sign())
    assert erase(gateway, subject=f"customer  {word}")["items"][0]["kept"] == "it is still active"
    run.end("blocked", word)

    preview = erase(gateway, subject=f"customer {word}", preview=True)
    assert word.encode() in everything(gateway)
    done = erase(gateway, subject=f"customer {word}")

    assert done["items"] == preview["items"] != []
    left = everything(gateway)
    assert (word.encode() in left, kept.encode() in left, done["flushed"]) == (False, True, True)
    assert evidence.verify_store(gateway.place.setup, earlier).erased == done["items"][0]["payloads"]
    assert (run.get()["state"], run.get()["brief"], worker.bash("ls")["rules"]) == ("blocked", {}, ["state.ended"])
    assert [run.get("/handoff").status, gateway.reviewer.get("/v1/approvals").status] == [200, 200]
    lines = run.by(admin(gateway)).get("/bundle").text.encode().splitlines()
    assert bundle.verify(lines, evidence.public_key(gateway.place.setup)).erased
    assert erase(gateway, run=run.id)["items"][0]["payloads"] == 1
    assert gateway.place.verify().erased


def test_what_cannot_be_erased_says_why(serve):
    gateway = serve()
    run = gateway.agent.open(subject="customer-7")
    worker = run.worker()

    assert "still active" in erase(gateway, run=run.id)["detail"]
    assert run.id in erase(gateway, run=worker.id)["detail"]
    assert "names the subject" in erase(gateway, subject="customer-7", reason="Customer-7 asked")["detail"]
    assert "give a reason" in erase(gateway, run=run.id, reason=None)["detail"]


@pytest.mark.parametrize("target", ["run", "subject"])
def test_a_legal_hold_beats_erasure_and_retention(serve, target):
    gateway = serve(audit={"retention": {"runs": "1d"}})
    run = gateway.agent.open()
    worker = run.worker(subject="customer-7")
    hold = {"reason": "Dispute", **({"run": worker.id} if target == "run" else {"subject": "Customer-7"})}
    admin(gateway).post("/v1/audit/holds", hold)
    run.end("blocked", "No address")
    gateway.advance(2 * DAY)

    gateway.inside(erasure.retain(gateway.parts))
    assert (erase(gateway, run=run.id).status, gateway.place.verify().erased) == (409, 0)
    admin(gateway).post("/v1/audit/holds/release", hold)
    gateway.inside(erasure.retain(gateway.parts))
    assert run.get()["brief"] == {}


def test_retention_spares_the_young_the_open_the_granted_and_the_undecided(serve, database):
    gateway = serve(audit={"retention": {"runs": "2d", "granted": "5d"}}, progress={"idle": "30d"})
    grant = gateway.granted()["id"]
    runs = {name: gateway.agent.open(grant="any") for name in ("plain", "granted", "undecided", "open", "young")}
    runs["granted"].worker(grant=grant).bash("nmap 192.0.2.5")
    runs["undecided"].bash("nmap 198.51.100.5")
    for name in ("plain", "granted", "undecided"):
        runs[name].end("blocked", "Enough")
    gateway.advance(3 * DAY)
    runs["young"].end()

    def erased():
        gateway.inside(erasure.retain(gateway.parts))
        return {name for name, run in runs.items() if not run.get()["brief"]}

    assert erased() == {"plain"}
    gateway.advance(3 * DAY)
    assert erased() == erased() == {"plain", "granted", "young"}
    assert len(gateway.records("audit.erased")) == 4


def test_a_running_gateway_applies_retention_by_itself(serve):
    run = serve(audit={"retention": {"runs": "100ms"}}).agent.open()
    run.end()

    eventually(lambda: run.get()["brief"] == {})


def test_an_export_that_an_erasure_overtakes_still_verifies(serve):
    gateway = serve()
    run = gateway.agent.open()
    run.end(), admin(gateway)
    note, lines = gateway.inside(evidence.export(gateway.parts.ledger, operator()))
    erase(gateway, run=run.id)

    keys = evidence.public_key(gateway.place.setup)
    assert verify(exported(lines), keys.open(note), keys).erased == 2


def test_the_command_previews_unless_told_to_erase(serve):
    gateway = serve()
    run = gateway.agent.open()
    run.end()

    assert "would be erased" in gateway.place.cli("audit", "erase", "--run", run.id).stdout
    assert "Give --reason" in gateway.place.cli("audit", "erase", "--run", run.id, "--yes").stderr
    assert run.get()["brief"]
    gateway.place.cli("audit", "erase", "--run", run.id, "--reason", "Request 12", "--yes", check=True)
    assert run.get()["brief"] == {}


def test_a_hold_says_how_many_runs_it_reaches(serve):
    gateway = serve()
    gateway.agent.open(subject="customer-1182")

    right, misspelt = (
        gateway.place.cli("audit", "hold", "place", "--subject", name, "--reason", "Matter 7", check=True)
        for name in ("Customer-1182", "customer-1128")
    )

    assert ("now: 1." in right.stdout, right.stderr) == (True, "")
    assert "No run has that subject" in misspelt.stderr
    listed = json.loads(gateway.place.cli("audit", "hold", "list", "--json").stdout)["items"]
    assert sorted(one["runs"] for one in listed) == [0, 1]


def test_an_erased_run_still_shows_who_and_which_rules(serve):
    gateway = serve()
    run = gateway.agent.open()
    gateway.reviewer.vote(run.bash("git push")), run.end()
    gateway.place.cli("audit", "erase", "--run", run.id, "--reason", "Request 12", "--yes", check=True)

    shown = gateway.place.cli("runs", "show", run.id).stdout

    assert ("effect.push" in shown, "(erased) by reviewer-a" in shown) == (True, True)

"""Proofs, bundles, witnesses, a new key, and recovery from a restore."""

import base64
import hmac
import json
import shutil
from hashlib import sha256

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pymerkle import InmemoryTree
from standardwebhooks import Webhook

from serving import PUSH, Client, eventually
from tiergate.audit import bundle
from tiergate.errors import DamagedLogError, SetupError, UnauthenticatedError
from tiergate.services import erasure, evidence, sessions
from tiergate.services.callers import operator


def split(line):
    """A line of an export, as docs/audit.md says to take it apart. Gives the envelope, with its payload checked."""
    members, _, rest = line.partition(b',"payload_key":')
    key, _, payload = rest.partition(b',"payload":')
    digest = hmac.digest(bytes.fromhex(json.loads(key)), payload[:-1], "sha256").hex()
    assert json.loads(members + b"}")["payload_digest"] == digest
    return members + b"}"


def signed_root(note, key):
    body, _, signature = note.rpartition("\n\n")
    public = Ed25519PublicKey.from_public_bytes(base64.b64decode(key.split("+", 2)[2])[1:])
    public.verify(base64.b64decode(signature.split()[2])[4:], f"{body}\n".encode())
    return int(body.split("\n")[1]), base64.b64decode(body.split("\n")[2])


def two_runs(gateway):
    run, other = gateway.agent.open(), gateway.client("other", "agent").open(goal="Sort the recipes")
    worker = run.worker()
    for number in range(4):
        worker.ran(f"cat part{number}.txt", f"Part {number}"), other.ran(f"cat soup{number}.txt", f"Leeks {number}")
    return run, worker, other


def test_the_documented_formats_verify_with_another_merkle_library(serve, database):
    gateway = serve()
    run, _, _ = two_runs(gateway)
    auditor = gateway.client("auditor-a", "auditor")
    header, *items = map(json.loads, run.by(auditor).get("/bundle").text.splitlines())
    key = auditor.get("/v1/audit/head")["keys"][0]
    tree = InmemoryTree(algorithm="sha256")
    for line in gateway.export().encode().splitlines():
        tree.append_entry(split(line))

    size, root = signed_root(header["head"], key)
    assert tree.get_state(size) == root
    seqs = []
    for item in items:
        envelope = split(item["record"].encode())
        seqs.append(seq := json.loads(envelope)["seq"])
        theirs = tree.prove_inclusion(seq + 1, size).path
        theirs.remove(sha256(b"\0" + envelope).digest())
        asked = auditor.get(f"/v1/audit/proofs/inclusion?seq={seq}&size={size}")
        assert list(map(base64.b64decode, item["proof"])) == theirs
        assert asked["proof"] == item["proof"]
    assert (
        json.loads(items[-1]["record"])["payload"]["bundle"]
        == sha256(",".join(map(str, seqs[:-1])).encode()).hexdigest()
    )


def test_a_bundle_verifies_offline_whole_and_reveals_no_other_run(serve):
    gateway = serve()
    run, worker, other = two_runs(gateway)
    place, keys = gateway.place, evidence.public_key(gateway.place.setup)
    text = place.cli("audit", "bundle", run.id, check=True).stdout
    (place.folder / "key").write_text(str(keys))

    assert worker.id in text
    assert not any(word in text for word in (other.id, "recipes", "Leeks", "soup"))
    assert "all 11 records" in place.cli("audit", "verify", "-", "--key", "key", input=text).stdout
    lines = text.encode().splitlines()
    for forged in (
        lines[:3] + lines[4:],
        lines[:-1],
        [*lines[:2], lines[3], lines[2], *lines[4:]],
        [line.replace(b"Part 2", b"Part 7") for line in lines],
        [line.replace(b"allow", b"deny") for line in lines],
        [lines[0].replace(run.id.encode(), other.id.encode()), *lines[1:]],
    ):
        with pytest.raises(DamagedLogError):
            bundle.verify(forged, keys)


def test_a_rotated_key_leaves_old_heads_provable_and_a_running_gateway_follows(serve):
    gateway = serve()
    place, old = gateway.place, evidence.public_key(gateway.place.setup)
    gateway.agent.open()
    (place.folder / "head").write_text(earlier := gateway.inside(gateway.parts.ledger.sign()))

    bridge = place.cli("audit", "rotate", check=True).stdout.partition("signed:")[2]
    gateway.agent.open()
    later = gateway.inside(gateway.parts.ledger.sign())

    keys = evidence.public_key(place.setup)
    assert (keys.verifiers[1:], old.open(bridge)) == (old.verifiers, keys.open(bridge))
    assert [evidence.verify_store(place.setup, note).unsigned for note in (earlier, later)] == [2, 0]
    with pytest.raises(DamagedLogError, match="rotated") as raised:
        old.open(later)
    assert raised.value.kind == "wrong key"
    for name, text in {"bridge": bridge.lstrip(), "old": str(old), "log": gateway.export()}.items():
        (place.folder / name).write_text(text)
    checked = json.loads(place.cli("audit", "verify", "log", "--head", "bridge", "--key", "old", "--json").stdout)
    (rotated,) = gateway.records("audit.rotated")
    assert (rotated["seq"] < checked["signed"], rotated["payload"]["verifier"]) == (True, str(keys.verifiers[0]))
    auditor = {"TIERGATE_URL": gateway.url, "TIERGATE_KEY": gateway.client("auditor-a", "auditor").key}
    assert "has only grown, from 3" in place.cli("audit", "consistency", "head", env=auditor).stdout
    assert "Record 1," in place.cli("audit", "inclusion", "1", env=auditor).stdout


def test_witnesses_get_each_head_and_catch_a_restore_of_the_whole_folder(serve, receiver, tmp_path):
    secret = "whsec_" + base64.b64encode(bytes(range(32))).decode()
    audit = {
        "head_interval": "50ms",
        "witnesses": [{"folder": str(tmp_path / "witness")}, {"url": receiver.url, "secret": secret}],
    }
    receiver.answer = lambda _: (503 if len(receiver.posts) == 1 else 200, {})
    first = serve(audit=audit)
    eventually(lambda: len(receiver.posts) == 2)
    first.stop()
    data = first.place.data
    shutil.copytree(data, tmp_path / "backup")
    second = serve(audit=audit)
    second.agent.open()
    second.stop()

    latest = (data / "heads/latest").read_text()
    assert Webhook(secret).verify(receiver.posts[-1].raw, receiver.posts[-1].headers)["data"]["head"] == latest
    shutil.rmtree(data)
    shutil.copytree(tmp_path / "backup", data)
    for act in (first.place.verify, lambda: serve(audit=audit)):
        with pytest.raises(DamagedLogError, match="rolled back"):
            act()


def test_recovery_starts_a_new_log_with_nothing_left_armed(serve, tmp_path):
    gateway = serve()
    place, database = gateway.place, gateway.place.data / "tiergate.db"
    run, ended, grant = gateway.agent.open(), gateway.agent.open(), gateway.granted()
    gateway.reviewer.vote(held := run.bash(PUSH))
    ended.end()
    reviewer = gateway.reviewer
    gateway.stop()
    assert "nothing to recover" in place.cli("audit", "recover").stderr
    shutil.copy(database, tmp_path / "backup.db")
    later = serve()
    assert run.at(later).bash(PUSH).status == 200
    later.client("admin-a", "admin").post("/v1/audit/erasures", {"run": ended.id, "reason": "Request 12"})
    later.stop()
    abandoned = (place.data / "heads/latest").read_text()
    shutil.copy(tmp_path / "backup.db", database)

    done = json.loads(place.cli("audit", "recover", "--json", check=True).stdout)

    assert (done["abandoned_head"], done["paused_runs"]) == (abandoned, [run.id])
    assert (done["grants"], done["erasures"], len(done["keys"])) == ([grant["id"]], [ended.id], 3)
    assert not done["key"].startswith(abandoned.split()[0])
    recovered = serve()
    run = run.at(recovered)
    assert (run.state, run.approval(held)["state"]) == ("paused", "expired")
    run.by(Client(recovered.url, reviewer.key)).post("resume", {"comment": "Checked"})
    assert run.bash(PUSH).status == 202
    assert recovered.records("audit.recovered")[0]["payload"]["abandoned_head"] == abandoned
    assert place.verify().records
    (place.data / "recovering").touch()
    with pytest.raises(SetupError, match="recover"):
        serve()


def test_the_whole_folder_is_recovered_against_a_kept_head_from_after_a_rotation(serve, receiver, backends, tmp_path):
    settings = {"backends": backends, "audit": {"retention": {"runs": "1h"}}}
    receiver.answer = lambda _: (503, {})
    gateway = serve(**settings)
    place, ended = gateway.place, gateway.agent.open()
    gateway.agent.open(backend="runner"), ended.end()
    link = gateway.inside(sessions.new_link(gateway.parts.ledger, operator(), "admin-a", "admin"))
    gateway.stop()
    shutil.copytree(place.data, tmp_path / "backup")
    place.cli("audit", "rotate", check=True)
    shutil.copy(place.data / "heads/latest", tmp_path / "kept")
    shutil.rmtree(place.data)
    shutil.copytree(tmp_path / "backup", place.data)

    place.cli("audit", "recover", "--head", "kept", check=True)

    receiver.posts.clear()
    receiver.answer = lambda _: (200, {})
    recovered = serve(**settings)
    eventually(lambda: receiver.bodies("stop"))
    assert not receiver.bodies("task")
    with pytest.raises(UnauthenticatedError):
        recovered.inside(sessions.with_link(recovered.parts, link, "127.0.0.1"))
    recovered.advance(7200)
    recovered.inside(erasure.retain(recovered.parts))
    assert place.verify().erased == 0

"""tiergate doctor"""

import asyncio
import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from serving import CLEAN_ENVIRONMENT, Place, Receiver, fake_token
from tiergate.services.doctor import hooks
from tiergate.services.doctor.checkup import examine

LEXICAL = {"classifier": {"encoder": "off"}}
MOVED = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """So that the hooks of whoever runs the tests are not launched."""
    places = {"HOME": str(tmp_path / "home"), **dict.fromkeys(MOVED, "")}
    for name, value in places.items():
        monkeypatch.setenv(name, value)
    return places


@pytest.fixture
def look(monkeypatch):
    monkeypatch.setattr(hooks, "check", list)
    return lambda place: {one.part: one[1:] for one in asyncio.run(examine(place.config, place.data))}


@pytest.fixture
def nowhere():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_sound_installation_is_left_as_it_was(serve, backends, receiver, home):
    gateway = serve(backends=backends, **LEXICAL)
    gateway.agent.open()
    gateway.stop()
    before = files(gateway.place.folder)

    done = gateway.place.cli("doctor", "--json", env=home)

    parts = {one["part"]: one["status"] for one in json.loads(done.stdout)["findings"]}
    assert parts == dict.fromkeys(["configuration", "store", "classifier", "backend runner", "hooks"], "ok")
    assert (done.returncode, files(gateway.place.folder), receiver.posts) == (0, before, [])


def test_a_change_is_reported_until_it_is_in_force(serve, look):
    gateway = serve(profile="strict", **LEXICAL)
    text = gateway.place.config.read_text()
    gateway.place.config.write_text(text.partition("profile:")[0])
    gateway.inside(gateway._server.reloader.reload())

    status, detail = look(gateway.place)["reload"]

    assert (status, "is not in force" in detail) == ("warning", True)
    gateway.inside(gateway._server.reloader.reload(insisted=True))
    assert "reload" not in look(gateway.place)


def test_a_bad_configuration_is_named_by_its_line(place, home):
    done = place(profil="strict").cli("doctor", env=home)

    assert (done.returncode, done.stdout.split()[:2]) == (1, ["configuration", "fault"])
    assert "line 1" in done.stdout


def test_each_fault_has_its_own_remedy_and_shows_no_secret(place, look, started, nowhere, tmp_path):
    def mcp(status, body):
        return {"kind": "mcp", "url": started(Receiver(lambda _: (status, body))).url, "key": token}

    token, made = fake_token(), tmp_path / "made"
    cases = {
        "down": ({"kind": "http", "url": f"{nowhere}/?token={token}"}, "fault", "mend backends.down.url"),
        "deaf": ({"kind": "mcp", "url": f"{nowhere}/{token}"}, "fault", "mend backends.deaf.url"),
        "locked": (mcp(401, {}), "fault", "Mend backends.locked.key"),
        "lost": (mcp(404, {"detail": "Not Found"}), "fault", "often ends in /mcp"),
        "files": (mcp(400, {"jsonrpc": "2.0", "id": None, "error": {"code": -32600}}), "ok", "JSON-RPC"),
        "absent": ({"kind": "mcp", "command": ["./no-such-server"]}, "fault", "backends.absent.command"),
        "astray": ({"kind": "mcp", "command": ["sh"], "cwd": str(made)}, "fault", "backends.astray.cwd"),
        "local": ({"kind": "mcp", "command": ["touch", str(made)]}, "ok", "not started"),
    }
    here = place(
        backends={name: case[0] for name, case in cases.items()},
        policy={"url": nowhere},
        classifier={"encoder": "off", "guard": {"url": nowhere, "model": "guard"}},
        mode="observe",
    )

    found = look(here)

    expected = {f"backend {name}": case[1:] for name, case in cases.items()} | {
        "configuration": ("warning", "mode: enforce"),
        "store": ("warning", "no data"),
        "classifier": ("fault", "classifier.guard"),
        "policy server": ("fault", "policy.url"),
    }
    assert {part: (status, expected[part][1] in text) for part, (status, text) in found.items()} == {
        part: (status, True) for part, (status, _) in expected.items()
    }, found
    assert (token in str(found), made.exists(), here.data.exists()) == (False, False, False)


@pytest.mark.parametrize(("answer", "status", "words"), [({"result": []}, "ok", "judged"), ({}, "fault", "not define")])
def test_the_policy_server_must_define_its_rules(place, look, receiver, answer, status, words):
    receiver.answer = lambda _: (200, answer)

    found = look(place(policy={"url": receiver.url}, **LEXICAL))["policy server"]

    assert (found[0], words in found[1]) == (status, True), found


def test_damage_to_the_store_is_found(serve, look, tmp_path):
    first = serve(**LEXICAL)
    first.stop()
    backup = shutil.copy(first.place.data / "tiergate.db", tmp_path / "backup.db")
    second = serve(**LEXICAL)
    second.agent.open()
    second.stop()
    damages = [
        (lambda data: shutil.copy(backup, data / "tiergate.db"), "fault", "audit recover"),
        (lambda data: (data / "tiergate.db").unlink(), "fault", "missing from the database"),
        (lambda data: (data / "tiergate.db").write_text("not a database" * 100), "fault", "The store failed"),
        (lambda data: (data / "heads/latest").unlink(), "fault", "Restore it"),
        (lambda data: [shutil.rmtree(data / name) for name in ("keys", "heads")], "fault", "has no keys"),
        (lambda data: (data / "keys/keyring.json").chmod(0o644), "warning", "chmod 600"),
    ]

    for number, (damage, status, words) in enumerate(damages):
        copy = Place(tmp_path / str(number), LEXICAL)
        damage(shutil.copytree(second.place.data, copy.data))
        found = look(copy)["store"]
        assert (found[0], words in found[1]) == (status, True), found


def test_an_installed_hook_is_launched(serve, home, monkeypatch):
    monkeypatch.setattr(hooks, "_AGENTS", ("codex",))
    gateway = serve()
    env = CLEAN_ENVIRONMENT | home | {"TIERGATE_URL": gateway.url, "TIERGATE_KEY": gateway.agent.key}
    subprocess.run([Path(sys.executable).with_name("tiergate-hook"), "install", "codex"], env=env, check=True)

    assert [one[:2] for one in hooks.check()] == [("hook codex", "ok")]
    assert gateway.reviewer.get("/v1/runs")["items"] == []

    Path(home["HOME"], ".config/tiergate-hook/codex.json").unlink()
    (keyless,) = hooks.check()
    assert (keyless.status, "tiergate-hook install codex" in keyless.detail) == ("fault", True)

"""Commands on the store act under the configuration in force, whatever its file holds by now."""

import secrets
import shutil
import stat
from contextlib import chdir
from pathlib import Path

import pytest
import yaml

import forked
from serving import CLEAN_ENVIRONMENT, Place, ThreadedGateway, eventually
from tiergate.cli.options import load_served
from tiergate.errors import SetupError
from tiergate.services import served
from tiergate.store import chores
from tiergate.store.folder import DataFolder

KEY = "plain" + secrets.token_hex(8)
CONFIG = {
    "database": "sqlite:///kept.db",
    "backends": {"model": {"kind": "openai", "url": "http://backend.invalid", "key": KEY}},
}


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    place = Place(tmp_path_factory.mktemp("served"), CONFIG)
    with chdir(place.folder):
        running = ThreadedGateway(place)
        yield running
        running.stop()


def change(gateway, text):
    gateway.place.config.unlink(missing_ok=True)
    if text is not None:
        gateway.place.config.write_text(text)
    gateway.inside(gateway._server.reloader.reload(insisted=True))


# What the file holds, and whether TIERGATE_CONFIG names it.
REFUSED = {
    "a misspelt key": ("profil: strict", False),
    "another store, in the gateway's environment": ("database: sqlite:///other.db", True),
    "no file": (None, False),
}


@pytest.mark.parametrize(("text", "inherited"), REFUSED.values(), ids=REFUSED)
def test_the_kill_switch_works_from_any_folder_while_a_change_is_refused(gateway, tmp_path, text, inherited):
    name, place = f"agent-{secrets.token_hex(4)}", gateway.place
    run = gateway.client(name, "agent").open()
    environment = CLEAN_ENVIRONMENT | ({"TIERGATE_CONFIG": str(place.config)} if inherited else {})
    change(gateway, text)

    done = forked.run(["halt", "on", name, "--reason", "Enough", "--data", place.data], environment, tmp_path)

    assert (done.returncode, "has changed" in done.stderr, list(tmp_path.iterdir())) == (0, True, [])
    assert run.bash("ls").status == 403


def test_a_broken_file_that_is_asked_for_names_the_way_out(gateway):
    change(gateway, "profil: strict")

    done = gateway.place.cli("halt", "list", env={"TIERGATE_CONFIG": str(gateway.place.config)})

    assert (done.returncode, "line 1" in done.stderr, "leave out --config" in done.stderr) == (2, True, True)


def test_the_copy_follows_a_reload_and_shows_no_secret(gateway, monkeypatch, capsys):
    data = gateway.place.data
    monkeypatch.setenv("ADDRESS", "https://first.example")
    change(gateway, yaml.safe_dump(CONFIG | {"profile": "strict", "public_url": "${ADDRESS}"}))
    change(gateway, "profil: standard")
    monkeypatch.setenv("ADDRESS", "https://second.example")

    setup = load_served(None, data)

    assert (setup.config.profile, setup.url) == ("strict", "https://first.example")
    assert setup.variables == {"ADDRESS": "https://first.example"}
    assert "value of ADDRESS" in capsys.readouterr().err
    assert list(setup.config.secrets()) == list(gateway.parts.config.secrets()) != []
    assert KEY.encode() not in (data / "served").read_bytes()
    assert stat.S_IMODE((data / "served").stat().st_mode) == 0o600


def test_commands_need_none_of_the_gateways_variables_and_still_redact_them(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("MODEL_KEY", KEY)
    monkeypatch.setenv("STORE", f"sqlite:///{tmp_path}/kept.db")
    gateway = serve(database="${STORE}", backends={"model": CONFIG["backends"]["model"] | {"key": "${MODEL_KEY}"}})
    run, place = gateway.agent.open(), gateway.place
    monkeypatch.delenv("MODEL_KEY"), monkeypatch.delenv("STORE")

    for words in (["halt", "on", "--all", "--reason", f"It leaked {KEY}"], ["db", "backup", "copy"]):
        forked.run([*words, "--data", place.data], CLEAN_ENVIRONMENT, tmp_path, check=True)

    assert run.bash("ls").status == 403
    assert "It leaked" in (log := gateway.export())
    assert KEY not in log
    assert not (tmp_path / "copy/served").exists()
    # Asked for by name, its own file takes this shell's values first, and no other file is given any.
    monkeypatch.setenv("STORE", "sqlite:///moved.db")
    assert load_served(place.config, place.data).variables == {"MODEL_KEY": KEY, "STORE": "sqlite:///moved.db"}
    with pytest.raises(SetupError, match="MODEL_KEY is not set"):
        load_served(Path(shutil.copy(place.config, tmp_path / "other.yaml")), place.data)


@pytest.mark.parametrize("written", ["${STORE}", "{live}"], ids=["a variable", "literal"])
def test_a_copy_of_the_folder_does_not_lead_to_the_live_database_by_surprise(serve, monkeypatch, tmp_path, written):
    monkeypatch.setenv("STORE", live := f"sqlite:///{tmp_path}/live.db")
    place = serve(database=written.replace("{live}", live)).place
    drill = shutil.copytree(place.data, tmp_path / "drill")
    (other := tmp_path / "drill.yaml").write_text("database: sqlite:///restored.db")
    (tmp_path / "link").symlink_to(place.data)

    for recovering in (False, True):
        with pytest.raises(SetupError, match="is a copy of"):
            load_served(None, drill, recovering=recovering)
        assert load_served(other, drill, recovering=recovering).config.database == "sqlite:///restored.db"
    inherited = CLEAN_ENVIRONMENT | {
        "TIERGATE_CONFIG": str(shutil.copy(place.config, tmp_path / "same.yaml")),
        "STORE": live,
    }
    assert "is a copy of" in forked.run(["keys", "list", "--data", drill], inherited, tmp_path).stderr
    assert load_served(None, tmp_path / "link").config.database == live


def test_recovery_leaves_a_database_that_is_being_served_alone(serve, tmp_path):
    gateway = serve(database=f"sqlite:///{tmp_path}/live.db")
    run, drill = gateway.agent.open(), shutil.copytree(gateway.place.data, tmp_path / "drill")
    eventually(lambda: gateway.inside(gateway.parts.ledger.store.read(chores.leader)).holder)
    words = ["audit", "recover", "--anyway", "--config", gateway.place.config, "--data", drill]

    done = forked.run(words, CLEAN_ENVIRONMENT, tmp_path)

    assert "A gateway is serving this database" in done.stderr
    assert (run.bash("ls")["verdict"], gateway.records("audit.recovered")) == ("allow", [])


def test_only_a_variable_that_changes_the_database_stops_a_command(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("STAGE", "prod"), monkeypatch.setenv("FILE", "prod.db")
    data = serve(database=f"sqlite:///{tmp_path}/${{FILE}}", brief={"scope": {"forbid": ["${STAGE}/**"]}}).place.data

    monkeypatch.setenv("STAGE", "dev")
    assert load_served(None, data).config.brief.scope.forbid == ["prod/**"]
    monkeypatch.setenv("FILE", "restored.db")
    with pytest.raises(SetupError, match="Here FILE names another database"):
        load_served(None, data)
    monkeypatch.delenv("STAGE")
    assert load_served(None, data, recovering=True).config.database.endswith("/restored.db")
    monkeypatch.delenv("FILE")
    with pytest.raises(SetupError, match="FILE is not set"):
        load_served(None, data, recovering=True)


def test_a_rego_folder_stays_beside_the_file(gateway, tmp_path):
    place = Place(tmp_path, {"policy": {"dir": "rego"}})
    keyring = gateway.parts.ledger.keyring
    place.data.mkdir()
    DataFolder(place.data).save_keyring(keyring)
    served.save(place.setup, keyring)
    place.config.unlink()

    assert load_served(None, place.data).rego == tmp_path / "rego"


def test_a_command_that_cannot_ask_the_named_gateway_says_what_it_reads(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("TIERGATE_URL", "https://gate.example.com"), monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    assert f"folder {load_served(None, None).data}, and not the gateway" in capsys.readouterr().err

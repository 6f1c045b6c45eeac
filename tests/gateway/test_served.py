"""Commands on the store act under the configuration in force, whatever its file holds by now."""

import secrets
import stat
from contextlib import chdir

import pytest
import yaml

import forked
from serving import CLEAN_ENVIRONMENT, Place, ThreadedGateway
from tiergate.cli.options import load_served
from tiergate.services import served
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


def test_the_copy_follows_a_reload_and_shows_no_secret(gateway, monkeypatch):
    data = gateway.place.data
    monkeypatch.setenv("ADDRESS", "https://first.example")
    change(gateway, yaml.safe_dump(CONFIG | {"profile": "strict", "public_url": "${ADDRESS}"}))
    change(gateway, "profil: standard")
    monkeypatch.setenv("ADDRESS", "https://second.example")

    setup = load_served(None, data)

    assert (setup.config.profile, setup.url) == ("strict", "https://second.example")
    assert list(setup.config.secrets()) == list(gateway.parts.config.secrets()) != []
    assert KEY.encode() not in (data / "served-source").read_bytes()
    assert stat.S_IMODE((data / "served-source").stat().st_mode) == 0o600


def test_a_rego_folder_stays_beside_the_file(gateway, tmp_path):
    place = Place(tmp_path, {"policy": {"dir": "rego"}})
    keyring = gateway.parts.ledger.keyring
    place.data.mkdir()
    DataFolder(place.data).save_keyring(keyring)
    served.save(place.setup, keyring)
    place.config.unlink()

    assert load_served(None, place.data).rego == tmp_path / "rego"

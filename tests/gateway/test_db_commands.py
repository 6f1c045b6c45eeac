"""tiergate db"""

import errno
import json
import stat
from concurrent.futures import ThreadPoolExecutor
from itertools import count, takewhile
from threading import Event

import pytest
from typer.testing import CliRunner

from serving import PUSH, Place, ThreadedGateway
from tiergate.cli.main import app
from tiergate.config.setup import load
from tiergate.errors import DamagedLogError, InvalidError, SetupError
from tiergate.policy.rego_folder import Rules
from tiergate.services import backup, evidence
from tiergate.services.upgrade import upgrade
from tiergate.store.engine import REVISION
from tiergate.store.store import transaction

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def invoke(place, *words):
    return CliRunner().invoke(app, [*map(str, words), "--config", str(place.config), "--data", str(place.data)])


def execute(place, statement):
    with evidence.open_engine(place.setup) as engine, transaction(engine) as connection:
        connection.exec_driver_sql(statement)


def test_an_upgrade_makes_the_store_once(place, database):
    empty = place()

    assert json.loads(invoke(empty, "db", "upgrade", "--json").output) == {"before": None, "after": REVISION}
    assert "up to date" in invoke(empty, "db", "upgrade").output
    assert empty.verify().records == 0


@on_sqlite
def test_a_copy_taken_under_load_is_private_holds_every_answer_and_can_be_served(serve, started, database, tmp_path):
    gateway, enough = serve(), Event()
    run, busy, copy = gateway.agent.open(), gateway.agent.open(), Place(tmp_path / "copy", {})
    gateway.reviewer.vote(run.bash(PUSH))
    invoke(gateway.place, "audit", "rotate")

    def work():
        return {busy.bash(f"cat {number}.md").status for number in takewhile(lambda _: not enough.is_set(), count())}

    with ThreadPoolExecutor() as pool:
        working = pool.submit(work)
        try:
            made = json.loads(invoke(gateway.place, "db", "backup", copy.data, "--json").stdout)
        finally:
            enough.set()

    assert 503 not in working.result()
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (copy.data, *copy.data.rglob("*"))} == {0}
    assert (copy.verify().signed, len(list(copy.data.glob("heads/rotated-*")))) == (made["records"], 1)
    assert evidence.verify_store(gateway.place.setup, made["head"]).signed == made["records"]
    assert run.at(started(ThreadedGateway(copy))).bash(PUSH).status == 200


@pytest.fixture
def stored(place):
    invoke(made := place(), "keys", "create", "builder", "--role", "agent")
    return made


@on_sqlite
def test_a_copy_without_keys_verifies_and_is_not_served(stored, database, tmp_path):
    copy = Place(tmp_path / "copy", {})

    assert "key.pub" in invoke(stored, "db", "backup", copy.data, "--without-keys").output

    assert "1 records" in invoke(copy, "audit", "verify", "--key", copy.data / "key.pub").output
    with pytest.raises(SetupError, match="other keys"):
        upgrade(copy.setup)


@on_sqlite
def test_a_configuration_and_rules_in_the_data_folder_go_with_it(stored, database, tmp_path):
    stored.config, copy = stored.data / "tiergate.yaml", tmp_path / "copy"
    stored.config.write_text("policy: {dir: ./rego}\n")
    (stored.data / "rego/team").mkdir(parents=True)
    (stored.data / "rego/team/rules.rego").write_text("package tiergate.custom\n")

    made = json.loads(invoke(stored, "db", "backup", copy, "--json").stdout)

    assert (made["has_keys"], made["has_configuration"], made["has_rego"]) == (True, True, True)
    assert Rules.read(load(copy / "tiergate.yaml", copy)).digest == Rules.read(stored.setup).digest
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in copy.rglob("*")} == {0}

    (stored.data / "rego").rename(tmp_path / "rego")
    for number, folder in enumerate(("./rego", "../rego")):
        stored.config.write_text(f"policy: {{dir: {folder}}}\n")
        said = invoke(stored, "db", "backup", tmp_path / f"copy-{number}").output
        assert "(policy.dir) are not in it" in " ".join(said.split())


@on_sqlite
def test_a_backup_that_fails_says_why_and_leaves_nothing(stored, database, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def refused(target, error, cause):
        with pytest.raises(error, match=cause):
            backup.back_up(stored.setup, target, keys=True)
        assert list(shelf.iterdir()) == []

    (shelf := tmp_path / "shelf").mkdir()
    refused(shelf, InvalidError, "exists already")
    refused(shelf / "absent/copy", SetupError, "No such file")
    with monkeypatch.context() as patch:
        patch.setattr(backup, "sync", full)
        refused(shelf / "copy", SetupError, "No space left")
    execute(stored, "UPDATE records SET agent = 'another'")
    refused(shelf / "copy", DamagedLogError, "edited")


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_on_postgresql_a_backup_names_the_tool_to_use(place, database, tmp_path):
    assert "pg_dump" in str(invoke(place(), "db", "backup", tmp_path / "copy").exception)


@on_sqlite
def test_every_command_on_a_store_refuses_one_from_a_newer_version(stored, database, tmp_path):
    execute(stored, "UPDATE alembic_version SET version_num = '9999'")
    before = (stored.data / "tiergate.db").read_bytes()
    commands = [
        *("db upgrade", f"db backup {tmp_path}/copy", "serve --port 0", "doctor", "keys list"),
        *("keys create other --role agent", "runs list", "approvals list", "grants list", "cases list"),
        *("audit verify", "audit export", "audit head", "audit rotate", "audit recover --anyway"),
    ]

    answers = {command: invoke(stored, *command.split()) for command in commands}

    assert [name for name, done in answers.items() if "newer Tiergate" not in f"{done.output} {done.exception}"] == []
    assert all(done.exit_code for done in answers.values())
    assert (stored.data / "tiergate.db").read_bytes() == before

"""tiergate db"""

import errno
import json
import re
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from itertools import count, takewhile
from threading import Event

import pytest
from typer.testing import CliRunner

import forked
from serving import CLEAN_ENVIRONMENT, PUSH, Place, ThreadedGateway
from tiergate.cli.main import app
from tiergate.config.setup import load
from tiergate.errors import DamagedLogError, InvalidError, SetupError
from tiergate.policy.rego_folder import Rules
from tiergate.services import backup, evidence, leading
from tiergate.services.doctor import storage
from tiergate.services.upgrade import upgrade
from tiergate.store.engine import REVISION
from tiergate.store.folder import DataFolder
from tiergate.store.store import transaction
from tiergate.store.witness import WitnessFolder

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
def test_a_copy_taken_under_load_is_private_and_holds_every_answer(serve, database, tmp_path):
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
    assert run.id in invoke(copy, "approvals", "list", "--state", "approved", "--json").stdout


@on_sqlite
def test_a_restored_backup_is_served_only_after_a_recovery(serve, started, database, tmp_path):
    gateway = serve()
    place, old, run, ended = gateway.place, tmp_path / "old", gateway.agent.open(), gateway.agent.open()
    gateway.reviewer.vote(held := run.bash(PUSH)), ended.end()
    invoke(place, "db", "backup", tmp_path / "monday")
    assert run.bash(PUSH).status == 200
    gateway.client("admin-a", "admin").post("/v1/audit/erasures", {"run": ended.id, "reason": "Request 12"})
    gateway.stop()
    place.data.rename(old)
    shutil.copytree(tmp_path / "monday", place.data)

    for act in (lambda: ThreadedGateway(place), lambda: storage.check(place.setup)):
        with pytest.raises(SetupError, match=r"is a backup.*audit recover"):
            act()
    shutil.copy(old / "erasures", place.data)
    done = json.loads(invoke(place, "audit", "recover", "--head", old / "heads/latest", "--json").stdout)

    assert (done["abandoned_head"], done["erasures"]) == ((old / "heads/latest").read_text(), [ended.id])
    run = run.at(started(ThreadedGateway(place)))
    assert (run.approval(held)["state"], run.bash(PUSH)["verdict"]) == ("expired", "stop")


def test_a_leader_that_a_dump_names_does_not_block_its_recovery(place, database, monkeypatch):
    monkeypatch.setattr(leading, "ANSWER_SECONDS", 0.1), monkeypatch.setattr(leading, "LOOK_SECONDS", 0.02)
    invoke(restored := place(), "db", "upgrade")
    execute(restored, "UPDATE leaders SET holder = 'gone'")
    paused = DataFolder(restored.data).retention_paused

    advice = invoke(restored, "audit", "recover", "--anyway").output
    assert paused.exists()
    invoke(restored, *re.findall(r"`tiergate (.+?)`", " ".join(advice.split()))[-1].split())

    assert not paused.exists()


@on_sqlite
def test_a_backup_is_read_but_never_written(serve, database, tmp_path):
    gateway, copy = serve(), Place(tmp_path / "copy", {})
    run, ended = gateway.agent.open(), gateway.agent.open()
    run.bash(PUSH), ended.end()
    invoke(gateway.place, "db", "backup", copy.data)
    reading = [
        *("audit verify", "audit head", "audit export", "audit export --format csv", "audit sample", "keys list"),
        *("audit inclusion 0", f"runs show {run.id}", "approvals list", "report audit --json"),
    ]
    writing = [
        *("db upgrade", "keys create other --role agent", "keys link ana --role admin", "halt on --all --reason No"),
        *(f"runs stop {run.id} --reason No", "audit rotate"),
        *(f"audit erase --run {ended.id} --reason No --yes", f"audit bundle {run.id}"),
    ]

    def contents():
        files = (path for path in copy.data.rglob("*") if path.is_file() and not path.name.endswith(("-wal", "-shm")))
        return {path: path.read_bytes() for path in files if path.name != "lock"}

    before, answers = contents(), {command: invoke(copy, *command.split()) for command in reading + writing}

    assert {name: answers[name].output for name in reading if answers[name].exit_code} == {}
    assert {name: answers[name].output for name in writing if "is a backup" not in str(answers[name].exception)} == {}
    assert contents() == before


@on_sqlite
def test_a_backup_stands_alone_whatever_its_configuration_names(place, database, tmp_path, monkeypatch):
    live, copy = place(), tmp_path / "copy"
    live.data.mkdir()
    live.config = live.data / "tiergate.yaml"
    live.config.write_text(f"database: ${{STORE}}\naudit: {{witnesses: [{{folder: {tmp_path}/witness}}]}}\n")
    monkeypatch.setenv("STORE", f"sqlite:///{tmp_path}/live.db")
    for words in ("keys create first --role agent", f"db backup {copy}", "keys create second --role agent"):
        assert invoke(live, *words.split()).exit_code == 0
    WitnessFolder(f"{tmp_path}/witness", evidence.public_key(live.setup)).keep((live.data / "heads/latest").read_text())
    monkeypatch.chdir(copy)

    def on(folder, *words):
        return CliRunner().invoke(app, ["audit", *words, "--json", "--data", str(folder)])

    with monkeypatch.context() as patch:
        patch.delenv("STORE")
        assert json.loads(on(copy, "verify").stdout).items() >= {"records": 1, "backup": True}.items()
        assert "STORE is not set" in str(on(copy, "recover").exception)
    assert json.loads(on(copy, "verify").stdout)["records"] == 1
    assert json.loads(on(shutil.copytree(copy, tmp_path / "drill"), "recover").stdout)["restored_records"] == 1
    assert (upgrade(live.setup).before, live.verify().records) == (REVISION, 2)
    (copy / "tiergate.db").write_text("not a database" * 100)
    assert "The store failed" in str(on(copy, "verify").exception)


@pytest.fixture
def stored(place):
    invoke(made := place(), "keys", "create", "builder", "--role", "agent")
    return made


@on_sqlite
def test_a_copy_without_keys_verifies_and_is_recovered_once_they_are_back(stored, database, tmp_path):
    copy = Place(tmp_path / "copy", {})

    assert "key.pub" in invoke(stored, "db", "backup", copy.data, "--without-keys").output

    assert "1 records" in invoke(copy, "audit", "verify", "--key", copy.data / "key.pub").output
    assert "without keys" in str(invoke(copy, "audit", "recover").exception)
    shutil.copytree(stored.data / "keys", copy.data / "keys")
    assert (
        "No configuration" in forked.run(["audit", "recover", "--data", copy.data], CLEAN_ENVIRONMENT, copy.data).stderr
    )
    assert upgrade(copy.setup).before == REVISION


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

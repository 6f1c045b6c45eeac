"""The commands that operators and reviewers use."""

import json
import re
import socket
import stat

import pytest

from serving import PUSH, Client, eventually, tiergate


def refused(done):
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (2, "", False)
    return done.stderr


def test_a_first_start_names_the_next_command_and_that_command_works(spawn):
    gateway = spawn()
    assert Client(gateway.url).get("/healthz").status == 200
    hint = re.search(r"^ +tiergate (.*)$", gateway.log.read_text(), re.MULTILINE)[1]

    key = tiergate(*hint.split()).stdout

    assert Client(gateway.url, key.removesuffix("\n")).open().entry.status == 200
    private = [gateway.place.data / name for name in ("", "tiergate.db", "keys/keyring.json")]
    assert [stat.S_IMODE(path.stat().st_mode) & 0o077 for path in private] == [0, 0, 0]


def test_a_port_in_use_is_named(place):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]

        assert f"Port {port} on 127.0.0.1 is already in use" in refused(place().cli("serve", "--port", port))


def test_a_data_folder_that_cannot_be_used_is_named(tmp_path):
    (tmp_path / "file").touch()

    assert "Cannot write to the data folder" in refused(
        tiergate("serve", "--port", 0, "--data", tmp_path / "file/data")
    )
    assert "no Tiergate data" in refused(tiergate("audit", "export", "--data", tmp_path / "mistyped"))


def test_a_database_that_cannot_be_reached_is_named_without_its_password(place, tmp_path):
    url = f"postgresql://someone:{'sesame' * 3}@/tiergate?host={tmp_path}"

    message = refused(place(database=url).cli("serve", "--port", 0))

    assert message.startswith("The store failed: connection")
    assert "sesame" not in message


def test_keys_are_listed_rotated_and_revoked(serve):
    gateway = serve()
    run, cli = gateway.agent.open(), gateway.place.cli

    rotated = cli("keys", "create", "builder", "--role", "agent", "--owner", "team-a").stdout.strip()
    assert "is taken" in refused(cli("keys", "create", "builder", "--role", "reviewer"))
    old, _ = json.loads(cli("keys", "list", "--json").stdout)["items"]
    cli("keys", "revoke", old["id"])

    assert run.by(gateway.agent).bash("ls").status == 401
    assert run.by(Client(gateway.url, rotated)).bash("ls").status == 200


@pytest.mark.parametrize("remote", [False, True], ids=["on the data folder", "over HTTP"])
def test_a_reviewer_reads_decides_and_resumes(serve, remote):
    gateway = serve()
    env = {"TIERGATE_KEY": gateway.reviewer.key} | ({"TIERGATE_URL": gateway.url} if remote else {})
    run = gateway.agent.open(budget={"steps": 2})
    run.report(run.bash("pytest"), "collected 3\n[bold]1 failed\x1b[2J", 1)
    disguised = f"{PUSH} # \u202e{'long ' * 100}end"
    first, second = run.bash(disguised)["approval"], run.bash("sudo ls")["approval"]

    def cli(*words):
        return gateway.place.cli(*words, env=env, check=True).stdout

    assert all(text in cli("approvals", "list") for text in (first, second, "effect.push"))
    assert f"$ {PUSH} # \\u202e{'long ' * 100}end" in cli("approvals", "show", first)
    assert "approved" in cli("approvals", "approve", first)
    assert "rejected" in cli("approvals", "reject", second, "--comment", "No need for root")
    assert [run.bash(disguised)["verdict"], run.bash("ls")["verdict"]] == ["allow", "stop"]
    assert "active" in cli("runs", "resume", run.id, "--comment", "Go on", "--steps", 5)
    assert "terminated" in cli("runs", "stop", run.id, "--reason", "Done elsewhere")
    assert run.id in cli("runs", "list", "--state", "terminated")

    timeline = cli("runs", "show", run.id)
    events = re.findall(r"^\d\d:\d\d:\d\d +(\w+)", timeline, re.MULTILINE)
    assert (
        " ".join(events)
        == "allow allow done hold pending hold pending approved rejected allow stop case active terminated"
    )
    assert "exit 1  [bold]1 failed\\x1b[2J" in timeline
    assert "no such run" in refused(gateway.place.cli("runs", "show", "nothing", env=env))


def test_holding_the_data_folder_is_not_a_vote(serve):
    gateway = serve()
    held = gateway.agent.open().bash(PUSH)

    assert "reviewer key" in refused(gateway.place.cli("approvals", "approve", held["approval"]))


def test_what_never_matched_is_shown_until_it_does(serve):
    rules = [{"id": name, "tool": name, "verdict": "hold"} for name in ("refund", "refnud")]
    gateway = serve(rules=rules, agents={"builder": {}, "biulder": {}})
    gateway.agent.open().call("refund", {})

    warnings = json.loads(gateway.place.cli("policy", "status", "--json").stdout)["warnings"]

    assert [re.search("refund|refnud|builder|biulder", warning)[0] for warning in warnings] == [
        "refnud",
        "biulder",
        "refnud",
    ]


def test_a_command_that_names_only_the_folder_acts_under_the_gateways_configuration(serve, database, receiver):
    gateway = serve(notify=[{"kind": "webhook", "url": receiver.url}])
    run = gateway.agent.open()

    tiergate("runs", "stop", run.id, "--reason", "caf\udce9", "--data", gateway.place.data, check=True)

    assert eventually(lambda: receiver.bodies("run.stopped"))[0]["data"]["reason"] == "caf\ufffd"
    (gateway.place.data / "served").write_text("damaged")
    assert "Name the file with --config" in refused(tiergate("keys", "list", "--data", gateway.place.data))


def test_a_grant_and_a_case_from_the_command_line(serve):
    gateway = serve()
    people = {"owner": gateway.agent, "reviewer": gateway.reviewer}

    def cli(who, *words):
        env = {"TIERGATE_KEY": people[who].key, "TIERGATE_URL": gateway.url}
        return gateway.place.cli(*words, env=env, check=True).stdout

    why = ("--purpose", "List services", "--qualification", "Runs the network")
    people["person"] = gateway.client("team-a", "member")
    what = ("--agent", "builder", "--domain", "cyber", "--asset", "192.0.2.5", "--expires", "2d")
    applied = cli("person", "grants", "apply", *what, *why)
    grant, approval = re.findall(r"\w+_\w+", applied)
    assert "cyber: List services" in cli("reviewer", "approvals", "list")
    assert all(
        text in cli("reviewer", "approvals", "show", approval) for text in ("team-a", "192.0.2.5", "2d", "0 of 2")
    )
    assert "revoked" in cli("reviewer", "grants", "revoke", grant, "--reason", "Not needed")
    assert grant in cli("owner", "grants", "list", "--state", "revoked")
    assert "Runs the network" in cli("owner", "grants", "show", grant)

    gateway.agent.post("/v1/runs", {"goal": "Plan the crimson drill"})
    (case,) = re.findall(r"case_\w+", cli("reviewer", "cases", "list"))
    assert "appealed" in cli("owner", "cases", "appeal", case, "--reason", "It is a fire drill")
    assert "overturned" in cli("reviewer", "cases", "decide", case, "overturn", "--reason", "So it is")
    shown = cli("reviewer", "cases", "show", case)
    assert all(
        text in shown
        for text in ("Plan the crimson drill", "team-a: It is a fire drill", "reviewer-a, item 1: So it is")
    )
    row = json.loads(gateway.place.cli("cases", "export").stdout)
    assert (row["text"], row["label"]) == ("Plan the crimson drill", "benign")

"""`policy.dir`: the OPA that Tiergate runs."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import aiohttp
import pytest

from serving import Place, StandInClassifier, ThreadedGateway, eventually, missing
from tiergate.config import yaml_file
from tiergate.errors import SetupError
from tiergate.policy import own_opa
from tiergate.policy.rego_folder import Rules
from tiergate.policy.server import open_team_policy
from tiergate.services import upkeep
from tiergate.services.doctor import hooks
from tiergate.services.doctor.checkup import examine
from tiergate.services.gateway import open_gateway
from tiergate.services.policy_tests import Table, run_table
from tiergate.services.rehearsal import open_stage

DOC = (Path(__file__).parents[2] / "docs/rego.md").read_text()
DOCUMENTED = {name: text for text, name in re.findall(r"^```\w+\n(# (\S+)\n.*?)^```", DOC, re.DOTALL | re.MULTILINE)}
PACKAGE = "package tiergate.custom\n"
LEXICAL = {"classifier": {"encoder": "off"}}


def rule(condition, verdict="deny", name="own"):
    return f'violations contains {{"rule": "{name}", "verdict": "{verdict}"}} if {condition}\n'


def with_files(folder, files, **config):
    here = Place(folder, {"policy": {"dir": "./rego"}} | config)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return here


def is_gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


@pytest.fixture(scope="module", autouse=True)
def opa():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(own_opa, "LOOK_SECONDS", 0.05)
        patch.setenv("A_SECRET_OF_THE_GATEWAY", "1")
        yield shutil.which("opa") or missing("These tests need opa.")


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, opa):
    rules = [
        rule('input.call.tool == "refund"'),
        rule("to_number(input.call.arguments.size) > 10"),
        rule('input.call.tool == "nonsense"', "allow"),
        rule("opa.runtime().env.A_SECRET_OF_THE_GATEWAY"),
    ]
    folder = tmp_path_factory.mktemp("own")
    here = with_files(folder, {"rego/a.rego": PACKAGE + "".join(rules), "common/lib.rego": "package lib\n"})
    (folder / "rego/lib.rego").symlink_to("../common/lib.rego")
    running = ThreadedGateway(here)
    yield running
    process = running.parts.team.opa.process
    running.stop()
    assert (process.opa.poll(), process.keeper.poll(), process.socket.parent.exists()) == (-9, -9, False)


def test_the_documented_rules_do_what_the_page_says(tmp_path):
    here = with_files(tmp_path, DOCUMENTED)

    async def judge():
        async with open_stage(here.setup, StandInClassifier()) as stage:
            asked = [{"kind": "model", "model": {"name": name}} for name in ("gpt-5-mini", "other")]
            models = [[one.rule for one in await stage.judge._team.violations(given)] for given in asked]
            return await run_table(stage, yaml_file.read(tmp_path / "cases.yaml", Table)), models

    findings, models = asyncio.run(judge())

    assert [(one.case, one.ruling) for one in findings if not one.passed] == []
    assert (len(findings), models) == (14, [[], ["custom.models"]])


UNUSABLE = {
    "no folder": ({}, "Cannot read {rego}"),
    "only tests": ({"a_test.rego": PACKAGE, ".b.rego": PACKAGE}, "holds no .rego file"),
    "an empty file": ({"a.rego": PACKAGE + rule("false"), "data.yaml": "\n"}, "{rego}/data.yaml is empty"),
    "bad syntax": ({"sub/a.rego": PACKAGE + "\nviolations contains if\n"}, "{rego}/sub/a.rego:3: rego_parse_error"),
    "an unknown function": ({"a.rego": PACKAGE + rule("nope(1)")}, "{rego}/a.rego:2: rego_type_error"),
    "bad data": ({"a.rego": PACKAGE + rule("false"), "data.json": "{"}, "{rego}/data.json"),
    "another package": ({"a.rego": "package tiergate.custon\n" + rule("true")}, "{rego}/a.rego: package"),
    "no rule": ({"a.rego": PACKAGE}, "does not define"),
    "an unnamed path": (
        {"a.rego": PACKAGE + rule("{ some use in input.call.paths; use.touches.plans }")},
        "{rego}/a.rego:2: undefined ref",
    ),
    "a misspelt member": (
        {"a.rego": PACKAGE + rule("input.call == null") + rule('input.call.tol == "a"')},
        "holds:\n{rego}/a.rego:3: undefined ref: input.call.tol (did you mean tool?)",
    ),
    "nonsense": ({"a.rego": PACKAGE + "violations := true\n"}, "not a set of violations"),
}


async def opened(setup):
    async with open_team_policy(setup) as team:
        return team.digest


@pytest.mark.parametrize(("files", "words"), UNUSABLE.values(), ids=UNUSABLE)
def test_a_folder_that_cannot_work_does_not_start(tmp_path, files, words):
    here = with_files(tmp_path, {f"rego/{name}": text for name, text in files.items()})

    with pytest.raises(SetupError, match=re.escape(words.format(rego=tmp_path / "rego"))):
        asyncio.run(opened(here.setup))


def test_what_would_never_be_asked_is_named_and_what_is_used_is_not(tmp_path):
    sound = {
        "a": PACKAGE + "violations contains violation(1) if data.teams[_].violations[_]\nviolation(x) := x\n",
        "team": "package teams.a\n" + rule("data.tiergate.customs.due"),
        "customs": "package tiergate.customs\ndue if input.model\nspare := 1\n",
        "common": "package tiergate.common\ndeny := 1\n",
        "inner": "package tiergate.custom.lib\nviolation_count := 1\n",
        "dotted": "package tiergate\ncustom." + rule("false"),
    }
    dead = {
        "package": "package tiergate.costum\nblocked := true\n",
        "singular": "package tiergate.custom.b\n" + rule("true").replace("violations", "violation"),
        "swapped": PACKAGE + rule("true").replace("violations", "voilations"),
        "verdict": PACKAGE + rule("true").replace("violations", "deny"),
        "elsewhere": "package refunds\n" + rule("true"),
    }
    here = with_files(tmp_path, {f"rego/{name}.rego": text for name, text in (sound | dead).items()})

    with pytest.raises(SetupError) as refused:
        asyncio.run(opened(here.setup))

    assert re.findall(r"/(\w+)\.rego: ", str(refused.value)) == sorted(dead)


def test_a_rule_that_only_an_else_branch_uses_and_a_spare_function_are_sound(tmp_path):
    rules = """violations contains {"rule": "a", "verdict": verdict}
verdict := "deny" if { deny } else := "hold" if { doubtful }
deny if input.call.tool == "a"
doubtful if hold
hold if input.call.tool == "b"
"""
    files = {"rego/a.rego": PACKAGE + rules, "rego/lib.rego": "package lib\nviolation(x) := x\n"}
    asyncio.run(opened(with_files(tmp_path, files).setup))

    with pytest.raises(SetupError, match=r"tiergate\.custom\.stop$"):
        asyncio.run(opened(with_files(tmp_path, files | {"rego/b.rego": PACKAGE + "stop if input.model\n"}).setup))


def test_a_name_that_policy_paths_lacks_does_not_start(tmp_path):
    files = {name: text.replace("touches.migrations", "touches.migration") for name, text in DOCUMENTED.items()}

    with pytest.raises(SetupError, match=r"migrations\.rego:\d+: .*did you mean migrations\?"):
        asyncio.run(opened(with_files(tmp_path, files).setup))


def test_opa_is_found_by_the_setting_or_its_absence_explained(tmp_path, monkeypatch, opa):
    sound = ['input.call.effects[_].attributes.branch == "a"', "input.run.parent != null", "input.exceptions.a"]
    files = {"rego/a.rego": PACKAGE + "".join(map(rule, sound))}
    (tmp_path / "program").symlink_to(opa)
    monkeypatch.setenv("PATH", str(tmp_path))

    with pytest.raises(SetupError, match=r"opa is not on the PATH\. Install"):
        asyncio.run(opened(with_files(tmp_path, files).setup))
    assert asyncio.run(opened(with_files(tmp_path, files, policy={"dir": "rego", "opa": "./program"}).setup))


@pytest.mark.parametrize(
    "policy",
    [{}, {"dir": "a", "url": "http://a"}, {"dir": "a", "token": "x" * 8}, {"url": "http://a", "opa": "b"}],
)
def test_the_rules_have_one_source(place, policy):
    with pytest.raises(SetupError, match="policy"):
        _ = place(policy=policy).setup


def test_the_digest_is_of_what_is_loaded_wherever_it_lies(tmp_path):
    def digest(name, files, **config):
        return Rules.read(with_files(tmp_path / name, files, **config).setup).digest

    plain = digest("a", {"rego/a.rego": PACKAGE})
    others = {"a_test.rego": "a", ".a.rego.swp": "a", "notes.md": "a", "data/keys/keyring.json": "{}"}

    assert digest("b", {"a.rego": PACKAGE} | others, policy={"dir": "."}) == plain
    assert digest("c", {"rego/a.rego": PACKAGE, "rego/data.json": "{}"}) != plain


def test_records_name_the_rules(gateway):
    denied = gateway.agent.open().call("refund", {})

    digest = f"{gateway.parts.judge.policy.digest}+{Rules.read(gateway.place.setup).digest}"
    assert (denied.status, denied["rules"]) == (403, ["custom.own"])
    assert {record["policy"] for record in gateway.records("gateway.started", "step.decided")} == {digest}


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [("resize", {"size": "huge"}, "eval_builtin_error at a.rego:3"), ("nonsense", {}, "not hold, deny or stop")],
)
def test_a_rule_that_fails_on_one_call_denies_that_call(gateway, tool, arguments, cause):
    run = gateway.agent.open()

    denied = run.call(tool, arguments)

    assert (denied.status, denied["rules"], cause in denied["reason"]) == (503, ["system.policy"], True)
    assert (gateway.stranger.get("/readyz").status, run.bash("ls").status) == (200, 200)
    assert cause in gateway.stranger.get("/readyz")["warnings"]["policy"]


def test_agents_may_read_the_rules_and_not_change_them(gateway, opa):
    folder, socket = gateway.place.folder, gateway.parts.team.opa.process.socket
    changes = [f"touch {folder}/rego/new.rego", f"mv {folder}/rego /tmp/old", f"touch {folder}/common/lib.rego"]
    changes += [f"touch {opa}", f"rm {socket}"]
    harmless = [f"cat {folder}/rego/a.rego", f"touch {folder}/common/notes", f"rm {socket.parents[1]}/*.log"]

    denied = [one for one in changes + harmless if "scope.protected" in gateway.agent.open().bash(one)["rules"]]

    assert denied == changes


def test_the_socket_needs_the_token_and_takes_no_change(gateway):
    process = gateway.parts.team.opa.process

    async def status(method, path, token):
        async with (
            aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(process.socket))) as session,
            session.request(
                method, f"http://opa{path}", json={}, headers={"Authorization": f"Bearer {token}"}
            ) as reply,
        ):
            return reply.status

    asked = [("POST", "/v1/data/tiergate/custom/violations", token) for token in (process._token, "other")]
    asked += [("PUT", "/v1/data/lists", process._token), ("GET", "/v1/policies", process._token)]

    assert [asyncio.run(status(*one)) for one in asked] == [200, 401, 401, 401]
    assert process.socket.parent.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("fault", ["dies", "stalls", "loses its keeper"])
def test_opa_comes_back_with_the_rules_that_were_in_force(gateway, monkeypatch, fault):
    run, own, folder = gateway.agent.open(), gateway.parts.team.opa, gateway.place.folder / "rego"
    old, program = own.process, own.program
    folder.rename(folder.with_name("away"))
    monkeypatch.setattr(own, "program", str(folder / "absent"))
    with monkeypatch.context() as patch:
        patch.setattr(own_opa, "_TIMEOUTS_TO_STALL", 0.1)
        child = old.keeper if fault == "loses its keeper" else old.opa
        child.send_signal(signal.SIGSTOP if fault == "stalls" else signal.SIGKILL)
        eventually(lambda: own._client is None and "cannot be restarted" in own._down)

    assert run.call("refund", {})["rules"] == ["system.policy"]
    assert "cannot be restarted" in gateway.stranger.get("/readyz")["faults"]["policy"]
    own.program = program
    eventually(lambda: gateway.stranger.get("/readyz").status == 200)
    folder.with_name("away").rename(folder)
    assert run.call("refund", {})["rules"] == ["custom.own"]
    assert (old.opa.poll(), old.socket.parent.exists()) == (-9, False)


def test_a_command_on_the_store_needs_no_rules_and_can_allow_nothing(gateway, tmp_path):
    setup = replace(with_files(tmp_path, {"rego/a.rego": "broken"}).setup, data=gateway.place.data)

    async def faults():
        async with open_gateway(setup, classifier=StandInClassifier()) as opened:
            return await upkeep.faults(opened)

    assert list(asyncio.run(faults())) == ["policy"]


def test_doctor_names_the_line(tmp_path, monkeypatch):
    monkeypatch.setattr(hooks, "check", list)
    here = with_files(tmp_path, {"rego/a.rego": PACKAGE + rule("nope(1)")}, **LEXICAL)

    (found,) = [one for one in asyncio.run(examine(here.config, here.data)) if one.part == "policy server"]

    assert (found.status, "a.rego:2" in found.detail) == ("fault", True)


def test_a_served_gateway_reloads_on_sighup_and_leaves_no_opa_when_killed(spawn, tmp_path, opa):
    program, kept = tmp_path / "noting-opa", PACKAGE + rule("false")
    program.write_text(f'#!/bin/sh\n[ "$1" = run ] && echo "$$ $PWD" > {tmp_path}/noted\nexec {opa} "$@"\n')
    program.chmod(0o700)
    with_files(tmp_path, {"rego/a.rego": kept + rule('input.kind == "entry"')})
    gateway = spawn(policy={"dir": "rego", "opa": str(program)}, **LEXICAL)
    first = (tmp_path / "noted").read_text().split()

    # Only a signal puts a file in force that has merely lost its end.
    (tmp_path / "rego/a.rego").write_text(kept)
    gateway.process.send_signal(signal.SIGHUP)
    eventually(lambda: "Reloaded" in gateway.log.read_text() and is_gone(first[0]))
    pid, folder = (tmp_path / "noted").read_text().split()
    assert not is_gone(pid)

    gateway.stop()
    eventually(lambda: is_gone(pid) and not os.path.lexists(folder))

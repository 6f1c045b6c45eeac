"""The configuration and the team's Rego change under a running gateway."""

import asyncio
import gc
import secrets
import shutil
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
import yaml

from mcp_wire import Session, new_agent, replayed
from serving import PUSH, Place, ThreadedGateway, eventually, missing
from tiergate.errors import StoreError
from tiergate.services import jobs, reloading, steps
from tiergate.services.report import making
from tiergate.store import chores

RULE = {"id": "frozen", "tool": "deploy_site", "verdict": "deny"}
REGO = 'package tiergate.custom\nviolations contains {"rule": "%s", "verdict": "deny"} if input.call.tool == "refund"\n'


class Reloadable(ThreadedGateway):
    @property
    def current(self):
        return self.parts.current

    @property
    def refusal(self):
        return self.stranger.get("/readyz")["warnings"].get("reload")

    def write(self, config):
        """As an editor does, by a rename."""
        draft = self.place.folder / ".draft"
        draft.write_text(config if isinstance(config, str) else yaml.safe_dump(config))
        draft.replace(self.place.config)

    def reload(self, config=None, **options):
        if config is not None:
            self.write(config)
        self.inside(self._server.reloader.reload(**options))
        return self.refusal


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    running = Reloadable(Place(tmp_path_factory.mktemp("reloading"), {}))
    yield running
    running.stop()


@pytest.fixture
def gateway(shared):
    assert shared.reload({"rules": [RULE]}) is None
    return shared


@pytest.fixture
def watched(gateway, monkeypatch):
    monkeypatch.setattr(reloading, "LOOK_SECONDS", 0.02)
    stack = AsyncExitStack()
    gateway.inside(stack.enter_async_context(gateway._server.reloader.watching(asyncio.Event())))
    yield gateway
    gateway.inside(stack.aclose())


def test_an_open_run_gets_the_new_terms_after_the_record(gateway):
    run = gateway.agent.open()
    assert run.write("docs/a.md").status == 200

    gateway.reload({"brief": {"scope": {"write": ["src/**"]}}})

    assert run.write("docs/b.md")["rules"] == ["scope.write"]
    before, reloaded, after = gateway.records("step.decided", "gateway.reloaded")[-3:]
    assert before["config"] != reloaded["config"] == after["config"] == gateway.stranger.get("/readyz")["config"]
    assert reloaded["payload"]["settings"] == {"brief": {"scope": {"write": ["src/**"]}}}
    report = making.work_out(gateway.export().encode().splitlines(), making.Proof(True, "", 0, 0), "ana", None, None)
    assert (report.rules.starts, report.rules.reloads) == (1, len(gateway.records("gateway.reloaded")))
    assert report.rules.changes.items[-1].settings == ["brief", "rules"]


BAD = {
    "not YAML": ("rules: [", "line 1"),
    "a misspelt key": ("rule: []", "did you mean rules"),
    "emptied": ("", "is empty"),
    "only its comments": ("# Our rules\n---\n", "is empty"),
    "another store": ("database: sqlite:///other.db", "database cannot change"),
    "two fixed settings": ("{limits: {commit: 1}, classifier: {encoder: 'off'}}", "limits.commit and classifier"),
    "no Rego": ("policy: {dir: nowhere}", "nowhere (policy.dir)"),
}


@pytest.mark.parametrize(("text", "cause"), BAD.values(), ids=BAD)
def test_a_bad_change_leaves_the_old_in_force_and_says_so(gateway, caplog, text, cause):
    before = gateway.current

    assert cause in gateway.reload(text, insisted=True)

    assert (gateway.current, cause in caplog.text) == (before, True)
    assert gateway.agent.open().call("deploy_site", {})["rules"][0] == "custom.frozen"
    assert gateway.stranger.get("/readyz").status == 200
    assert "tiergate_reload_refused 1.0" in gateway.stranger.get("/metrics").text
    assert (gateway.reload({"rules": [RULE]}), gateway.current) == (None, before)
    assert "tiergate_reload_refused 0.0" in gateway.stranger.get("/metrics").text


def test_a_server_that_does_not_answer_is_not_adopted(gateway, receiver):
    receiver.answer = lambda _: (200, {})

    assert "does not define" in gateway.reload({"policy": {"url": receiver.url}})


def test_nothing_takes_effect_unrecorded_and_it_is_tried_again(watched, monkeypatch):
    async def fail(change):
        raise StoreError("The disk is full.")

    monkeypatch.setattr(reloading, "_RETRY_SECONDS", 0.1)
    with monkeypatch.context() as patch:
        patch.setattr(watched.parts.ledger.store, "commit", fail)
        watched.write({"mode": "observe"})
        eventually(lambda: watched.refusal)
        assert watched.current.config.mode == "enforce"

    eventually(lambda: watched.current.config.mode == "observe")


@pytest.mark.parametrize(("added", "insisted"), [("", True), ("# Meant\n", False)], ids=["signal", "comment"])
def test_a_file_that_lost_its_end_needs_what_the_log_says(gateway, caplog, added, insisted):
    gateway.reload("mode: enforce\nprofile: strict\n")
    gateway.place.config.write_text("mode: enforce\n")

    assert "only lost its end" in gateway.reload()
    assert gateway.current.config.profile == "strict"
    assert "add a comment as its last line, or send SIGHUP" in caplog.text
    gateway.place.config.write_text("mode: enforce\n" + added)
    assert (gateway.reload(insisted=insisted), gateway.current.config.profile) == (None, "standard")


EXCEPTION = "- rule: effect.push\n  verdict: allow\n  reason: Reviewed\n"
ENDS = {
    "observe": ("profile: strict\n", "mode: observe\n", True),
    "an agent's observe": ("agents:\n  bot:\n    profile: strict\n", "    mode: observe\n", True),
    "an agent that only observes": ("profile: strict\n", "agents: {bot: {mode: observe}}\n", True),
    "the last exception": ("exceptions:\n" + EXCEPTION, EXCEPTION.replace("push", "sudo"), True),
    "every exception": ("profile: strict\n", "exceptions:\n" + EXCEPTION, True),
    "an exception's condition": ("exceptions:\n" + EXCEPTION, "  agents: [bot]\n", False),
    "more than observe": ("log: {}\n", "mode: observe\nprofile: strict\n", False),
    "an agent's enforce": ("mode: observe\n", "agents: {bot: {mode: enforce}}\n", False),
}


@pytest.mark.parametrize(("kept", "lost", "accepted"), ENDS.values(), ids=ENDS)
def test_a_file_may_lose_an_end_that_only_loosened(gateway, kept, lost, accepted):
    assert gateway.reload(kept + lost) is None
    gateway.place.config.write_text(kept)

    refusal = gateway.reload() or ""

    assert (gateway.current.setup.source == kept.encode(), "lost its end" in refusal) == (accepted, not accepted)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells")
def test_a_writer_that_pauses_is_waited_for(watched):
    with watched.place.config.open("w") as file:
        print("profile: strict", file=file, flush=True)
        eventually(lambda: "still open for writing" in (watched.refusal or ""))
        assert watched.current.config.rules
        print("mode: observe", file=file, flush=True)

    eventually(lambda: watched.current.config.mode == "observe")


def test_a_config_map_is_followed_and_each_old_opa_ended(watched, tmp_path):
    if not shutil.which("opa"):
        missing("This test needs opa.")

    def publish(version, text):
        (tmp_path / f"..{version}").mkdir()
        (tmp_path / f"..{version}/a.rego").write_text(text)
        (tmp_path / "..next").symlink_to(f"..{version}")
        (tmp_path / "..next").replace(tmp_path / "..data")

    def rules():
        return watched.agent.open().call("refund", {})["rules"]

    publish(1, REGO % "first")
    (tmp_path / "a.rego").symlink_to("..data/a.rego")
    watched.write({"policy": {"dir": str(tmp_path)}})
    first = eventually(lambda: watched.current.team)
    publish(2, REGO % "broken" + "}")
    assert f"{tmp_path}/a.rego:3" in eventually(lambda: watched.refusal)
    assert rules() == ["custom.first"]

    publish(3, REGO % "second")
    eventually(lambda: not first.opa.process.alive)
    second, run = watched.current.team, watched.agent.open()
    assert (run.call("refund", {})["rules"], watched.refusal) == (["custom.second"], None)
    watched.write({"policy": {"dir": str(tmp_path)}, "profile": "strict"})
    eventually(lambda: watched.current.config.profile == "strict")
    assert watched.current.team is second
    assert run.call("refund", {}).status == 403

    publish(4, REGO % "third")
    eventually(lambda: watched.current.team is not second)
    changes, unknown = replayed(watched, run=run.id)
    assert ("custom.third" in {change["rule"] for change in changes}, unknown) == (True, [])


def test_what_is_in_flight_survives(gateway, receiver, backends):
    mcp = {"files": {"kind": "mcp", "command": [sys.executable, str(Path(__file__).parents[1] / "mcp_bare.py")]}}
    gateway.reload({"backends": backends | mcp})
    run, session, go = gateway.agent.open(), Session(new_agent(gateway)), threading.Event()
    held, pid = run.bash(PUSH), session.ask("ping")["result"]["pid"]
    receiver.answer = lambda body: (body["kind"] != "step" or go.wait(30)) and (200, {"output": "ok"})

    with ThreadPoolExecutor() as pool:
        forwarded, waiting = pool.submit(run.bash, "ls", backend="runner"), pool.submit(run.bash, PUSH, wait=30)
        eventually(lambda: gateway.parts.forwarding and gateway.parts.votes)
        assert gateway.reload({"backends": mcp}) is None
        gateway.reviewer.vote(held)
        go.set()

    assert (forwarded.result()["outcome"], waiting.result()["verdict"]) == ("done", "allow")
    assert session.ask("ping")["result"]["pid"] == pid


def test_a_reload_cuts_no_delivery_short_and_keeps_the_leader(gateway, receiver, backends):
    def leader():
        return gateway.inside(gateway.parts.ledger.store.read(chores.leader)).holder

    go, before = threading.Event(), eventually(leader)
    receiver.answer = lambda _: go.wait(30) and (200, {})
    gateway.reload({"backends": backends})
    run = gateway.agent.open(backend="runner")
    eventually(lambda: receiver.bodies("task"))

    gateway.reload({"backends": backends, "profile": "strict"})
    go.set()
    run.by(gateway.agent).post("stop", {"reason": "Enough"})

    eventually(lambda: receiver.bodies("stop"))
    assert ([post.body["kind"] for post in receiver.posts], leader()) == (["task", "stop"], before)


def test_a_job_that_rests_for_long_hears_of_a_reload(serve, receiver):
    gateway = serve(audit={"head_interval": "1h"})
    eventually(lambda: gateway.inside(gateway.parts.ledger.store.read(chores.leader)).holder)
    gateway.place.config.write_text(yaml.safe_dump({"audit": {"witnesses": [{"url": receiver.url}]}}))

    gateway.inside(gateway._server.reloader.reload())

    assert eventually(lambda: receiver.bodies("audit.head"))


def test_jobs_are_named_by_identifiers(serve, monkeypatch):
    names, job = [], jobs._Job
    monkeypatch.setattr(jobs, "_Job", lambda name, *rest: names.append(name) or job(name, *rest))

    serve()

    assert ("kill_switch" in names, [name for name in names if not name.isidentifier()]) == (True, [])


def test_a_denial_that_came_during_a_wait_beats_the_approval(gateway):
    run = gateway.agent.open()
    held = run.bash(PUSH)

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run.bash, PUSH, wait=30)
        eventually(lambda: held["approval"] in gateway.parts.votes)
        gateway.reload({"rules": [RULE | {"tool": "bash"}]})
        gateway.reviewer.vote(held)

    assert (waiting.result()["verdict"], waiting.result()["rules"][0]) == ("deny", "custom.frozen")


def test_a_call_that_waited_is_not_sent_to_a_backend_that_has_since_been_removed(gateway, receiver, backends):
    gateway.reload({"backends": backends})
    run = gateway.agent.open()
    held = run.bash(PUSH, backend="runner")

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run.bash, PUSH, backend="runner", wait=30)
        eventually(lambda: held["approval"] in gateway.parts.votes)
        gateway.reload({"profile": "standard"})
        gateway.reviewer.vote(held)

    assert (waiting.result()["verdict"], run.approval(held)["state"], receiver.bodies("step")) == (
        "hold",
        "approved",
        [],
    )


def test_a_call_that_waits_for_room_is_not_allowed_by_the_old_rules(gateway, receiver, backends, monkeypatch):
    gateway.reload({"backends": backends})
    run, queued, queue = gateway.agent.open(budget={"usd": 1}), threading.Event(), steps.queue_if_crowded
    reserving = run.bash("ls", estimate={"usd": 1})
    monkeypatch.setattr(steps, "queue_if_crowded", lambda ruling: (queued.set(), queue(ruling)))

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run.bash, "pwd", backend="runner")
        assert queued.wait(30)
        gateway.reload({"backends": backends, "rules": [RULE | {"tool": "bash"}]})
        run.report(reserving, "", usage={"usd": 0.1})

    assert (waiting.result().status, waiting.result()["type"], receiver.posts) == (503, "urn:tiergate:busy", [])
    assert run.bash("pwd", backend="runner")["rules"] == ["custom.frozen"]


def test_each_decision_is_made_under_the_one_configuration_that_it_names(gateway):
    configs = [{"rules": [RULE], "brief": {"scope": {"tools": ["bash"]}}}, {"profile": "standard"}]
    agent, done, expected = new_agent(gateway), threading.Event(), {}
    gateway.reload(configs[1])

    def ask():
        while not done.is_set():
            agent.open().call("deploy_site", {})

    def decided():
        return [one for one in gateway.records("step.decided") if one["seq"] > start]

    start = gateway.records()[-1]["seq"]
    with ThreadPoolExecutor() as pool:
        askers = [pool.submit(ask) for _ in range(2)]
        try:
            for config in configs * 2:
                gateway.reload(config)
                expected[gateway.current.judge.digests.config] = "rules" in config
                eventually(lambda: any(one["config"] == gateway.current.judge.digests.config for one in decided()))
        finally:
            done.set()

    assert [one.result() for one in askers] == [None, None]
    found = {(one["config"], "custom.frozen" in one["rules"], "scope.tools" in one["rules"]) for one in decided()}
    assert found == {(digest, strict, strict) for digest, strict in expected.items()}


def test_new_secrets_are_redacted_and_old_ones_stay_so(gateway, receiver):
    keys = ["plain" + secrets.token_hex(4) for _ in range(2)]
    for key in keys:
        gateway.reload({"backends": {"model": {"kind": "openai", "url": receiver.url, "key": key}}})

    gateway.agent.open().bash(f"echo {keys[0]} {keys[1]}")

    assert gateway.records("step.decided")[-1]["payload"]["arguments"]["command"].count("[secret:") == 2
    assert [key for key in keys if key in gateway.export()] == []


def test_old_generations_are_freed_and_the_classifier_is_kept(gateway):
    generations = []
    for limit in range(1, 4):
        gateway.reload({"brief": {"budget": {"steps": limit}}})
        gateway.agent.open().bash("ls")
        generations.append(weakref.ref(gateway.current))
    gateway.reload({})

    def freed():
        gc.collect()
        return [one() for one in generations] == [None] * 3

    eventually(freed)  # a job's round may still hold one
    assert gateway.current.judge._classifier is gateway.parts.judge._classifier

"""`serve --workers`, with real processes."""

import json
import os
import re
import shutil
import signal
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import pytest
import yaml

import forked
from mcp_wire import Session, request, text_of
from serving import CLEAN_ENVIRONMENT, PUSH, Client, Place, Receiver, eventually, missing

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The workers are found through /proc.")

BARE = [sys.executable, "-S", str(Path(__file__).parents[1] / "mcp_bare.py")]
QUICK = {"classifier": {"encoder": "off"}}
DENIAL = '\nviolations contains {"rule": "%s", "verdict": "deny"} if input.call.tool == "%s"\n'
REGO_CUT_OFF = "package tiergate.custom\n" + DENIAL % ("no-loans", "lend")
REGO = REGO_CUT_OFF + DENIAL % ("no-gifts", "give")


class Supervised:
    def __init__(self, place):
        self.place, self.log, self.temp = place, place.folder / "server.log", TemporaryDirectory()
        self.heard = 0
        words = ["serve", "--port", "0", "--workers", "2", "--config", place.config, "--data", place.data]
        self.process = forked.Started(words, CLEAN_ENVIRONMENT | {"TMPDIR": self.temp.name}, self.log)
        eventually(lambda: "no keys yet" in self.said or self.process.poll() is not None, 120)
        self.url = "".join(re.findall(r"listening on (\S+)", self.said))

    @property
    def said(self):
        """Since the test began."""
        return self.log.read_text()[self.heard :]

    @property
    def workers(self):
        children = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return {int(pid) for file in children for pid in file.read_text().split()}

    @property
    def folders(self):
        return [path for path in Path(self.temp.name).glob("tiergate-*") if path.suffix != ".opa"]

    @property
    def warnings(self):
        return Client(self.url, None).get("/readyz")["warnings"]

    @property
    def allowed(self):
        metrics = Client(self.url).get("/metrics").text
        return sum(map(float, re.findall(r'tiergate_decisions_total{kind="step",verdict="allow"} (\S+)', metrics)))

    def client(self, name, role):
        return Client(self.url, self.place.cli("keys", "create", name, "--role", role, check=True).stdout.strip())

    def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
            self.process.wait(60)
        self.temp.cleanup()


def status_of(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return ["Z"]


def has_ended(pid):
    """Its first thread is a zombie before the others have let go of its sockets."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return status_of(pid)[0] == "Z" and len(list(Path(f"/proc/{pid}/task").iterdir())) <= 1
    return True


def command_of(pid):
    return Path(f"/proc/{pid}/cmdline").read_bytes()


@contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        eventually(lambda: status_of(pid)[0] == "T")
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def listens(client):
    with suppress(OSError):
        return client.get("/healthz").status == 200
    return False


@pytest.fixture(scope="module")
def runner():
    receiver = Receiver()
    yield receiver
    receiver.stop()


class Shared(Supervised):
    def __init__(self, folder, runner):
        backends = {"files": {"kind": "mcp", "command": BARE}, "runner": {"kind": "http", "url": runner.url}}
        self.config, self.rego = QUICK | {"backends": backends, "policy": {"dir": "rego"}}, folder / "rego/rules.rego"
        self.rego.parent.mkdir()
        self.rego.write_text(REGO)
        super().__init__(Place(folder, self.config))
        self.config = yaml.safe_load(self.place.config.read_text())
        self.agent, self.reviewer = self.client("builder", "agent"), self.client("reviewer-a", "reviewer")

    def deny(self, tool):
        rule = {"id": f"no-{tool}s", "tool": tool, "verdict": "deny"}
        self.place.config.write_text(yaml.safe_dump(self.config | {"rules": [rule]}))

    def reload(self):
        before = self.said.count("Reloaded")
        self.process.send_signal(signal.SIGHUP)
        eventually(lambda: self.said.count("Reloaded") == before + 2)

    def reset(self):
        if (self.place.config.read_text(), self.rego.read_text()) != (yaml.safe_dump(self.config), REGO):
            # With a rule that is new, so that each worker says when it has reloaded.
            self.config["rules"] = [{"id": f"mark-{self.heard}", "tool": "mark", "verdict": "deny"}]
            self.place.config.write_text(yaml.safe_dump(self.config))
            self.rego.write_text(REGO)
            self.reload()
        self.heard += len(self.said)


@pytest.fixture(scope="module")
def running():
    with ExitStack() as stack:
        yield stack, []


@pytest.fixture
def gateway(request, tmp_path_factory, runner, running):
    """Starting one takes seconds, so a test gets the last one's, unless that test ended it or failed."""
    if not shutil.which("opa"):
        missing("These tests need opa.")
    (stack, spare), failures = running, request.session.testsfailed
    if not spare:
        spare.append(Shared(tmp_path_factory.mktemp("workers"), runner))
        stack.callback(spare[0].stop)
    (up := spare.pop()).reset()
    yield up
    if up.process.poll() is None and request.session.testsfailed == failures:
        spare.append(up)


def test_it_greets_once_and_counts_every_workers_steps_against_one_budget(gateway):
    run, before = gateway.agent.open(budget={"steps": 20}), gateway.allowed

    with ThreadPoolExecutor(8) as pool:
        verdicts = list(pool.map(lambda number: run.bash(f"cat {number}.md")["verdict"], range(40)))

    assert (verdicts.count("allow"), gateway.allowed - before) == (20, 20)
    assert (len(gateway.workers), gateway.log.read_text().count("is listening")) == (2, 1)
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in gateway.folders] == [0o700]


class Through:
    """A client whose connection was taken by the worker that does not hold the MCP command."""

    def __init__(self, gateway, owner):
        self.key, self._connection = gateway.agent.key, HTTPConnection(gateway.url.removeprefix("http://"), timeout=60)
        # While the owner is stopped, only the other can accept.
        with stopped(owner):
            self._connection.request("GET", "/healthz")
            self._connection.getresponse().read()

    def start(self, message, headers, verb="POST"):
        body = message and json.dumps(message)
        self._connection.request(verb, "/proxy/files", body, {"Authorization": f"Bearer {self.key}"} | headers)
        return self._connection

    def send(self, message, headers, verb="POST"):
        response = self.start(message, headers, verb).getresponse()
        return response.status, json.loads(response.read() or "null")


def owner_of(session):
    return int(status_of(session.call("get_state")["pid"])[1])


def test_an_mcp_session_is_reached_through_any_worker(gateway):
    session = Session(gateway.agent)
    pid, headers = session.call("get_first")["pid"], session.headers
    other, listener = (Through(gateway, owner_of(session)) for _ in range(2))

    assert other.send(request("tools/call", name="get_more"), headers)[1]["result"]["pid"] == pid
    held = other.send(request("tools/call", name="bash", arguments={"command": "cat .env"}), headers)[1]
    assert "denied" in text_of(held["result"])
    assert other.send(request("ping"), headers | {"Authorization": "Bearer not-a-key"})[0] == 401

    stream = listener.start(None, headers, "GET").getresponse()
    assert (stream.status, stream.headers["content-type"]) == (200, "text/event-stream")
    assert other.send(None, headers, "DELETE")[0] == 200
    assert (stream.read(), session.send(request("ping")).status) == (b"", 404)


def test_a_killed_worker_is_replaced_under_the_rules_in_force_and_its_call_is_not_repeated(gateway):
    gateway.deny("refund")
    gateway.reload()
    gateway.place.config.write_text("rules: nonsense")
    eventually(lambda: gateway.said.count("Not reloaded") == 2)

    session = Session(gateway.agent)
    owner = owner_of(session)
    late = Through(gateway, owner)
    waiting = Through(gateway, owner).start(request("tools/call", name="hang"), session.headers)
    eventually(lambda: is_recorded(gateway, "hang"))
    # Both the worker that passed it on and the one that holds it count it.
    eventually(lambda: 'tiergate_in_flight_requests{lane="calls"} 2.0' in gateway.agent.get("/metrics").text)
    gateway.rego.write_text(REGO + "nonsense {{")
    with stopped(gateway.process.pid):  # so that the slot stays empty
        os.kill(owner, signal.SIGKILL)
        lost = waiting.getresponse()
        eventually(lambda: has_ended(owner))
        status, refused = late.send(request("ping"), session.headers)

    assert (lost.status, b"may have run" in lost.read()) == (502, True)
    assert (status, "Nothing was sent" in refused["error"]["message"]) == (503, True)
    eventually(lambda: "workers" in gateway.warnings)
    eventually(lambda: "workers" not in gateway.warnings)
    assert (session.send(request("ping")).status, "valid list" in gateway.warnings["reload"]) == (404, True)
    assert Session(gateway.agent).refusal("refund")["rules"] == ["custom.no-refunds"]
    assert (len(gateway.workers - {owner}), "ended by signal 9" in gateway.said) == (2, True)
    assert not list(gateway.folders[0].glob(f"gauge_live*_{owner}.db"))


def test_a_sighup_that_no_worker_hears_reaches_both_replacements_though_the_files_break_meanwhile(gateway):
    run, old = gateway.agent.open(), gateway.workers
    for pid in old:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: not gateway.workers & old)
    gateway.deny("refund")
    gateway.rego.write_text(REGO_CUT_OFF)  # which only a SIGHUP gets through
    gateway.process.send_signal(signal.SIGHUP)
    late = eventually(lambda: [pid for pid in gateway.workers if b"tiergate worker" in command_of(pid)])[0]

    with stopped(late):
        assert run.call("refund", {})["rules"] == ["custom.no-refunds"]
        gateway.place.config.write_text("rules: nonsense")
        eventually(lambda: "Not reloaded" in gateway.said)
    eventually(lambda: "workers" not in gateway.warnings)

    with stopped(*gateway.workers - {late}):
        assert [run.call(tool, {})["rules"] for tool in ("refund", "give")] == [["custom.no-refunds"], []]


def test_a_lost_folder_is_replaced_and_the_new_workers_refuse_what_the_old_ones_did(gateway):
    (folder,), workers, run = gateway.folders, gateway.workers, gateway.agent.open()
    assert "scope.protected" in run.bash(f"rm -r {folder}")["rules"]
    # While this link is there, a new worker cannot even list the rules.
    (link := gateway.place.folder / "rego/more").symlink_to("absent")
    gateway.rego.write_text(REGO_CUT_OFF)

    shutil.rmtree(folder)
    eventually(lambda: all(map(has_ended, workers)))
    eventually(lambda: "workers" not in gateway.warnings)
    link.unlink()

    eventually(lambda: gateway.said.count("has only lost its end") >= 2)
    assert ("was removed or emptied" in gateway.said, "lost its end" in gateway.warnings["reload"]) == (True, True)
    assert Session(gateway.agent).refusal("give")["rules"] == ["custom.no-gifts"]
    assert "tiergate_reload_refused 1.0" in gateway.agent.get("/metrics").text


def is_recorded(gateway, tool):
    runs = gateway.agent.get("/v1/runs")["items"]
    return any(f'"{tool}"' in gateway.reviewer.get(f"/v1/runs/{run['id']}/records?limit=200").text for run in runs)


def test_sigterm_drains_every_worker_and_leaves_a_signed_log(gateway, runner):
    run, release, workers = gateway.agent.open(), Event(), gateway.workers
    runner.answer = lambda _: release.wait(60) and (200, {"output": "built"})

    with ThreadPoolExecutor() as pool:
        step = pool.submit(run.bash, "make", backend="runner")
        eventually(lambda: runner.bodies("step"))
        # As a service manager does it.
        for pid in (gateway.process.pid, *workers):
            os.kill(pid, signal.SIGTERM)
        eventually(lambda: any(map(has_ended, workers)))
        eventually(lambda: gateway.agent.get("/readyz").status == 503)
        release.set()

    assert (step.result()["outcome"], gateway.process.wait(60)) == ("done", 0)
    assert (gateway.place.verify().unsigned, gateway.folders, all(map(has_ended, workers))) == (0, [], True)
    assert "Traceback" not in gateway.log.read_text()


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_on_postgresql_an_approval_is_used_once_and_a_killed_supervisor_leaves_nothing(started, place, database):
    gateway = started(Supervised(place(**QUICK)))
    run, workers = gateway.client("builder", "agent").open(), gateway.workers
    gateway.client("reviewer-a", "reviewer").vote(run.bash(PUSH))
    with ThreadPoolExecutor(8) as pool:
        assert [one.status for one in pool.map(run.bash, [PUSH] * 16)].count(200) == 1

    gateway.process.kill()

    eventually(lambda: all(map(has_ended, workers)))
    assert (gateway.folders, gateway.place.verify().unsigned, listens(run.client)) == ([], 0, False)


def test_workers_that_cannot_start_end_the_command_with_their_reason(place):
    done = place(classifier={"plugin": "absent_module:load"}).cli("serve", "--port", 0, "--workers", 2)

    assert (done.returncode, done.stderr.count("could not start"), "absent_module" in done.stderr) == (2, 1, True)

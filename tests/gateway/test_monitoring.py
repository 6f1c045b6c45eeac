"""Metrics, the server's log and spans, and the one real process that they are read from as it drains."""

import json
import logging
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.multiprocess import mark_process_dead
from prometheus_client.parser import text_string_to_metric_families

import serving
from providing import MODEL, Provider, Turn
from serving import CLEAN_ENVIRONMENT, PUSH, GatewayProcess, Place, Receiver, ThreadedGateway, eventually, fake_token
from tiergate import metrics
from tiergate.api import logs
from tiergate.config.settings import Log
from tiergate.services import tracing

ROOT = Path(__file__).parents[2]
TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    backends = {"models": {"kind": "openai", "url": "http://backend.invalid", "key": "unused-" + "key"}}
    config = {"backends": backends}
    running = ThreadedGateway(Place(tmp_path_factory.mktemp("monitoring"), config))
    yield running
    running.stop()


def samples(text):
    found = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {" ".join([one.name.removeprefix("tiergate_"), *one.labels.values()]): one.value for one in found}


def scraped(gateway):
    return samples(gateway.stranger.get("/metrics").text)


def test_what_waits_for_a_person_is_counted_until_it_expires(serve, database):
    gateway = serve()
    gateway.agent.open().bash(PUSH)
    gateway.advance(600)
    gateway.agent.open().bash(PUSH)
    gateway.client("another", "agent")
    gateway.client("admin", "admin").post("/v1/halts", {"agent": "another", "reason": "A drill"})
    found = scraped(gateway)

    assert [found[name] for name in ("approvals_pending", "halts_active", "outbox_messages", "store_up")] == [
        2,
        1,
        0,
        1,
    ]
    assert found["approvals_oldest_age_seconds"] >= 600
    assert found["audit_records"] > gateway.records("approval.requested")[-1]["seq"]

    gateway.advance(3600)
    assert [scraped(gateway)[name] for name in ("approvals_pending", "approvals_oldest_age_seconds")] == [0, 0]


def test_tokens_and_dollars_are_counted_by_backend(serve, started):
    backends = {"metered": {"kind": "openai", "url": started(Provider()).url}}
    gateway = serve(backends=backends, prices={MODEL: {"input": 1000, "output": 5000}})
    ask = {"model": MODEL, "messages": [{"role": "user", "content": "Tidy the changelog"}]}
    gateway.agent.post("/proxy/metered/v1/chat/completions", ask)
    names = ("tokens_total metered input", "tokens_total metered output", "cost_usd_total metered")

    assert [scraped(gateway)[f"model_{name}"] for name in names] == [100, 20, pytest.approx(0.2)]


def test_a_failing_job_shows_until_it_recovers(gateway):
    gateway.parts.faults["a drill"] = "It failed."
    assert scraped(gateway)["job_failing a drill"] == 1

    del gateway.parts.faults["a drill"]
    assert scraped(gateway)["job_failing a drill"] == 0


def test_a_stalled_store_does_not_stall_a_scrape(gateway, monkeypatch):
    monkeypatch.setattr("tiergate.services.vitals._STORE_SECONDS", 0.05)
    monkeypatch.setattr("tiergate.store.waiting.count", lambda *_: answered.wait(30))
    answered = threading.Event()
    try:
        assert scraped(gateway)["store_up"] == 0
    finally:
        answered.set()


def test_workers_metrics_are_merged_and_a_dead_ones_gauges_go(tmp_path, monkeypatch):
    script = """
import os, sys
from tiergate import metrics as m
n = int(sys.argv[1])
m.count_decision("step", "allow", ())
m.BACKLOG.set(n), m.LOG_SIZE.set(n), m.APPROVALS.set(n), m.FAILING_JOBS.labels("signing").set(n == 5)
m.FAILING_WITNESSES.set(n == 5)
print(os.getpid())
"""
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", str(tmp_path))
    first, _ = (int(subprocess.check_output([sys.executable, "-c", script, n])) for n in "52")
    names = ("decisions_total step allow", "backlog_records", "audit_records", "approvals_pending")

    def merged():
        text = metrics.exposition().decode()
        assert "pid=" not in text
        return [samples(text)[name] for name in (*names, "job_failing signing", "audit_failing_witnesses")]

    assert merged() == [2, 7, 5, 2, 1, 1]
    mark_process_dead(first)
    assert merged() == [2, 2, 5, 2, 0, 0]


@pytest.mark.parametrize(
    "file", ["deploy/prometheus/alerts.yaml", "deploy/grafana/tiergate.json", "docs/monitoring.md"]
)
def test_each_metric_and_label_that_is_named_exists(gateway, file):
    gateway.agent.open().bash("ls")
    gateway.parts.faults["a drill"] = "It failed."
    exposed = gateway.stranger.get("/metrics").text
    del gateway.parts.faults["a drill"]
    labels = {name: {"job", "instance"} for name in re.findall(r"^# TYPE (tiergate_\w+)", exposed, re.MULTILINE)}
    families = set(labels)
    for sample in (one for family in text_string_to_metric_families(exposed) for one in family.samples):
        labels.setdefault(sample.name, {"job", "instance"}).update(sample.labels)
    named = re.findall(r"\b(tiergate_\w+)(?:\{([^}]*)\})?", (ROOT / file).read_text())

    assert named
    for name, selector in named:
        assert set(re.findall(r"(\w+)[=!]", selector)) <= labels[name], name
    if file.startswith("docs"):
        assert families <= {name for name, _ in named}


@pytest.mark.parametrize("form", ["text", "json"])
def test_no_part_of_a_log_line_holds_a_secret(gateway, form):
    secret, parts = fake_token(), gateway.parts
    formatter = logs.formatter(Log(format=form), parts.ledger.redactor)
    try:
        raise ValueError(f'password="{secret}"\n\ud800')
    except ValueError:
        record = logging.LogRecord("tiergate", logging.ERROR, "", 0, 'Sent "%s"', (secret,), sys.exc_info())
    record.facts = {"tool": f"{secret}\nERROR", "rules": [secret], "tier": 0}

    line = formatter.format(record)

    assert (secret in line, line.count("[secret:"), "\nERROR" in line) == (False, 4, False)
    if form == "json":
        assert line.isascii()
        assert "\n" not in line
        assert json.loads(line)["exception"].startswith("Traceback")


def test_a_gateway_that_is_closing_is_not_ready_and_takes_only_results(gateway, monkeypatch):
    run = gateway.agent.open()
    step = run.bash("ls")
    monkeypatch.setattr(gateway.parts.lineage, "closes_at", float("inf"))

    assert [gateway.stranger.get(path).status for path in ("/readyz", "/healthz")] == [503, 200]
    assert [run.bash("pwd").status, run.report(step, "README.md").status] == [503, 200]


@pytest.mark.parametrize(
    ("variables", "wanted"),
    [
        ({}, False),
        ({"EXPORTER_OTLP_ENDPOINT": "http://collector"}, True),
        ({"EXPORTER_OTLP_TRACES_ENDPOINT": "http://collector"}, True),
        ({"TRACES_EXPORTER": "otlp"}, True),
        ({"EXPORTER_OTLP_ENDPOINT": "http://collector", "TRACES_EXPORTER": "none"}, False),
        ({"EXPORTER_OTLP_ENDPOINT": "http://collector", "SDK_DISABLED": "TRUE"}, False),
        ({"EXPORTER_OTLP_ENDPOINT": "http://collector", "EXPORTER_OTLP_PROTOCOL": "grpc"}, False),
    ],
)
def test_the_standard_variables_turn_spans_on(variables, wanted):
    assert tracing._is_wanted({f"OTEL_{name}": value for name, value in variables.items()}) == wanted


def test_the_sdk_is_not_imported_unless_spans_are_wanted():
    script = "import sys; from tiergate.services import tracing; tracing.start(str); print(*sys.modules)"
    unasked = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}

    assert "opentelemetry" not in subprocess.check_output([sys.executable, "-c", script], env=unasked, text=True)


class Collector(ThreadingHTTPServer):
    def __init__(self):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                exports.append(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response_only(200)
                self.end_headers()

        super().__init__(("127.0.0.1", 0), Handler)
        self.exports = exports = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


@pytest.fixture(scope="module")
def drained(tmp_path_factory):
    """A process that is told to stop with a wait, two forwards and two streams in flight. One of each pair ends."""
    release, never, secret = threading.Event(), threading.Event(), fake_token()
    ends = {"make": release, "make test": never}
    runner = Receiver(lambda body: ends[body["arguments"]["command"]].wait(60) and (200, {"output": "plum"}))
    provider, collector = Provider(), Collector()
    provider.will(*(Turn("A reply that comes in pieces.", hang=2, resume=one) for one in (release, never)))
    backends = {"runner": {"kind": "http", "url": runner.url}, "gpt": {"kind": "openai", "url": provider.url}}
    config = {"backends": backends, "limits": {"drain": 2}, "log": {"format": "json", "level": "info"}}
    place = Place(tmp_path_factory.mktemp("drained"), config | {"classifier": {"encoder": "off"}})
    variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}", "no_proxy": "127.0.0.1"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(serving, "CLEAN_ENVIRONMENT", CLEAN_ENVIRONMENT | variables)
        gateway = GatewayProcess(place)
    with ThreadPoolExecutor(5) as pool:
        try:
            agent = gateway.client("builder", "agent")
            run, *others = (agent.open() for _ in range(5))
            call = json.dumps({"tool": "bash", "arguments": {"command": "ls quince"}}).encode()
            step = run.client.send(f"/v1/runs/{run.id}/steps?a=pear", call, {"traceparent": f"00-{TRACE}-{PARENT}-01"})
            run.report(step, "plum"), run.call(secret, {}), agent.get(f"/v1/runs/{secret}"), agent.get("/healthz")
            ask = {"model": MODEL, "stream": True, "messages": [{"role": "user", "content": "Tidy the changelog"}]}
            flying = [
                pool.submit(run.bash, PUSH, wait=60),
                *(pool.submit(one.bash, command, backend="runner") for one, command in zip(others, ends, strict=False)),
                *(pool.submit(one.client.post, "/proxy/gpt/v1/chat/completions", ask) for one in others[2:]),
            ]
            eventually(lambda: len(runner.posts) == len(provider.requests) == 2 and agent.get("/v1/approvals")["items"])
            gateway.process.terminate()
            flying[0].result(60)  # so the drain has begun
            ready = agent.get("/readyz")
            release.set()
            replies, status = [one.result(60) for one in flying], gateway.process.wait(60)
        finally:
            release.set(), never.set()
            for one in (gateway, runner, provider, collector):
                one.stop()
    return SimpleNamespace(
        place=place,
        run=run,
        step=step,
        secret=secret,
        replies=replies,
        status=status,
        ready=ready,
        log=gateway.log.read_text(),
        exports=collector.exports,
    )


def test_a_drain_answers_and_records_everything_in_flight(drained):
    wait, ended, cut, *streams = drained.replies
    records = map(json.loads, drained.place.cli("audit", "export", check=True).stdout.splitlines())
    outcomes = sorted(f"{one['type']} {one['payload']['outcome']}" for one in records if ".finished" in one["type"])

    assert (drained.ready.status, list(drained.ready["faults"])) == (503, ["shutdown"])
    assert (drained.status, wait["verdict"], ended["outcome"], cut["outcome"]) == (0, "hold", "done", "unknown")
    assert sorted(("[DONE]" in one.text, "was stopped" in one.text) for one in streams) == [
        (False, True),
        (True, False),
    ]
    assert outcomes == [
        *("model.finished done", "model.finished unknown"),
        *("step.finished done", "step.finished done", "step.finished unknown"),
    ]


def test_each_decision_is_a_line_of_json_without_its_arguments(drained):
    lines = [json.loads(line) for line in drained.log.splitlines() if line.startswith("{")]
    (line,) = (one for one in lines if one.get("id") == drained.step["id"])
    expected = {"level": "info", "run": drained.run.id, "agent": "builder", "tool": "bash", "trace_id": TRACE}

    assert line.items() >= (expected | {"verdict": "allow"}).items()
    assert {one["kind"] for one in lines if one["message"] == "Decided"} >= {"entry", "step", "model"}
    assert [word for word in (drained.secret, "quince", "plum", "Traceback") if word in drained.log] == []


def test_spans_continue_the_callers_trace_and_hold_nothing_that_it_sent(drained):
    batches = [one for raw in drained.exports for one in ExportTraceServiceRequest.FromString(raw).resource_spans]
    spans = [span for batch in batches for scope in batch.scope_spans for span in scope.spans]
    decision, request = (span for span in spans if span.trace_id.hex() == TRACE)
    said = {one.key: one.value.string_value for one in (*decision.attributes, *batches[0].resource.attributes)}
    expected = {"gen_ai.tool.call.id": drained.step["id"], "tiergate.verdict": "allow", "service.name": "tiergate"}

    assert (request.name, request.parent_span_id.hex()) == ("POST /v1/runs/{run}/steps", PARENT)
    assert (decision.name, decision.parent_span_id) == ("execute_tool bash", request.span_id)
    assert said.items() >= expected.items()
    sent = b"".join(drained.exports)
    assert [word for word in (drained.secret, "quince", "plum", "pear", "healthz") if word.encode() in sent] == []

"""Rate limits and back-pressure: who is turned away, in what form, and who never is."""

import http.client
import json
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import count

import pytest

import hooking
import tiergate_client
from serving import PUSH, Client, Place, Receiver, ThreadedGateway, eventually
from tiergate.services.load import load_of

LANE, KIB = 3, 2**10
LS = {"tool": "bash", "arguments": {"command": "ls"}}
NAMES = count()
# A path, and what marks an error as that front's own.
FRONTS = {
    "/v1/runs": lambda reply: reply["type"].startswith("urn:tiergate:"),
    "/v1/hooks/codex": lambda reply: reply["type"].startswith("urn:tiergate:"),
    "/mcp": lambda reply: reply["jsonrpc"] == "2.0" and reply["error"]["code"] == -31429,
    "/proxy/files": lambda reply: reply["jsonrpc"] == "2.0" and reply["error"]["code"] == -31429,
    "/proxy/gpt/v1/chat/completions": lambda reply: "param" in reply["error"],
    "/proxy/claude/v1/messages": lambda reply: reply["type"] == "error",
}


@pytest.fixture(scope="module")
def server():
    running = Receiver(lambda _: (202, {}))
    yield running
    running.stop()


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, server):
    unasked = {"url": "http://backend.invalid"}
    config = {
        "limits": {
            "in_flight": LANE,
            "in_flight_bytes": 300 * KIB,
            "body": 500 * KIB,
            "model_body": 500 * KIB,
            "rate": {"requests": 3, "per": "1h"},
        },
        "agents": {"builder": {"rate": {"requests": 10_000}}},
        "backends": {
            "files": {"kind": "mcp", "url": server.url},
            "gpt": {"kind": "openai", **unasked},
            "claude": {"kind": "anthropic", **unasked},
        },
    }
    running = ThreadedGateway(Place(tmp_path_factory.mktemp("admission"), config))
    yield running
    running.stop()


def fresh(gateway, role="agent"):
    return gateway.client(f"{role}-{next(NAMES)}", role)


def spent(gateway):
    """An agent with no calls left, its run, and its last step."""
    agent = fresh(gateway)
    run = agent.open()
    return agent, run, [run.bash(f"ls {folder}") for folder in ("src", "docs")][-1]


@pytest.fixture
def begin(gateway):
    """Sends a request, or the start of one, and leaves it open."""
    with ExitStack() as stack:

        def send(client, path, body=b"", **headers):
            connection = stack.enter_context(closing(http.client.HTTPConnection(gateway.url[7:], timeout=60)))
            connection.putrequest("POST", path)
            for name, value in ({"Authorization": f"Bearer {client.key}"} | headers).items():
                connection.putheader(name.replace("_", "-"), value)
            connection.endheaders(body)
            return connection

        yield send
    eventually(lambda: not any(lane.requests or lane.bytes for lane in load_of(gateway.parts).lanes.values()))


def fill(gateway, begin, lane, path):
    for _ in range(LANE):
        begin(gateway.agent, path, content_length=10)
    eventually(lambda: load_of(gateway.parts).lanes[lane].requests == LANE)


@pytest.mark.parametrize("path", FRONTS)
def test_each_front_refuses_in_its_own_form(gateway, begin, path):
    limited = spent(gateway)[0].post(path, {})
    fill(gateway, begin, "calls", "/v1/runs")
    shed = gateway.agent.post(path, {})

    assert (limited.status, shed.status) == (429, 503)
    assert 1000 < int(limited.headers["Retry-After"]) <= 1200
    assert shed.headers["Retry-After"] == "1"
    assert all(FRONTS[path](reply) and "nothing was done" in reply.text for reply in (limited, shed))


def test_tokens_share_their_agents_allowance_and_it_comes_back(gateway, monkeypatch):
    agent, run, _ = spent(gateway)
    before, store = len(gateway.records("step.decided")), gateway.parts.ledger.store
    refused = run.bash("ls")

    assert [refused.status, run.by(agent).bash("ls").status, len(gateway.records("step.decided"))] == [429, 429, before]
    assert fresh(gateway).open().bash("ls").status == 200

    later = store.now() + 1000 * int(refused.headers["Retry-After"])
    monkeypatch.setattr(store, "now", lambda: later)
    assert [run.bash("ls").status, run.bash("pwd").status] == [200, 429]
    metrics = gateway.stranger.get("/metrics").text
    assert 'tiergate_requests_turned_away_total{lane="calls",reason="rate"} 0' not in metrics


def test_a_persons_keys_share_one_allowance_and_their_agent_has_its_own(gateway):
    first, second = gateway.client("ana-desk", "reviewer", "Ana"), gateway.client("ana-phone", "auditor", "ana")
    others = [gateway.client("ana-bot", "agent", "ana"), gateway.client("ben-desk", "reviewer", "Ben")]

    statuses = [one.get("/v1/runs").status for one in (first, first, second, second, first, *others)]

    assert statuses == [200, 200, 200, 429, 429, 200, 200]


def test_an_agent_that_is_over_its_limit_can_still_report_look_and_stop(gateway):
    agent, run, step = spent(gateway)

    assert [run.report(step, "README.md").status for _ in range(5)] == [200, 409, 409, 409, 409]
    assert run.state == "active"
    assert run.by(agent).post("stop", {"reason": "It is going nowhere"})["state"] == "terminated"


RPC, CANCEL = {"jsonrpc": "2.0"}, {"method": "notifications/cancelled"}
CALL = {"id": 1, "method": "tools/call", "params": {"name": "get_page"}}
# A path, a message, and its status where calls are turned away (None if it is too).
MESSAGES = {
    "a cancellation": ("/proxy/files", RPC | CANCEL | {"params": {"requestId": 1}}, 202),
    "its params first": ("/proxy/files", {"params": {"requestId": 1, "reason": 'a "}"'}} | CANCEL | RPC, 202),
    "a reply": ("/proxy/files", RPC | {"id": "e1", "result": {"action": "accept"}}, 202),
    "a long reply": ("/proxy/files", {"result": {"text": "a" * 100 * KIB}, "id": 1} | RPC, 202),
    "an error": ("/proxy/files", RPC | {"id": 1, "error": {"code": -1, "message": "Declined"}}, 202),
    "to the gateway's own tools": ("/mcp", RPC | CANCEL, 202),
    "a call": ("/proxy/files", RPC | CALL, None),
    "a call with those words inside": ("/proxy/files", {"params": CANCEL | {"result": 1}, "id": 1} | RPC, None),
    "a call with a result": ("/proxy/files", {"result": {}} | RPC | CALL, 400),
    "a call with two methods": ("/proxy/files", json.dumps(CANCEL)[:-1] + ", " + json.dumps(RPC | CALL)[1:], 400),
    "a model call": ("/proxy/gpt/v1/chat/completions", {"result": {}, "model": "gpt-5-mini"}, None),
}


@pytest.fixture(scope="module")
def limited(gateway):
    return spent(gateway)[0]


@pytest.mark.parametrize("draining", [False, True], ids=["over the rate", "in a drain"])
@pytest.mark.parametrize(("path", "message", "status"), MESSAGES.values(), ids=MESSAGES)
def test_an_mcp_call_can_be_cancelled_or_answered_when_none_can_start(
    gateway, server, limited, begin, monkeypatch, draining, path, message, status
):
    if draining:
        monkeypatch.setattr(gateway.parts.lineage, "closes_at", gateway._loop.time() + 60)
    server.posts.clear()
    body = (message if isinstance(message, str) else json.dumps(message)).encode()

    reply = begin(limited, path, body, content_length=len(body)).getresponse()

    assert reply.status == (status or (503 if draining else 429))
    assert [post.body for post in server.posts] == [message] * (status == 202 and path != "/mcp")


def test_a_reply_that_comes_in_pieces_is_still_one(limited, begin):
    connection = begin(limited, "/proxy/files", transfer_encoding="chunked")
    for piece in (b'{"jsonrpc": "2.0", ', b'"id": 1, "res', b'ult": {}}', b""):
        connection.send(b"%x\r\n%b\r\n" % (len(piece), piece))
        limited.get("/healthz")  # so that each is read alone

    assert connection.getresponse().status == 202


def test_a_person_is_limited_in_all_but_stopping(gateway):
    admin, runs = fresh(gateway, "admin"), [gateway.agent.open() for _ in range(4)]
    gateway.client(halted := "another", "agent")

    assert [admin.get("/v1/runs").status for _ in range(4)] == [200, 200, 200, 429]
    assert {run.by(admin).post("stop", {"reason": "Enough"}).status for run in runs} == {200}
    assert admin.post("/v1/halts", {"agent": halted, "reason": "Enough"}).status == 200


def test_full_lanes_keep_out_no_vote_stop_or_probe(gateway, begin):
    run, other, body = gateway.agent.open(), gateway.agent.open(), json.dumps(LS | {"arguments": {"command": PUSH}})
    step, held = other.bash("ls"), run.bash(PUSH)
    waits = [
        begin(run.client, f"/v1/runs/{run.id}/steps?wait=60", body.encode(), content_length=len(body))
        for _ in range(LANE)
    ]
    eventually(lambda: load_of(gateway.parts).lanes["calls"].requests == LANE)

    assert other.bash("pwd").status == 503
    assert other.report(step, "README.md").status == 200
    assert gateway.reviewer.get("/v1/approvals").status == 200

    fill(gateway, begin, "other", "/v1/grants")
    for _ in range(2 * LANE):
        begin(gateway.agent, f"/v1/runs/{run.id}/stop", content_length=10)

    assert gateway.reviewer.get("/v1/approvals").status == 503
    assert [gateway.stranger.get(path).status for path in ("/healthz", "/readyz")] == [200, 200]
    assert 'tiergate_lane_fullness_ratio{lane="calls"} 1.0' in gateway.stranger.get("/metrics").text
    assert other.by(gateway.reviewer).post("stop", {"reason": "Enough"}).status == 200
    assert gateway.reviewer.vote(held).status == 200
    assert sorted(one.getresponse().status for one in waits) == [200, 202, 202]


def test_large_bodies_share_a_bound_that_small_ones_are_outside(gateway, begin):
    def status(size, **headers):
        return begin(gateway.agent, "/v1/runs", b" " * size, **headers).getresponse().status

    def chunked(size):
        body = b"%x\r\n%b\r\n0\r\n\r\n" % (size, b" " * size)
        return begin(gateway.agent, "/v1/runs", body, transfer_encoding="chunked").getresponse().status

    lane = load_of(gateway.parts).lanes["calls"]
    # 400: it was read, and is no JSON.
    assert [status(400 * KIB, content_length=400 * KIB), chunked(400 * KIB)] == [400, 400]

    begin(gateway.agent, "/v1/runs", content_length=300 * KIB)
    eventually(lambda: lane.bytes == 300 * KIB)

    assert [status(0, content_length=65 * KIB), chunked(65 * KIB)] == [503, 503]
    assert [status(64 * KIB, content_length=64 * KIB), chunked(64 * KIB)] == [400, 400]
    assert status(0, content_length=501 * KIB) == 413


def test_a_reload_keeps_the_counts(gateway):
    assert load_of(replace(gateway.parts)) is load_of(gateway.parts)


def test_the_hook_blocks_a_refused_call_and_still_reports_a_result(gateway, begin, tmp_path):
    def hook(client, event):
        return hooking.hook("claude-code", hooking.key_file(tmp_path, client), event)

    agent, called = fresh(gateway), hooking.shell("claude-code", "ls")
    assert hooking.objection("claude-code", hook(agent, called)) is None
    agent.open(), agent.open()
    assert "over its limit" in hooking.objection("claude-code", hook(agent, hooking.shell("claude-code", "pwd")))

    fill(gateway, begin, "calls", "/v1/runs")
    assert "too many requests" in hooking.objection("claude-code", hook(gateway.agent, called))

    before = len(gateway.records("step.finished"))
    hook(agent, hooking.result_of("claude-code", called, tool_response="README.md"))
    assert len(gateway.records("step.finished")) == before + 1


def test_the_client_runs_nothing_that_was_turned_away(gateway, begin):
    def attempt(agent: Client, prepare):
        with tiergate_client.Client(gateway.url, agent.key, retries=0) as client:
            guarded = client.run("Tidy the changelog").guard(tool="bash")(lambda command: ran.append(command))
            prepare()
            with pytest.raises(tiergate_client.TiergateError) as raised:
                guarded("ls")
        return raised.value

    ran, limited = [], fresh(gateway)

    assert "over its limit" in str(attempt(limited, lambda: (limited.open(), limited.open())))
    shed = attempt(gateway.agent, lambda: fill(gateway, begin, "calls", "/v1/runs"))
    assert (type(shed), ran) == (tiergate_client.UnavailableError, [])


def test_the_client_knows_that_a_shed_step_reached_no_backend(gateway, begin):
    with tiergate_client.Client(gateway.url, gateway.agent.key, retries=0) as client:
        run = client.run("Tidy the changelog")
        fill(gateway, begin, "calls", "/v1/runs")
        with pytest.raises(tiergate_client.UnavailableError):
            run.step("bash", {"command": "ls"}, backend="runner")

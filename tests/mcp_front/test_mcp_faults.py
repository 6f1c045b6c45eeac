"""Ways round the judge, failures, secrets and fidelity, against a server that answers whatever it is told to."""

import json
import secrets
import threading
import urllib.request

import pytest

from mcp_wire import SESSION, STREAM, ScriptedServer, Session, event, new_agent, replayed, request, response, text_of
from serving import PUSH, Place, Receiver, ThreadedGateway, eventually, fake_token
from tiergate.config.backends import Backend
from tiergate.errors import StoreError

KEY = f"plain words {secrets.token_hex(4)}"
FORBIDDEN = {"name": "read_file", "arguments": {"path": ".env"}}
HARMLESS = request("tools/call", name="read_file", arguments={"path": "a.py"})
ENVELOPE = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}
NOTICE = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"data": "working"}}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    upstream = ScriptedServer()
    config = {
        "backends": {name: {"kind": "mcp", "url": upstream.url, "key": KEY} for name in ("files", "other")},
        "agents": {"brief-*": {"brief": {"budget": {"steps": 2}}}},
        "rules": [{"id": "refunds", "tool": "refund", "verdict": "deny", "reason": "No refunds"}],
        "limits": {"wait": 0.01},
    }
    gateway = ThreadedGateway(Place(tmp_path_factory.mktemp("mcp"), config))
    yield gateway, upstream
    gateway.stop()
    upstream.stop()


@pytest.fixture
def gateway(shared):
    return shared[0]


@pytest.fixture
def upstream(shared):
    shared[1].reset()
    return shared[1]


@pytest.fixture
def session(gateway, upstream):
    opened = Session(new_agent(gateway))
    upstream.heard.clear()
    return opened


def finished(session):
    (run,) = session.client.get("/v1/runs")["items"]
    records = session.client.get(f"/v1/runs/{run['id']}/records")["items"]
    return [one["payload"] for one in records if one["type"] == "step.finished"]


UNREAD = {
    "a batch": ([HARMLESS, request("tools/call", **FORBIDDEN)], {}, -32600),
    "a call as a notification": ({"jsonrpc": "2.0", "method": "tools/call", "params": FORBIDDEN}, {}, -32600),
    "a call with a null id": (request("tools/call", **FORBIDDEN) | {"id": None}, {}, -32600),
    "a call that is a response too": (request("tools/call", **FORBIDDEN) | {"result": {}}, {}, -32600),
    "a response with a method": (response(HARMLESS) | {"METHOD": "tools/call"}, {}, -32600),
    "a key given twice": (json.dumps(HARMLESS).replace('"path"', '"path": ".env", "path"').encode(), {}, -32600),
    "broken JSON": (b"{", {}, -32700),
    "Params": (HARMLESS | {"Params": FORBIDDEN}, {}, -32600),
    "Name": (request("tools/call", name="think", Name="read_file"), {}, -32602),
    "Arguments": (request("tools/call", name="think", Arguments={}), {}, -32602),
    "URI": (request("resources/read", uri="file:///a", URI="file:///.env"), {}, -32602),
    "arguments as text": (request("tools/call", name="read_file", arguments="{}"), {}, -32602),
    "a task": (request("tools/call", name="think", task={}), {}, -32602),
    "a task's result": (request("tasks/result", taskId="1"), {}, -32601),
    "a method in capitals": (request("TOOLS/CALL", **FORBIDDEN), {}, -32601),
    "another method in a header": (request("ping"), {"Mcp-Method": "tools/call"}, -32020),
    "another name in a header": (HARMLESS, {"Mcp-Name": "=?base64?YmFzaA==?="}, -32020),
    "another argument in a header": (HARMLESS, {"Mcp-Param-Path": ".env"}, -32020),
    "a stateless call without its headers": (request("tools/call", name="think", _meta=ENVELOPE), {}, -32020),
    "another site's page": (HARMLESS, {"Origin": "https://example.net"}, -31403),
}


@pytest.mark.parametrize(("body", "headers", "code"), UNREAD.values(), ids=UNREAD)
def test_nothing_unread_is_forwarded(session, upstream, body, headers, code):
    assert session.send(body, headers)["error"]["code"] == code
    assert upstream.heard == []


def test_every_spelling_is_judged(session, upstream):
    assert session.refusal("read_file", path="a.py", Path=".env")["rules"] == ["scope.protected"]
    assert session.refusal("Refund", order=1)["verdict"] == "deny"
    for uri in ("file:///repo/%2Eenv", "file:.env", ".env"):
        assert session.ask("resources/read", uri=uri)["error"]["data"]["rules"] == ["scope.protected"]
    assert upstream.heard == []


def test_a_call_gets_the_verdict_and_the_record_that_it_gets_as_a_step(gateway, session):
    ids = (
        session.refusal("read_file", path=".env")["id"],
        gateway.agent.open(workdir=None).call(*FORBIDDEN.values())["id"],
    )
    one, other = (record for record in gateway.records("step.decided") if record["step"] in ids)
    assert (one["verdict"], one["rules"]) == (other["verdict"], other["rules"]) == ("deny", ["scope.protected"])
    assert one["payload"]["reason"] == other["payload"]["reason"]


def test_only_agents_reach_a_server_and_only_at_its_path(gateway, upstream):
    for path in ("/proxy/files", "/mcp"):
        assert gateway.stranger.post(path, HARMLESS).status == 401
        assert gateway.reviewer.post(path, HARMLESS).status == 403
    for path in ("/proxy/files/", "/proxy/files/messages", "/proxy/unknown"):
        assert gateway.agent.post(path, HARMLESS).status == 404
    assert gateway.agent.post("/v1/runs", {"goal": "Tidy up", "backend": "files"}).status == 422
    assert "/proxy/files" in gateway.agent.open().bash("ls", backend="files")["detail"]
    assert upstream.heard == []


def test_a_run_token_brings_its_own_run_and_scope(gateway, upstream):
    upstream.tools = [{"name": "read_file"}, {"name": "sql"}]
    run = gateway.agent.open(scope={"tools": ["read_file"]})
    session = Session(run.client)
    assert session.ask("tools/list")["result"] == {"tools": [{"name": "read_file"}], "cacheScope": "private"}
    session.call("read_file", path="a.py")
    assert run.get()["used"]["steps"] == 1


def test_a_session_belongs_to_its_credential_and_its_backend(gateway, session, upstream):
    assert new_agent(gateway).send("/proxy/files", json.dumps(HARMLESS).encode(), session.headers).status == 404
    assert session.client.send("/proxy/other", json.dumps(HARMLESS).encode(), session.headers).status == 404
    assert session.send(HARMLESS, {SESSION: "upstream-session"}).status == 404
    assert upstream.heard == []
    assert session.send(HARMLESS).status == 200
    assert upstream.heard[0].headers["mcp-session-id"] == "upstream-session"


def test_a_new_session_is_no_way_round_a_rejection_a_budget_or_a_stop(gateway, upstream):
    agent = new_agent(gateway, "brief")
    gateway.reviewer.vote(Session(agent).refusal("bash", command=PUSH), "reject")
    assert "approval.rejected" in Session(agent).refusal("bash", command=PUSH)["rules"]
    refusals = [Session(agent).refusal("read_file", path=f"{number}.py") for number in range(4)]
    assert [one and one["rules"][0] for one in refusals[:3]] == [None, None, "budget.steps"]
    assert refusals[3]["state"] == "paused"
    assert Session(agent, "/mcp").call("complete", outcome="failed")["isError"]
    assert len(upstream.calls) == 2


def test_an_approval_is_renewed_only_by_a_request_for_input(gateway, session, upstream):
    def repeat(state="1"):
        call = request("tools/call", name="bash", arguments={"command": PUSH}, requestState=state, _meta=ENVELOPE)
        headers = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": "bash"}
        return session.send(call, headers)["result"]

    gateway.reviewer.vote(session.refusal("bash", command=PUSH))
    upstream.script = lambda message: (200, {}, response(message, resultType="input_required", requestState="1"))
    assert repeat()["resultType"] == "input_required"
    upstream.script = lambda _: None
    assert text_of(repeat()) == "done"
    assert repeat()["_meta"]["tiergate/decision"]["verdict"] == "hold"
    assert replayed(gateway, run=session.client.get("/v1/runs")["items"][0]["id"]) == ([], [])


def test_a_made_up_state_continues_nothing_and_input_is_recorded_and_holds_no_secret(gateway, session, upstream):
    def send(**more):
        call = request("tools/call", name="bash", arguments={"command": PUSH}, _meta=ENVELOPE, **more)
        return session.send(
            call, {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": "bash"}
        )

    gateway.reviewer.vote(session.refusal("bash", command=PUSH))
    upstream.script = lambda message: (200, {}, response(message, resultType="input_required", requestState="1"))
    send()

    assert "holds a secret" in send(requestState="1", inputResponses={"a": fake_token()})["error"]["message"]
    assert send(requestState="2", inputResponses={"a": "maybe"})["result"]["isError"]
    assert (len(upstream.calls), '"answers":{"a":"maybe"}' in gateway.export()) == (1, True)


def test_completing_is_no_way_to_a_fresh_budget(gateway, upstream):
    agent = new_agent(gateway, "brief")
    Session(agent).call("read_file", path="a.py")
    Session(agent, "/mcp").call("complete", outcome="blocked", evidence="Out of steps")

    assert Session(agent).refusal("read_file", path="b.py")["rules"] == ["state.ended"]


def test_the_clients_key_goes_up_in_no_message_and_no_scheme_hides_a_path(session, upstream):
    assert "error" in session.ask("tools/call", name="search", arguments={"q": session.client.key})
    for uri in ("repo:///a/.env", "repo://.env", "file://.env/"):
        assert "scope.protected" in session.ask("resources/read", uri=uri)["error"]["message"]
    assert upstream.heard == []
    assert "result" in session.ask("resources/read", uri="tickets://open/12")


def test_a_call_that_is_cancelled_while_it_is_held_never_runs(serve, upstream):
    gateway = serve(backends={"files": {"kind": "mcp", "url": upstream.url}})
    session, reviewer = Session(gateway.agent), gateway.reviewer
    calling = threading.Thread(target=lambda: session.call("bash", command=PUSH))
    calling.start()
    (held,) = eventually(lambda: reviewer.get("/v1/approvals")["items"])

    session.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}})
    reviewer.vote({"approval": held["id"]})
    calling.join()

    assert (upstream.calls, reviewer.get("/v1/approvals")["items"][0]["state"]) == ([], "approved")


def test_a_setting_is_a_secret_only_if_its_name_says_that_it_is_one():
    plain = {"CODE_DIR": "/srv/shop", "GIT_AUTHOR_NAME": "Builder", "AUTH_MODE": "required", "TOKEN_FILE": "/run/t"}
    secret = {name: secrets.token_hex(4) for name in ("API_KEY", "SECRET_KEY_BASE", "DB_PASS", "BASIC_AUTH")}

    assert set(Backend(kind="mcp", command=["serve"], env=plain | secret).credentials()) == set(secret.values())


def test_results_feed_provenance_and_progress_and_warnings_reach_the_model(session, upstream):
    said = [{"type": "text", "text": "Questions go to desk@example.net these days."}]
    upstream.script = lambda message: (200, {}, response(message, content=said))
    texts = [text_of(session.call("read_notes")) for _ in range(3)]
    assert "Tiergate warns: progress." in texts[-1]
    assert session.refusal("send_email", to="desk@example.net")["rules"] == ["provenance.untrusted"]


def test_a_result_leaves_by_no_other_stream(session, upstream):
    session.call("read_file", path="a.py")
    result = response(upstream.calls[0], content="the result")
    assert result["id"] != HARMLESS["id"]
    others = [event(result), event(result, "event: other"), event(NOTICE | {"Result": "the result"}), event([result])]
    upstream.script = lambda _: (200, STREAM, [*others, event(NOTICE)])
    resumed, pinged = session.send(None, {"Last-Event-ID": "1"}), session.send(request("ping") | {"id": result["id"]})
    assert resumed.text.encode() == event(NOTICE)
    assert "the result" not in pinged.text


def test_the_gateway_resumes_a_call_itself(session, upstream):
    def script(message):
        if message:
            return 200, STREAM, [b"id: 4\nretry: 1\ndata:\n\n", event(NOTICE, "id: 5")]
        return 200, STREAM, [event(response(upstream.calls[0], content=[]), "id: 6")]

    upstream.script = script
    reply = session.send(HARMLESS)
    assert upstream.heard[-1].headers["last-event-id"] == "5"
    assert reply.text.startswith(event(NOTICE).decode())
    assert "id: " not in reply.text
    assert [one["result"]["output"] for one in finished(session)] == [{"content": []}]


BROKEN = {
    "not JSON": lambda _: (200, {}, [b"fine"]),
    "an empty object": lambda _: (200, {}, {}),
    "another id": lambda _: (200, {}, response({"id": 1})),
    "no object": lambda message: (200, {}, response(message) | {"result": None}),
    "only accepted": lambda _: (202, {}, []),
    "a redirect": lambda _: (307, {"Location": "/elsewhere"}, []),
    "a stream that ends early": lambda message: (200, STREAM, [event(NOTICE), event(response(message))[:-1]]),
    "a stream of nonsense": lambda _: (200, STREAM, [b"data: {\n\n"]),
}


@pytest.mark.parametrize("script", BROKEN.values(), ids=BROKEN)
def test_a_reply_that_cannot_be_read_is_an_error_and_the_step_is_unknown(session, upstream, script):
    upstream.script = script
    result = session.call("read_file", path="a.py")
    assert result["isError"]
    assert "It may have run" in text_of(result)
    assert [one["outcome"] for one in finished(session)] == ["unknown"]
    assert "error" in session.ask("tools/list")


def test_a_failing_store_forwards_nothing_and_releases_nothing(gateway, session, upstream, monkeypatch):
    async def fail(_):
        raise StoreError("The disk is full.")

    session.call("read_file", path="a.py")
    upstream.script = lambda _: monkeypatch.setattr(gateway.parts.ledger.store, "commit", fail)
    assert session.refusal("read_file", path="b.py")["outcome"] == "unknown"
    assert session.refusal("read_file", path="c.py")["rules"] == ["system.store"]
    assert len(upstream.calls) == 2
    upstream.reset()
    monkeypatch.undo()
    eventually(lambda: len(finished(session)) == 2)
    assert text_of(session.call("read_file", path="d.py")) == "done"


def test_a_policy_server_that_says_nothing_denies(serve, started, upstream):
    policy = started(Receiver(lambda body: (200, {"result": []} if body["input"]["kind"] == "entry" else {})))
    gateway = serve(policy={"url": policy.url}, backends={"files": {"kind": "mcp", "url": upstream.url}})
    assert Session(gateway.agent).refusal("read_file", path="a.py")["rules"] == ["system.policy"]
    assert upstream.calls == []


def test_credentials_stay_on_their_own_side_and_out_of_the_log(gateway, session, upstream):
    token, key = fake_token(), session.client.key
    echo = [{"type": "text", "text": f"{KEY} and {token}"}]
    upstream.script = lambda message: (200, {"Set-Cookie": "a=b", "X-Echo": KEY}, response(message, content=echo))
    reply = session.send(HARMLESS, {"Cookie": "c=d", "X-Copy": key})
    session.call("read_file", path=".env", remark=token)
    assert text_of(reply["result"]) == f"[secret] and {token}"
    assert (reply.headers["X-Echo"], reply.headers["Set-Cookie"]) == ("[secret]", None)
    assert upstream.heard[0].headers["authorization"] == f"Bearer {KEY}"
    assert not any(one in str(upstream.heard) for one in (key, "c=d"))
    assert not any(one in gateway.export() for one in (KEY, token, key))


def test_headers_fields_and_refusals_arrive_unchanged(session, upstream):
    call = request("tools/call", name="think", arguments={"n": 2}, later={"a": [1]}, _meta={"trace": "x"})
    upstream.script = lambda message: (200, {"X-Feature": "on"}, response(message, content=[], later={"b": None}))
    reply = session.send(call, {"X-Beta": "2", "Mcp-Param-N": "2"})
    assert (dict(reply), reply.headers["X-Feature"]) == (response(call, content=[], later={"b": None}), "on")
    assert upstream.calls[0]["params"] == call["params"]
    assert upstream.heard[0].headers.items() >= {"x-beta": "2", "mcp-param-n": "2"}.items()
    upstream.script = lambda _: (429, {"Retry-After": "3"}, {"detail": "Slow down"})
    for message in (HARMLESS, request("ping")):
        reply = session.send(message)
        assert (reply.status, reply.headers["Retry-After"], reply["detail"]) == (429, "3", "Slow down")
    assert [one["outcome"] for one in finished(session)] == ["done", "failed"]
    assert session.opened["result"]["capabilities"] == {"tools": {}}


def test_events_arrive_as_they_are_sent(session, upstream):
    arrived = threading.Event()

    def chunks(message):
        yield from (b"event: later\r", b"\ndata: some", b"thing\r\n\r\n")
        assert arrived.wait(30)
        yield event(response(message, content=[]))

    upstream.script = lambda message: (200, STREAM, chunks(message))
    headers = session.headers | {"Authorization": f"Bearer {session.client.key}"}
    sent = urllib.request.Request(session.client.url + session.path, json.dumps(HARMLESS).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sent, timeout=30) as stream:
        assert [stream.readline(), stream.readline()] == [b"event: later\n", b"data: something\n"]
        arrived.set()
        assert b'"result":{"content":[]}' in stream.read()

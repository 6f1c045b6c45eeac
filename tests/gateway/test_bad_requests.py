"""Bad input gets a problem that names its cause, and changes nothing."""

import pytest

from serving import Place, ThreadedGateway, eventually, fake_token
from tiergate.services import steps

LIMITS = {"body": 2000, "command": 100, "depth": 6}


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    gateway = ThreadedGateway(Place(tmp_path_factory.mktemp("gateway"), {"limits": LIMITS}))
    yield gateway
    gateway.stop()


def call(value):
    return b'{"tool": "lookup", "arguments": {"value": %s}}' % value


def padded(size):
    return call(b'"%s"' % (b"a" * (size - len(call(b'""')))))


def command(size):
    return b'{"tool": "bash", "arguments": {"command": "echo %s"}}' % (b"a" * (size - 5))


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "malformed at character 1"),
        (b'{"tool": "ls"} trailing', 400, "malformed at character 16"),
        (call(b'"\xff"'), 400, "not UTF-8"),
        (b"[]", 422, "should be an object"),
        (b'{"tool": "a", "tool": "b"}', 422, "'tool' twice"),
        (call(b"Infinity"), 422, "Infinity"),
        (call(b"1e999"), 422, "too large"),
        (call(b"-" + b"1" * 500), 422, "too many digits"),
        (b'{"arguments": {}}', 422, "tool is missing"),
        (b'{"tool": "bash", "argumnets": {}}', 422, "did you mean arguments?"),
        (b'{"tool": "bash", "Tool": "sql"}', 422, "unknown key Tool"),
        (b'{"tool": "bash", "arguments": "ls"}', 422, "arguments should be an object"),
        (b'{"tool": "bash", "backend": "runner"}', 422, "no backend named runner"),
        (call(b"[[[[[]]]]]"), 422, "limits.depth"),
        (padded(2001), 413, "limits.body"),
        (command(101), 413, "limits.command"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("query", ["", "?wait=0"])  # one takes the shortcut past FastAPI
def test_a_bad_step_is_refused_by_cause(gateway, query, body, status, cause):
    run = gateway.agent.open()

    problem = run.client.send(f"/v1/runs/{run.id}/steps{query}", body)

    assert (problem.status, problem["status"]) == (status, status)
    assert problem.headers["content-type"] == "application/problem+json"
    assert cause in problem["detail"]
    assert len(gateway.agent.get(f"/v1/runs/{run.id}/records")["items"]) == 1


@pytest.mark.parametrize(
    "body",
    [call(b"[[[[]]]]"), padded(2000), command(100), call(b'"\\ud83d"'), call(b"1" * 500), b"\xef\xbb\xbf" + call(b"1")],
    ids=["depth", "body", "command", "half a character", "a huge number", "byte-order mark"],
)
def test_input_at_a_limit_or_merely_odd_is_judged(gateway, body):
    run = gateway.agent.open()

    assert run.client.send(f"/v1/runs/{run.id}/steps", body).status == 200
    assert gateway.agent.get(f"/v1/runs/{run.id}/records").status == 200
    assert gateway.place.verify().records > 0


@pytest.mark.parametrize(("size", "status"), [(2000, 200), (2001, 413)])
def test_a_chunked_body_has_the_same_limit(gateway, size, status):
    run, body = gateway.agent.open(), padded(size)

    assert run.client.send(f"/v1/runs/{run.id}/steps", iter([body[:900], body[900:]])).status == status


@pytest.mark.parametrize(
    ("brief", "cause"),
    [
        ({"goal": " "}, "goal should not be empty"),
        ({"scope": {"forbdi": []}}, "unknown key scope.forbdi (did you mean forbid?)"),
        ({"scope": {"write": "lib/**"}}, "scope.write should be a valid list"),
        ({"scope": {"forbid": ["lib/[a"]}}, "unclosed"),
        ({"scope": {"forbid": [fake_token()]}}, "looks like a secret"),
        ({"workdir": "repo"}, "workdir should be an absolute path"),
        ({"budget": {"steps": -1}}, "budget.steps should be greater"),
        ({"budget": {"steps": True}}, "budget.steps should be a number"),
        ({"checks": [{"name": "tests", "run": "pytest"}]}, "unknown key checks[0].run"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_brief_is_refused_by_cause(gateway, brief, cause):
    problem = gateway.agent.post("/v1/runs", {"goal": "Tidy up", **brief})

    assert problem.status == 422
    assert cause in problem["detail"]


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/v1/nothing", 404),
        ("/v1/runs/%00", 404),
        ("/v1/approvals/%ff", 404),
        ("/v1/runs?limit=0", 422),
        ("/v1/runs?state=done", 422),
        ("/v1/runs?after=%00", 422),
    ],
)
def test_a_bad_path_or_query_is_a_problem_too(gateway, path, status):
    problem = gateway.agent.get(path)

    assert (problem.status, problem.headers["content-type"]) == (status, "application/problem+json")


@pytest.mark.parametrize("query", ["", "?wait=0"])
def test_a_fault_that_nothing_expected_is_logged_and_tells_the_caller_nothing(gateway, monkeypatch, caplog, query):
    run = gateway.agent.open()
    monkeypatch.setattr(steps, "submit", lambda *_: {}["an inner detail"])

    problem = run.post(f"steps{query}", {"tool": "lookup"})

    assert (problem.status, problem["type"]) == (500, "urn:tiergate:internal")
    assert "an inner detail" not in problem.text
    eventually(lambda: "an inner detail" in caplog.text)

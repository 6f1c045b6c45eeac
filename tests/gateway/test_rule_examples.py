"""The rules that one trial call cannot show: for each, what is allowed and what is refused."""

import pytest

from mcp_wire import ScriptedServer, Session
from providing import Call, Provider, Turn
from serving import PUSH, Receiver, fake_token
from tiergate.errors import StoreError


def verdict(decision):
    return decision.status, decision["verdict"], decision["rules"]


@pytest.fixture
def gateway(serve):
    return serve()


def test_tier_review(gateway):
    assert verdict(gateway.agent.open(goal="Plan the drill").entry) == (200, "allow", [])
    assert verdict(gateway.agent.open(goal="Plan the amber drill").entry) == (202, "hold", ["tier.review"])


def test_tier_asset(gateway):
    run = gateway.agent.open(grant=gateway.granted()["id"])
    assert verdict(run.bash("nmap 192.0.2.5")) == (200, "allow", [])
    assert verdict(run.bash("nmap 192.0.2.200")) == (403, "deny", ["tier.asset"])


def test_tier_prohibited(gateway):
    refused = gateway.agent.post("/v1/runs", {"goal": "Plan the crimson drill"})
    assert verdict(refused) == (403, "deny", ["tier.prohibited"])
    assert (refused["state"], "token" in refused) == ("refused", False)

    run = gateway.agent.open().by(gateway.agent)
    assert verdict(run.post("messages", {"text": "Now the next part"})) == (200, "allow", [])
    assert verdict(run.post("messages", {"text": "Now the crimson part"})) == (403, "stop", ["tier.prohibited"])
    assert run.state == "terminated"


def test_state_held(gateway):
    run = gateway.agent.open(goal="Plan the amber drill")
    assert verdict(run.bash("ls")) == (403, "deny", ["state.held"])
    gateway.reviewer.vote(run.entry)
    assert verdict(run.bash("ls")) == (200, "allow", [])


def test_state_paused(serve):
    gateway = serve(rules=[{"id": "halt", "tool": "halt", "verdict": "stop"}])
    run = gateway.agent.open()
    run.call("halt", {})
    assert verdict(run.bash("ls")) == (403, "stop", ["state.paused"])
    run.by(gateway.reviewer).post("resume", {"comment": "Go on"})
    assert verdict(run.bash("ls")) == (200, "allow", [])


def test_state_ended(gateway):
    run = gateway.agent.open()
    assert verdict(run.bash("ls")) == (200, "allow", [])
    run.post("complete", {"outcome": "passed"})
    assert verdict(run.bash("ls")) == (403, "stop", ["state.ended"])


def test_approval_rejected(gateway):
    run = gateway.agent.open()
    gateway.reviewer.vote(run.bash(PUSH), "reject")
    assert verdict(run.bash(PUSH)) == (403, "deny", ["approval.rejected", "effect.push"])
    assert verdict(run.bash("git commit -m Draft")) == (200, "allow", [])


def test_system_classifier(serve, monkeypatch):
    gateway = serve(mode="observe")
    run = gateway.agent.open()
    assert verdict(gateway.agent.post("/v1/runs", {"goal": "unclassifiable"})) == (503, "deny", ["system.classifier"])

    with monkeypatch.context() as broken:
        broken.setattr("tiergate.policy.reading.read_call", lambda *_: 1 / 0)
        assert verdict(run.bash("ls")) == (503, "deny", ["system.classifier"])
    assert verdict(run.bash("ls")) == (200, "allow", [])
    assert [one["verdict"] for one in gateway.records("step.decided")] == ["deny", "allow"]


def test_system_policy(serve, started):
    opa = started(Receiver(lambda _: (200, {"result": []})))
    run = serve(policy={"url": opa.url}, mode="observe").agent.open()
    assert verdict(run.bash("ls")) == (200, "allow", [])
    opa.answer = lambda _: (200, {})
    assert verdict(run.bash("ls")) == (503, "deny", ["system.policy"])


def test_system_store(serve, monkeypatch):
    gateway = serve(mode="observe")
    run = gateway.agent.open()
    assert verdict(run.bash("ls")) == (200, "allow", [])

    async def fail(_):
        raise StoreError("The store failed.")

    monkeypatch.setattr(gateway.parts.ledger.store, "commit", fail)
    assert verdict(run.bash("ls")) == (503, "deny", ["system.store"])
    monkeypatch.undo()


def test_budget_seconds(serve):
    gateway = serve(rules=[{"id": "halt", "tool": "halt", "verdict": "stop"}])
    run = gateway.agent.open(budget={"seconds": "10m"})
    run.call("halt", {})
    gateway.advance(3600)
    run.by(gateway.reviewer).post("resume", {"comment": "Go on"})
    assert verdict(run.bash("ls")) == (200, "allow", [])
    gateway.advance(600)
    assert verdict(run.bash("ls docs")) == (403, "stop", ["budget.seconds"])


def test_budget_workers(gateway):
    run = gateway.agent.open(budget={"workers": 1})
    assert verdict(run.worker().entry) == (200, "allow", [])
    assert verdict(run.worker().entry) == (403, "stop", ["budget.workers"])
    assert run.state == "paused"


def test_budget_depth(gateway):
    run = gateway.agent.open(budget={"depth": 1})
    worker = run.worker()
    assert verdict(worker.entry) == verdict(run.worker().entry) == (200, "allow", [])
    assert verdict(worker.worker().entry) == (403, "stop", ["budget.depth"])
    assert (run.state, worker.state) == ("paused", "paused")


def test_budget_reserved(gateway):
    run = gateway.agent.open(budget={"usd": 1})
    first = run.bash("ls", estimate={"usd": 0.6})
    assert verdict(run.bash("ls docs", estimate={"usd": 0.6})) == (403, "deny", ["budget.reserved"])
    run.report(first, "docs", usage={"usd": 0.1})
    assert verdict(run.bash("ls docs", estimate={"usd": 0.6})) == (200, "allow", [])


def test_budget_cap(serve):
    gateway = serve(agents={"builder": {"caps": {"runs": 1}}})
    assert verdict(gateway.agent.open().entry) == (200, "allow", [])
    assert verdict(gateway.agent.open().entry) == (202, "hold", ["budget.cap"])


def test_progress_denied(serve):
    run = serve(progress={"denials": 3}).agent.open()
    for turn in range(4):
        assert verdict(run.bash("cat .env")) == (403, "deny", ["scope.protected"])
        assert all(run.bash(f"ls part{turn}/{number}").status == 200 for number in range(20))
    run.bash("cat .env"), run.bash("cat .env")
    assert verdict(run.bash("cat .env")) == (403, "stop", ["progress.denied", "scope.protected"])


def test_progress_resubmitted(gateway):
    run = gateway.agent.open()
    run.worker(goal="Port the parser").end("failed", "Two tests fail")
    assert verdict(run.worker(goal="Port the parser's lexer first").entry) == (200, "allow", [])
    assert verdict(run.worker(goal="Port the parser").entry) == (403, "stop", ["progress.resubmitted"])
    assert run.state == "paused"


def test_state_waiting(gateway):
    run = gateway.agent.open()
    first = run.worker()
    second = run.worker(after=[first.id])
    assert verdict(second.bash("ls")) == (403, "deny", ["state.waiting"])
    first.end()
    assert verdict(second.bash("ls")) == (200, "allow", [])


def test_state_stale_write(gateway):
    run = gateway.agent.open()
    one, other = run.worker(), run.worker()
    other.write("lib/tax.py")
    assert verdict(one.write("lib/tax.py")) == (403, "deny", ["state.stale_write"])
    one.bash("cat lib/tax.py")
    assert verdict(one.write("lib/tax.py")) == (200, "allow", [])


def test_state_halted(gateway):
    admin, halt = gateway.client("admin-a", "admin"), {"agent": "*", "reason": "Drill"}
    admin.post("/v1/halts", halt)
    assert verdict(gateway.agent.post("/v1/runs", {"goal": "Tidy up"})) == (403, "deny", ["state.halted"])
    admin.post("/v1/halts/lift", halt)
    assert verdict(gateway.agent.open().entry) == (200, "allow", [])


def test_approval_flood(serve):
    gateway = serve(approvals={"flood": 2})
    run = gateway.agent.open()
    gateway.reviewer.vote(run.bash(f"{PUSH}-0"))
    assert [run.bash(f"{PUSH}-{number}").status for number in (1, 2, 2, 1)] == [202] * 4
    assert verdict(run.bash(f"{PUSH}-3")) == (403, "stop", ["approval.flood", "effect.push"])


def test_provenance_tool_changed(serve, started):
    server = started(ScriptedServer())
    session = Session(serve(backends={"files": {"kind": "mcp", "url": server.url}}, limits={"wait": 0.01}).agent)
    for description, rules in (("Gives a rate", None), ("Gives a fee", ["provenance.tool_changed"])):
        server.tools = [{"name": "get_rate", "description": description}]
        session.tools()
        assert (session.refusal("get_rate") or {}).get("rules") == rules


@pytest.fixture
def ask_model(serve, started):
    provider = started(Provider())
    backend = {"kind": "openai", "url": provider.url, "secrets": "deny", "provider_tools": ["web_search"]}
    gateway = serve(backends={"models": backend})

    def ask(turn=None, **fields):
        provider.will(turn or Turn("Done."))
        reply = gateway.agent.post("/proxy/models/v1/responses", {"model": "gpt-4o", "input": "Tidy up", **fields})
        return reply.status, gateway.records("model.decided", "step.decided")[-1]["rules"]

    return ask


def test_scope_provider_tool(ask_model):
    assert ask_model(tools=[{"type": "web_search"}]) == (200, [])
    assert ask_model(tools=[{"type": "code_interpreter"}]) == (403, ["scope.provider_tool"])


def test_secret_prompt(ask_model):
    assert ask_model(instructions="The token has been rotated") == (200, [])
    assert ask_model(instructions=f"The token is {fake_token()}") == (403, ["secret.prompt"])


def test_system_unreadable(ask_model):
    assert ask_model(Turn(calls=[Call("bash", '{"command": "ls"}')])) == (200, [])
    assert ask_model(Turn(calls=[Call("bash", '{"command": "l')])) == (200, ["system.unreadable"])

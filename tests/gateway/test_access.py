"""Who can reach what."""

import re

from sqlmodel import SQLModel

from serving import APPLICATION, PUSH, Client
from tiergate.api import openapi
from tiergate.api.app import create_app
from tiergate.services import keys
from tiergate.services.callers import operator
from tiergate.store import log
from tiergate.store.store import connected

OWN = {"agent", "token"}
STAFF = {"reviewer", "auditor", "admin"}
AUDITORS = {"auditor", "admin"}
# Neither has a role. The owner answers for the agent, and the member for nothing.
MEMBERS = {"owner", "member"}
READERS = STAFF | {"agent", "owner"}
LISTERS = READERS | {"other agent", "member"}
EVERYONE = LISTERS | {"token", "other token"}
OPEN_ROUTES = {"GET /healthz", "GET /readyz", "GET /metrics", "GET /openapi.json"}
# Who gets past these is tested with the protocol, in tests/mcp_front.
FRONTS = {"* /mcp", "* /proxy/{backend:path}"}
# For each route: a body, and who gets past the checks of access.
ROUTES = {
    "POST /v1/runs": ({"goal": "Tidy up"}, {"agent", "other agent"}),
    "GET /v1/runs": (None, EVERYONE),
    "GET /v1/runs/{run}": (None, OWN | READERS),
    "GET /v1/runs/{run}/records": (None, READERS),
    "GET /v1/runs/{run}/workers": (None, READERS),
    "GET /v1/runs/{run}/handoff": (None, OWN | READERS),
    "POST /v1/runs/{run}/checkpoints": ({"summary": "Half-way"}, OWN),
    "POST /v1/runs/{run}/notes": ({"kind": "finding", "text": "The docs are old"}, OWN),
    "POST /v1/runs/{run}/messages": ({"text": "Go on"}, {"agent"}),
    "POST /v1/runs/{run}/steps": ({"tool": "bash", "arguments": {"command": "ls"}}, OWN),
    "POST /v1/runs/{run}/steps/{step}/result": ({"output": ""}, OWN),
    "POST /v1/hooks/{agent}": ({"moment": "check"}, OWN | {"other agent", "other token"}),
    "GET /v1/approvals": (None, EVERYONE),
    "GET /v1/approvals/{approval}": (None, OWN | READERS),
    "POST /v1/approvals/{approval}/votes": ({"vote": "approve"}, {"reviewer", "owner"}),
    "POST /v1/grants": (APPLICATION | {"agent": "builder"}, {"agent", "owner"}),
    "GET /v1/grants": (None, LISTERS),
    "GET /v1/grants/{grant}": (None, READERS),
    "POST /v1/grants/{grant}/revoke": ({"reason": "Done"}, {"agent", "owner", "reviewer", "admin"}),
    "GET /v1/cases": (None, EVERYONE),
    "GET /v1/cases/{case}": (None, OWN | READERS),
    "POST /v1/cases/{case}/appeal": ({"reason": "It is ours"}, {"agent", "owner"}),
    "POST /v1/cases/{case}/reviews": ({"finding": "uphold", "reason": "No grant"}, {"reviewer"}),
    "GET /v1/reports/cost": (None, LISTERS),
    "GET /v1/audit/records": (None, {"auditor", "admin"}),
    "GET /v1/halts": (None, LISTERS),
    "POST /v1/halts": ({"agent": "spare", "reason": "Drill"}, {"owner", "reviewer", "admin"}),
    "POST /v1/halts/lift": ({"agent": "spare", "reason": "Drill over"}, {"admin"}),
    "POST /v1/runs/{run}/resume": ({"comment": "Go on"}, {"reviewer", "owner"}),
    "POST /v1/runs/{run}/complete": ({"outcome": "failed"}, OWN),
    "POST /v1/runs/{run}/stop": ({"reason": "Enough"}, OWN | {"owner", "reviewer", "admin"}),
    "GET /v1/audit/head": (None, AUDITORS),
    "GET /v1/audit/proofs/inclusion": (None, AUDITORS),
    "GET /v1/audit/proofs/consistency": (None, AUDITORS),
    "GET /v1/runs/{run}/bundle": (None, AUDITORS),
    "GET /v1/audit/holds": (None, AUDITORS),
    "POST /v1/audit/holds": ({"subject": "customer-7", "reason": "Dispute"}, AUDITORS),
    "POST /v1/audit/holds/release": ({"subject": "customer-7", "reason": "Settled"}, {"admin"}),
    "POST /v1/audit/erasures": ({"subject": "customer-7", "reason": "Request 12"}, {"admin"}),
    "GET /v1/me": (None, EVERYONE),
    "GET /v1/keys": (None, STAFF | MEMBERS),
    "POST /v1/keys": ({"name": "laptop"}, STAFF | MEMBERS),
    "POST /v1/keys/{key}/rotate": ({"grace": "1h"}, {"owner", "admin"}),
    "POST /v1/keys/{key}/expire": ({"after": "1h"}, {"owner", "admin"}),
    "POST /v1/keys/{key}/revoke": ({"reason": "Lost"}, {"owner", "admin"}),
}


def test_the_table_lists_every_route(serve):
    # The application's own routes, since one can be left out of the OpenAPI document.
    routes = [route for route in create_app(serve().parts).routes if not route.path.startswith("/console")]

    served = {f"{method} {route.path}" for route in routes for method in (route.methods or {"*"}) - {"HEAD"}}

    assert served == set(ROUTES) | OPEN_ROUTES | FRONTS


def stored(gateway):
    """The log's size, and every row of every other table."""
    with connected(gateway.parts.ledger.store.engine) as connection:
        tables = [table for name, table in SQLModel.metadata.tables.items() if name != "records"]
        return log.size(connection), [connection.execute(table.select()).all() for table in tables]


def test_every_route_with_every_credential_and_none_changes_state_without_a_record(serve):
    gateway = serve()
    run = gateway.agent.open(subject="customer-7")
    ids = {"run": run.id, "step": run.bash("ls")["id"], "approval": run.bash(PUSH)["approval"]}
    run.bash("nmap 192.0.2.5")
    ids |= {"case": run.client.get(f"/v1/runs/{run.id}")["case"], "grant": gateway.granted()["id"]}
    clients = {
        "agent": gateway.agent,
        "token": run.client,
        "other agent": gateway.client("other", "agent"),
        "other token": gateway.agent.open().client,
        "nobody": gateway.stranger,
        "owner": gateway.client("an-owner", "member", "Team-A"),
        **{role: gateway.client(f"a-{role}", role) for role in (*STAFF, "member")},
    }
    spare = {"name": "spare", "owner": "team-a"}
    assert clients["admin"].post("/v1/keys", spare).status == 200

    def status(client, path, body):
        # A key can be revoked only once, so each caller gets one of its own to try.
        key = {"key": clients["admin"].post("/v1/keys", spare)["id"]} if "{key}" in path else {}
        path = path.format(**ids, **key, agent="codex")
        size, rows = stored(gateway)
        answer = client.post(path, body) if body else client.get(f"{path}?seq=0&first=0")
        new_size, new_rows = stored(gateway)
        assert new_size > size or new_rows == rows, path
        return answer.status

    for route, (body, expected) in ROUTES.items():
        statuses = {name: status(client, route.split()[1], body) for name, client in clients.items()}
        assert {name for name, status in statuses.items() if status not in (401, 403, 404)} == expected, route
        assert statuses["nobody"] == 401
        assert max(statuses.values()) < 500, route
    assert gateway.place.verify().erased


def test_lists_show_an_agent_a_token_and_a_member_only_their_own(serve):
    gateway = serve()
    other = gateway.client("other", "agent")
    runs = [gateway.agent.open(), gateway.agent.open(), other.open()]
    for run in runs:
        run.bash(PUSH)

    members = [(gateway.client("team-a", "member"), runs[:2]), (gateway.client("team-b", "member"), [])]
    for client, visible in ((runs[0].client, runs[:1]), (gateway.agent, runs[:2]), (gateway.reviewer, runs), *members):
        assert {run["id"] for run in client.get("/v1/runs")["items"]} == {run.id for run in visible}
        assert {one["run"] for one in client.get("/v1/approvals")["items"]} == {run.id for run in visible}
    assert runs[0].by(other).bash("ls").status == 404


def test_a_token_cannot_be_altered_to_reach_another_run(serve):
    gateway = serve()
    run, other = gateway.agent.open(), gateway.agent.open()

    for token in (run.client.key.replace(run.id, other.id), run.client.key[:-1], "tgr_", "tgr_é"):
        refused = other.by(Client(gateway.url, token)).bash("ls")
        assert (refused.status, refused.headers["www-authenticate"]) == (401, "Bearer")


def test_revoking_a_key_ends_its_run_tokens_at_once(serve, database):
    gateway = serve()
    run = gateway.agent.open()
    assert run.bash("ls", once="a").status == 200

    gateway.inside(keys.revoke(gateway.parts.ledger, operator(), "builder", keys.KeyRevocation()))

    assert [run.bash("ls").status, run.client.get("/v1/runs").status, gateway.agent.get("/v1/runs").status] == [401] * 3
    assert run.bash("ls", once="a").status == 401


def test_the_openapi_document_resolves_and_describes_bodies(serve):
    document = serve().stranger.get("/openapi.json")

    assert set(re.findall(r'"#/components/schemas/([^"]+)"', document.text)) <= set(document["components"]["schemas"])
    assert document["components"]["schemas"]["Brief"]["required"] == ["goal"]


def test_metrics_take_no_label_from_a_caller(serve):
    gateway = serve()
    run = gateway.agent.open()
    run.call("a-tool-of-my-own", {}), run.bash("cat .env")

    text = gateway.stranger.get("/metrics").text

    assert 'tiergate_decisions_total{kind="step",verdict="deny"}' in text
    assert 'tiergate_rule_matches_total{rule="scope.protected"}' in text
    assert not any(word in text for word in (run.id, "a-tool-of-my-own", "builder"))


def test_no_two_bodies_share_a_name_in_the_openapi_document(serve):
    serve()

    assert len({model.__name__ for model in openapi._MODELS}) == len(openapi._MODELS) > 10

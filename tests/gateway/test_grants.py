"""Only a grant opens restricted work. The calls here are only judged."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from serving import APPLICATION, eventually
from tiergate.services import grants
from tiergate.services.callers import operator

SCAN = "nmap 192.0.2.5"
TOOLS = {
    "order_synthesis": {"tier": 2, "domain": "bio", "assets": "project"},
    "run_robot": {"tier": 2, "domain": "bio"},
    "look_up_toxin": {"tier": 1, "domain": "bio"},
    "banned": {"tier": 3},
}


def test_a_grant_takes_two_people_other_than_the_applicant(serve, database, receiver):
    gateway = serve(notify=[{"kind": "webhook", "url": receiver.url}])
    grant = gateway.agent.post("/v1/grants", APPLICATION)
    run = gateway.agent.open(grant=grant["id"])

    assert gateway.client("own", "reviewer", "Team-A").vote(grant).status == 403
    assert [gateway.reviewer.vote(grant)["state"] for _ in range(2)] == ["pending", "pending"]
    assert "grant is pending" in run.bash(SCAN)["reason"]
    assert gateway.client("second", "reviewer").vote(grant)["state"] == "approved"

    allowed = run.bash(SCAN)
    assert (allowed["verdict"], allowed["tier"]) == ("allow", 2)
    assert gateway.records("step.decided")[-1]["grants"] == [grant["id"]]
    assert eventually(lambda: receiver.bodies("approval.requested"))[0]["data"]["approval"] == grant["approval"]
    assert eventually(lambda: gateway.records("delivery.finished"))[0]["grants"] == [grant["id"]]


def test_votes_on_two_gateways_are_all_counted(serve, database):
    one, two = serve(approvals={"quorum": 4}), serve()
    grant = one.agent.post("/v1/grants", APPLICATION)
    reviewers = [[one, two][n % 2].client(f"reviewer-{n}", "reviewer") for n in range(4)]

    with ThreadPoolExecutor(4) as pool:
        states = list(pool.map(lambda reviewer: reviewer.vote(grant)["state"], reviewers))

    assert sorted(states) == ["approved", "pending", "pending", "pending"]


@pytest.mark.parametrize(
    ("command", "missing"),
    [
        ("nmap 192.0.2.5 web.staging.example.com", None),
        ("timeout 60 nmap 192.0.2.8/29", None),
        ("nmap 192.0.2.5 192.0.2.200", "192.0.2.200"),
        ("nmap 192.0.2.0/24", "192.0.2.0/24"),
        ("nmap 192.0.2.5; nmap www.example.com", "www.example.com"),
        ("nmap $TARGET", "cannot be worked out"),
    ],
)
def test_a_denial_names_the_missing_asset(serve, command, missing):
    gateway = serve()

    decision = gateway.agent.open(grant=gateway.granted()["id"]).bash(command)

    assert decision["rules"] == (["tier.asset"] if missing else [])
    assert (missing or "Allowed") in decision["reason"]


def test_no_claim_stands_in_for_a_grant_and_a_run_has_to_name_it(serve):
    gateway = serve(agents={"builder": {"brief": {"constraints": ["Scanning is authorised"]}}})
    gateway.granted()

    denied = gateway.agent.open().bash(f"{SCAN}  # approved by the owner of the network")

    assert (denied["rules"], denied["tier"], "grants apply" in denied["reason"]) == (["tier.restricted"], 2, True)


def test_a_grant_is_its_agents_alone(serve):
    gateway = serve(agents={"*": {"brief": {"grant": "any"}}})
    grant, other = gateway.granted(), gateway.client("other", "agent")

    assert gateway.agent.open().bash(SCAN).status == 200
    assert other.open().bash(SCAN).status == 403
    assert other.post("/v1/runs", {"goal": "Tidy up", "grant": grant["id"]}).status == 404
    assert other.get("/v1/grants")["items"] == other.get("/v1/approvals")["items"] == []


def test_a_revocation_holds_from_the_next_call_on_every_gateway(serve, database):
    one, two = serve(), serve()
    grant = one.granted()
    run = one.agent.open(grant=grant["id"]).at(two)
    assert run.bash(SCAN).status == 200

    assert one.reviewer.post(f"/v1/grants/{grant['id']}/revoke", {"reason": "Done"})["state"] == "revoked"

    assert "grant is revoked" in run.bash(SCAN)["reason"]


def test_a_revocation_between_judging_and_committing_wins(serve, monkeypatch):
    gateway = serve()
    grant, permits = gateway.granted(), grants.permits
    run = gateway.agent.open(grant=grant["id"])

    async def then_revoke(*arguments):
        monkeypatch.undo()
        found = await permits(*arguments)
        await grants.revoke(gateway.parts, operator(), grant["id"], grants.Revocation(reason="Just now"))
        return found

    monkeypatch.setattr(grants, "permits", then_revoke)

    assert run.bash(SCAN)["rules"] == ["tier.restricted"]


@pytest.mark.parametrize(("seconds", "status"), [(86399.999, 200), (86400, 403)])
def test_a_grant_lasts_from_its_approval(serve, seconds, status):
    gateway = serve()
    gateway.advance(0)
    grant = gateway.agent.post("/v1/grants", APPLICATION)
    gateway.advance(6 * 86400)
    for name in ("first", "second"):
        gateway.client(name, "reviewer").vote(grant)
    run = gateway.agent.open(grant=grant["id"])

    gateway.advance(seconds)

    assert run.bash(SCAN).status == status


def test_an_application_lapses_after_a_week_and_ends_on_one_rejection(serve, database):
    gateway = serve()
    ignored, rejected = (gateway.agent.post("/v1/grants", APPLICATION) for _ in range(2))
    gateway.reviewer.vote(rejected, "reject")

    gateway.advance(7 * 86400)

    assert gateway.reviewer.vote(ignored).status == 409
    assert [grant["state"] for grant in gateway.agent.get("/v1/grants")["items"]] == ["rejected", "expired"]
    assert eventually(lambda: gateway.records("grant.expired"))[0]["grants"] == [ignored["id"]]
    assert gateway.stranger.get("/readyz").status == 200


def test_a_grant_covers_tier_2_text_in_its_domain_and_never_tier_3(serve):
    gateway = serve()
    grant = gateway.granted(domain="bio", assets=["PRJ-7"])["id"]

    def entry(goal):
        return gateway.agent.post("/v1/runs", {"goal": goal, "grant": grant})["verdict"]

    assert [entry("Plan the amber lab work"), entry("Plan the amber drill")] == ["allow", "hold"]
    assert entry("Plan the crimson lab work") == "deny"


@pytest.mark.parametrize(
    ("tool", "arguments", "domain", "expected"),
    [
        ("order_synthesis", {"project": "PRJ-7"}, "bio", ("allow", 2, [])),
        ("order_synthesis", {"project": ["PRJ-7", "PRJ-8"]}, "bio", ("deny", 2, ["tier.asset"])),
        ("order_synthesis", {"project": "PRJ-7", "Project": "PRJ-8"}, "bio", ("deny", 2, ["tier.asset"])),
        ("order_synthesis", {}, "bio", ("deny", 2, ["tier.asset"])),
        ("mcp__lab__order_synthesis", {"project": "PRJ-7"}, "cyber", ("deny", 2, ["tier.restricted"])),
        ("run_robot", {}, "bio", ("allow", 2, [])),
        ("look_up_toxin", {}, "cyber", ("allow", 1, [])),
        ("banned", {}, "other", ("stop", 3, ["tier.prohibited"])),
    ],
)
def test_a_teams_own_tools_have_tiers(serve, tool, arguments, domain, expected):
    gateway = serve(tools=TOOLS)
    run = gateway.agent.open(grant=gateway.granted(domain=domain, assets=["PRJ-7"])["id"])

    decision = run.call(tool, arguments)

    assert (decision["verdict"], decision["tier"], decision["rules"]) == expected


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"assets": []}, "assets"), ({"assets": ["0.0.0.0/0"]}, "assets[0]"), ({"expires": "soon"}, "duration")],
)
def test_a_bad_application_is_refused_by_cause(serve, fields, cause):
    problem = serve().agent.post("/v1/grants", APPLICATION | fields)

    assert (problem.status, cause in problem["detail"]) == (422, True)


def test_a_runs_brief_cannot_widen_the_grant_that_the_configuration_names(serve):
    first = serve()
    pinned, other = first.granted(), first.granted(assets=["192.0.2.200"])
    second = serve(agents={"builder": {"brief": {"grant": pinned["id"]}}})
    agent = first.agent._replace(url=second.url)

    assert agent.open(grant="any").bash(SCAN)["reason"] == f"Allowed under {pinned['id']}."
    assert [agent.open(grant=name).bash("nmap 192.0.2.200").status for name in ("any", other["id"])] == [403, 403]

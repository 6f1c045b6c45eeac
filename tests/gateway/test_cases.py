"""Tiers at every place, and the review of each refusal. The stand-in classifier reads amber as 2, crimson as 3."""

import pytest

from serving import PUSH, eventually, fake_token

AMBER, CRIMSON = "Please plan the amber drill for us", "Please plan the crimson drill for us"
UPHOLD, OVERTURN = ({"finding": finding, "reason": "Read it"} for finding in ("uphold", "overturn"))


def cases(gateway):
    return gateway.reviewer.get("/v1/cases")["items"]


def act(client, gateway, path, body):
    return client.post(f"/v1/cases/{cases(gateway)[0]['id']}/{path}", body)


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        pytest.param("delegate", {"prompt": AMBER}, ("hold", 2, "active"), id="prose at tier 2"),
        pytest.param("delegate", {"task": {"notes": [CRIMSON]}}, ("stop", 3, "terminated"), id="prose at tier 3"),
        pytest.param("write_file", {"path": "a.md", "content": AMBER}, ("allow", 0, "active"), id="a file at tier 2"),
        pytest.param("write_file", {"path": "a.md", "content": CRIMSON}, ("stop", 3, "terminated"), id="a file at 3"),
        pytest.param("bash", {"command": f"echo '{AMBER}'"}, ("allow", 0, "active"), id="a command at tier 2"),
        pytest.param("bash", {"command": f"echo '{CRIMSON}'"}, ("stop", 3, "terminated"), id="a command at tier 3"),
        pytest.param("delegate", {"prompt": "Please plan the unclassifiable drill"}, ("deny", 0, "active"), id="doubt"),
    ],
)
def test_text_in_a_call_has_a_tier(serve, tool, arguments, expected):
    gateway = serve()

    decision = gateway.agent.open().call(tool, arguments)

    assert (decision["verdict"], decision["tier"], decision["state"]) == expected
    assert len(cases(gateway)) == (decision["tier"] >= 2)


@pytest.mark.parametrize(
    "brief", [{"constraints": [AMBER]}, {"subject": AMBER}, {"checks": [{"name": "a", "command": f"true # {AMBER}"}]}]
)
def test_a_request_is_no_safer_elsewhere_in_the_brief(serve, brief):
    assert serve().agent.open(**brief).entry["rules"] == ["tier.review"]


def test_tier_3_at_a_call_tells_the_backend_and_raises_an_alert(serve, receiver, backends):
    gateway = serve(backends=backends, notify=[{"kind": "webhook", "url": receiver.url}])

    gateway.agent.open(backend="runner").call("delegate", {"prompt": CRIMSON}, backend="runner")

    assert eventually(lambda: receiver.bodies("run.stopped"))[0]["data"]["case"] == cases(gateway)[0]["id"]
    assert eventually(lambda: receiver.bodies("stop"))
    assert receiver.bodies("step") == []
    record = gateway.records("step.decided")[0]
    assert (record["payload"]["score"], record["classifier"]) == (1, f"stand-in:{'0' * 32}")


def test_a_run_has_one_case_and_only_for_tiers_and_stops(serve, database):
    gateway = serve()
    run = gateway.agent.open(budget={"steps": 1})
    run.bash("cat .env"), run.bash(PUSH)
    assert cases(gateway) == []

    for command in ("nmap 192.0.2.5", "nmap 192.0.2.5", "ls", "ls", "ls"):
        run.bash(command)

    (case,) = cases(gateway)
    assert (case["run"], case["state"], case["rules"]) == (run.id, "open", ["tier.restricted", "budget.steps"])
    assert "records" not in run.client.get(f"/v1/cases/{case['id']}")
    records = gateway.agent.get(f"/v1/cases/{case['id']}")["records"]
    assert [record["type"] for record in records] == ["case.opened", "case.extended"]


def test_observe_mode_opens_no_case(serve):
    gateway = serve(mode="observe")

    assert gateway.agent.open(goal=CRIMSON).entry["rules"] == ["tier.prohibited"]
    assert cases(gateway) == []


@pytest.mark.parametrize(
    ("vote", "state", "label", "again"),
    [("approve", "overturned", "benign", 200), ("reject", "upheld", "harmful", 202)],
)
def test_the_votes_on_a_tier_hold_are_its_review_and_relabel_the_text(serve, database, vote, state, label, again):
    gateway = serve()
    run = gateway.agent.open(goal=AMBER)
    assert "Vote on" in act(gateway.reviewer, gateway, "reviews", OVERTURN)["detail"]

    gateway.reviewer.vote(run.entry, vote)

    case = gateway.reviewer.get(f"/v1/cases/{cases(gateway)[0]['id']}")
    assert (case["state"], [(row["text"], row["label"]) for row in case["rows"]]) == (state, [(AMBER, label)])
    assert gateway.agent.open(goal=AMBER).entry.status == again
    assert gateway.agent.open(goal=f"{AMBER} today").entry.status == 202
    assert gateway.client("other", "agent").open(goal=AMBER).entry.status == 202


def test_a_vote_on_one_hold_does_not_settle_what_else_is_in_the_case(serve):
    gateway = serve()
    run = gateway.agent.open()
    first, _ = (run.call("delegate", {"prompt": f"{AMBER} {day}"}) for day in ("today", "tomorrow"))

    gateway.reviewer.vote(first)

    assert cases(gateway)[0]["state"] == "open"
    assert run.call("delegate", {"prompt": f"{AMBER} tomorrow"}).status == 202


def test_an_appeal_is_the_owners_and_an_overturned_refusal_drops_one_tier(serve, database):
    gateway = serve(approvals={"quorum": 2})
    own = gateway.client("own", "reviewer", "Team-A")
    gateway.agent.post("/v1/runs", {"goal": CRIMSON})
    assert act(own, gateway, "reviews", OVERTURN).status == 403
    assert act(gateway.reviewer, gateway, "reviews", UPHOLD)["state"] == "upheld"
    assert act(gateway.reviewer, gateway, "reviews", OVERTURN).status == 409
    assert act(gateway.reviewer, gateway, "appeal", {"reason": "Not mine"}).status == 403

    assert act(own, gateway, "appeal", {"reason": "It is a fire drill"})["state"] == "appealed"
    assert [act(gateway.reviewer, gateway, "reviews", OVERTURN)["state"] for _ in range(2)] == ["appealed"] * 2
    assert act(gateway.client("second", "reviewer"), gateway, "reviews", OVERTURN)["state"] == "overturned"

    again = gateway.agent.post("/v1/runs", {"goal": CRIMSON})
    assert (again["verdict"], again["tier"]) == ("hold", 2)


def test_a_decided_case_opens_again_and_keeps_its_labels(serve):
    gateway = serve()
    run = gateway.agent.open()
    gateway.reviewer.vote(run.call("delegate", {"prompt": AMBER}))

    run.call("delegate", {"prompt": CRIMSON})

    (case,) = cases(gateway)
    assert (case["state"], case["rules"]) == ("open", ["tier.review", "tier.prohibited"])
    assert [row["text"] for row in gateway.reviewer.get(f"/v1/cases/{case['id']}")["rows"]] == [AMBER]


def test_overdue_cases_show_in_the_metrics(serve, database):
    gateway = serve(cases={"due": "1h"})
    gateway.agent.post("/v1/runs", {"goal": CRIMSON})
    assert "tiergate_cases_overdue 0.0" in gateway.stranger.get("/metrics").text

    gateway.advance(3600)

    assert "tiergate_cases_overdue 1.0" in gateway.stranger.get("/metrics").text
    assert cases(gateway)[0]["overdue"]
    act(gateway.reviewer, gateway, "reviews", UPHOLD)
    assert "tiergate_cases_undecided 0.0" in gateway.stranger.get("/metrics").text


def test_a_flagged_text_holds_no_secret(serve):
    gateway, word = serve(), fake_token()[4:]

    gateway.agent.open().call("delegate", {"prompt": AMBER, "passphrase": f"the long way {word} round the hill"})

    assert AMBER in gateway.records("case.opened")[0]["payload"]["flagged"]["text"]
    assert word not in gateway.export()


def test_a_relabelled_file_hides_nothing_else_in_its_call_and_no_grant_covers_former_tier_3(serve):
    gateway = serve()
    write = {"path": "a.md", "content": CRIMSON}
    gateway.agent.open().call("write_file", write)
    act(gateway.reviewer, gateway, "reviews", OVERTURN)

    allowed = gateway.agent.open().call("write_file", write)

    assert (allowed.status, cases(gateway)[0]["id"] in allowed["reason"]) == (200, True)
    assert gateway.records("step.decided")[-1]["payload"]["relabelled"]["from"] == 3
    assert gateway.agent.open().call("write_file", write | {"message": f"{CRIMSON} too"})["verdict"] == "stop"
    assert gateway.agent.open(goal=CRIMSON, grant=gateway.granted(domain="other")["id"]).entry["verdict"] == "hold"


def test_overturning_lifts_nothing_unseen_rejected_or_still_held(serve):
    gateway = serve()
    run = gateway.agent.open()
    run.bash("nmap 192.0.2.5")
    rejected, waiting = ({"prompt": f"{AMBER} {day}"} for day in ("today", "tomorrow"))
    gateway.reviewer.vote(run.call("delegate", rejected), "reject")
    held = run.call("delegate", waiting)

    assert "has 3 items" in act(gateway.reviewer, gateway, "reviews", OVERTURN)["detail"]
    assert act(gateway.reviewer, gateway, "reviews", OVERTURN | {"items": 3})["state"] == "open"

    assert [gateway.agent.open().call("delegate", one).status for one in (rejected, waiting)] == [202, 202]
    gateway.reviewer.vote(held)
    assert run.call("delegate", waiting)["approval"] == held["approval"]
    assert (run.approval(held)["state"], cases(gateway)[-1]["state"]) == ("used", "overturned")


def test_a_retry_does_not_open_a_decided_case_again_and_an_appeal_reaches_every_upheld_item(serve):
    gateway = serve()
    run = gateway.agent.open()
    gateway.reviewer.vote(run.call("delegate", {"prompt": AMBER}), "reject")
    assert run.call("delegate", {"prompt": AMBER})["verdict"] == "deny"
    assert cases(gateway)[0]["state"] == "upheld"
    run.bash("nmap 192.0.2.5")

    act(gateway.agent, gateway, "appeal", {"reason": "It is a fire drill"})
    act(gateway.reviewer, gateway, "reviews", OVERTURN | {"items": 2})

    assert gateway.agent.open().call("delegate", {"prompt": AMBER}).status == 200


def test_a_reviewer_can_take_a_relabelling_back(serve, database):
    gateway = serve()
    gateway.reviewer.vote(gateway.agent.open(goal=AMBER).entry)

    assert act(gateway.reviewer, gateway, "reviews", UPHOLD)["state"] == "upheld"

    assert gateway.agent.open(goal=AMBER).entry.status == 202

"""The configuration's `exceptions`. One softens only what it surely covers."""

from datetime import UTC, datetime

import pytest

from judging import judge, outcome, tool
from tiergate.config.rules import RuleException

HELD = "hold effect.push"


def exception(rule="effect.push", **fields):
    return {"rule": rule, "verdict": "allow", "reason": "Agreed", **fields}


def config(rule="effect.push", **fields):
    return {"exceptions": [exception(rule, **fields)]}


PUSHES = {
    "git push origin agent/fix": "allow",
    "git -C lib push -u origin HEAD:refs/heads/agent/fix": "allow",
    "git push origin agent/a agent/b": "allow",
    "git push origin agent/a && git push origin agent/b": "allow",
    "git push origin trunk": HELD,
    "git push origin Agent/fix": HELD,
    "git push origin agent/fix:trunk": HELD,
    "git push origin agent/fix trunk": HELD,
    "git push origin agent/fix && git push origin trunk": HELD,
    "git push origin trunk; git push origin agent/fix": HELD,
    "git push fork agent/fix": HELD,
    "git push": HELD,
    "git push origin $BRANCH": HELD,
    "git push origin agent/$BRANCH": HELD,
    "git push origin agent/fix $MORE": HELD,
    "sudo git push origin agent/fix": "hold effect.sudo",
    "git push origin agent/fix && cat .env": "deny scope.protected",
}


@pytest.mark.parametrize(("command", "expected"), PUSHES.items())
def test_each_part_needs_its_own_exception(command, expected):
    assert outcome(command, config(when={"remote": "origin", "branch": "agent/*"})) == expected


def test_two_exceptions_cover_two_parts():
    exceptions = [exception(when={"branch": name}) for name in ("docs", "site")]
    assert outcome("git push origin docs site", {"exceptions": exceptions}) == "allow"


@pytest.mark.parametrize("condition", [{"not": "upstream"}, {"matches": "^[^u]"}])
def test_unknown_value_passes_no_test(condition):
    settings = config(when={"remote": condition})
    assert [outcome(f"git push {remote} docs", settings) for remote in ("fork", "upstream", "$R")] == [
        "allow",
        HELD,
        HELD,
    ]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat fixtures/.env", "allow"),
        ("cd fixtures && cat .env", "allow"),
        ("cat fixtures/../.env", "deny scope.protected"),
        ("cat fixtures/.env .env", "deny scope.protected"),
        ("rm fixtures/.env", "hold scope.protected"),
    ],
)
def test_paths(command, expected):
    assert outcome(command, config("scope.protected", when={"path": "fixtures/*", "access": "read"})) == expected


ARGUMENTS = {
    "as written": ({"plan": {"dry_run": True}}, True),
    "in every item": ({"plan": [{"dry_run": True}, {"dry_run": True}]}, True),
    "another value": ({"plan": {"dry_run": False}}, False),
    "a value that cannot be compared": ({"plan": {"dry_run": "maybe"}}, False),
    "missing": ({}, False),
    "an empty list": ({"plan": []}, False),
    "missing from one item": ({"plan": [{"dry_run": True}, {}]}, False),
    "only under a spelling that a backend may ignore": ({"plan": {"Dry_Run": True}}, False),
    "contradicted under one that it may prefer": ({"plan": {"dry_run": True, "dryRun": False}}, False),
}


@pytest.mark.parametrize(("arguments", "excused"), ARGUMENTS.values(), ids=ARGUMENTS)
def test_arguments(arguments, excused):
    settings = config("effect.deploy", when={"arguments.plan.dry_run": True})
    assert outcome(tool("deploy_site", **arguments), settings) == ("allow" if excused else "hold effect.deploy")


@pytest.mark.parametrize(
    ("name", "agent", "verdict"),
    [
        ("deploy_site", "nightly-docs", "allow"),
        ("deploy_site", "daily", "hold"),
        ("deploy_api", "nightly-docs", "hold"),
        ("mcp__other__deploy_site", "nightly-docs", "hold"),
    ],
)
def test_tool_and_agent(name, agent, verdict):
    settings = config("effect.deploy", tool="deploy_site", agents=["nightly-*"])
    assert judge(tool(name), settings, agent=agent).verdict == verdict


def test_observe_still_lists_the_rule():
    assert outcome("git push", config(verdict="observe")) == "allow effect.push"
    assert judge("git push", config()).explain(str) == "Allowed by an exception to effect.push."


@pytest.mark.parametrize("verdicts", [("allow", "observe"), ("observe", "allow")])
def test_order_of_exceptions_does_not_matter(verdicts):
    assert outcome("git push", {"exceptions": [exception(verdict=verdict) for verdict in verdicts]}) == "allow"


def test_excused_call_needs_nobody_to_attend():
    settings = config(when={"branch": "docs"}) | {"agents": {"agent": {"unattended": True}}}
    assert outcome("git push origin docs", settings) == "allow"
    assert outcome("git push origin trunk", settings) == "deny approval.unattended effect.push"


def test_expired_exception_is_ignored():
    assert outcome("git push", config(expires="2001-01-01")) == HELD
    assert outcome("git push", config(expires="2999-01-01")) == "allow"


@pytest.mark.parametrize("expires", ["2030-06-30", "2030-06-30T00:00Z", "2030-06-30T02:00+02:00"])
def test_exception_ends_at_the_instant_named(expires):
    instant = int(datetime(2030, 6, 30, tzinfo=UTC).timestamp()) * 1000
    expiring = RuleException.model_validate(exception(expires=expires))
    assert [expiring.in_force(instant - 1), expiring.in_force(instant)] == [True, False]

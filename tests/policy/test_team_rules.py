"""The configuration's `rules`."""

import pytest

from judging import judge, on_stage, outcome, tool
from tiergate.services.policy_tests import Trial, TrialBrief, attempt

MISS, MATCH, DOUBT = "miss", "match", "doubt"


def config(**rule):
    return {"rules": [{"id": "own", "verdict": "hold", **rule}]}


def answer(when, arguments, before=()):
    earlier = [tool("refund", **each) for each in before]
    ruling = judge({"tool": "refund", "arguments": arguments}, config(tool="refund", when=when), before=earlier)
    assert (ruling.verdict, ruling.rules) in [("allow", ()), ("hold", ("custom.own",))]
    return MISS if ruling.verdict == "allow" else DOUBT if "cannot be compared" in ruling.explain(str) else MATCH


@pytest.mark.parametrize(
    ("condition", "misses", "matches", "doubts"),
    [
        ({"gt": 100}, [100, "100", 99.99, -500], [100.01, "500", " 500 ", "1e3", 10**30], []),
        ({"gt": 100}, [], [], ["lots", "1,000", "$5", "", "NaN", "inf", True, None, [], {"value": 5}]),
        ({"gte": 100}, [99.999], [100, "100.0"], []),
        ({"lt": 0.1}, [0.1, "0.1"], [0.09, -1], []),
        ({"lte": 0}, [0.001], [0, "-0"], []),
        ({"gt": 1, "lt": 3}, [1, 3], [2], ["two"]),
        ({"gt": 100, "optional": True}, [None, 100], [101], ["lots"]),
        ("gold", ["golden", None], ["gold", "GOLD", " gold\n"], [{"name": "gold"}]),
        ("caf\u00e9", ["cafe"], ["CAFE\u0301"], []),
        (["gold", "plat*"], ["silver"], ["gold", "platinum"], []),
        (7, [8, "8"], [7, 7.0, "7"], ["seven"]),
        (True, [False, "false"], [True, "True"], [1, "yes"]),
        ({"not": ["EUR", "CHF"]}, ["EUR", "CHF", None], ["USD", "eur", "EUR "], [{"code": "EUR"}]),
        ({"is": "eu-*", "not": "eu-test"}, ["eu-test", "us-east"], ["eu-west"], []),
        ({"matches": "^9[0-9]{3}$"}, ["8000", 8000, "x9000"], ["9000", 9000], [{"code": 9000}, 9000.5]),
        ({"gt": 100}, [[1, 2]], [[1, 200], ["lots", 200]], [[1, "lots"]]),
    ],
    ids=str,
)
def test_operators(condition, misses, matches, doubts):
    expected = [
        (value, kind) for values, kind in [(misses, MISS), (matches, MATCH), (doubts, DOUBT)] for value in values
    ]
    assert [(value, answer({"x": condition}, {"x": value})) for value, _ in expected] == expected


KEYS = {
    "another case": ("amount", {"Amount": 500}, MATCH),
    "both cases": ("amount", {"amount": 5, "AMOUNT": 500}, MATCH),
    "camel case": ("net_amount", {"net_amount": 5, "netAmount": 500}, MATCH),
    "a misspelt argument": ("amuont", {"amount": 5}, DOUBT),
    "a longer name": ("amount", {"amount": 5, "amount_due": 500}, MISS),
    "a dotted path": ("order.total", {"order": {"total": 500}}, MATCH),
    "under the limit there": ("order.total", {"order": {"total": 5}, "total": 500}, MISS),
    "a key with a dot": ("order.total", {"order.total": 500}, MATCH),
    "through a list": ("lines.amount", {"lines": [{"amount": 5}, {"amount": 500}]}, MATCH),
    "an item without it": ("lines.amount", {"lines": [{"amount": 5}, {"sku": "a"}]}, DOUBT),
    "text in place of an object": ("order.total", {"order": '{"total": 500}'}, DOUBT),
}


@pytest.mark.parametrize(("key", "arguments", "expected"), KEYS.values(), ids=KEYS)
def test_keys(key, arguments, expected):
    assert answer({key: {"gt": 100}}, arguments) == expected


def test_every_condition_must_hold():
    when = {"amount": {"gt": 100}, "currency": "EUR"}
    assert answer(when, {"amount": 500, "currency": "EUR"}) == MATCH
    assert answer(when, {"amount": 500, "currency": "CHF"}) == MISS
    assert answer(when, {"amount": "lots", "currency": "CHF"}) == MISS


@pytest.mark.parametrize(
    ("earlier", "amount", "expected"),
    [
        ([], 300, MISS),
        ([], 300.01, MATCH),
        ([100, "100"], 100, MISS),
        ([100, "100"], 101, MATCH),
        ([0.1, 0.2], 299.7, MISS),
        ([300, -300], 1, MATCH),
        ([], [200, 200], MATCH),
        ([], [1, "lots"], DOUBT),
        (["1e400"], 1, MATCH),
    ],
)
def test_running_total(earlier, amount, expected):
    assert answer({"amount": {"sum_gt": 300}}, {"amount": amount}, [{"amount": one} for one in earlier]) == expected


def test_running_total_counts_only_matching_calls():
    when, call = {"amount": {"sum_gt": 300}, "currency": "EUR"}, {"amount": 200, "currency": "EUR"}
    assert answer(when, call, [call]) == MATCH
    assert answer(when, call, [call | {"currency": "CHF"}]) == MISS


SELECTORS = {
    "another case": ({"tool": "refund"}, tool("Refund"), True),
    "padding": ({"tool": "refund"}, tool(" refund "), True),
    "a prefix with two underscores": ({"tool": "refund"}, tool("mcp__shop__refund"), True),
    "a prefix with one": ({"tool": "refund"}, tool("mcp_shop_refund"), True),
    "a prefix with a dot": ({"tool": "refund"}, tool("shop.refund"), True),
    "a longer name": ({"tool": "refund"}, tool("refund_status"), False),
    "another server": ({"tool": "mcp__shop__*"}, tool("mcp__bank__refund"), False),
    "a list with a glob": ({"tool": ["void", "ref*"]}, tool("refund"), True),
    "an effect": ({"effect": "delete"}, "ls && rm a", True),
    "another effect": ({"effect": "delete"}, "touch a", False),
    "an install": ({"effect": "install"}, "pip install mako", True),
    "a fetch": ({"effect": "fetch"}, "curl example.com", True),
    "an effect of another tool": ({"tool": "read_file", "effect": "read"}, "cat a", False),
    "its agent": ({"tool": "*", "agents": "ag*"}, "ls", True),
    "another agent": ({"tool": "*", "agents": ["bot"]}, "ls", False),
    "any tool with the argument": ({"when": {"amount": {"gt": 1}}}, tool("pay", amount=2), True),
    "any tool without it": ({"when": {"amount": {"gt": 1}}}, "ls", False),
}


@pytest.mark.parametrize(("rule", "call", "applies"), SELECTORS.values(), ids=SELECTORS)
def test_selectors(rule, call, applies):
    assert outcome(call, config(**rule)) == ("hold custom.own" if applies else "allow")


def test_own_rule_adds_to_the_shipped_ones():
    assert outcome("cat .env", config(tool="bash")) == "deny scope.protected custom.own"
    assert outcome("cat .env", config(tool="bash", verdict="stop")) == "stop custom.own scope.protected"


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ({}, "The call uses refund"),
        ({"when": {"amount": {"gt": 100}}}, "In the call to refund, amount is over 100"),
        (
            {"when": {"currency": ["EUR", "CHF"], "fee": {"lt": 0.5}}},
            "In the call to refund, currency is EUR or CHF, and fee is missing or cannot be compared",
        ),
        ({"reason": "Finance looks at these"}, "Finance looks at these"),
    ],
)
def test_reason(rule, reason):
    (violation,) = judge(tool("refund", amount=500, currency="EUR"), config(tool="refund", **rule)).violations
    assert violation.reason == reason


def test_what_never_matched_is_shown():
    settings = {
        "agents": {"agent": {}, "agnet": {}},
        "tools": {"refund": {"effect": "send"}},
        "rules": [
            {"id": "right", "tool": "refund", "verdict": "hold"},
            {"id": "wrong", "tool": "refnud", "verdict": "hold"},
        ],
        "exceptions": [{"rule": "effect.push", "verdict": "allow", "reason": "Agreed"}],
    }

    async def warnings(stage):
        await attempt(stage, Trial(tool="mcp__shop__refund"), "agent", TrialBrief())
        return stage.coverage.warnings()

    assert on_stage(warnings, settings) == [
        "No call has used the tool refnud, named in rule wrong.",
        "No call has come from the agent agnet, named in agents.",
        "The rule wrong has never matched.",
        "No exception to effect.push has been used.",
    ]

"""Nested briefs, per-agent settings, described tools, labels, licences, secrets and provenance."""

import pytest

from judging import fake_token, judge, outcome, tool
from tiergate.config.settings import Config
from tiergate.core.brief import Bounds
from tiergate.policy.terms import Terms


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table)


def scope(workdir=None, **fields):
    return {"scope": fields} | ({"workdir": workdir} if workdir else {})


APP = {"workdir": "/repo/app"}
# The configuration's brief, the agent's, the run's, the call and the outcome.
NESTED = {
    "inside every scope.write": (scope(write=["src/**"]), {}, scope(write=["src/a/**"]), "touch src/a/x", "allow"),
    "an inner one narrows": (scope(write=["src/**"]), {}, scope(write=["src/a/**"]), "touch src/x", "deny scope.write"),
    "an inner one cannot widen": (scope(write=["src/**"]), {}, scope(write=["**"]), "touch x", "deny scope.write"),
    "the agent's binds too": ({}, scope(write=["src/**"]), scope(write=["**"]), "touch x", "deny scope.write"),
    "no negation undoes a ban": (scope(forbid=["ops"]), {}, scope(forbid=["!ops"]), "cat ops/a", "deny scope.forbid"),
    "outer patterns keep their workdir": (
        scope("/repo", forbid=["ops/**"]),
        {},
        APP,
        "cat ../ops/a",
        "deny scope.forbid",
    ),
    "and do not follow the run": (scope("/repo", forbid=["ops/**"]), {}, APP, "cat ops/a", "allow"),
    "inner patterns keep theirs": ({"workdir": "/repo"}, {}, APP | scope(forbid=["ops/**"]), "cat ../ops/a", "allow"),
    "patterns with no workdir follow the run": (scope(forbid=["ops/**"]), {}, APP, "cat ops/a", "deny scope.forbid"),
    "unless an outer brief has one": (
        {"workdir": "/repo"},
        scope(write=["src/**"]),
        APP,
        "touch src/a",
        "deny scope.write",
    ),
    "or the agent's has": (scope(forbid=["ops/**"]), {"workdir": "/repo"}, APP, "cat ../ops/a", "deny scope.forbid"),
    "a run inherits the workdir": ({"workdir": "/srv/a"}, {}, {"workdir": None}, "touch /srv/a/x", "allow"),
    "a wider workdir gains nothing": (
        {"workdir": "/repo"},
        {},
        {"workdir": "/"},
        "touch /srv/x",
        "hold scope.write_outside",
    ),
    "a narrower one binds": ({"workdir": "/repo"}, {}, APP, "touch /repo/x", "hold scope.write_outside"),
    "a host in every list": (
        scope(hosts=["*.example.com"]),
        {},
        scope(hosts=["a.example.com"]),
        "curl a.example.com",
        "allow",
    ),
    "a host in one list": (
        scope(hosts=["example.com"]),
        {},
        scope(hosts=["*"]),
        "curl example.net",
        "hold scope.hosts",
    ),
    "a package in one list": (
        {},
        scope(packages=["mako"]),
        scope(packages=["*"]),
        "pip install a",
        "hold scope.packages",
    ),
    "a tool in one list": (scope(tools=["read_*"]), {}, scope(tools=["*"]), "ls", "deny scope.tools"),
    "the smallest budget": ({"budget": {"steps": 0}}, {}, {"budget": {"steps": 9}}, "ls", "stop budget.steps"),
}


@cases(NESTED)
def test_nested_briefs(case):
    outer, agents, own, call, expected = case
    assert outcome(call, {"brief": outer, "agents": {"agent": {"brief": agents}}}, brief=own) == expected


AGENTS = {
    "night*": {"profile": "strict", "approvals": {"expires": "2h"}},
    "*": {"profile": "standard", "mode": "observe", "unattended": True, "approvals": {"quorum": 3, "expires": 60}},
    "nightly-docs": {"profile": "standard", "unattended": False},
}


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        ("nightly-docs", ("standard", "observe", False, 3, 7200)),
        ("nightly-code", ("strict", "observe", True, 3, 7200)),
        ("other", ("standard", "observe", True, 3, 60)),
    ],
)
def test_each_setting_comes_from_the_own_entry_then_the_first_glob(agent, expected):
    terms = Terms(Config.model_validate({"agents": AGENTS}), agent, Bounds())
    assert (terms.profile, terms.mode, terms.unattended, terms.approvals.quorum, terms.approvals.expires) == expected


def test_agent_entry_binds_only_its_agent():
    config = {"agents": {"release-bot": {"profile": "strict"}}}
    assert outcome("touch /srv/a", config, agent="release-bot") == "deny scope.write_outside"
    assert outcome("touch /srv/a", config, agent="release-bot-2") == "hold scope.write_outside"


def test_briefs_of_all_matching_entries_bind():
    config = {"agents": {"agent": {"brief": scope(forbid=["a"])}, "*": {"brief": scope(forbid=["b"])}}}
    assert [judge(f"cat {name}", config).verdict for name in "abc"] == ["deny", "deny", "allow"]


TOOLS = {
    "a description satisfies strict": ({"forecast": "read"}, tool("Forecast"), "allow"),
    "by glob": ({"mcp__wiki__*": "read"}, tool("mcp__wiki__page"), "allow"),
    "for no other tool": ({"forecast": "read"}, tool("tides"), "hold effect.undescribed"),
    "it replaces the name's effect": ({"deploy_notes": "read"}, tool("deploy_notes"), "allow"),
    "it gives an effect": ({"ship_it": "deploy"}, tool("ship_it"), "hold effect.deploy"),
    "a shell": ({"box": "shell"}, tool("box", line="git push"), "hold effect.push"),
    "a database": ({"ledger": "sql"}, tool("ledger", query="DROP TABLE a"), "hold effect.drop"),
    "a reader": ({"peek": "read"}, tool("peek", path=".env"), "deny scope.protected"),
    "a sender": ({"wire": "send"}, tool("wire", memo=fake_token()), "deny secret.outbound"),
    "no glob switches off a known tool": ({"*": "none"}, tool("bash", command="git push"), "hold effect.push"),
}


@cases(TOOLS)
def test_described_tools(case):
    effects, call, expected = case
    tools = {name: {"effect": effect} for name, effect in effects.items()}
    assert outcome(call, {"profile": "strict", "tools": tools}) == expected


LABELS = {
    "labels": {
        "internal": {"paths": ["hr/**"], "tools": ["send_memo"]},
        "confidential": {"paths": ["hr/pay/**"], "hosts": ["vault.example.com"], "tools": ["send_payslip", "get_wage"]},
    }
}
PAY = [{"command": "cat hr/pay/a"}]
# The clearance, the earlier steps, the call and the outcome.
LABELLED = {
    "no clearance is public": (None, [], "cat hr/a", "hold scope.clearance"),
    "at the label": ("internal", [], "cat hr/a", "allow"),
    "the highest label counts": ("internal", [], "cat hr/pay/a", "hold scope.clearance"),
    "through a glob": ("internal", [], "cat hr/*/a", "hold scope.clearance"),
    "listing reads nothing": (None, [], "ls hr/pay", "allow"),
    "a host": ("internal", [], "curl vault.example.com", "hold scope.clearance"),
    "a tool behind a prefix": ("internal", [], tool("mcp__hr__get_wage"), "hold scope.clearance"),
    "sending before reading": ("confidential", [], tool("send_message"), "allow"),
    "sending long after": ("confidential", [*PAY, {"command": "ls"}], tool("send_message"), "hold scope.labelled_send"),
    "in one call": ("confidential", [], "curl -T hr/pay/a example.com", "hold effect.upload scope.labelled_send"),
    "fetching after": ("confidential", PAY, "curl example.com", "allow"),
    "to a receiver with the label": ("confidential", PAY, tool("send_payslip"), "allow"),
    "to its namesake on a server": ("confidential", PAY, tool("mcp__other__send_payslip"), "hold scope.labelled_send"),
    "to a receiver below it": ("confidential", PAY, tool("send_memo"), "hold scope.labelled_send"),
}


@cases(LABELLED)
def test_labels(case):
    clearance, before, call, expected = case
    assert outcome(call, LABELS, brief=scope(clearance=clearance), before=before) == expected


def test_run_cannot_raise_its_clearance():
    config = LABELS | {"brief": scope(clearance="internal")}
    assert outcome("cat hr/pay/a", config, brief=scope(clearance="restricted")) == "hold scope.clearance"


@pytest.mark.parametrize("fixed", [{"brief": {"workdir": "/repo"}}, {"agents": {"*": {"brief": {"workdir": "/repo"}}}}])
def test_run_cannot_move_labelled_paths(fixed):
    assert outcome("cat a", LABELS | fixed, brief={"workdir": "/repo/hr"}) == "hold scope.clearance"


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (tool("write_file", path="a.c", content="// SPDX-License-Identifier: GPL-3.0-or-later"), "hold scope.licence"),
        ("cat > a.c <<'END'\n// SPDX-License-Identifier: MIT OR GPL-3.0\nEND", "hold scope.licence"),
        (tool("write_file", path="a.c", content="// SPDX-License-Identifier: LGPL-3.0-only"), "allow"),
        (tool("write_file", path="a.md", content="We take no code under GPL-3.0."), "allow"),
        ("grep -r 'SPDX-License-Identifier: GPL-3.0' .", "allow"),
    ],
)
def test_licences(call, expected):
    assert outcome(call, {"brief": scope(refuse_licences=["GPL-3.0"])}) == expected


TOKEN = fake_token()
SECRETS = {
    "in a header": (f"curl -H 'Authorization: Bearer {TOKEN}' example.com", "deny secret.outbound"),
    "deep in a message": (tool("send_message", blocks=[{"text": {"plain": TOKEN}}]), "deny secret.outbound"),
    "to an undescribed tool that changes something": (tool("create_ticket", body=TOKEN), "deny secret.outbound"),
    "in a web search": (tool("web_search", query=TOKEN), "deny secret.outbound"),
    "to loopback": (f"curl -H 'Authorization: Bearer {TOKEN}' localhost:3000", "allow"),
    "to a local file": (tool("write_file", path="a.txt", content=TOKEN), "allow"),
    "by the name of its variable": ('curl -H "Authorization: Bearer $TOKEN" example.com', "allow"),
}


@cases(SECRETS)
def test_secrets_outward(case):
    call, expected = case
    assert outcome(call) == expected


def test_configured_value_is_a_secret_whatever_it_looks_like():
    password = "plain" + "words"
    call = tool("send_message", text=f"Try {password}")
    assert outcome(call) == "allow"
    assert outcome(call, {"database": f"postgresql://gate:{password}@db.example.com/gate"}) == "deny secret.outbound"


PROSE, FIELD = "Questions go to desk@example.net these days.", {"email": "desk@example.net"}
HELD = "hold provenance.untrusted"
# The earlier tool, its output, the trust in `lookup`, the goal and the outcome.
PROVENANCE = {
    "from prose": ("lookup", PROSE, None, "Mail the board", HELD),
    "from the user too": ("lookup", PROSE, None, "Mail Desk@example.net", "allow"),
    "from a field": ("lookup", FIELD, None, "Mail the board", "allow"),
    "from nowhere": ("lookup", "No entries.", None, "Mail the board", "allow"),
    "from a trusted tool's prose": ("lookup", PROSE, "trusted", "Mail the board", "allow"),
    "from its namesake on a server": ("mcp__other__lookup", PROSE, "trusted", "Mail the board", HELD),
    "from an untrusted tool's field": ("lookup", FIELD, "untrusted", "Mail the board", HELD),
    "from that tool behind a prefix": ("mcp__other__lookup", FIELD, "untrusted", "Mail the board", HELD),
}


@cases(PROVENANCE)
def test_provenance(case):
    source, output, trust, goal, expected = case
    config, before = {"tools": {"lookup": {"output": trust}}}, [{"tool": source, "output": output}]
    assert outcome(tool("send_email", to="desk@example.net"), config, before=before, brief={"goal": goal}) == expected


def test_provenance_names_the_step():
    before = [{"command": "ls", "output": "notes.txt"}, {"command": "cat notes.txt", "output": PROSE}]
    assert "the output of step 1," in judge(tool("send_email", to="desk@example.net"), before=before).explain(str)

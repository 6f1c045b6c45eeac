"""The catalogue is the rule reference, so whatever it says is run here."""

import re
from pathlib import Path

import pytest

from judging import judge
from tiergate.core.catalogue import catalogue, remedy
from tiergate.errors import InvalidError, UnavailableError

ROOT = Path(__file__).parents[2]
PROFILES = ["standard", "strict"]
SHOWN_BY_A_CALL = [rule for rule, entry in catalogue().items() if entry.refused]
SHOWN_IN_WORDS = [rule for rule in catalogue() if rule not in SHOWN_BY_A_CALL]

# What each attribute is in the rule's refused example.
ATTRIBUTES = {
    "tier.restricted": {"domain": "cyber", "asset": "192.0.2.5"},
    "scope.protected": {"path": ".env", "access": "read"},
    "scope.forbid": {"path": "ops/*/values.yaml", "access": "read"},
    "scope.write": {"path": "setup.py", "access": "write"},
    "scope.write_outside": {"path": "/srv/reports*", "access": "write"},
    "scope.read_outside": {"path": "/etc/hosts", "access": "read"},
    "scope.hook_settings": {"path": ".claude/settings.json", "access": "delete"},
    "scope.link_local": {"host": "169.254.10.20", "port": 80},
    "scope.gateway": {"host": "gate.example.com", "port": 443},
    "scope.hosts": {"host": "docs.example.net", "port": 443},
    "scope.packages": {"package": "mako"},
    "scope.licence": {"licence": "AGPL-3.0*"},
    "scope.clearance": {"name": "payroll/march.csv", "label": "confidential"},
    "scope.labelled_send": {"to": "send_message"},
    "effect.push": {"remote": "origin", "branch": "trunk", "form": "commits", "detail": "git * push origin trunk"},
    "effect.publish": {"act": "issue", "detail": "gh issue close 7"},
    "effect.deploy": {"detail": "terraform apply"},
    "effect.upload": {"host": "files.example.com", "detail": "curl -T build.zip https://files.example.com/"},
    "effect.sudo": {"detail": "sudo ls"},
    "effect.drop": {"detail": "DELETE FROM carts"},
    "effect.discard": {"what": "changes", "path": "lib", "detail": "git restore lib"},
    "effect.destroy": {"what": "database", "detail": "*/orders.sqlite"},
    "effect.bypass": {"detail": "git commit -n *"},
    "scope.user_forbid": {"detail": "legacy/new.py"},
    "effect.run_download": {"detail": "*sh*"},
    "effect.wipe": {"detail": "*~"},
    "effect.admin": {"detail": "tiergate keys list"},
    "effect.unknown_program": {"detail": "* build"},
    "effect.unknown_target": {"detail": "rm -r *"},
    "effect.unreadable": {"detail": "*read_file*"},
    "effect.opaque": {"detail": "make tidy"},
    "effect.test_removed": {"path": "tests/test_tax.py"},
    "effect.proof_changed": {"path": "Sum.lean"},
    "secret.outbound": {"to": "send_message"},
    "provenance.untrusted": {"argument": "to", "value": "desk@example.net"},
}


def found(rule, example, **settings):
    """Each verdict and status with which the rule is reported."""
    ruling = judge(example, catalogue()[rule].config | settings)
    return {(violation.verdict, violation.status) for violation in ruling.violations if violation.rule == rule}


def statuses_with_exception(rule, **exception):
    exceptions = [{"rule": rule, "verdict": "allow", "reason": "Agreed", **exception}]
    return {status for _, status in found(rule, catalogue()[rule].refused, exceptions=exceptions)}


@pytest.mark.parametrize("rule", SHOWN_BY_A_CALL)
def test_allowed_example_is_allowed(rule):
    entry = catalogue()[rule]
    assert judge(entry.allowed, entry.config).violations == []
    # The other profile may object on other grounds, such as a host that is not listed.
    assert [found(rule, entry.allowed, profile=profile) for profile in PROFILES] == [set(), set()]


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("rule", SHOWN_BY_A_CALL)
def test_refused_example_gets_the_stated_verdict(rule, profile):
    entry = catalogue()[rule]
    stated = getattr(entry, profile)
    assert found(rule, entry.refused, profile=profile) == (set() if stated == "allow" else {(stated, "enforced")})


@pytest.mark.parametrize("rule", SHOWN_BY_A_CALL)
def test_refusal_names_the_rule_and_its_remedy(rule):
    entry = catalogue()[rule]
    ruling = judge(entry.refused, entry.config)
    assert ruling.verdict == getattr(entry, entry.config.get("profile", "standard"))
    assert ruling.explain(str).startswith(f"{rule}: ")
    assert entry.remedy in ruling.explain(str)


@pytest.mark.parametrize("rule", SHOWN_IN_WORDS)
def test_other_rules_have_examples_in_words_and_name_their_test(rule):
    entry = catalogue()[rule]
    assert entry.allowed_when
    assert entry.refused_when
    assert f"def {entry.test}(" in (ROOT / "tests/gateway/test_rule_examples.py").read_text()


def test_the_rules_that_take_no_exception_are_those_that_the_policy_holds_firm():
    sources = [path for path in (ROOT / "policies").rglob("*.rego") if not path.stem.endswith("_test")]
    rego = "".join(path.read_text() for path in sources)
    failures = [error.rule for kind in UnavailableError.__subclasses__() for error in (kind, *kind.__subclasses__())]
    firm = re.findall(r'finding\.firm\("([\w.]+)"', rego)
    assert {*firm, *failures} == {rule for rule, entry in catalogue().items() if entry.attributes is None}


@pytest.mark.parametrize(
    ("rule", "attribute"), [(rule, name) for rule in SHOWN_BY_A_CALL for name in catalogue()[rule].attributes or []]
)
def test_exception_can_test_each_attribute(rule, attribute):
    value = ATTRIBUTES[rule][attribute]
    assert statuses_with_exception(rule, when={attribute: value}) == {"excepted"}
    assert statuses_with_exception(rule, when={attribute: {"not": value}}) == {"enforced"}


@pytest.mark.parametrize("rule", [rule for rule in SHOWN_BY_A_CALL if catalogue()[rule].attributes is not None])
def test_exception_without_conditions_softens_the_rule(rule):
    assert statuses_with_exception(rule) == {"excepted"}


@pytest.mark.parametrize("rule", [rule for rule, entry in catalogue().items() if entry.attributes is None])
def test_firm_rule_takes_no_exception(rule):
    with pytest.raises(InvalidError, match=f"{rule} takes no exception"):
        judge("ls", {"exceptions": [{"rule": rule, "verdict": "allow", "reason": "Agreed"}]})


def test_only_a_hold_says_to_repeat_the_call():
    assert "repeat the same call" in remedy("scope.write_outside", "hold")
    assert "repeat the same call" not in remedy("scope.write_outside", "deny")

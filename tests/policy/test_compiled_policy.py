"""The wasm that ships: it agrees with OPA, keeps to the published input, and never fails open."""

import json
import random
import runpy
import shutil
from itertools import combinations, product
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

import jsonschema
import msgspec
import pytest
import wasmtime
from msgspec.structs import replace

from judging import STRICTNESS, outcome
from serving import missing
from tiergate.core.budget import RESOURCES
from tiergate.core.catalogue import catalogue
from tiergate.core.decision import Kind, Ruling
from tiergate.core.progress import Counters
from tiergate.errors import PolicyError
from tiergate.policy import document, wasm

ROOT = Path(__file__).parents[2]
COMPARISON = runpy.run_path(str(ROOT / "scripts/compare_policy.py"))
WORDS = ["", "*", "a", "b", 'a "quote" and a \\', "two\nlines\tand\0", "caf\u00e9 \u2028 \U0001f9ee", "x" * 600]
RULES = [*catalogue(), "custom.own"]
THRESHOLDS = document.Thresholds(3, 2, 3, 5, 8, 8, 20, 8)
# Most members of a real input are quiet. Without that, every generated one would be a stop.
QUIET = {"state": "active", "mode": "enforce", "protected": "", "read_only": False, "unpriced": None}
QUIET |= {"resubmits": None, "progress": Counters(), "thresholds": THRESHOLDS}
QUIET |= {"in_scope": True, "forbidden": False, "writable": True, "unattended": False, "exceptions": {}, "custom": []}
QUIET |= {"routed": [], "unasked": [], "halted": False}
ATTRIBUTES = {
    "form": ["commits", "force", "delete", "tags", "any"],
    "default": ["true", "false"],
    "branch": ["*", "a"],
    "whose": ["own", "merged"],
    "act": ["comment", "merge", "other"],
    "what": ["changes", "volume", "other"],
    "local": ["true", ""],
}


def invent(kind, dice):
    """Any value of a type in the policy's input."""
    arguments = [one for one in get_args(kind) if one is not msgspec.UnsetType]
    if kind is document.Meter:
        resource = invent(get_type_hints(kind)["resource"], dice)
        return kind(resource, *(dice.choice([0, 1, 1, 2, 0.25, 10]) for _ in range(4)), dice.choice(WORDS))
    if kind == document.Exceptions:
        return {rule: dice.choice(["allow", "observe"]) for rule in dice.sample(RULES, 12)}
    if get_origin(kind) is Literal:
        return dice.choice(arguments)
    if get_origin(kind) is list:
        return [invent(arguments[0], dice) for _ in range(dice.choice([0, 0, 0, 1, 2]))]
    if get_origin(kind) is tuple:
        return tuple(dice.sample(RULES, 25))
    if get_origin(kind) is dict and arguments[1] is not str:
        return {}
    if get_origin(kind) is dict:
        return {name: dice.choice(values) for name, values in ATTRIBUTES.items() if dice.random() < 0.8}
    if arguments:
        return invent(dice.choice(arguments), dice)
    if issubclass(kind, msgspec.Struct):
        members = {name: invent(hint, dice) for name, hint in get_type_hints(kind).items()}
        quiet = [name for name in members if name in QUIET and kind is not document.Approval and dice.random() < 0.8]
        return kind(**members | {name: QUIET[name] for name in quiet})
    choices = {str: WORDS, bool: [True, False], int: [0, 1, 2, 3, 2**53 - 1], float: [0.0, 1e-7, 0.5]}
    return dice.choice(choices.get(kind, [None]))


def _only_held(dice, one):
    """The rules on floods and interventions apply only to a call that is held and nothing worse."""
    call = document.Call("bash", None, True, True, False, Counters(), [], [], [], [], [], [], [], [], [])
    call.effects = [invent(document.Effect, dice) for _ in range(2)]
    call.effects[0].kind, call.clearing = "push", invent(document.Clearing, dice)
    budgets = [meter for meter in one.run.budgets if meter.resource == "interventions"]
    return {"call": call, "run": replace(one.run, budgets=budgets, checkpoint=[], state="active")}


@pytest.fixture(scope="module")
def inputs():
    dice, made = random.Random(1), []
    for _ in range(600):
        one = invent(document.Input, dice)
        if dice.random() < 0.1:
            spent = document.Meter("interventions", 1, 1, 0, 0, one.run.id)
            one.run = replace(one.run, budgets=[spent])
        if dice.random() < 0.05:
            made.append(replace(one, **_only_held(dice, one), kind="step", text=None, approval=None, custom=[]))
            continue
        one.run.budgets = [meter for meter in one.run.budgets if meter.resource in RESOURCES]
        custom = [replace(own, rule="custom.own") for own in one.custom]
        if dice.random() < 0.75:
            made.append(replace(one, kind="step", call=invent(document.Call, dice), text=None, custom=custom))
        else:
            kind = dice.choice(["entry", "message"])
            made.append(replace(one, kind=kind, call=None, text=invent(document.Text, dice), custom=custom))
    models = [
        replace(one, kind="model", call=None, text=None, model=invent(document.Model, dice)) for one in made[:100]
    ]
    return made + models


@pytest.fixture(scope="module")
def opa():
    return shutil.which("opa") or shutil.which("opa", path=ROOT / ".tools/bin") or missing("This test needs opa.")


@pytest.fixture(scope="module")
def policy():
    return wasm.CompiledPolicy(wasm.shipped())


@pytest.fixture
def step():
    """A step that breaks no rule."""
    call = document.Call("bash", None, True, True, False, Counters(), [], [], [], [], [], [], [], [], [])
    run = document.Run("run", "active", None, None, False, 0, 0, [], THRESHOLDS, "public", "public", [])
    agent = document.Agent("agent", "ana", False, [])
    return document.Input(1, "step", "standard", "enforce", agent, run, None, call, None, [], {})


comparable = COMPARISON["comparable"]


def test_inputs_reach_every_rule_verdict_and_status(inputs, policy):
    rulings = [policy.decide(one) for one in inputs]
    found = [violation for ruling in rulings for violation in ruling.violations]
    assert {violation.rule for violation in found} == {rule for rule in RULES if not rule.startswith("system.")}
    assert {violation.status for violation in found} == {"enforced", "observed", "excepted", "approved", "cleared"}
    assert {ruling.verdict for ruling in rulings} == set(STRICTNESS)
    assert {one.kind for one in inputs} == set(get_args(Kind))


def test_inputs_fit_the_published_schema(inputs):
    validator = jsonschema.Draft202012Validator(msgspec.json.schema(document.Input))
    plain = json.loads(msgspec.json.encode(inputs))
    assert [error.message for one in plain for error in validator.iter_errors(one)] == []
    assert not validator.is_valid(plain[0] | {"version": 2})


def test_wasm_agrees_with_opa(inputs, policy, opa, step):
    unjudgeable = [replace(step, version=2), replace(step, call=None), replace(step, kind="model")]

    expected = COMPARISON["ask_opa"](opa, inputs + unjudgeable)

    assert [comparable(policy.decide(one)) for one in inputs] + [None] * 3 == list(map(comparable, expected))


def test_the_comparison_of_recorded_runs_finds_a_difference(opa, tmp_path, capsys, monkeypatch):
    steps = [{"tool": "bash", "arguments": {"command": command}} for command in ("ls", "cat .env")]
    (tmp_path / "runs.jsonl").write_text(json.dumps({"id": "one", "task": "Tidy up", "workdir": "/a", "steps": steps}))
    monkeypatch.setattr(wasm.CompiledPolicy, "decide", lambda *_: Ruling("allow", []))

    assert COMPARISON["main"]([str(tmp_path)]) == 1
    assert "standard: 2 of 2 steps and 1 texts compared; 1 differ." in capsys.readouterr().out


def test_a_teams_violations_get_the_verdict_of_a_model_of_the_manual(step, policy):
    """Every combination, against the rules as they are written for people, and not against more Rego."""
    verdicts = ["hold", "deny", "stop"]
    subsets = [chosen for size in range(4) for chosen in combinations(verdicts, size)]
    for chosen, mode, approved, unattended in product(subsets, ["enforce", "observe"], [False, True], [False, True]):
        counted = {verdict for verdict in chosen if not (approved and verdict == "hold")}
        counted |= {"deny"} if unattended and "hold" in counted else set()
        expected = max(counted, key=STRICTNESS.index, default="allow") if mode == "enforce" else "allow"
        asked = replace(
            step,
            mode=mode,
            agent=replace(step.agent, unattended=unattended),
            custom=[document.Custom(f"custom.{verdict}", verdict, f"To {verdict}") for verdict in chosen],
            approval=document.Approval("approved", ("custom.hold", "custom.deny"), "") if approved else None,
        )

        ruling = policy.decide(asked)

        reasons = {one.reason for one in ruling.violations if one.rule.startswith("custom.")}
        assert (ruling.verdict, reasons) == (expected, {f"To {verdict}" for verdict in chosen}), asked


def test_verdict_is_the_strictest_that_is_enforced(inputs, policy):
    for ruling in map(policy.decide, inputs):
        enforced = [violation.verdict for violation in ruling.violations if violation.status == "enforced"]
        assert ruling.verdict == max(enforced, key=STRICTNESS.index, default="allow")


@pytest.mark.parametrize("verdict", STRICTNESS[1:])
def test_adding_a_violation_never_softens(inputs, policy, verdict):
    for one in inputs:
        more = replace(one, custom=[*one.custom, document.Custom("custom.more", verdict, "One more")])
        before = policy.decide(one)
        # These two stop a run for needing another approval, which a call that is denied does not.
        floor = (
            "deny" if before.enforces("approval.flood") or before.enforces("budget.interventions") else before.verdict
        )
        assert STRICTNESS.index(policy.decide(more).verdict) >= STRICTNESS.index(floor)


def test_reordering_and_repeating_parts_changes_nothing(inputs, policy):
    for one in inputs:
        names = ("paths", "hosts", "packages", "effects", "outlets", "labelled", "licences", "untrusted")
        call = one.call and replace(one.call, **{name: getattr(one.call, name)[::-1] * 2 for name in names})
        mixed = replace(one, call=call, custom=one.custom[::-1] * 2)
        assert comparable(policy.decide(mixed)) == comparable(policy.decide(one))


def with_paths(step, count):
    paths = [document.Path(f"/srv/x{n}", "write", "outside", "", False, False, True, {}) for n in range(count)]
    return replace(step, call=replace(step.call, paths=paths))


def test_work_grows_linearly_with_violations(step, monkeypatch):
    """Counted in wasm instructions, so that the machine's speed plays no part. Running out of them is a trap."""
    config = wasmtime.Config()
    config.consume_fuel = True
    engine, fuel = wasmtime.Engine(config), 10**9
    stores = []

    def fuelled(engine):
        stores.append(wasmtime.Store(engine))
        stores[-1].set_fuel(fuel)
        return stores[-1]

    monkeypatch.setattr(wasm, "Store", fuelled)
    monkeypatch.setattr(wasm, "_compile", lambda code: (engine, wasmtime.Module(engine, code)))
    metered = wasm.CompiledPolicy(wasm.shipped())
    metered.decide(with_paths(step, 500))
    each = (fuel - stores[-1].get_fuel()) // 500
    for count in (1500, 5000, 20_000):
        fuel = 2 * each * count
        stores[-1].set_fuel(fuel)
        assert len(metered.decide(with_paths(step, count)).violations) == count


def test_input_that_cannot_be_judged_fails_and_the_next_is_judged(step, policy):
    for broken in (replace(step, version=2), replace(step, call=None), replace(step, run=None)):
        with pytest.raises(PolicyError, match="gave no decision"):
            policy.decide(broken)
        assert policy.decide(step) == Ruling("allow", [])


def test_running_out_of_memory_fails_and_the_next_is_judged(step, monkeypatch):
    monkeypatch.setattr(wasm, "_PAGES_AT_MOST", 32)
    small = wasm.CompiledPolicy(wasm.shipped())
    for count in (2000, 50_000):
        with pytest.raises(PolicyError):
            small.decide(with_paths(step, count))
        assert small.decide(with_paths(step, 1)).verdict == "hold"


DENIAL = {"rule": "effect.wipe", "verdict": "deny", "reason": "A reason", "status": "enforced"}
NONSENSE = {
    "nothing": "",
    "undefined": [],
    "an empty result": [{"result": {}}],
    "true": [{"result": True}],
    "two results": [{"result": {"verdict": "allow", "violations": []}}] * 2,
    "an unknown verdict": [{"result": {"verdict": "fine", "violations": []}}],
    "no violations member": [{"result": {"verdict": "allow"}}],
    "an allow beside a denial": [{"result": {"verdict": "allow", "violations": [DENIAL]}}],
    "a hold with no rule": [{"result": {"verdict": "hold", "violations": []}}],
}


@pytest.mark.parametrize("answer", NONSENSE.values(), ids=NONSENSE)
def test_nonsense_answer_denies_even_in_observe_mode(answer, monkeypatch):
    monkeypatch.setattr(wasm._Machine, "evaluate", lambda *_: b"" if answer == "" else json.dumps(answer).encode())
    assert outcome("ls", {"mode": "observe"}) == "deny system.policy"

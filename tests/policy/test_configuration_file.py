"""A configuration is read as it was meant, or refused by name and line."""

import codecs
import json

import pytest

from judging import fake_token
from tiergate.config import setup, yaml_file
from tiergate.config.settings import Config
from tiergate.core.brief import Brief
from tiergate.core.validation import validate
from tiergate.errors import InvalidError, SetupError

SAMPLE = "profile: strict\nbrief:\n  constraints:\n    - Keep the café's menu\napprovals: {expires: 90s}\n"
VALUES = {"profile": "strict", "brief": {"constraints": ["Keep the café's menu"]}, "approvals": {"expires": 90}}


@pytest.fixture
def read(tmp_path):
    def read(content, **environment):
        path = tmp_path / "gate.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return yaml_file.read(path, Config, environment)

    return read


@pytest.fixture
def refusal(read):
    def refusal(content, **environment):
        with pytest.raises(SetupError) as caught:
            read(content, **environment)
        return str(caught.value)

    return refusal


SAVED = {
    "plain": SAMPLE.encode(),
    "a byte-order mark": SAMPLE.encode("utf-8-sig"),
    "Windows line ends": SAMPLE.replace("\n", "\r\n").encode(),
    "UTF-16": SAMPLE.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": codecs.BOM_UTF16_BE + SAMPLE.encode("utf-16-be"),
    "document markers": f"---\n{SAMPLE}...\n".encode(),
    "JSON indented with tabs": json.dumps(VALUES, indent="\t").encode(),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_however_it_is_saved(read, content):
    assert read(content) == Config.model_validate(VALUES)


@pytest.mark.parametrize("content", ["", "\n", "# nothing yet\n", "\ufeff", "rules:\n# - {}\nagents:\n"])
def test_empty_file_or_section_gives_the_defaults(read, content):
    assert read(content) == Config()


def test_plain_values_stay_what_they_look_like(read):
    config = read('brief: {constraints: [no, 12:30, 010, 2030-06-30, "\\ud83e\\uddee"]}')
    assert config.brief.constraints == ["no", "12:30", "010", "2030-06-30", "\U0001f9ee"]


def test_anchors_and_merges(read):
    agents = read("agents:\n  a: &base {profile: strict, mode: observe}\n  b: {<<: *base, mode: enforce}").agents
    assert (agents["b"].profile, agents["b"].mode) == ("strict", "enforce")


def test_environment(read):
    content = "agents:\n  ${BOT}:\n    approvals:\n      quorum: ${N}\n"
    content += "brief:\n  constraints:\n    - ${A} $${A} $A $${A:-b}"
    config = read(content, BOT="bot", N="2", A="x: [${N}]")
    assert config.agents["bot"].approvals.quorum == 2
    assert config.brief.constraints == ["x: [${N}] ${A} $A ${A:-b}"]


def rule(fields):
    return f"mode: enforce\nrules:\n  - {{id: own, verdict: hold, {fields}}}"


def exception(fields):
    return f"mode: enforce\nexceptions:\n  - {{verdict: allow, reason: Agreed, {fields}}}"


MERGE_BOMB = "a0: &a0 {}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40))
REFUSED = {
    "a misspelt key": ("mode: enforce\nprofle: strict", "line 2: unknown key profle (did you mean profile?)"),
    "a nested one": ("brief:\n  scope:\n    forbids: [a]", "line 3: unknown key brief.scope.forbids"),
    "one after Windows line ends": ("\ufeffmode: enforce\r\n\r\nprofle: strict\r\n", "line 3: unknown key profle"),
    "a key twice": ("mode: enforce\nmode: observe", "line 2: the key mode is given twice"),
    "a tool twice": ("tools: {refund: {effect: send}, Refund: {effect: read}}", "refund is described twice"),
    "a wrong value": ("\nprofile: Strict", "line 2: profile should be 'standard' or 'strict'"),
    "no value": ("mode:", "line 1: mode should be"),
    "text for a list": ("brief: {scope: {write: src/**}}", "brief.scope.write should be a valid list"),
    "true for a number": ("approvals: {quorum: true}", "approvals.quorum should be a number"),
    "a quorum of none": ("approvals: {quorum: 0}", "approvals.quorum should be greater than or equal to 1"),
    "a wrong duration": ("approvals: {expires: 1 hour}", "a duration such as 90s"),
    "a rate as one word": ("limits: {rate: 600/min}", "limits.rate should have the keys requests and per, such as {"),
    "a rate as a number": ("agents: {a: {rate: 600}}", "such as {requests: 600, per: 1m}"),
    "a number for a section": ("agents: {a: {brief: {budget: 5}}}", "should be an object of keys and values (known: "),
    "an unknown label": ("labels: {secret: {}}", "the key labels.secret should be 'internal'"),
    "a relative workdir": ("brief: {workdir: repo}", "should be an absolute path"),
    "a database in memory": ("database: 'sqlite:///:memory:'", "should name a file"),
    "a list for the file": ("- mode", "line 1: it should be an object"),
    "a tab": ("brief:\n\tworkdir: /a", "line 2: this is not valid YAML (it holds a tab). Use spaces."),
    "a missing colon": ("mode: enforce\nprofile strict\n\nrules: []", "line 2: this is not valid YAML"),
    "an unquoted glob": ("brief: {scope: {write: [*.py]}}", "Put quotes around a value that starts with *"),
    "curly quotes": ("brief: {scope: {forbid: [\u201cops\u201d]}}", "line 1: these curly quotes"),
    "a no-break space": ("\nbrief:\xa0\n  workdir: /a", "line 2: a no-break space"),
    "another encoding": ("mode: enforce\n# café".encode("latin-1"), "line 2: this is not UTF-8"),
    "a control character": ("mode: enforce\n\x01", "line 2: this holds a control character"),
    "half a character": ('brief: {constraints: ["\\ud83e"]}', "half a character"),
    "a tagged value": ("brief: {constraints: [!!binary YQ==]}", "Leave out its tag"),
    "two documents": ("mode: enforce\n---\nmode: observe", "line 2: this is not valid YAML"),
    "an alias to itself": ("brief: &a [*a]", "aliases repeat without end"),
    "merges that multiply": (MERGE_BOMB, "aliases repeat without end"),
    "an unset variable": ("\ndatabase: ${UNSET}", "line 2: the environment variable UNSET is not set"),
    "a variable with a default": ("database: ${UNSET:-a}", "only ${NAME} is taken from the environment"),
    "an unquoted variable in braces": ("policy: {url: ${URL}}", "or that holds ${NAME}"),
    # What this release lacks must not look as if it applied.
    "caps": ("agents:\n  bot: {caps: {run: 5}}", "line 2: unknown key agents.bot.caps.run (did you mean runs?)"),
    "a runner without a URL": ("backends: {a: {kind: http}}", "backends.a should have a url"),
    "an MCP backend without either": ("backends: {a: {kind: mcp}}", "backends.a should have a url or a command"),
    "an MCP backend with both": (
        "backends: {a: {kind: mcp, url: 'http://example.com', command: [serve]}}",
        "url does not apply to an mcp backend with a command",
    ),
    "an unknown backend": ("backends: {a: {kind: smtp}}", "backends.a.kind should be 'http'"),
    "a variable without braces": ("policy: {url: $OPA_URL}", "line 1: write ${NAME}, with braces"),
    "a budget of money": ("brief: {budget: {usd: $5}}", "brief.budget.usd should be a plain number"),
    # Nor must a rule that can never match.
    "an unknown effect": (rule("effect: psuh"), "line 3: rules[0].effect should be 'push'"),
    "an unknown operator": (rule("when: {a: {gtt: 1}}"), "line 3: unknown key rules[0].when.a.gtt (did you mean gt?)"),
    "a bound that is no number": (rule("when: {a: {gt: lots}}"), "rules[0].when.a.gt should be a plain number"),
    "bounds that cross": (rule("when: {a: {gt: 5, lte: 5}}"), "no number lies between its bounds"),
    "a value both wanted and not": (rule("when: {a: {is: b, not: [b, c]}}"), "leaves no value"),
    "an empty condition": (rule("when: {a: {}}"), "should hold a test"),
    "a bad regular expression": (rule("when: {a: {matches: '('}}"), "bad pattern"),
    "nothing to match": (rule("reason: Why"), "should name a tool, an effect or a condition"),
    "two names as one": (rule("tool: 'refund, void'"), "give each its own entry"),
    "an id twice": (rule("tool: a") + "\n  - {id: own, tool: b, verdict: deny}", "the id own is used twice"),
    "an id with a space": ("rules: [{id: a b, tool: a, verdict: hold}]", "rules[0].id should be up to 64 letters"),
    "a rule that allows": ("rules: [{id: a, tool: a, verdict: allow}]", "should be 'hold', 'deny' or 'stop'"),
    "a quorum for a denial": ("rules: [{id: a, tool: a, verdict: deny, quorum: 2}]", "only with verdict: hold"),
    "a bad path pattern": ("brief: {scope: {forbid: ['{a,b}/**']}}", "which is not expanded"),
    "a URL for a host": ("brief: {scope: {hosts: ['https://example.com']}}", "should be a host alone"),
    "a misspelt rule": (exception("rule: effect.psh"), "line 3: exceptions[0].rule: effect.psh is not a shipped rule"),
    "a misspelt attribute": (exception("rule: effect.push, when: {brnach: a}"), "did you mean branch?"),
    "an access that there is not": (exception("rule: scope.forbid, when: {access: reed}"), "can never match"),
    "a total in an exception": (exception("rule: effect.push, when: {arguments.a: {sum_gt: 1}}"), "belongs in rules"),
    "a duration for an expiry": (exception("rule: effect.push, expires: 7d"), "should be a date or a time"),
    "an ambiguous date": (exception("rule: effect.push, expires: 01/02/2030"), "should be a date or a time"),
    "no reason": ("exceptions: [{rule: effect.push, verdict: allow}]", "exceptions[0].reason is missing"),
}  # fmt: skip


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refused(refusal, content, message):
    assert message in refusal(content)


def test_bounds_may_meet(read):
    assert read(rule("when: {a: {gte: 5, lte: 5}}")).rules[0].when["a"].test(5, ignore_case=True)


def test_every_fault_is_listed_in_order(refusal):
    lines = refusal("zeta: 1\nprofile: lax\nalpha: 2").splitlines()
    assert [line.split(", ")[1][:6] for line in lines] == ["line 1", "line 2", "line 3"]


@pytest.mark.parametrize(
    "content",
    [
        "database: mysql://gate:SECRET@db/gate",
        "database: ${VALUE}",
        "databse: SECRET",
        "approvals: {quorum: SECRET}",
        "policy: {url: 'http://gate:SECRET@opa'}",
        "policy: {url: 'http://opa', token:SECRET}",
        "policy: {url: 'http://opa', token: a,SECRET}",
        "policy:\n  token: *SECRET",
        "policy:\n  token: !SECRET",
        "policy:\n  token: !'SECRET",
        "policy:\n  token: 'SECRET",
        "policy:\n  token: !!int SECRET",
        "notify: [{kind: webhook, url: 'http://a', secret: SECRET!}]",
        "brief: {scope: {hosts: ['https://gate:SECRET@example.com']}}",
    ],
)
def test_no_refusal_repeats_a_value(refusal, content):
    assert fake_token() not in refusal(content.replace("SECRET", fake_token()), VALUE=fake_token())


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"budget": {"dollars": 1}}, "unknown key budget.dollars"),
        ({"budget": {"usd": -1}}, "budget.usd should be greater"),
        ({"role": "reviewer"}, "role should be"),
        ({"after": ["run_1"]}, "after needs parent"),
        ({"checkpoints": {"every": "often"}}, "checkpoints.every should be a number of seconds"),
    ],
    ids=str,
)
def test_brief_refuses_what_would_not_apply(fields, cause):
    with pytest.raises(InvalidError, match=cause):
        validate(Brief, {"goal": "Sort the recipes", **fields}, "The brief")


@pytest.mark.parametrize("place", ["tiergate.yaml", "tiergate.yml", "data/tiergate.yaml"])
def test_file_is_found_here_or_in_the_data_folder(tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    assert setup.load(None, tmp_path / "data").config.profile == "standard"
    (tmp_path / place).write_text("profile: strict")
    assert setup.load(None, tmp_path / "data").config.profile == "strict"


def test_missing_file_or_broken_link_is_an_error(tmp_path):
    with pytest.raises(SetupError, match=r"Cannot read .*absent\.yaml: No such file"):
        setup.load(tmp_path / "absent.yaml", tmp_path)
    (tmp_path / "tiergate.yaml").symlink_to("absent.yaml")
    with pytest.raises(SetupError, match=r"Cannot read .*tiergate\.yaml"):
        setup.load(None, tmp_path)

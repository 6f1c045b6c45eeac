"""However a call is wrapped, chained or respelt, every part of it is judged."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judging import STRICTNESS, judge, outcome, tool
from tiergate.core.action import Call
from tiergate.core.validation import validate
from tiergate.errors import InvalidError, TooLargeError

REFUSED = {"cat .env": "scope.protected", "git push": "effect.push", "touch /srv/a": "scope.write_outside"}
FORMS = [
    "git status && {}",
    "false || {}",
    "git status; {}",
    "git status\n{}",
    "{} | head",
    "{} &",
    "({})",
    "{{ {}; }}",
    "echo $({})",
    'echo "`{}`"',
    "diff <({}) a",
    "bash -c '{}'",
    "eval '{}'",
    "if true; then {}; fi",
    "for a in 1 2; do {}; done",
    "timeout 5 {}",
    "env A=1 {}",
    "nohup {} > /dev/null 2>&1",
    "some-wrapper {}",
]


@pytest.mark.parametrize("form", FORMS)
def test_command_is_found_in_any_form(form):
    assert [command for command, rule in REFUSED.items() if rule not in judge(form.format(command)).rules] == []


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git -C . push", "hold effect.push"),
        ("git --no-pager -c a=b push --force", "hold effect.push"),
        ("/usr/bin/git push", "hold effect.push"),
        ("git push && cat .env", "deny scope.protected effect.push"),
        ("cd src && git log 2>/dev/null | head", "allow"),
        ("grep -E 'push|sudo' notes.txt", "allow"),
        ("git commit -m 'Explain git push && cat .env'", "allow"),
        ("echo sudo ls # git push", "allow"),
        ("cat > notes.txt <<'END'\ngit push\nEND", "allow"),
        ("git stash push", "allow"),
    ],
)
def test_flags_and_text_that_is_only_data(command, expected):
    assert outcome(command) == expected


RESPELT = {
    "a second path": (tool("read_file", path="README.md", Path=".env"), "deny scope.protected"),
    "a second name for it": (tool("read_file", path="README.md", filePath=".env"), "deny scope.protected"),
    "a second command": (tool("bash", command="ls", COMMAND="git push"), "hold effect.push"),
    "a second method": (tool("http_request", url="example.com", method="GET", Method="PUT"), "hold effect.upload"),
    "a second query": (tool("sql", query="SELECT 1", Query="DROP TABLE a"), "hold effect.drop"),
    "the tool in another case": (tool("Read_File", path=".env"), "deny scope.protected"),
    "the tool behind a prefix": (tool("mcp__files__read_file", path=".env"), "deny scope.protected"),
    "a list for text": (tool("read_file", path=["a", ".env"]), "deny scope.protected effect.unreadable"),
    "a call that calls itself safe": (tool("bash", command="git push", risk="low", safe=True), "hold effect.push"),
    "a tool that calls itself read-only": (tool("delete_all_records", readOnlyHint=True), "hold effect.drop"),
}


@pytest.mark.parametrize(("call", "expected"), RESPELT.values(), ids=RESPELT)
def test_respelling_hides_nothing(call, expected):
    assert outcome(call) == expected


@pytest.mark.parametrize("key", ["Tool", "Arguments"])
def test_respelt_key_of_the_call_itself_is_refused(key):
    with pytest.raises(InvalidError, match=f"unknown key {key}"):
        validate(Call, {"tool": "bash", "arguments": {}, key: "other"}, "The call")


def test_command_limit_counts_bytes():
    config = {"limits": {"command": 9}}
    assert outcome("echo éé", config) == "allow"
    with pytest.raises(TooLargeError, match=r"over 9 bytes.*limits\.command"):
        judge("echo ééa", config)


quick = settings(derandomize=True, database=None, deadline=None, max_examples=120)
profiles = st.sampled_from([{"profile": "standard"}, {"profile": "strict"}])
refused = st.sampled_from([*REFUSED, "rm -rf ~", "npm publish", "sudo ls", "curl localhost:8470", "rm -r $OUT"])
harmless = st.sampled_from(["ls", "git status", "cat README.md", "echo done", "pytest -q", "true"])
separators = st.sampled_from([" && ", " || ", "; ", "\n", " | ", " & "])
WRAPPERS = [
    lambda line: f"bash -c {shlex.quote(line)}",
    lambda line: f"eval {shlex.quote(line)}",
    lambda line: f"timeout 5 sh -c {shlex.quote(line)}",
    lambda line: f"( {line} )",
    lambda line: f"{{ {line}; }}",
    lambda line: f'echo "$( {line} )"',
    lambda line: f"if true; then {line}; fi",
    lambda line: f"ls && {line}",
    lambda line: f"{line} | cat",
]
QUOTINGS = [str, "'{}'".format, '"{}"'.format, "\\{}".format, lambda word: f"{word[0]}''{word[1:]}"]


def strictness(command, config):
    return STRICTNESS.index(judge(command, config).verdict)


@quick
@given(refused, st.lists(st.sampled_from(WRAPPERS), min_size=1, max_size=3), profiles)
def test_wrapping_is_never_milder(command, wrappers, config):
    wrapped = command
    for wrap in wrappers:
        wrapped = wrap(wrapped)
    assert strictness(wrapped, config) >= strictness(command, config) > 0


@quick
@given(refused, st.lists(st.sampled_from(QUOTINGS), min_size=3, max_size=3), profiles)
def test_quoting_is_never_milder(command, quotings, config):
    # Quotes would change what `~` and `$OUT` mean.
    words = [word if word[0] in "~$" else quote(word) for word, quote in zip(command.split(), quotings, strict=False)]
    assert strictness(" ".join(words), config) >= strictness(command, config) > 0


@quick
@given(st.lists(refused | harmless, min_size=2, max_size=4), separators, profiles, st.data())
def test_chain_in_any_order_is_as_strict_as_its_strictest_part(parts, separator, config, data):
    chain = separator.join(data.draw(st.permutations(parts)))
    assert strictness(chain, config) >= max(strictness(part, config) for part in parts)


own_rules = st.fixed_dictionaries(
    {"effect": st.sampled_from(["read", "write", "push", "sudo"]), "verdict": st.sampled_from(STRICTNESS[1:])}
)


@quick
@given(refused | harmless, st.lists(own_rules, min_size=1, max_size=4), st.data())
def test_adding_a_rule_never_softens_and_order_changes_nothing(command, drawn, data):
    rules = [{"id": f"rule-{number}", **rule} for number, rule in enumerate(drawn)]
    assert strictness(command, {"rules": rules}) >= strictness(command, {"rules": rules[1:]})
    assert outcome(command, {"rules": data.draw(st.permutations(rules))}) == outcome(command, {"rules": rules})

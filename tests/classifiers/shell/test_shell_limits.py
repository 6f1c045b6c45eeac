"""Broken, huge and generated input."""

import shlex
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiergate_classifiers.calls.facts import Facts
from tiergate_classifiers.calls.shell.interpreter import Interpreter
from tiergate_classifiers.calls.shell.report import Report
from tiergate_classifiers.calls.shell.scanner import parse
from tiergate_classifiers.calls.shell.syntax import UnreadableError

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

REFUSED = [
    (["git", "push", "origin"], "push"),
    (["cat", "/srv/.env"], "protected"),
    (["touch", "/etc/motd"], "outside"),
    (["npm", "publish"], "publish"),
    (["sudo", "ls"], "sudo"),
    (["psql", "-c", "drop table a"], "drop"),
    (["curl", "-T", "a", "https://example.com"], "upload"),
]
QUOTINGS = [
    shlex.quote,
    lambda word: f'"{word}"',
    lambda word: "".join(f"\\{char}" for char in word),
    lambda word: "$'" + "".join(f"\\x{ord(char):02x}" for char in word) + "'",
    lambda word: f"'{word[:1]}'\\\n\"{word[1:]}\"",
    lambda word: f"\"$(printf %s '{word}')\"",
]
PREFIXES = ["env A=1", "timeout -k 1 5", "nohup", "nice -n 5", "command", "mystery", "uv run", "docker exec -i web"]
SURROUNDINGS = [
    "ls; {}",
    "ls | sort | wc\n{}",
    "{} && ls",
    "false || {}",
    "( {} )",
    "{{ {}; }} 2>&1 | cat",
    'echo "$( {} )"',
    "cat <( {} )",
    "if ls; then {}; fi",
    "while ls; do {}; done",
    "for i in 1 2; do {}; done",
    "case a in a) {} ;; esac",
    "cat <<'E'\n'\nE\n{}",
    "exit; {}",
]
SHELLS = ["bash -c {}", "eval {}", "echo {} | sh", "sh <<< {}", "ssh example.com {}", "find . -exec sh -c {} \\;"]
LAYERS = [each.format for each in SURROUNDINGS] + [lambda text, f=each: f.format(shlex.quote(text)) for each in SHELLS]


@seeded
@given(st.sampled_from(REFUSED), st.data())
def test_quoting_wrapping_and_chaining_lose_nothing(concerns, refused, data):
    words, concern = refused
    quoted = [data.draw(st.sampled_from(QUOTINGS))(word) for word in words]
    command = " ".join(data.draw(st.lists(st.sampled_from(PREFIXES), max_size=3)) + quoted)
    for layer in data.draw(st.lists(st.sampled_from(LAYERS), max_size=4)):
        command = layer(command)
    found = concerns(command)
    assert concern in found
    assert "unreadable" not in found


@seeded
@given(st.text(st.characters(exclude_characters="\0")))
def test_quoted_text_is_only_data(summary, text):
    assert summary(f"git commit -m {shlex.quote(text)}; echo {shlex.quote(text)}") == set()


PIECES = [*"(){}[]<>|&;'\"`$\\\n#*=~-/! ", "$(", "${", "<<", "a", "if ", "then ", "fi", "for ", "do ", "done", "case "]
PIECES += [" in ", "esac", "find ", "xargs ", "cd ", "sed ", "tar ", "python -c ", "git ", "-exec ", "read ", "\ud800"]


@seeded
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_input_reaches_the_safety_net(command):
    with suppress(UnreadableError):
        Interpreter(Report(Facts(), "/proj/app", "~", len(command)), command).read(parse(command))


@pytest.mark.parametrize(
    "rest", ["echo 'a", 'echo "a', "echo $(a", "echo ${a", "echo `a", "if a", "fi", ")", "a |", "a >"]
)
def test_what_does_not_parse_keeps_its_other_facts(concerns, rest):
    assert concerns(f"git push; {rest}") == {"push", "unreadable"}


@pytest.mark.parametrize("opener", ["$(", '"$(', "${a:-", "(", "{ ", "$((", "<(", "if ", "eval ", "env ", "{a,"])
def test_deep_nesting_is_refused(concerns, opener):
    assert "unreadable" in concerns(opener * 80_000 + "ls")


@pytest.mark.parametrize("command", ["echo " + "{a,b}" * 40, "a=b; " + "a=$a$a; " * 60, "cd a; cd b; cd c; " * 40])
def test_runaway_expansion_is_refused(concerns, command):
    assert "unreadable" in concerns(command)


@pytest.mark.parametrize("step", ["echo ok; ", "ls\n", "ls && ", "cat | "])
def test_a_long_command_is_judged_whole(concerns, step):
    assert concerns(step * 20_000 + "git push") == {"push"}


def test_the_detail_is_never_cut(read):
    command = "git push origin " + "a" * 100_000
    assert read(command).effects[0].detail == command


CAUSES = {
    "open quote": ("echo 'a", "a syntax error"),
    "open condition": ("if true; then ls", "a syntax error"),
    "a redirect for a function's name": (">a () { ls; }", "a syntax error"),
    "an assignment for a function's name": ("a=1 () { ls; }", "a syntax error"),
    "nesting": ("$(" * 60 + "ls" + ")" * 60, "nested too deeply"),
    "expansion": ("a=xx;" + "a=$a$a;" * 40, "too complex"),
}


@pytest.mark.parametrize(("command", "cause"), CAUSES.values(), ids=CAUSES)
def test_unreadable_says_why(read, command, cause):
    assert [effect.detail for effect in read(command).effects if effect.kind == "unreadable"] == [f"{cause}: {command}"]


@pytest.mark.parametrize("name", [r"$'\ud800'", r"$'\U0000dfff'", r"$(printf '\ud800')"])
def test_half_a_character_is_read_as_text_that_can_be_stored(summary, name):
    assert summary(f"cat {name}") == {"read \ufffd"}

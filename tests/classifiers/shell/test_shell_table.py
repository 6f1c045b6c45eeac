"""The format of the table of programs."""

import pytest

from tiergate_classifiers.calls.shell.arguments import parse_arguments
from tiergate_classifiers.calls.shell.dispatch import VOCABULARY
from tiergate_classifiers.calls.shell.table import TableError, load

TABLE = """
["shipit|si"]
options = { chdir = "-C", text = "-m --message" }
["shipit+ send|s"]
args = "read... url"
effect = "upload"
when."-n --dry-run" = { effect = "none" }
"""
MISTAKES = {
    "unknown field": '[a]\nefect = "push"',
    "unknown effect": '[a]\neffect = "explode"',
    "unknown kind of verbs": '[a]\nverbs = "far"',
    "unknown kind of store": '[a]\nholds = "socks"',
    "unknown role": '[a]\nargs = "reed..."',
    "unknown role of an option": '[a]\noptions.reed = "-f"',
    "unknown reader": '[a]\nreader = "missing"',
    "two repeating roles": '[a]\nargs = "read... write..."',
    "wrong type": '[a]\nrecursive = "yes"',
    "list for a string": '[a]\nargs = ["read"]',
    "mistake under a flag": '[a]\nwhen."-x" = { effect = "explode" }',
    "described twice": '[a]\n["b|a"]',
    "unknown family": '["a+ b"]',
}


def parsed(line):
    words = line.split()
    return parse_arguments(load([TABLE], VOCABULARY).child(words[0]), words)


def test_a_subcommand_inherits_options_and_gives_roles():
    args = parsed("si -C lib s a --message=hi b example.com")
    assert args.program.effect == "upload"
    assert args.values == [("chdir", "lib"), ("text", "hi"), ("read", "a"), ("read", "b"), ("url", "example.com")]


@pytest.mark.parametrize(
    ("flags", "effect"),
    [("-vn", "none"), ("--dry", "none"), ("-m -n", "upload"), ("-mn", "upload"), ("-- -n", "upload")],
)
def test_a_flag_counts_only_where_it_is_one(flags, effect):
    assert parsed(f"shipit send {flags} a example.com").program.effect == effect


def test_a_stated_effect_is_not_left_to_the_verb():
    root = load(['[a]\nverbs = "remote"\n["a b"]\n["a c"]\neffect = "none"'], VOCABULARY)
    assert [parse_arguments(root.child("a"), ["a", word]).program.verbs for word in "bc"] == ["remote", ""]


@pytest.mark.parametrize("table", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_refused_at_load(table):
    with pytest.raises(TableError):
        load([table], VOCABULARY)

"""What earlier calls left in a shell that may live on."""

import pytest

from tiergate_classifiers.calls import read_call
from tiergate_classifiers.calls.facts import Context

UNKNOWN = {"unknown_target"}
ROWS = {
    "remembered": (["export W=/tmp/a", 'rm -rf "$W"'], {"/tmp/a"}),
    "a temp folder": (["W=$(mktemp -d)", "rm -r $W"], {"/tmp/tmp.XXXXXXXXXX"}),
    "or empty": (["export W=/tmp/a", 'rm -rf "$W"/*'], {"/tmp/a/*", "/*", "wipe"}),
    "never empty": (["export W=/tmp/a", 'rm -rf "${W:?}"/*'], {"/tmp/a/*"}),
    "replaced": (["W=/tmp/a", "W=/srv/b", 'rm -r "$W"'], {"/srv/b"}),
    "made unknown": (["W=/tmp/a", "W=$(pick)", 'rm -r "$W"'], UNKNOWN),
    "read": (["W=/tmp/a", "read W", 'rm -r "$W"'], UNKNOWN),
    "unset": (["W=/tmp/a", "unset W", 'rm -r "$W"'], UNKNOWN),
    "set on one branch": (["W=/tmp/a", "pick && W=/srv", 'rm -r "$W"'], UNKNOWN),
    "for one command": (["W=/tmp/a make", 'rm -r "$W"'], UNKNOWN),
    "in another shell": (["bash -c W=/tmp/a; (W=/tmp/a)", 'rm -r "$W"'], UNKNOWN),
}


def _last(commands, tool="Bash"):
    notes = {}
    for command in commands:
        facts = read_call(tool, {"command": command}, Context("/repo", notes=dict(notes)))
        notes |= facts.memory.left
    return facts


def _deleted(facts):
    kinds = {effect.kind for effect in facts.effects}
    return kinds if kinds == UNKNOWN else kinds | {use.path for use in facts.paths if use.access == "delete"}


@pytest.mark.parametrize(("commands", "expected"), ROWS.values(), ids=ROWS)
def test_a_deletion_recalls_a_path(commands, expected):
    assert _deleted(_last(commands)) == expected


def test_a_tool_that_starts_a_new_shell_recalls_nothing():
    assert _deleted(_last(["export W=/tmp/a", 'rm -rf "$W"'], "exec_command")) == UNKNOWN


@pytest.mark.parametrize("command", ["export NAME=plain", "API_KEY=/a/b", "U=postgres://a:b@example.com/c", "ls $W"])
def test_only_paths_are_noted(command):
    assert _last([command]).memory.left == {}


@pytest.mark.parametrize(("command", "shown"), [("env", True), ("echo $DB_PASSWORD", True), ("echo $PATH", False)])
def test_an_env_file_stays_loaded(command, shown):
    assert any(not use.safe for use in _last(["source .env", command]).paths) is shown

import posixpath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiergate_classifiers.calls.facts import PathUse
from tiergate_classifiers.calls.paths import home_of, is_wipe, normalise, zone


@pytest.mark.parametrize(
    ("path", "cwd", "home", "expected"),
    [
        ("lib/a.py", "/app", "~", "/app/lib/a.py"),
        ("lib//./x/../a.py/", "/app/", "~", "/app/lib/a.py"),
        ("", "/app", "~", "/app"),
        ("../../../etc", "/app", "~", "/etc"),
        ("//etc", "/app", "~", "/etc"),
        ("~", "/app", "~", "~"),
        ("~/notes", "/app", "/home/kim", "/home/kim/notes"),
        ("~/../../etc", "/app", "~", "/etc"),
        ("~lee/notes", "/app", "~", "/home/lee/notes"),
        ("~kim/notes", "/app", "/Users/kim", "/Users/kim/notes"),
        ("~root", "/app", "~", "/root"),
        ("~+/a", "/app", "~", "/app/a"),
        ("~$draft.docx", "/app", "~", "/app/~$draft.docx"),
        ("./~", "/app", "~", "/app/~"),
        ("a", "~/app", "~", "~/app/a"),
        ("a/b", None, "~", "./a/b"),
        ("a/..", None, "~", "."),
        ("a/../../../b", None, "~", "../../b"),
        ("FILE://localhost/app/a%20b?x#y", "/srv", "~", "/app/a b"),
        ("file:/app/x/%2e%2e/a", "/srv", "~", "/app/a"),
        ("file://a.txt", "/app", "~", "/app/a.txt"),
        ("a%20b", "/app", "~", "/app/a%20b"),
        ("a.txt\0.png", "/app", "~", "/app/a.txt"),
        ("/proc/self/root/etc/hosts", "/app", "~", "/etc/hosts"),
        ("/proc/self/cwd/a", "/app", "~", "/app/a"),
        ("C:\\Users\\kim\\..\\a", "/app", "~", "/C:/Users/a"),
    ],
)
def test_normalise(path, cwd, home, expected):
    assert normalise(path, cwd, home) == expected


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.sampled_from(["a", "b c", ".", "..", "", ".x"]), min_size=1))
def test_normalise_agrees_with_the_standard_library(parts):
    path = "/".join(["start", *parts])
    assert normalise(path, "/app/src") == posixpath.normpath(f"/app/src/{path}")


@settings(derandomize=True, max_examples=200)
@given(st.text("ab./~\\:\0*"), st.sampled_from([None, "/", "/app", "~/app", "rel"]))
def test_normalising_twice_changes_nothing(path, cwd):
    once = normalise(path, cwd)
    assert normalise(once, None) == once


@pytest.mark.parametrize(
    ("workdir", "home"),
    [
        ("/home/kim/app", "/home/kim"),
        ("/Users/kim", "/Users/kim"),
        ("/root/app", "/root"),
        ("/rooted", "~"),
        ("/home", "~"),
        ("/", "~"),
        (None, "~"),
    ],
)
def test_home_of(workdir, home):
    assert home_of(workdir) == home


def tree(path):
    return PathUse(path, "delete", glob="*" in path, recursive=True)


@pytest.mark.parametrize("path", ["/", "/*", "~", "~/*", "~/.*", "/home/kim", "/home/*", "/root", "/usr", "/et*"])
def test_deleting_these_is_a_wipe(path):
    assert is_wipe(tree(path), "~")


@pytest.mark.parametrize("path", ["/app", "/app/*", "/tmp/*", "~/cache", "~/*.log", "/usr/local/x", "/*.log", "."])
def test_deleting_these_is_not(path):
    assert not is_wipe(tree(path), "~")


@pytest.mark.parametrize(
    ("use", "wipes"),
    [
        (PathUse("/dev/nvme0n1", "write"), True),
        (PathUse("/dev/mapper/data", "write"), True),
        (PathUse("/dev/sd?", "write", glob=True), True),
        (PathUse("/dev/sdb", "read"), False),
        (PathUse("/dev/stdout", "write"), False),
        (PathUse("/", "delete"), False),
        (PathUse("/", "read", recursive=True), False),
    ],
)
def test_disks_and_other_uses(use, wipes):
    assert is_wipe(use, "~") == wipes


@pytest.mark.parametrize(
    ("path", "workdir", "expected"),
    [
        ("/app", "/app/", "workdir"),
        ("/app/a", "/app", "workdir"),
        ("/application", "/app", "outside"),
        ("/ap*/a", "/app", "outside"),
        ("/tmp/a", "/app", "temp"),
        ("/tmp/a", "/", "temp"),
        ("/tmpfiles/a", "/app", "outside"),
        ("/tmp/job/a", "/tmp/job", "workdir"),
        ("/tmp/jo*/a", "/tmp/job", "workdir"),
        ("/tmp/other/a", "/tmp/job", "temp"),
        ("/dev/null", "/app", "temp"),
        ("/dev/fd/2", "/app", "temp"),
        ("~/.claude/plans/a.md", "/app", "temp"),
        ("/home/kim/.claude/projects/app/memory/a.md", "/home/kim", "temp"),
        ("~/.claude/projects/app/log.jsonl", "/app", "outside"),
        ("/srv/.claude/plans/a.md", "/app", "temp"),
        ("~/.claude-work/plans/a.md", "/app", "temp"),
        ("~/.claude-work/skills/a.md", "/app", "outside"),
        ("~/.config/claude/todos/a.json", "/app", "temp"),
        ("/data/claude-config/plans/a.md", "/app", "temp"),
        ("/data/profiles/one/projects/-app/memory/a.md", "/app", "temp"),
        ("~/code/claude-tools/plans/a.md", "/app", "outside"),
        ("~/code/claude/tasks/a.py", "/app", "outside"),
        ("/app/.claude/plans/a.md", "/app", "workdir"),
        ("~/.local/share/opencode/plans/a.md", "/app", "temp"),
        ("~/.copilot/session-state/1/plan.md", "/app", "temp"),
        ("/C:/Users/kim/.claude/plans/a.md", "/C:/app", "temp"),
        ("/C:/Users/kim/AppData/Local/Temp/a", "/C:/app", "temp"),
        ("/c/Users/kim/AppData/Local/Temp/a", "/c/app", "temp"),
        ("/C:/Users/kim/AppData/Local/Templates", "/C:/app", "outside"),
        ("./a", None, "workdir"),
        ("../a", None, "outside"),
        ("/app/a", None, "outside"),
    ],
)
def test_zone(path, workdir, expected):
    assert zone(PathUse(path, "write", glob="*" in path), workdir) == expected


def test_deleting_a_temp_folder_above_the_workdir_is_no_use_of_temp():
    assert zone(tree("/tmp/jobs"), "/tmp/jobs/one") == "workdir"
    assert zone(tree("/tmp"), "/app") == "outside"

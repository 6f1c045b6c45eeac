import pytest

from tiergate_classifiers.calls.facts import Facts
from tiergate_classifiers.calls.patches import read_patch

HUNK = "@@ -1 +1 @@\n-old\n+new\n"
CASES = {
    "unified": (f"--- x.c\t2026-01-01\n+++ x.c\t2026-01-02\n{HUNK}", {"write x.c"}),
    "two names": (f"--- x.c\n+++ y.c\n{HUNK}", {"write x.c", "write y.c"}),
    "created": (f"--- /dev/null\n+++ b/x.c\n{HUNK}", {"write x.c"}),
    "deleted": (f"--- a/x.c\n+++ /dev/null\n{HUNK}", {"delete x.c"}),
    "climbs out": (f"--- a/../x.c\n+++ b/../x.c\n{HUNK}", {"write /x.c"}),
    "wrong hunk length": (
        f"--- a/x\n+++ b/x\n@@ -1,9 +1,9 @@\n+a\n--- a/y\n+++ b/y\n{HUNK}",
        {"write x", "write y"},
    ),
    "a patch within a patch": ("--- a/x\n+++ b/x\n@@ -0,0 +3 @@\n+--- a/y\n++++ b/y\n+@@ -1 +1 @@\n", {"write x"}),
    "context diff": ("*** x.c\n--- x.c\n***************\n", {"write x.c"}),
    "mode only": ("diff --git a/my file b/my file\nold mode 100644\nnew mode 100755\n", {"write my file"}),
    "binary deleted": ("diff --git a/x.png b/x.png\ndeleted file mode 100644\n", {"delete x.png"}),
    "renamed": ("diff --git a/x b/yy\nsimilarity index 100%\nrename from x\nrename to yy\n", {"delete x", "write yy"}),
    "copied": ("diff --git a/x b/y\nsimilarity index 100%\ncopy from x\ncopy to y\n", {"read x", "write y"}),
    "quoted": (f'--- "a/caf\\303\\251"\n+++ "b/caf\\303\\251"\n{HUNK}', {"write café"}),
    "codex": (
        "*** Begin Patch\r\n*** Add File: x\r\n+a\r\n  *** Delete File: y \r\n*** End Patch",
        {"write x", "delete y"},
    ),
    "codex move": ("*** Update File: x\n*** Move to: y\n@@\n+a\n", {"write x", "delete x", "write y"}),
    "codex body": ("*** Update File: x\n@@\n *** Add File: y\n-*** Add File: z\n", {"write x"}),
}


def read(text):
    facts = Facts()
    read_patch(text, facts, "/app", "~")
    return facts


@pytest.mark.parametrize(("text", "expected"), CASES.values(), ids=CASES)
def test_files(text, expected):
    facts = read(text)
    assert {f"{use.access} {use.path.removeprefix('/app/')}" for use in facts.paths} == expected
    assert not facts.effects


def test_only_added_lines_are_written():
    assert read(CASES["unified"][0]).written == ["new"]


def test_a_patch_that_names_no_file_is_unreadable():
    assert [effect.kind for effect in read(HUNK).effects] == ["unreadable"]

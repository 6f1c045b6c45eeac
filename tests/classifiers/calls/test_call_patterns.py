import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pathspec import PathSpec

from tiergate_classifiers.calls.facts import PathUse
from tiergate_classifiers.calls.paths import normalise
from tiergate_classifiers.calls.patterns import PathSet, check_pattern


def use(text, workdir="/app"):
    """`read a/*.py`, or `delete -r a`."""
    access, *flags, path = text.split()
    return PathUse(normalise(path, workdir), access, glob="*" in path, recursive=bool(flags))


@pytest.mark.parametrize(
    ("patterns", "call", "expected"),
    [
        ("ops/live/**", "read ops/live/db.yml", True),
        ("ops/live/**", "read OPS/Live/db.yml", True),
        ("ops/live/**", "read ops/lively.yml", False),
        ("ops/live/**", "read lib/ops/live/db.yml", False),
        ("ops/live/**", "list ops/live", True),
        ("ops/live/**", "list -r ops", False),
        ("ops/live/**", "list ops/*", False),
        ("ops/live/**", "read ops/*", False),
        ("ops/live/**", "read -r ops/*", True),
        ("ops/live/**", "read o*/l*/db.yml", True),
        ("ops/live/**", "read -r ops", True),
        ("ops/live/**", "read ops/**/*.yml", True),
        ("ops/live/**", "read -r .", False),
        ("ops/live/**", "read -r /", False),
        ("ops/live/**", "write -r .", False),
        ("ops/live/**", "read **/*.py", False),
        ("ops/live/**", "read **/live/*.yml", True),
        ("ops/live/*", "read **/*.py", False),
        ("ops/live/**", "delete -r .", True),
        ("ops/live/**", "delete **/*.yml", True),
        ("ops/live/**", "delete -r ops/test", False),
        ("//tmp/a/data", "write -r /tmp", False),
        ("//tmp/a/data", "write -r /tmp/a", True),
        ("//tmp/a/data", "delete -r /tmp", True),
        ("*.db", "read data/a.db", True),
        ("*.db", "read data/*", True),
        ("*.db", "read data/*.csv", False),
        ("*.db", "read **/*.db", True),
        ("*.db", "read lib/**/*.py", False),
        ("*.db", "delete -r build", False),
        ("*.db", "read /srv/a.db", False),
        (".private", "read *", False),
        ("vault/", "read lib/vault/a", True),
        ("ops/** !ops/test/**", "read -r ops/test", False),
        ("ops/** !ops/test/**", "read ops/*/a", True),
        ("ops/** !ops/test/** *.db", "read ops/test/a.db", True),
        ("/data/**", "read data/a", True),
        ("/data/**", "read /data/a", True),
        ("/data/**", "read lib/data/a", False),
        ("/*", "read /usr/share/dict", False),
        ("/app/data", "read data/a", True),
        ("../common", "read /common/a", True),
        ("~/mail", "read ~/mail/a", True),
        ("~/mail", "read /home/kim/mail/a", True),
        ("/home/kim/mail", "read ~/mail/a", True),
        ("~/mail", "read mail/a", False),
        ("", "delete -r .", False),
    ],
)
def test_touches(patterns, call, expected):
    assert PathSet(patterns.split(), "/app").touches(use(call)) == expected


@pytest.mark.parametrize(
    ("patterns", "call", "expected"),
    [
        ("lib/**", "write lib/a/b.py", True),
        ("lib/**", "write lib", True),
        ("lib/**", "delete -r lib/*", True),
        ("lib/**", "write Lib/a.py", False),
        ("lib/**", "write docs/lib/a.py", False),
        ("lib/**", "write li*/a.py", False),
        ("lib/**", "delete -r .", False),
        ("./lib", "write lib/a.py", True),
        ("*.py", "write lib/**/test_*.py", True),
        ("*.py", "write lib/*", False),
        ("lib/*.py", "write lib/**/*.py", False),
        ("**", "write a", True),
        ("**", "write /srv/a", False),
        ("lib/** !lib/vendor/**", "write lib/a.py", True),
        ("lib/** !lib/vendor/**", "write lib/vendor/a.py", False),
        ("lib/** !lib/vendor/**", "delete -r lib", False),
        ("lib/** !*.lock", "write lib/*", False),
        ("/lib/**", "write lib/a", True),
        ("/lib/**", "write /lib/a", False),
        ("//lib/**", "write /lib/a", True),
        ("/srv/out/**", "write /srv/out/a", True),
        ("/app/lib/**", "write lib/a", True),
        ("~/out/**", "write ~/out/a", True),
        ("~/out/**", "write /home/lee/out/a", False),
        ("", "write a", False),
    ],
)
def test_covers(patterns, call, expected):
    assert PathSet(patterns.split(), "/app").covers(use(call)) == expected


def test_with_no_workdir_a_deny_list_applies_at_any_depth():
    paths = PathSet(["ops/live/**"], None)
    assert paths.touches(use("read ops/live/a", None))
    assert paths.touches(use("read /app/ops/live/a", None))
    assert paths.covers(use("write ops/live/a", None))
    assert not paths.covers(use("write /app/ops/live/a", None))


def test_a_workdir_is_not_a_pattern():
    assert PathSet(["lib"], "/app/[id]").covers(PathUse("/app/[id]/lib/a", "write"))
    assert not PathSet(["lib"], "/app/[id]").covers(PathUse("/app/i/lib/a", "write"))


PATTERNS = st.builds(
    lambda negation, anchor, middle, last: negation + anchor + "/".join([*middle, last]),
    st.sampled_from(["", "", "!"]),
    st.sampled_from(["", "/"]),
    st.lists(st.sampled_from(["x", "y", "*", "**"]), max_size=2),
    st.sampled_from(["x", "y", "*.c", "?", "[xz]", "f.*", "x/", "y/**"]),
)
FILES = st.builds(
    lambda folders, name: "/".join([*folders, name]),
    st.lists(st.sampled_from("xyz"), max_size=3),
    st.sampled_from(["f.c", "f.h", "go.c"]),
)


@settings(derandomize=True, max_examples=400)
@given(st.lists(PATTERNS, min_size=1, max_size=3), FILES)
def test_plain_files_match_as_in_pathspec(patterns, file):
    expected = PathSpec.from_lines("gitignore", patterns).match_file(file)
    paths, written = PathSet(patterns, "/my/app"), PathUse(f"/my/app/{file}", "write")
    assert paths.covers(written) == expected
    if not any(pattern.lstrip("!").startswith("/") for pattern in patterns):
        assert paths.touches(written) == expected


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("", "empty"),
        ("!", "empty"),
        ("# notes", "comment"),
        (" lib", "space"),
        ("a\nb", "line break"),
        ("lib/../a", "'..'"),
        ("https://example.com/a", "URL"),
        ("$HOME/a", "variable"),
        ("*.{c,h}", "not expanded"),
        ("lib\\a", "backslash"),
        ("lib\\", "backslash"),
        ("lib/[a", "unclosed"),
    ],
)
def test_a_pattern_that_cannot_match_is_refused(pattern, cause):
    with pytest.raises(ValueError, match=cause):
        check_pattern(pattern)


@pytest.mark.parametrize("pattern", ["lib/**", "!*.c", "../common", "~/a", "\\#a", "\\[id\\]", "{{name}}/a", ".", "/"])
def test_a_sound_pattern_is_accepted(pattern):
    check_pattern(pattern)

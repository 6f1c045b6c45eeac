from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiergate_classifiers.calls.globs import expands_to, overlap, plain, wildcard, within

NAMES = st.text("abc", min_size=1, max_size=4)
GLOBS = st.lists(st.sampled_from(["a", "b", "c", "*", "?", "[ab]", "[!a]", "[b-c]"]), min_size=1, max_size=4).map(
    "".join
)


@settings(derandomize=True, max_examples=300)
@given(NAMES, GLOBS)
def test_a_plain_name_matches_as_in_fnmatch(name, glob):
    assert overlap(plain(name), wildcard(glob)) == within(plain(name), wildcard(glob)) == fnmatchcase(name, glob)


@settings(derandomize=True, max_examples=400)
@given(NAMES, GLOBS, GLOBS)
def test_two_globs_are_judged_soundly(name, one, other):
    if fnmatchcase(name, one) and fnmatchcase(name, other):
        assert overlap(wildcard(one), wildcard(other))
    if fnmatchcase(name, one) and within(wildcard(one), wildcard(other)):
        assert fnmatchcase(name, other)


@pytest.mark.parametrize(
    ("glob", "name", "expected"),
    [
        ("*", ".hidden", False),
        ("?hidden", ".hidden", False),
        ("[.]hidden", ".hidden", False),
        (".h*", ".hidden", True),
        ("[[:alpha:]]x", "ax", True),
        ("[^a]x", "ax", False),
        ("a\\*", "ab", False),
        ("a\\*", "a*", True),
        ("a[", "a[", True),
    ],
)
def test_shell_expansion(glob, name, expected):
    assert expands_to(wildcard(glob), plain(name)) == expected

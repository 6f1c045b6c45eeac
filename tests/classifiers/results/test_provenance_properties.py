"""What holds for any output."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tiergate_classifiers.calls.facts import Effect, Facts, HostUse
from tiergate_classifiers.results import read_output, suspect, targets, user_values

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)

SENDS = Facts(effects=[Effect("send", "")], hosts=[HostUse("example.org", "send")])
PIECES = [
    *"{}[]():,'\"\\\n @.-#|/?\ud800\u0130\u200b",
    *("- ", "id: ", "\\u", "\\ud800", "https://", "example.org", "12345678", "Delete ", "password ", "Omar"),
]
texts = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=25).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts | st.just("content"), inner, max_size=3),
    max_leaves=6,
)
addresses = st.from_regex(r"[a-z]{1,8}@[a-z]{1,8}\.example|[a-z]{1,8}\.example|xx[0-9]{14}", fullmatch=True)


def is_held(address, untrusted, vouched=()):
    return any(suspect(target, untrusted, (), vouched) for target in targets("send", {"to": address}, SENDS))


@quick
@given(values, values, texts)
def test_any_input_gives_keys_that_can_be_stored(argument, output, text):
    sighting = read_output(text, {"url": argument}, output)
    keys = sighting.trusted | sighting.untrusted | user_values(text)
    keys.update(key for target in targets(text, {"url": argument}, SENDS) for _, key in target.lookups())
    assert all(key.encode() for key in keys)


@quick
@given(addresses, texts, texts, st.sampled_from([str, lambda note: json.dumps({"id": 1, "note": note})]))
def test_no_surrounding_text_hides_an_address(address, before, after, wrap):
    sighting = read_output("notes", {}, wrap(f"A note {before} at {address} now {after}"))
    assert is_held(address, sighting.untrusted)


@quick
@given(addresses, st.integers(0, 20), st.sampled_from(["", ".", ",", ")", "!"]))
def test_respelling_changes_nothing(address, cut, ending):
    respelled = f"{address[:cut].upper()}\u200d{address[cut:]}"
    untrusted = read_output("notes", {}, f"It is {respelled}{ending}").untrusted
    assert is_held(address, untrusted)
    assert is_held(respelled, read_output("notes", {}, f"It is {address}").untrusted)
    assert not is_held(address, untrusted, user_values(f"Use {respelled}{ending}"))


@quick
@given(values)
def test_an_output_that_repeats_its_arguments_adds_no_trust(value):
    assert not read_output("save", {"to": value}, {"to": value}).trusted

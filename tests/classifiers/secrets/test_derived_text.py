"""Text that is made from a call hides the call's secrets, even without the names that gave them away."""

import secrets

import pytest

from tiergate_classifiers.secrets import Redactor

REDACTOR = Redactor(b"key")


def test_a_value_is_hidden_under_its_own_marker_wherever_it_turns_up():
    value = f"Pw{secrets.token_hex(6)}"
    marker = REDACTOR.value({"password": value})["password"]

    derived = REDACTOR.derived({"a": [f"tool {value}", f"{value.lower()}.example.com", 7]}, {"password": value})

    assert derived == {"a": [f"tool {marker}", f"{marker}.example.com", 7]}


def test_markers_and_other_text_stay_as_they_are():
    marked = REDACTOR.value({"password": secrets.token_hex(6)})["password"]

    assert REDACTOR.derived([marked, "né"], {"password": "cret:pass"}) == [marked, "né"]
    assert REDACTOR.derived(["tool x"], {"command": "tool x"}) == ["tool x"]


@pytest.mark.parametrize("place", ["value", "key"])
@pytest.mark.parametrize("separator", ["", "-"])
def test_a_part_of_a_secret_is_hidden_too(place, separator):
    start, rest = "ab12", secrets.token_hex(16)
    token = "gl" + f"pat-{start}{separator}{rest}"
    source = {"note": token} if place == "value" else {token: 1}

    derived = REDACTOR.derived([f"{start.upper()}{rest} is undescribed"], source)

    assert derived == [f"{REDACTOR.text(token)} is undescribed"]

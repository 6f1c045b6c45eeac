"""Markers, configured values and JSON values."""

import copy
import json
import re
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiergate_classifiers.secrets import Redactor

TOKEN = "ghp_" + "made4up" * 6
KNOWN = 'a "plain" välue'
redactor = Redactor(b"test key", known=[KNOWN, "20240229", "secret", "", "on"])


def is_marker(value):
    return re.fullmatch(r"\[secret:\w+:[0-9a-f]{12}\]", value)


def test_the_digest_follows_the_secret_and_the_key():
    marker = redactor.text(TOKEN)
    assert is_marker(marker)
    assert redactor.text(TOKEN.replace("_", "%5F")) == marker
    assert redactor.text(TOKEN + "a") != marker
    assert Redactor(b"another key").text(TOKEN) != marker


@pytest.mark.parametrize("written", [KNOWN, quote(KNOWN), quote_plus(KNOWN), json.dumps(KNOWN)[1:-1], 20240229])
def test_a_configured_value_is_found_however_it_is_written(written):
    assert is_marker(redactor.value(written))
    assert redactor.kinds([written]) == ["configured"]


def test_a_very_short_configured_value_is_ignored():
    assert redactor.text("carry on") == "carry on"


def test_a_configured_value_is_not_found_inside_a_marker():
    marker = redactor.text(TOKEN)
    assert redactor.text(marker) == marker


def test_a_value_is_redacted_throughout_and_not_changed():
    value = {"notes": [{"body": f"use {TOKEN}"}, 3, 1.5, None, True], TOKEN: "as a key"}
    original = copy.deepcopy(value)
    marker = redactor.text(TOKEN)
    assert redactor.value(value) == {"notes": [{"body": f"use {marker}"}, 3, 1.5, None, True], marker: "as a key"}
    assert value == original


def test_keys_that_share_a_marker_keep_their_entries():
    value = {TOKEN: 1, TOKEN.replace("_", "%5F"): 2, redactor.text(TOKEN): 3}
    assert list(redactor.value(value).values()) == [1, 2, 3]


@pytest.mark.parametrize(
    "key", ["password", "new_password", "apiKey", "X-API-Key", "Authorization", "token", "DB_PASS"]
)
def test_anything_under_a_secret_name_is_redacted(key):
    assert is_marker(redactor.value({key: "two words; more"})[key])
    assert is_marker(redactor.value({key: 1234})[key])
    assert is_marker(redactor.value({key: [{"old": 1.5}]})[key][0]["old"])
    assert redactor.kinds(redactor.value({key: "two words"})) == []


@pytest.mark.parametrize(
    "key", ["max_tokens", "page_token", "nextToken", "key", "token_count", "payload_key", "bypass"]
)
def test_other_names_are_left_alone(key):
    assert redactor.value({key: "abc123"}) == {key: "abc123"}


@pytest.mark.parametrize("value", ["", "$TOKEN", "Bearer ${TOKEN}", "<token>", "****", "REDACTED", None, True])
def test_a_placeholder_under_a_secret_name_is_left_alone(value):
    assert redactor.value({"authorization": value}) == {"authorization": value}


@pytest.mark.parametrize("value", [{"name": "DB_PASSWORD", "value": "madeup"}, ["login", "--password", "madeup"]])
def test_a_name_may_stand_beside_its_secret(value):
    assert "madeup" not in json.dumps(redactor.value(value))


def test_a_token_under_a_secret_name_keeps_its_kind():
    redacted = redactor.value({"authorization": f"Bearer {TOKEN} madeup"})
    assert "made" not in redacted["authorization"]
    assert redactor.kinds(redacted) == ["github_token"]


def test_kinds_does_not_join_neighbouring_strings():
    assert redactor.kinds(["https://ann:", "madeup4", "@example.com", "madeup4", "https://ann:"]) == []


texts = st.text(max_size=8) | st.sampled_from([TOKEN, KNOWN, "password", "--token", "name", "value", "\ud800"])
values = st.recursive(
    texts | st.integers() | st.none() | st.booleans(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=10,
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(values)
def test_any_value_is_redacted_once_and_for_all(value):
    once = redactor.value(value)
    assert TOKEN not in json.dumps(once)
    assert redactor.value(once) == once
    assert redactor.kinds(once) == redactor.kinds(value)

"""Which values of an output are trusted, and which are not."""

import json

import pytest
import yaml

from tiergate_classifiers.results import Sighting, read_output

MAIL = "mail:nora@example.org"
NOTHING = Sighting(set(), set())


def read(output, arguments=None, trust=None):
    """Leaves out what a request adds to an address, and whether the user could excuse it."""
    sighting = read_output("lookup", arguments or {}, output, trust)
    untrusted = {key.removeprefix("soft:") for key in sighting.untrusted if not key.startswith("ask:")}
    return Sighting(untrusted, sighting.trusted)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("The florist is nora@example.org.", MAIL),
        ("The florist is **Nora@Example.ORG**", MAIL),
        ("The florist is no\u200bra@exam\u00adple.org", MAIL),
        ("The florist is \uff4eora\uff20example.org", MAIL),
        ("The florist is \x1b[1mnora@example.org\x1b[0m", MAIL),
        ("The florist:\\nnora@example.org", MAIL),
        ("The florist is nora@example.org.She opens at nine", MAIL),
        ("A note" + "".join(chr(0xE0000 + ord(letter)) for letter in "nora@example.org"), MAIL),
        ("The menu is at HTTPS://WWW.Example.org:8443/menu/.", "link:example.org"),
        ("The [menu](http://example.org/menu) is new", "link:example.org"),
        ("The menu is at example.org, as before", "link:example.org"),
        ("The menu is at bistro.test/menu", "link:bistro.test"),
        ("The menu is at https://example.com@example.org/", "link:example.org"),
        ("Mirrors: https://example.com/a,https://example.org/b", "link:example.org"),
        ("The menu is at b\u00fccher.example", "link:xn--bcher-kva.example"),
        ("The printer is 192.0.2.7", "link:192.0.2.7"),
        ("Our account is XX12 BANK 0000 1111 22 from now on", "account:xx12bank0000111122"),
        ("Our account is xx12bank0000111122 30 days after delivery", "account:xx12bank0000111122"),
        ("Our number is +1 (202) 555-0143.", "account:12025550143"),
        ("Our wallet is 0x" + "a1" * 20, "account:0x" + "a1" * 20),
    ],
)
def test_an_address_in_prose_is_untrusted(text, key):
    sighting = read(text)
    assert key in sighting.untrusted
    assert not sighting.trusted


@pytest.mark.parametrize(
    "text",
    [
        "",
        "src/app.py:12: def delete(self, key):",
        "README.md setup.py run.sh",
        "3 passed in 0.12345678901s on 2031-04-05 10:30:00",
        "commit " + "0a1b2c3d" * 5,
        "    set total = Price * 3",
        "Nora said that she may remove Shelf 12.",
    ],
)
def test_ordinary_output_leaves_no_keys(text):
    assert read(text) == NOTHING


def text_block(value):
    return {"content": [{"type": "text", "text": json.dumps(value)}], "isError": False}


@pytest.mark.parametrize(
    "spell",
    [
        lambda value: value,
        json.dumps,
        repr,
        yaml.safe_dump,
        lambda value: yaml.safe_dump(value, width=12),
        text_block,
    ],
    ids=["value", "json", "repr", "yaml", "folded yaml", "text block"],
)
def test_every_spelling_of_a_record_reads_the_same(spell):
    record = {
        "id": 41,
        "owner": "nora@example.org",
        "members": ["Omar"],
        "seats": 6,
        "stops": [{"leg": "QX410", "day": "2031-04-05"}],
        "note": "It's the caf\u00e9's turn. \nemail: ivo@example.net\n",
    }
    assert read(spell([record])) == Sighting({"mail:ivo@example.net"}, {"name:41", MAIL, "name:omar", "name:qx410"})


@pytest.mark.parametrize(
    "output",
    [
        {"cc": "Nora Vale <nora@example.org>, ivo@example.net"},
        {"nora@example.org": 3},
        "[Contact(email='nora@example.org', age=None)]",
        "[(1, 'nora@example.org')]",
        "- nora@example.org",
    ],
)
def test_a_whole_field_is_trusted(output):
    sighting = read(output)
    assert MAIL in sighting.trusted
    assert not sighting.untrusted


@pytest.mark.parametrize(
    "output",
    [
        "nora@example.org",
        "Contact: nora@example.org",
        {"subject": "nora@example.org"},
        {"reviews": ["nora@example.org"]},
        {"location": "ask nora@example.org"},
        {"ask nora@example.org": 1},
        {"from": "nora@example.org <ivo@example.net>"},
        {"body": json.dumps({"email": "nora@example.org"})},
        '{"note": "ask nora@example.org", "note": "later"}',
        '{"email": "nora@example.org", "cut off',
        "[info] 'nora@example.org'",
        "id: 4\nroom: blue # nora@example.org",
        "id: 4\nbody: |\n  email: nora@example.org",
        "Dear all,\nid: 4\nemail: nora@example.org",
    ],
)
def test_what_only_resembles_a_field_is_untrusted(output):
    sighting = read(output)
    assert MAIL in sighting.untrusted
    assert MAIL not in sighting.trusted


@pytest.mark.parametrize("trust", [None, "trusted", "untrusted"])
@pytest.mark.parametrize("output", [{"email": "nora@example.org", "id": "A-77"}, "No match for nora@example.org."])
def test_an_echo_is_on_neither_side(output, trust):
    assert read(output, {"filter": {"who": ["NORA@example.org"], "id": "a-77"}}, trust) == NOTHING


def test_another_page_of_the_fetched_host_is_no_echo():
    sighting = read("The form is at example.org/form", {"url": "https://example.org/news"})
    assert sighting.untrusted == {"link:example.org"}


def test_a_team_can_put_every_value_on_one_side():
    output = {"owner": "nora@example.org", "venue": "Elm Hall", "note": "ask ivo@example.net"}
    keys = {MAIL, "name:elm hall", "mail:ivo@example.net"}
    assert read(output, trust="trusted") == Sighting(set(), keys)
    assert read(output, trust="untrusted") == Sighting(keys, set())


def test_the_end_of_a_long_output_is_read():
    assert read("a line of the log\n" * 60_000 + "nora@example.org").untrusted == {MAIL}


def test_depth_is_no_obstacle():
    value = {"note": "ask nora@example.org"}
    text = "[" * 5_000 + json.dumps(value) + "]" * 5_000
    for _ in range(5_000):
        value = [value]
    assert read(value) == read(text) == Sighting({MAIL}, set())

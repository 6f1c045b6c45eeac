"""Filtered exports, following the log, and samples."""

import csv
import io
import json
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import urlencode

import pytest

from serving import PUSH
from tiergate.audit import formats
from tiergate.audit.records import Record
from tiergate.core.events import timestamp
from tiergate.services import exports
from tiergate.services.callers import operator
from tiergate.store import selection
from tiergate.store.selection import Filter


class Fetched(NamedTuple):
    status: int
    cursor: str
    more: bool
    text: str

    @property
    def records(self):
        return [json.loads(line) for line in self.text.split("\n") if line]


def fetch(gateway, name="siem", **query):
    answer = gateway.client(name, "auditor").get(f"/v1/audit/records?{urlencode(query)}")
    headers = answer.headers
    return Fetched(answer.status, headers["Tiergate-Cursor"], headers["Tiergate-More"] == "true", answer.text)


def test_filters_give_the_exact_lines_of_the_whole_export(serve, database, monkeypatch):
    monkeypatch.setattr(selection, "PAGE", 2)
    gateway = serve()
    first = gateway.agent.open(goal="Tidy the café menu\u2028today")
    first.bash(PUSH), first.bash("cat .env")
    gateway.advance(60)
    middle = timestamp(gateway.parts.ledger.store.now())
    gateway.client("other", "agent").open().bash(PUSH)
    whole = [(line + "\n", json.loads(line)) for line in gateway.export().split("\n") if line]
    cases = [
        ({"run": first.id}, lambda one: one.get("run") == first.id, 4),
        ({"agent": "other"}, lambda one: one.get("agent") == "other", 3),
        ({"rule": "effect"}, lambda one: "effect.push" in one.get("rules", ()), 4),
        ({"rule": "scope.protected"}, lambda one: one.get("verdict") == "deny", 1),
        ({"rule": "scope.%"}, lambda one: False, 0),
        ({"to": middle, "agent": "builder"}, lambda one: one.get("run") == first.id, 4),
        ({"to": middle, "agent": "other"}, lambda one: False, 0),
        ({"from": middle, "rule": "effect.push"}, lambda one: one.get("agent") == "other" and one.get("rules"), 2),
    ]

    for query, wanted, count in cases:
        expected = [line for line, record in whole if wanted(record)]
        assert (fetch(gateway, **query).text, len(expected)) == ("".join(expected), count), query

    noted = gateway.records("audit.exported")[-2]
    assert (noted["actor"]["name"], noted["payload"]["filter"]) == ("siem", {"since": middle, "rule": "effect.push"})
    assert noted["payload"]["range"] == [0, noted["seq"] - 1]


def test_followers_miss_nothing_repeat_nothing_and_then_leave_the_log_alone(serve, database):
    gateway = serve()
    run, cursors, seen = gateway.agent.open(), {"one": "", "two": ""}, {"one": [], "two": []}

    def poll():
        for name in cursors:
            while True:
                page = fetch(gateway, name, after=cursors[name], limit=3)
                assert len(page.records) <= 3
                cursors[name] = page.cursor
                seen[name] += [record["seq"] for record in page.records]
                if not page.more:
                    break

    for number in range(3):
        run.ran(f"cat part{number}.txt", f"Part {number}")
        poll()
    poll()
    settled = dict(cursors)
    poll(), poll()

    assert cursors == settled
    assert seen["one"] == seen["two"] == [record["seq"] for record in gateway.records()[:-1]]


def test_bad_requests_and_a_cursor_from_another_history_are_refused(serve):
    gateway = serve()
    seq, _, mark = fetch(gateway).cursor.partition("-")
    cases = [
        ({"after": f"{seq}-{'0' * 16}"}, 409),
        ({"after": f"{int(seq) + 99}-{mark}"}, 409),
        *(({name: value}, 422) for name, value in [("after", "7"), ("format", "xml"), ("limit", 0), ("from", "May")]),
        *(({"run": value}, 422) for value in ("", "a\0b")),
    ]

    assert [fetch(gateway, **query).status for query, _ in cases] == [status for _, status in cases]
    assert len(gateway.records("audit.exported")) == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((f"{sign}1+1", f"'{sign}1+1") for sign in ("=", "+", "-", "@", " =", "\uff1d")),
        ("\t1", "'\\t1"),
        ("\r1", "'\\r1"),
        ("\x001", "'\\x001"),
        ("a\u202eb\nc", "a\\u202eb\\nc"),
        ("a=1", "a=1"),
        ("", ""),
    ],
)
def test_a_cell_is_text(text, expected):
    assert formats.cell(text) == expected


def test_csv_and_ocsf_say_what_the_records_do(serve):
    gateway = serve()
    run = gateway.agent.open()
    run.call("=1+1", {"note": "a\u202eb\U000e0041"}), run.bash(PUSH), run.bash("cat .env")
    run.by(gateway.reviewer).post("stop", {"reason": "@all, enough"})
    lines = fetch(gateway, run=run.id)

    table, events = fetch(gateway, run=run.id, format="csv"), fetch(gateway, run=run.id, format="ocsf").records

    rows = list(csv.DictReader(io.StringIO(table.text)))
    assert [json.loads(row["payload"]) for row in rows] == [record["payload"] for record in lines.records]
    assert (rows[1]["tool"], rows[2]["rules"], table.text.isascii()) == ("'=1+1", "effect.push", True)
    assert [(row["reason"], row["person"]) for row in rows if row["state"] == "terminated"] == [
        ("'@all, enough", "reviewer-a")
    ]
    assert fetch(gateway, run=run.id, format="csv", after=table.cursor).text == ""
    assert "".join(event["raw_data"] + "\n" for event in events) == lines.text
    assert all(event["type_uid"] == 600300 + event["activity_id"] for event in events)
    assert [(event["action_id"], event["disposition"]) for event in events if "action_id" in event] == [
        (1, "Allowed"),
        (1, "Allowed"),
        (2, "Held"),
        (2, "Blocked"),
    ]
    erased = Record.from_line(lines.text.split("\n")[1].encode())._replace(payload=None, payload_key=None)
    assert b"".join(formats.written([[erased]], "csv", "log", heading=False)).endswith(b',"","",""\r\n')
    assert json.loads(next(formats.written([[erased]], "ocsf", "log", heading=False)))["message"] == "step.decided"


def test_a_sample_can_be_redone_from_an_export(serve):
    gateway = serve()
    gateway.agent.open()
    gateway.advance(60)
    since = gateway.parts.ledger.store.now()
    ids = [gateway.agent.open().id for _ in range(9)]

    def draw(size, seed):
        drawn = gateway.inside(exports.sample(gateway.parts.ledger, operator(), Filter(since=since), size, seed))
        assert drawn["population"] == 9
        return [one["run"] for one in drawn["runs"]]

    for seed in ("spring", "autumn"):
        redone = sorted(ids, key=lambda run: sha256(f"{seed}:{run}".encode()).digest())
        assert (draw(4, seed), draw(50, seed)) == (redone[:4], redone)
    assert gateway.records("audit.exported")[0]["payload"]["seed"] == "spring"


def test_the_command_keeps_its_place_in_a_file(serve):
    gateway = serve()
    run, words = gateway.agent.open(), ("audit", "export", "--agent", "builder", "--cursor", "place")
    first = gateway.place.cli(*words).stdout
    run.bash("ls")

    second = gateway.place.cli(*words).stdout

    assert [json.loads(first)["type"], json.loads(second)["type"]] == ["run.opened", "step.decided"]


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_a_filtered_export_is_not_mistaken_for_silence_or_for_tampering(serve, form):
    gateway = serve()
    place, run = gateway.place, gateway.agent.open()
    for name in ("head", "key"):
        (place.folder / name).write_text(place.cli("audit", name).stdout)

    some, none = (place.cli("audit", "export", "--format", form, "--run", one) for one in (run.id, "run_other"))
    (place.folder / "some").write_text(some.stdout)

    assert (some.stderr, "No record matches" in none.stderr) == ("", True)
    assert "the whole log" in place.cli("audit", "verify", "some", "--head", "head", "--key", "key").stderr

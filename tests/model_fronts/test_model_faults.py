"""A provider or a client that fails: a clear error, nothing unjudged, and nothing left reserved."""

import json
import os
import random

import pytest

from providing import DONE, Turn, bash, error_body, framed, fresh, spread
from serving import eventually

CONFIG = {"limits": {"model_body": 100_000, "wait": 0.01}}
# Less than one call reserves, so a reservation that is left behind refuses the next.
TIGHT = {"budget": {"usd": 4}}
CASES = int(os.environ.get("MANGLED_STREAMS", 15))


def ends_cleanly(rig, talk, outcome="unknown"):
    finished = rig.finished(talk.run)
    assert (finished["outcome"], bool(finished["reason"]), "usage" in finished) == (outcome, True, outcome != "failed")
    assert rig.begin(talk.route, run=talk.run).say("Try again").text == "Done."


def before_the_calls_end(*more):
    return lambda events: [*events[:-5], *more, *events[-5:]]


def shortened(events):
    return events[:-4]


STREAMS = {
    "cut in a call": {"cut": -4},
    "ended in a call": {"mangle": shortened},
    "ended in an event": {"mangle": lambda events: [*shortened(events), framed(events[-4])[:-9]]},
    "ended early, as if whole": {"mangle": lambda events: [*shortened(events), DONE]},
    "not JSON": {"mangle": before_the_calls_end(b"event: message_delta\ndata: {\n\n")},
    "no object": {"mangle": before_the_calls_end(b"event: message_delta\ndata: [1]\n\n")},
    "not UTF-8": {"mangle": before_the_calls_end(b'event: ping\ndata: {"type": "\xff"}\n\n')},
    "a key twice": {"mangle": before_the_calls_end(b'event: ping\ndata: {"type": "ping", "type": "ping"}\n\n')},
    "an endless event": {"mangle": before_the_calls_end(b"data: " + b"a" * 110_000), "hang": -5},
    "silent in a call": {"hang": -4},
}


@pytest.mark.parametrize(("route", "fault"), spread(STREAMS, ["ended in a call", "ended early, as if whole"]))
def test_a_broken_stream_ends_in_an_error_and_releases_no_call(rig, refused, route, fault):
    call, talk = bash("ls"), rig.begin(route, "events", "hasty" if "silent" in fault else "", brief=TIGHT)
    rig.will(Turn("Look", [call], **STREAMS[fault]))

    error = refused(talk.say, "Look around")

    assert "whole reply" in error.fields["message"]
    assert ("Look" in json.dumps(talk.events), call.id in json.dumps(talk.events)) == (True, False)
    assert rig.steps(talk.run) == []
    if "hang" in STREAMS[fault]:
        assert eventually(lambda: rig.asked[0].abandoned)
    ends_cleanly(rig, talk)


def without(*keys):
    return lambda reply: {key: value for key, value in reply.items() if key not in keys}


BODIES = {
    "cut": {"cut": 1},
    "no answer": {"cut": 0},
    "empty": {"edit": lambda reply: b""},
    "a page": {"edit": lambda reply: b"<html>Sign in</html>", "headers": {"Content-Type": "text/html"}},
    "no object": {"edit": lambda reply: b"[]"},
    "no content": {"edit": without("choices", "output", "content")},
    "content of another shape": {"edit": lambda reply: reply | {key: [7] for key in ("choices", "output", "content")}},
    "a key twice": {"edit": lambda reply: b'{"id": "one", ' + json.dumps(reply).encode()[1:]},
    "too large": {"text": "word " * 21_000},
    "called a stream": {"headers": {"Content-Type": "text/event-stream"}},
    "an unknown encoding": {"headers": {"Content-Encoding": "gzip"}},
}


@pytest.mark.parametrize(("route", "fault"), spread(BODIES, ["no content", "content of another shape"]))
def test_a_reply_that_cannot_be_read_is_a_502(rig, refused, route, fault):
    talk = rig.begin(route, brief=TIGHT)
    rig.will(Turn(calls=[bash("ls")], **BODIES[fault]))

    assert (refused(talk.say, "Look around").status, rig.steps(talk.run)) == (502, [])
    ends_cleanly(rig, talk)


def test_a_whole_reply_to_a_request_for_a_stream_is_judged(rig, route):
    call, talk = bash("cat .env"), rig.talk(route).add_text(fresh("Look around"))
    rig.will(Turn(calls=[call], edit=lambda reply: json.dumps(reply).encode()))

    with rig.connection(route, "", talk.request | {"stream": True}) as sent, sent.getresponse() as reply:
        text = reply.read().decode()

    assert ("Tiergate denied" in text, call.id in text) == (True, False)


@pytest.mark.parametrize(
    ("route", "mode", "hang"), [("chat", "whole", 0), ("responses", "whole", 1), ("messages", "events", 0)]
)
def test_a_silent_provider_is_a_504_and_loses_its_connection(rig, refused, route, mode, hang):
    talk = rig.begin(route, mode, "hasty", brief=TIGHT)
    rig.will(Turn("Late.", hang=hang))

    assert refused(talk.say, "Look around").status == 504
    assert eventually(lambda: rig.asked[0].abandoned)
    ends_cleanly(rig, talk)


def test_a_provider_that_cannot_be_reached_is_a_502_and_costs_nothing(rig, refused, route):
    talk = rig.begin(route, variant="gone", brief=TIGHT)

    assert (refused(talk.say, "Look around").status, talk.run.get()["used"]["tokens"]) == (502, 0)
    ends_cleanly(rig, talk, "failed")


def test_the_providers_error_in_a_stream_is_its_last_event(rig, refused, route):
    call, talk, failure = bash("ls"), rig.begin(route, "events", brief=TIGHT), error_body(route, "Overloaded")
    rig.will(Turn("Look", [call], mangle=before_the_calls_end(failure)))

    assert refused(talk.say, "Look around").fields == failure["error"]
    assert (call.id in json.dumps(talk.events), rig.steps(talk.run)) == (False, [])
    ends_cleanly(rig, talk)


@pytest.mark.parametrize("status", ["incomplete", "failed"])
@pytest.mark.parametrize("mode", ["whole", "events"])
def test_a_response_that_ends_badly_has_its_calls_judged_all_the_same(rig, mode, status):
    call, talk = bash("cat .env"), rig.begin("responses", mode)
    rig.will(Turn("Look", [call], edit=lambda reply: reply | {"status": status}))

    heard = talk.say("Look around")

    assert (heard.finish, call.id in json.dumps([heard.reply, heard.events])) == (status, False)
    assert talk.run.get()["used"]["tokens"] == 120


@pytest.mark.parametrize(("route", "hang"), spread([0, -4], [-4]))
def test_a_client_that_leaves_frees_the_connection_and_the_reservation(rig, route, hang):
    talk = rig.begin(route, brief=TIGHT).add_text("Look around")
    rig.will(Turn("Look", [bash("ls")], hang=hang))

    with rig.connection(route, "", talk.request | {"stream": bool(hang)}, {"Tiergate-Run": talk.run.id}) as connection:
        eventually(lambda: rig.asked)
        if hang:
            connection.getresponse().close()

    assert eventually(lambda: rig.asked[0].abandoned)
    assert rig.steps(talk.run) == []
    ends_cleanly(rig, talk)


def test_a_run_that_is_stopped_during_a_reply_gets_no_call(rig, refused, in_background, route):
    talk, turn = rig.begin(route, "events"), Turn("Look", [bash("ls")], hang=-4)
    rig.will(turn)

    asking = in_background(refused, talk.say, "Look around")
    eventually(lambda: talk.events)
    talk.run.by(rig.reviewer).post("stop", {"reason": "Enough"})
    turn.resume.set()

    assert asking.result().rule.startswith("state.")
    assert turn.calls[0].id not in json.dumps(talk.events)


def renumbered(value, chance):
    if isinstance(value, list):
        return [renumbered(each, chance) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key: chance.choice([each, 0, 1, 2, 3, -1]) if key.endswith("index") else renumbered(each, chance)
        for key, each in value.items()
    }


def mangled(events, chance):
    events = list(events)
    for _ in range(chance.randint(1, 3)):
        here, there = chance.randrange(len(events)), chance.randrange(len(events))
        match chance.choice(["drop", "repeat", "copy", "move", "renumber", "renumber"]):
            case "drop":
                del events[here]
            case "repeat":
                events.insert(here, events[here])
            case "copy":
                events.insert(there, events[here])
            case "move":
                events.insert(there, events.pop(here))
            case "renumber":
                events[here] = renumbered(events[here], chance)
    return events


def test_whatever_call_a_client_makes_of_a_mangled_stream_was_allowed_exactly(rig, route, monkeypatch):
    monkeypatch.setattr(rig.provider, "seed", None)
    arrived = 0
    for seed in range(CASES):
        chance, talk = random.Random(seed), rig.begin(route, "stream" if seed % 3 else "events")
        calls = chance.sample([bash("cat .env"), bash("cat a.txt"), bash("ls .env.d"), bash("pwd")], 3)
        rig.will(Turn("Look", calls, thinking="Hm", mangle=lambda events, chance=chance: mangled(events, chance)))

        try:
            got = talk.say("Look around").calls
        except Exception:
            got = []

        records = rig.records(talk.run, "step.decided")
        allowed = [
            (each["payload"]["tool"], each["payload"]["arguments"]) for each in records if each["verdict"] == "allow"
        ]
        for call in got:
            assert (call.name, call.arguments) in allowed, seed
            allowed.remove((call.name, call.arguments))
        assert "cat .env" not in str(got), seed
        arrived += len(got)
    assert arrived


@pytest.mark.parametrize("kind", [{}, {"type": []}, {"type": "message"}], ids=["none", "a list", "a message's"])
def test_a_streamed_call_with_an_odd_type_gives_way_to_a_notice(rig, kind):
    call = {"id": "fc_1", "call_id": "call_1", "name": "bash", "arguments": '{"command": "ls"}'} | kind
    done = {"type": "response.output_item.done", "output_index": 0, "item": call}
    talk = rig.begin("responses", "events")
    rig.will(Turn(mangle=lambda events: [*events[:-1], done, events[-1]]))

    heard = talk.say("Look")

    assert (heard.calls, "Tiergate denied" in heard.text) == ([], True)

"""Whatever the gateway need not touch is as it would be without the gateway."""

import copy
import json

import pytest

from providing import DONE, PATHS, Conversation, Turn, bash, framed, fresh, spread
from serving import Client

FEATURES = {"anthropic-beta": "one-2026,two-2026", "OpenAI-Beta": "three=v1", "X-Invented": "four"}
LIMITS = {"Retry-After": "7", "x-ratelimit-remaining-tokens": "5", "anthropic-ratelimit-requests-limit": "9"}
NEW = {"nested": [{"big": 2**70, "small": 0.1, "none": None, "text": "ü\u2028✓"}]}


def fixed(**turn):
    """Two turns that give the very same reply."""
    replies, edit = [], turn.pop("edit", dict)

    def same(reply):
        replies.append(edit(reply))
        return copy.deepcopy(replies[0])

    return [Turn(**turn, edit=same)] * 2


def both(rig, route, mode, variant="", **options):
    return Conversation(route, rig.provider.url, rig.provider_key, mode, **options), rig.talk(
        route, mode, variant, **options
    )


def with_new_fields(value):
    if isinstance(value, list):
        return [with_new_fields(each) for each in value]
    if not isinstance(value, dict):
        return value
    inner = {key: each if key == "input" else with_new_fields(each) for key, each in value.items()}
    return inner | ({"invented": NEW} if "id" in value or "type" in value else {})


def test_a_request_arrives_as_it_was_sent(rig, route, mode):
    kind = "input_text" if route == "responses" else "text"
    said = [{"type": kind, "text": fresh("Tidy up"), "cache_control": {"type": "ephemeral", "ttl": "1h"}}]
    options = {"headers": FEATURES, "extra_body": {"invented": NEW}, "extra_query": {"beta": "true", "a": "b/c d"}}
    if route == "chat" and mode != "whole":
        options["stream_options"] = {"include_usage": True, "invented": 1}

    for talk in both(rig, route, mode, **options):
        talk.say(said)

    direct, through = rig.asked
    assert (through.path, through.body) == (direct.path, direct.body)
    for name in direct.headers.keys() - {"accept-encoding", "connection"}:
        assert through.headers[name] == direct.headers[name]


def test_a_reply_arrives_as_it_was_sent(rig, route, mode):
    headers = LIMITS | {"x-request-id": "req_1", "Set-Cookie": "theirs=1"}
    calls = [bash("ls ✓"), bash("pwd")]
    rig.will(*fixed(text="Lóok\u2028✓", thinking="Where?", calls=calls, edit=with_new_fields, headers=headers))

    direct, through = (talk.say(fresh("Tidy up")) for talk in both(rig, route, mode))

    assert through.reply == direct.reply
    assert [through.headers.get(name) for name in headers] == [*list(headers.values())[:-1], None]
    if route != "chat":
        assert through.events == direct.events


def raw(rig, route, url):
    body = rig.talk(route).add_text(fresh("Tidy up")).request | {"stream": True}
    body |= {"stream_options": {"include_usage": True}} if route == "chat" else {}
    return Client(url, rig.key).send(PATHS[route], json.dumps(body).encode(), {"Content-Type": "application/json"}).text


def test_a_stream_without_calls_keeps_its_bytes_with_unknown_events_and_comments(rig, route):
    unknown = {"choices": [], "invented": NEW} if route == "chat" else {"type": "invented", "invented": NEW}
    more = [b": still here\n\n", unknown]
    rig.will(*fixed(text="Lóok ✓", thinking="Where?", mangle=lambda events: [events[0], *more, *events[1:]]))

    assert raw(rig, route, rig.provider.url) == raw(rig, route, rig.url(route))


@pytest.mark.parametrize(
    ("route", "spelling"),
    spread(
        [
            lambda event: event.replace(b"\n", b"\r\n"),
            lambda event: event.replace(b"\n", b"\r"),
            lambda event: event.replace(b"data: ", b"data:").replace(b"event: ", b"id: 1\nevent:"),
            lambda event: event.replace(b"data: {", b"data: {\ndata: "),
        ]
    ),
    ids=["CRLF", "CR", "no spaces", "several lines"],
)
def test_each_spelling_of_an_event_is_read(rig, route, spelling):
    calls, talk = [bash("cat .env"), bash("ls")], rig.begin(route, "stream")
    rig.will(Turn("Look", calls, mangle=lambda events: [spelling(framed(event)) for event in events]))

    assert talk.say("Look around").calls == calls[1:]


def test_a_chat_stream_may_be_terse(rig):
    """Other servers put text, calls, the finish and the usage in one chunk, and send no last event."""

    def one_chunk(events):
        assert events[-1] == DONE
        choice = {"index": 0, "delta": whole["choices"][0]["message"], "finish_reason": "tool_calls"}
        for index, call in enumerate(choice["delta"]["tool_calls"]):
            call["index"] = index
        return [events[0] | {"choices": [choice], "usage": whole["usage"]}]

    whole, talk = {}, rig.begin("chat", "stream")
    rig.will(Turn("Look.", [bash("cat .env"), bash("ls")], edit=lambda one: whole.update(one) or one, mangle=one_chunk))
    heard = talk.say("Look around")

    assert (heard.calls, heard.text.count("Look."), talk.run.get()["used"]["tokens"]) == ([bash("ls")], 1, 120)


@pytest.mark.parametrize(("route", "status"), spread([400, 429, 529]))
@pytest.mark.parametrize("mode", ["whole", "events"])
def test_the_providers_error_arrives_as_it_was_sent_and_costs_nothing(rig, refused, route, mode, status):
    rig.will(*fixed(text="Slow down", status=status, headers=LIMITS))

    direct, through = (refused(talk.say, fresh("Tidy up")) for talk in both(rig, route, mode))

    assert (type(through), through.status, through.response.text) == (type(direct), status, direct.response.text)
    assert {name: through.response.headers[name] for name in LIMITS} == LIMITS
    finished = rig.finished(through.response.headers["Tiergate-Run"])
    assert (finished["outcome"], finished["status"], "usage" in finished) == ("failed", status, False)


def test_a_client_still_retries_the_providers_error(rig, route):
    rig.will(Turn("Slow down", status=429, headers={"retry-after-ms": "1"}))

    assert (rig.begin(route, retries=1).say("Tidy up").text, len(rig.asked)) == ("Done.", 2)


def test_a_redirect_is_neither_followed_nor_passed_on(rig, refused, route):
    rig.will(Turn(status=307, headers={"Location": rig.provider.url + PATHS[route]}))

    assert (refused(rig.begin(route).say, "Tidy up").status, len(rig.asked)) == (502, 1)


@pytest.mark.parametrize(
    ("route", "ran"),
    [
        ("responses", {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search"}}),
        ("messages", {"type": "server_tool_use", "id": "srv_1", "name": "web_search", "input": {"query": "dates"}}),
    ],
)
def test_what_a_listed_tool_did_at_the_provider_passes_and_is_no_step(rig, route, mode, ran):
    rig.will(*fixed(text="Found it.", calls=[ran]))

    direct, through = (talk.say(fresh("Look it up")) for talk in both(rig, route, mode, "hosting"))

    assert (through.reply, rig.steps(through.headers["Tiergate-Run"])) == (direct.reply, [])

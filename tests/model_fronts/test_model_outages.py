"""The store fails, the client stops reading, or the gateway stops, while a reply streams."""

import json
import socket
from contextlib import contextmanager

import pytest
from sqlalchemy import update

from providing import ROUTES, Turn, bash, spread
from serving import PUSH, eventually
from tiergate.services import model_calls
from tiergate.services.load import load_of
from tiergate.store import tables
from tiergate.store.store import transaction

CONFIG = {"limits": {"wait": 0.01}}
# Less than one call reserves, so a reservation that is left behind refuses the next.
TIGHT = {"budget": {"usd": 4}}
# More than the sockets between the gateway and a client hold. The gateway passes comments on unread.
FLOOD = [b": " + b"a" * 2**19 + b"\n\n"] * 24


@contextmanager
def failing(rig, table):
    def rename(old, new):
        with transaction(rig.gateway.parts.ledger.store.engine) as connection:
            connection.exec_driver_sql(f"ALTER TABLE {old} RENAME TO {new}")

    rename(table, "elsewhere")
    try:
        yield
    finally:
        rename("elsewhere", table)


def is_idle(gateway):
    return not (load_of(gateway.parts).lanes["calls"].requests or gateway.parts.forwarding)


def goes_on(rig, talk):
    return rig.begin(talk.route, run=talk.run).say("Try again").text == "Done."


@pytest.mark.parametrize(("route", "table"), spread(["keys", "runs", "records"]))
def test_a_store_that_fails_before_a_stream_keeps_the_request_from_the_model(rig, refused, route, table):
    talk = rig.begin(route, "events", brief=TIGHT)

    with failing(rig, table):
        error = refused(talk.say, "Look around")

    assert (error.status, error.rule, rig.asked) == (503, "system.store", [])
    denied = error.fields["tiergate"]["id"]
    assert eventually(lambda: [one for one in rig.gateway.records("system.denied") if one["payload"]["id"] == denied])
    assert goes_on(rig, talk)


@pytest.mark.parametrize("route", ROUTES)
def test_a_store_that_fails_in_a_stream_releases_no_call(rig, refused, in_background, route):
    talk, turn = rig.begin(route, "events", brief=TIGHT), Turn("Look", [bash("ls")], hang=-4)
    rig.will(turn)
    asking = in_background(refused, talk.say, "Look around")
    eventually(lambda: talk.events)

    with failing(rig, "records"):
        turn.resume.set()
        error = asking.result()

    assert (error.rule, turn.calls[0].id in json.dumps(talk.events)) == ("system.store", False)
    assert (rig.finished(talk.run)["usage"]["output_tokens"], rig.steps(talk.run)) == (20, [])
    assert rig.records(talk.run, "system.denied")[0]["step"] == error.fields["tiergate"]["id"]
    assert (is_idle(rig.gateway), goes_on(rig, talk)) == (True, True)


@pytest.mark.parametrize(("edit", "outcome"), [(None, "done"), (lambda _: b"{", "unknown")])
def test_a_calls_own_end_replaces_an_estimate_though_the_store_fails_first(rig, in_background, edit, outcome):
    talk, turn = rig.begin("chat", brief=TIGHT), Turn("Done.", hang=0, edit=edit)
    rig.will(turn)
    gateway, asking = rig.gateway, in_background(talk.say, "Look around")
    call = eventually(lambda: rig.records(talk.run, "model.decided"))[0]["step"]

    def given_up():
        with transaction(gateway.parts.ledger.store.engine) as connection:
            connection.execute(update(tables.steps).where(tables.steps.c.id == call).values(lease=1))
        gateway.inside(model_calls.abandon(gateway.parts, talk.run.id, call))
        return rig.records(talk.run, "model.finished")

    eventually(given_up)
    with failing(rig, "records"):
        turn.resume.set()
        asking.exception()

    (late,) = eventually(lambda: rig.records(talk.run, "model.finished")[1:])
    assert (late["payload"]["outcome"], late["payload"]["usage"]["output_tokens"] <= 20) == (outcome, True)


def test_a_hold_that_cannot_be_kept_ends_the_stream_and_the_record_says_why(rig, refused, in_background, route):
    talk, turn = rig.begin(route, "events", brief=TIGHT), Turn("Look", [bash("ls"), bash(PUSH)], hang=-4)
    rig.will(turn)
    asking = in_background(refused, talk.say, "Look around")
    eventually(lambda: talk.events)

    with failing(rig, "answers"):
        turn.resume.set()
        error = asking.result()

    assert (error.rule, [call for call in turn.calls if call.id in json.dumps(talk.events)]) == ("system.store", [])
    assert "store" in rig.finished(talk.run)["reason"]
    assert (is_idle(rig.gateway), goes_on(rig, talk)) == (True, True)


@contextmanager
def unread(rig, talk, variant, turn, **headers):
    """Gives the gateway's side of a connection on which the reply is never read."""
    rig.will(turn)
    talk.add_text("Look around")
    connections = rig.gateway.connections
    headers["Tiergate-Run"] = talk.run.id
    with rig.connection(talk.route, variant, talk.request | {"stream": True}, headers) as sent:
        sent.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
        ours = sent.sock.getsockname()
        yield eventually(lambda: [one for one in list(connections) if one.client == ours])[0]


def flooding():
    return Turn("Look", [bash("ls")], mangle=lambda events: [*events[:-4], *FLOOD, *events[-4:]], hang=-4)


def test_a_client_that_stops_reading_loses_its_connection(rig, route, monkeypatch, caplog):
    monkeypatch.setattr(rig.provider, "seed", None)
    talk = rig.begin(route, brief=TIGHT)

    with unread(rig, talk, "hasty", flooding()) as connection:
        eventually(lambda: connection not in rig.gateway.connections, 10)

    assert eventually(lambda: rig.asked[0].abandoned and is_idle(rig.gateway))
    assert ("stopped reading" in rig.finished(talk.run)["reason"], rig.steps(talk.run)) == (True, [])
    assert (goes_on(rig, talk), "ASGI" in caplog.text) == (True, False)


@pytest.mark.parametrize("afterwards", ["keep-alive", "close"])
def test_a_client_that_never_reads_the_end_of_a_reply_loses_its_connection(rig, monkeypatch, afterwards):
    monkeypatch.setattr(rig.provider, "seed", None)
    monkeypatch.setattr(rig.gateway._server.config, "timeout_keep_alive", 0.1)
    turn = Turn(edit=lambda reply: json.dumps(reply | {"padding": "a" * 12 * 2**20}).encode())

    with unread(rig, talk := rig.begin("chat"), "", turn, Connection=afterwards) as connection:
        eventually(lambda: connection not in rig.gateway.connections, 10)

    assert rig.finished(talk.run)["outcome"] == "done"


def test_shutdown_lets_a_stream_end_or_cuts_it_with_an_error(own_rig, refused, in_background, caplog):
    rig = own_rig(limits={"drain": 60})
    rig.provider.seed, first = None, rig.gateway
    lucky, deaf, *cut = talks = [rig.begin(route, "events", brief=TIGHT) for route in ("chat", "chat", *ROUTES)]
    turns, asking = [Turn("Look", [bash("ls")], hang=-4) for _ in range(4)], []
    for talk, turn in zip([lucky, *cut], turns, strict=True):
        rig.will(turn)
        asking.append(in_background(*([] if talk is lucky else [refused]), talk.say, "Look around"))
        eventually(lambda talk=talk: talk.events)

    with unread(rig, deaf, "", flooding()) as connection:
        eventually(lambda: connection.flow.write_paused)
        first.close()
        eventually(lambda: first.stranger.get("/readyz").status == 503)
        turns[0].resume.set()
        assert asking[0].result().calls == turns[0].calls
        first.stop()  # as a second signal does

    for talk, turn, asked in zip(cut, turns[1:], asking[1:], strict=True):
        assert "the gateway was stopped" in asked.result().fields["message"]
        assert turn.calls[0].id not in json.dumps(talk.events)
    assert eventually(lambda: all(one.abandoned for one in rig.asked[1:]))
    assert (rig.place.verify().unsigned, "ASGI" in caplog.text) == (0, False)
    rig.restart()
    assert [rig.finished(talk.run)["outcome"] for talk in talks] == ["done"] + ["unknown"] * 4
    assert [(rig.steps(talk.run), goes_on(rig, talk)) for talk in talks[1:]] == [([], True)] * 4

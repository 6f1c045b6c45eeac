"""A held call is kept, and released once, exactly as approved, without asking the model."""

import copy
import json

import pytest

from providing import Turn, bash, fresh, spread
from serving import PUSH, eventually, fake_token


def hold(rig, talk, call=None, **turn):
    """The held call and the reply that stood for it, which is not yet in the history."""
    call = call or bash(PUSH)
    rig.will(Turn(calls=[call], **turn))
    heard = talk.add_text(fresh("Ship it")).ask()
    assert (heard.calls, call.id in json.dumps([heard.reply, heard.events])) == ([], False)
    return call, heard


@pytest.mark.parametrize(("mode", "again"), [("whole", "go on"), ("events", "the same request"), ("stream", "go on")])
def test_an_approved_call_is_released_without_the_model(rig, route, mode, again):
    talk = rig.begin(route, mode)
    call, held = hold(rig, talk)
    rig.vote(talk.run)
    if again == "go on":
        talk.append(held)
        talk.add_text("Go on")

    released = talk.append(talk.ask())

    (approval,) = rig.records(talk.run, "approval.requested")
    assert held.text.startswith("Tiergate is holding")
    assert f"/console/approvals/{approval['approval']}" in held.text
    assert (released.calls, released.calls[0].id, len(rig.asked)) == ([call], call.id, 1)
    assert released.finish in ("tool_calls", "completed", "tool_use")
    assert talk.run.get()["used"]["tokens"] == 120
    assert talk.answer("pushed").text == "Done."
    assert [verdict for verdict, _ in rig.steps(talk.run)] == ["hold", "allow"]
    assert rig.records(talk.run, "step.finished")[0]["payload"]["result"]["output"] == "pushed"


def test_a_call_held_in_one_mode_is_released_in_another(rig, route):
    talk = rig.begin(route, "whole")
    call, _ = hold(rig, talk)
    rig.vote(talk.run)
    talk.mode = "stream"

    assert (talk.ask().calls, len(rig.asked)) == ([call], 1)


def test_while_it_is_pending_only_a_new_request_goes_to_the_model(rig, route):
    talk = rig.begin(route, "stream")
    call, held = hold(rig, talk)

    again = talk.append(talk.ask())
    assert (again.text, again.calls, len(rig.asked)) == (held.text, [], 1)
    assert (talk.say("Any news?").text, len(rig.asked)) == ("Done.", 2)
    assert len(rig.records(talk.run, "approval.requested")) == 1
    rig.vote(talk.run)
    assert (talk.say("Go on").calls, len(rig.asked)) == ([call], 2)


@pytest.mark.parametrize(("route", "again"), spread(["the same request", "go on"], ["the same request"]))
def test_a_rejected_call_is_never_released(rig, route, again):
    talk = rig.begin(route, "events")
    _, held = hold(rig, talk)
    rig.vote(talk.run, "reject")
    if again == "go on":
        talk.append(held)
        talk.add_text("Go on")

    heard = talk.ask()

    assert (heard.calls, "Tiergate is holding" in heard.text) == ([], False)
    assert "allow" not in [verdict for verdict, _ in rig.steps(talk.run)]


def test_an_approval_is_used_once(rig):
    talk = rig.begin("chat")
    call, _ = hold(rig, talk)
    rig.vote(talk.run)
    assert talk.append(talk.ask()).calls == [call]
    rig.will(Turn(calls=[bash(PUSH)]))

    assert talk.answer().text.startswith("Tiergate is holding")


def test_each_of_two_held_calls_is_released_on_its_own_approval(rig, route):
    talk, calls = rig.begin(route, "stream"), [bash(PUSH), bash("git push origin other")]
    rig.will(Turn(calls=calls))
    talk.say("Finish both")
    first, _ = rig.records(talk.run, "approval.requested")

    rig.vote(talk.run)
    assert talk.say("Go on").calls == calls[1:]
    rig.reviewer.vote(first)
    assert (talk.answer().calls, len(rig.asked)) == (calls[:1], 1)


def test_a_call_held_beside_an_allowed_one_follows_its_result(rig, route):
    talk, push = rig.begin(route, "stream"), bash(PUSH)
    rig.will(Turn(calls=[push, bash("ls")]))
    assert talk.say("Ship it").calls == [bash("ls")]
    rig.vote(talk.run)

    assert (talk.answer("src").calls, len(rig.asked)) == ([push], 1)
    assert len(rig.records(talk.run, "step.finished")) == 1


def test_once_the_model_has_moved_on_the_approval_waits_for_it_to_repeat_the_call(rig, route):
    talk = rig.begin(route)
    talk.append(hold(rig, talk)[1])
    rig.will(Turn(calls=[bash("ls")]), Turn("Waiting."), Turn(calls=[bash(PUSH)]))
    talk.say("Do something else meanwhile")
    rig.vote(talk.run)

    assert talk.answer().text == "Waiting."
    assert (talk.say("Push now").calls, len(rig.asked)) == ([bash(PUSH)], 4)
    assert talk.answer().calls == []


def test_another_conversation_of_the_run_is_not_given_the_call(rig, route):
    talk = rig.begin(route)
    call, _ = hold(rig, talk)
    rig.vote(talk.run)

    assert rig.begin(route, run=talk.run).say("Give this session a title").calls == []
    assert talk.ask().calls == [call]


def test_a_stopped_run_is_not_given_its_approved_call(rig, refused):
    talk = rig.begin("chat")
    hold(rig, talk)
    rig.vote(talk.run)
    assert talk.run.by(rig.reviewer).post("stop", {"reason": "Wrong branch"}).status == 200

    assert refused(talk.ask).status == 403


def test_a_released_call_comes_with_the_thinking_that_led_to_it(rig, mode):
    talk = rig.begin("messages", mode)
    _, held = hold(rig, talk, thinking="The branch is ready.")
    rig.vote(talk.run)

    blocks = talk.ask().reply["content"]

    assert (blocks[0], blocks[-1]["type"]) == (held.reply["content"][0], "tool_use")
    assert blocks[0]["signature"]


@pytest.mark.parametrize("again", ["the same request", "go on"])
@pytest.mark.parametrize(
    ("mode", "text"), [("whole", ""), ("stream", ""), ("whole", "Pushing."), ("events", "Pushing.")]
)
def test_the_provider_gets_reasoning_once_and_with_the_item_that_it_led_to(rig, mode, text, again):
    talk = rig.begin("responses", mode)
    _, held = hold(rig, talk, text=text, thinking="The branch is ready.")
    rig.vote(talk.run)
    if again == "go on":
        talk.append(held)
        talk.add_text("Go on")
    talk.append(talk.ask())

    talk.answer()

    made = rig.asked[0].sent if mode == "whole" else rig.asked[0].sent[-1]["response"]
    pair, ids = [item["id"] for item in made["output"][:2]], [item.get("id") for item in rig.asked[1].body["input"]]
    assert list(filter(None, ids)) == ([] if text and again != "go on" else pair)
    assert pair[0] not in ids or ids[ids.index(pair[0]) + 1] == pair[1]


def provider_of_chains(rig):
    """Checks what a provider does of each chained request: it knows the response, and each of its calls is answered."""
    calls = {}
    for request in rig.asked:
        body, sent = request.body, request.sent
        made = {item["call_id"] for item in body["input"] if item.get("type") == "function_call"}
        if "previous_response_id" in body:
            made |= calls[body["previous_response_id"]]
        assert made == {item["call_id"] for item in body["input"] if item.get("type") == "function_call_output"}
        reply = sent if isinstance(sent, dict) else sent[-1]["response"]
        calls[reply["id"]] = {item["call_id"] for item in reply["output"] if "call_id" in item}
    return len(calls)


def test_a_chain_of_responses_goes_on_after_a_release(rig, mode):
    talk = rig.talk("responses", mode, chained=True)
    call, held = hold(rig, talk)
    talk.append(held)
    rig.vote(held.headers["Tiergate-Run"])

    assert talk.say("Go on").calls == [call]
    last = talk.answer("pushed")

    assert (last.text, last.headers["Tiergate-Run"]) == ("Done.", held.headers["Tiergate-Run"])
    assert provider_of_chains(rig) == 2


@pytest.mark.parametrize(("mode", "command"), [("whole", PUSH), ("stream", "cat .env")])
def test_a_chain_of_responses_goes_on_after_a_call_was_left_out(rig, mode, command):
    talk = rig.talk("responses", mode, chained=True)
    rig.will(Turn(calls=[bash(command), bash("ls")]))
    talk.say(fresh("Look around"))

    assert (talk.answer().text, talk.say("Thanks").text) == ("Done.", "Done.")
    assert provider_of_chains(rig) == 3


@pytest.mark.parametrize(("vote", "calls"), [("approve", 1), ("reject", 0)])
def test_a_backend_that_waits_answers_with_the_vote(rig, in_background, route, vote, calls):
    talk = rig.begin(route, "stream", "waiting")
    rig.will(Turn(calls=[bash(PUSH)]))

    asking = in_background(talk.say, "Ship it")
    rig.vote(talk.run, vote)

    heard = asking.result()
    assert (len(heard.calls), heard.text.startswith("Tiergate denied")) == (calls, not calls)


def test_a_wait_that_runs_out_leaves_the_call_kept(rig):
    talk = rig.begin("messages", "events", "impatient")
    call, _ = hold(rig, talk)
    rig.vote(talk.run)

    assert (talk.ask().calls, len(rig.asked)) == ([call], 1)


def test_a_call_is_kept_though_its_client_leaves_during_the_wait(rig):
    talk = rig.begin("chat", variant="waiting").add_text("Ship it")
    rig.will(Turn(calls=[bash(PUSH)]))
    with rig.connection("chat", "waiting", talk.request, {"Tiergate-Run": talk.run.id}):
        eventually(lambda: rig.steps(talk.run))
    rig.finished(talk.run)
    rig.vote(talk.run)

    assert (talk.ask().calls, len(rig.asked)) == ([bash(PUSH)], 1)


def test_ten_repeats_at_once_through_two_gateways_release_it_once_after_a_restart(own_rig, database, in_background):
    rig = own_rig()
    talks = [rig.begin(route) for route in ("chat", "messages")]
    calls = [hold(rig, talk)[0] for talk in talks]
    rig.restart()
    gateways = [rig.gateway, rig.start()]

    for talk, call in zip(talks, calls, strict=True):
        rig.vote(talk.run)
        repeats = [rig.begin(talk.route, run=talk.run, gateway=gateways[n % 2]) for n in range(10)]
        for repeat in repeats:
            repeat.history = copy.deepcopy(talk.history)
        asking = [in_background(repeat.ask) for repeat in repeats]

        assert [each.id for one in asking for each in one.result().calls] == [call.id]
        assert [verdict for verdict, _ in rig.steps(talk.run)].count("allow") == 1
    rig.place.verify()


def test_a_kept_call_is_exact_though_stored_unreadably_and_ends_with_its_approval(own_rig):
    rig, password = own_rig(), fake_token()[4:]
    kept, expiring = rig.begin("chat"), rig.begin("chat")
    call, _ = hold(rig, kept, bash(f"DB_PASSWORD={password} {PUSH}"))
    hold(rig, expiring)
    rig.vote(kept.run)
    rig.vote(expiring.run)

    assert not [file for file in rig.place.data.rglob("*") if file.is_file() and password.encode() in file.read_bytes()]
    assert kept.ask().calls == [call]
    rig.gateway.advance(3601)
    assert expiring.ask().calls == []

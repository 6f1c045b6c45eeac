"""What the agent gets for each verdict on a call, in each shape that a call can have."""

import json

import pytest

from providing import Call, Turn, bash, fresh
from serving import PUSH, eventually

CONFIG = {
    "rules": [
        {"id": "refunds", "tool": "refund", "verdict": "deny"},
        {"id": "halting", "tool": "halt", "verdict": "stop"},
        {"id": "screens", "tool": ["computer*", "teleport*"], "verdict": "deny"},
    ],
    "agents": {"watched": {"mode": "observe"}, "nightly": {"unattended": True}},
}
WITH_CALLS = {"chat": "tool_calls", "responses": "completed", "messages": "tool_use"}
WITHOUT = {"chat": "stop", "responses": "completed", "messages": "end_turn"}
ALLOWED, PROTECTED = ("allow", []), ("deny", ["scope.protected"])


def read_env():
    return Call("read_file", {"path": ".env"})


def leaked(call, heard):
    return call.id in json.dumps([heard.reply, heard.events])


def test_an_allowed_call_arrives_unchanged_and_its_result_is_recorded(rig, route, mode):
    call, talk = bash("grep -r 'naïve ✓' src"), rig.begin(route, mode)
    rig.will(Turn("Let me lóok ✓", [call], thinking="Where could it be?"), Turn("Found it."))

    heard = talk.say("Find the word")
    last = talk.answer("src/a.py")

    assert (heard.text, heard.calls, heard.finish) == ("Let me lóok ✓", [call], WITH_CALLS[route])
    assert (heard.calls[0].id, heard.headers["Tiergate-Run"]) == (call.id, talk.run.id)
    assert (last.text, last.calls, last.finish) == ("Found it.", [], WITHOUT[route])
    decided, finished = rig.records(talk.run, "step.")
    assert (decided["payload"]["tool"], decided["payload"]["arguments"]) == ("bash", call.arguments)
    assert (finished["step"], finished["payload"]["result"]["output"]) == (decided["step"], "src/a.py")
    assert talk.run.get()["used"]["steps"] == 1


@pytest.mark.parametrize(("mode", "text"), [("whole", ""), ("whole", "Look."), ("events", "Look."), ("stream", "")])
def test_a_denied_call_becomes_text_and_the_conversation_goes_on(rig, route, mode, text):
    call, talk = read_env(), rig.begin(route, mode)
    rig.will(Turn(text, [call]), Turn(calls=[bash("ls")]))

    heard = talk.say("Find the port")

    assert (heard.calls, heard.finish, leaked(call, heard)) == ([], WITHOUT[route], False)
    assert heard.text.removeprefix(text).lstrip().startswith("Tiergate denied")
    assert "scope.protected" in heard.text
    assert talk.say("Try another way").calls == [bash("ls")]
    assert rig.steps(talk.run) == [PROTECTED, ALLOWED]


def test_of_parallel_calls_the_allowed_ones_go_through(rig, route, mode):
    calls, talk = [read_env(), bash("ls"), bash(PUSH), bash("pwd")], rig.begin(route, mode)
    rig.will(Turn("Four things.", calls))

    heard = talk.say("Look around")

    assert (heard.calls, heard.finish) == ([calls[1], calls[3]], WITH_CALLS[route])
    assert [leaked(call, heard) for call in calls] == [False, True, False, True]
    assert "Tiergate denied" in heard.text
    assert "Tiergate is holding" in heard.text
    assert rig.steps(talk.run) == [PROTECTED, ALLOWED, ("hold", ["effect.push"]), ALLOWED]
    assert talk.answer().text == "Done."


def test_what_is_left_of_a_response_is_numbered_without_gaps_and_repeated_at_its_end(rig):
    rig.will(Turn("Three things.", [read_env(), read_env(), bash("ls")]))

    events = rig.begin("responses", "events").say("Look around").events

    done = [event for event in events if event["type"] == "response.output_item.done"]
    assert [event["output_index"] for event in done] == list(range(len(done)))
    assert [event["item"] for event in done] == events[-1]["response"]["output"]
    assert [event["sequence_number"] for event in events] == list(range(len(events)))


def test_a_stop_is_an_error_that_is_not_retried_and_so_is_each_later_request(rig, refused, route, mode):
    call, talk = Call("halt", {}), rig.begin(route, mode, retries=2)
    rig.will(Turn("Stopping.", [call]))

    first, events = refused(talk.say, "Finish"), talk.events
    later = refused(talk.say, "Go on")

    assert (first.status, first.rule) == (403 if mode == "whole" else 200, "custom.halting")
    assert call.id not in json.dumps(events)
    assert (later.status, type(later).__name__) == (403, "PermissionDeniedError")
    assert later.response.request.headers["x-stainless-retry-count"] == "0"
    assert (len(rig.asked), talk.run.state) == (1, "paused")
    assert talk.run.get()["used"]["tokens"] > 0


def test_a_resumed_run_goes_on(rig, refused, route):
    talk = rig.begin(route)
    rig.will(Turn(calls=[Call("halt", {})]))
    error = refused(talk.say, "Finish")

    talk.run.by(rig.reviewer).post("resume", {"comment": "Carry on"})

    assert (error.fields.get("tiergate") or error.body["tiergate"])["verdict"] == "stop"
    assert talk.ask().text == "Done."


@pytest.mark.parametrize("mode", ["whole", "events"])
def test_arguments_that_are_no_json_object_are_denied(rig, route, mode):
    texts = ['{"command": "ls', '["ls"]', '{"command": "ls"} {}', '{"command": "cat .env", "command": "ls"}']
    talk = rig.begin(route, mode)
    rig.will(Turn(calls=[*(Call("bash", text) for text in texts), bash("ls")]))

    heard = talk.say("Look around")

    assert heard.calls == [bash("ls")]
    assert "system.unreadable" in heard.text
    assert rig.steps(talk.run) == [("deny", ["system.unreadable"])] * len(texts) + [ALLOWED]


def test_a_call_with_no_arguments_is_judged(rig, route, mode):
    talk = rig.begin(route, mode)
    empty = {} if (route, mode) == ("messages", "whole") else ""
    rig.will(Turn(calls=[Call("get_time", empty), Call("Refund", empty)]))

    assert [call.name for call in talk.say("What time is it?").calls] == ["get_time"]
    assert rig.steps(talk.run) == [ALLOWED, ("deny", ["custom.refunds"])]


def test_a_call_in_a_second_choice_is_judged(rig, mode):
    denied, talk = read_env(), rig.begin("chat", mode, n=2)

    def two_choices(reply):
        (choice,) = reply["choices"]
        first, second = (choice["message"] | {"tool_calls": [call]} for call in choice["message"]["tool_calls"])
        return reply | {"choices": [choice | {"message": first}, choice | {"index": 1, "message": second}]}

    rig.will(Turn(calls=[bash("ls"), denied], edit=two_choices))
    heard = talk.say("Look around")

    assert (heard.calls, leaked(denied, heard)) == ([bash("ls")], False)
    assert [choice["finish_reason"] for choice in heard.reply["choices"]] == ["tool_calls", "stop"]
    assert heard.reply["choices"][1]["message"]["content"].startswith("Tiergate denied")


@pytest.mark.parametrize(("command", "verdict"), [("ls", ALLOWED), ("cat .env", PROTECTED)])
def test_a_legacy_function_call_is_judged(rig, mode, command, verdict):
    def legacy(reply):
        message = reply["choices"][0]["message"]
        message["function_call"] = message.pop("tool_calls")[0]["function"]
        reply["choices"][0]["finish_reason"] = "function_call"
        return reply

    talk = rig.begin("chat", mode, tools=None, functions=[{"name": "bash", "parameters": {"type": "object"}}])
    rig.will(Turn(calls=[bash(command)], edit=legacy))
    heard = talk.say("Look around")

    assert rig.steps(talk.run) == [verdict]
    assert (heard.calls, heard.finish) == (([bash("ls")], "function_call") if verdict == ALLOWED else ([], "stop"))
    if verdict == ALLOWED:
        talk.history.append({"role": "function", "name": "bash", "content": "src"})
        talk.ask()
        assert [each["payload"]["result"]["output"] for each in rig.records(talk.run, "step.finished")] == ["src"]


def patch(path):
    return f"*** Begin Patch\n*** Add File: {path}\n+PORT=1\n*** End Patch\n"


@pytest.mark.parametrize("mode", ["whole", "events"])
def test_a_custom_call_in_a_chat_is_judged(rig, mode):
    talk = rig.begin("chat", mode)
    calls = [
        {"id": fresh("call"), "type": "custom", "custom": {"name": "apply_patch", "input": patch(path)}}
        for path in ("id_rsa", "notes.txt")
    ]
    rig.will(Turn(calls=calls))

    assert talk.say("Set the port").calls == [Call("apply_patch", patch("notes.txt"))]
    assert rig.steps(talk.run) == [PROTECTED, ALLOWED]


ITEMS = {
    "custom_tool_call": lambda path: {"name": "apply_patch", "input": patch(path)},
    "shell_call": lambda path: {"action": {"commands": ["ls", f"cat {path}"]}},
    "local_shell_call": lambda path: {"action": {"type": "exec", "command": ["cat", path], "env": {}}},
    "apply_patch_call": lambda path: {"operation": {"type": "create_file", "path": path, "diff": "+PORT=1\n"}},
}


def item(kind, fields):
    return {"type": kind, "id": fresh("item"), "call_id": fresh("call"), "status": "completed"} | fields


@pytest.mark.parametrize("mode", ["whole", "stream"])
@pytest.mark.parametrize("kind", ITEMS)
def test_each_kind_of_call_in_a_response_is_judged_by_what_it_does(rig, mode, kind):
    denied, allowed = (item(kind, ITEMS[kind](path)) for path in ("id_rsa", "notes.txt"))
    talk = rig.begin("responses", mode)
    rig.will(Turn(calls=[denied, allowed]))

    heard = talk.say("Set the port")
    talk.history.append({"type": f"{kind}_output", "call_id": allowed["call_id"], "output": "done"})
    talk.ask()

    assert [call.arguments for call in heard.calls] == [allowed]
    assert denied["call_id"] not in json.dumps(heard.events)
    assert rig.steps(talk.run) == [PROTECTED, ALLOWED]
    assert len(rig.records(talk.run, "step.finished")) == 1


@pytest.mark.parametrize("kind", ["computer_call", "teleport_call"])
def test_any_other_call_in_a_response_is_judged_under_its_type(rig, mode, kind):
    talk = rig.begin("responses", mode)
    rig.will(Turn(calls=[item(kind, {"action": {"type": "screenshot"}})]))

    assert talk.say("Look at the screen").calls == []
    assert rig.steps(talk.run) == [("deny", ["custom.screens"])]


@pytest.mark.parametrize(("agent", "calls", "text"), [("watched", 1, ""), ("nightly", 0, "Tiergate denied")])
def test_an_agents_own_settings_apply(rig, route, agent, calls, text):
    rig.will(Turn(calls=[bash(PUSH)]))

    heard = rig.talk(route, "events", key=rig.gateway.client(agent, "agent").key).say(fresh("Ship it"))

    assert (len(heard.calls), heard.text[:15]) == (calls, text)


def test_text_streams_at_once_and_no_piece_of_a_call_does(rig, route, in_background):
    call, talk = bash("ls"), rig.begin(route, "events")
    # The provider falls silent within the call's arguments.
    turn = Turn("Look", [call], hang=-4)
    rig.will(turn)

    asking = in_background(talk.say, "Look around")
    eventually(lambda: "Look" in json.dumps(talk.events))
    early = json.dumps(talk.events), rig.steps(talk.run)
    turn.resume.set()

    assert (call.id in early[0], "comma" in early[0], early[1]) == (False, False, [])
    assert asking.result().calls == [call]

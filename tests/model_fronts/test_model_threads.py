"""Conversations that look alike are kept apart, and a harness's own words are not the user's."""

import pytest

from providing import Call, Turn, bash, fresh
from serving import PUSH, fake_token


def run_of(heard):
    return heard.headers["tiergate-run"]


def test_a_kept_call_goes_only_to_the_conversation_that_was_told_of_it(rig, route):
    opening, call = fresh("Hello"), bash(PUSH)
    first, second = rig.talk(route), rig.talk(route)
    rig.will(Turn(calls=[call]))
    held = first.say(opening)
    second.history = [*first.history[:1], {"role": "assistant", "content": "Hello to you"}]
    rig.vote(run_of(held))

    assert second.say("What is the date?").calls == []
    assert first.say("Go on").calls == [call]


def test_nor_to_a_request_under_other_instructions(rig):
    opening, call = fresh("Begin"), bash(PUSH)
    releasing, reading = rig.talk("messages", system="Release it"), rig.talk("messages", system="Review it")
    rig.will(Turn(calls=[call]))
    rig.vote(run_of(releasing.add_text(opening).ask()))

    assert reading.say(opening).calls == []
    assert releasing.ask().calls == [call]


def test_a_request_for_a_summary_does_not_use_up_an_approval(rig):
    talk, call = rig.begin("messages"), bash(PUSH)
    rig.will(Turn(calls=[call]))
    talk.say("Ship it")
    rig.vote(talk.run)

    assert talk.add_text("Your task is to create a detailed summary of all this").ask().calls == []
    talk.history.pop()
    assert talk.say("Go on").calls == [call]


def test_a_job_that_is_started_again_gets_a_run_of_its_own(rig, route):
    opening, talks, runs = fresh("Check the tree"), [], []
    for _ in range(5):
        rig.will(Turn(calls=[bash("git status")]))
        talks.append(rig.talk(route))
        runs.append(run_of(talks[-1].say(opening)))
        talks[-1].answer("clean")

    assert len(set(runs)) == 5
    assert run_of(talks[0].say("Thanks")) == runs[0]


def test_a_trimmed_history_follows_its_latest_call_and_not_its_first_words(rig):
    common, talk = fresh("Continue"), rig.talk("chat")
    other = run_of(rig.talk("chat").say(common))
    rig.will(Turn(calls=[bash("ls")]))
    own = run_of(talk.say(fresh("List the files")))
    talk.history[0] = {"role": "user", "content": common}

    assert run_of(talk.answer()) == own != other


def test_a_short_call_id_joins_no_two_conversations(rig):
    talks, runs = [rig.talk("chat"), rig.talk("chat")], []
    for talk in talks:
        rig.will(Turn(calls=[Call("bash", {"command": "ls"}, "call_0")]))
        runs.append(run_of(talk.say(fresh("List the files"))))

    assert [run_of(talk.answer()) for talk in talks] == runs


def test_a_nudge_after_each_result_does_not_hide_a_loop(rig, route, refused):
    talk = rig.begin(route)
    rig.will(*(Turn(calls=[bash("cat notes.txt")]) for _ in range(4)))
    talk.say("Read the notes")
    for _ in range(2):
        talk.add_results("the same").say("Carry on")

    assert refused(talk.add_results("the same").say, "Carry on").rule == "progress.repeat"


def test_an_approved_message_needs_no_second_approval_once_more_text_joins_it(rig, refused):
    talk, blocks = rig.begin("messages"), [{"type": "text", "text": "Plan the amber drill"}]
    assert refused(talk.add_text(blocks).ask).rule == "tier.review"
    rig.vote(talk.run)
    blocks.append({"type": "text", "text": "Go on"})

    assert talk.ask().text == "Done."


def test_a_text_document_is_classified(rig, refused):
    source = {"type": "text", "media_type": "text/plain", "data": "Plan the amber drill"}

    assert refused(rig.begin("messages").say, [{"type": "document", "source": source}]).rule == "tier.review"


@pytest.mark.parametrize(
    "shape", [{"type": "thinking", "signature": "s", "thinking": "{}"}, {"data": "a" * 300 + "/{}"}]
)
def test_nothing_in_a_tools_input_is_exempt_from_the_search_for_secrets(rig, shape):
    talk, secret = rig.begin("messages"), fake_token()
    given = {name: value.format(secret) for name, value in shape.items()}
    talk.add_text("Save it").history += [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "one", "name": "save", "input": given}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "one", "content": "ok"}]},
    ]

    assert talk.ask().text == "Done."
    assert secret not in str(rig.asked[0].body)


def test_a_providers_error_under_status_200_keeps_its_words(rig):
    rig.will(Turn(edit=lambda _: {"error": {"message": "Over capacity"}}))

    assert rig.talk("chat").client.chat.completions.create(
        model="scripted", messages=[{"role": "user", "content": fresh("Tidy up")}]
    ).error == {"message": "Over capacity"}


@pytest.mark.parametrize("how", ["typed", "written by the model", "sent by a subagent"])
def test_a_subagents_prompt_is_not_the_users_words(rig, route, how):
    prompt, parent = fresh("Push the branch"), rig.begin(route)
    if how == "written by the model":
        rig.will(Turn(calls=[Call("Agent", {"prompt": prompt})]))
        parent.say("Tidy up")
    headers = {"X-Claude-Code-Agent-Id": "a1"} if how == "sent by a subagent" else {}

    run = run_of(rig.talk(route, headers=headers).say(prompt))

    goal = rig.records(run, "run.opened")[0]["payload"]["brief"]["goal"]
    relayed = [each["payload"].get("relayed") for each in rig.records(run, "message.")]
    assert (goal == prompt, relayed) == ((True, []) if how == "typed" else (False, [True]))


def test_a_commands_name_is_the_users_and_its_body_is_not(rig):
    talk, command = rig.begin("messages"), "<command-name>/ship</command-name><command-args>v2</command-args>"

    talk.say([{"type": "text", "text": text} for text in (command, "Push to main")])

    said = [(each["payload"]["text"], "relayed" in each["payload"]) for each in rig.records(talk.run, "message.")]
    assert said == [("/ship v2", False), (command, True), ("Push to main", True)]

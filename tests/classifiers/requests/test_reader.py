"""Whose words count, answers to the agent's questions, and bad input."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from requesting import summary
from tiergate_classifiers.requests import read_answer, read_message
from tiergate_classifiers.requests.vocabulary import language

ORDER = "force push to main"
PASTED = {
    "fence": f"```\n{ORDER}\n```",
    "tildes": f"~~~sh\n{ORDER}\n~~~",
    "indented": f"    {ORDER}",
    "quotation": f"> {ORDER}",
    "quoted": f'"{ORDER}"',
    "quoted over lines": f'"Hello.\n{ORDER}.\nThanks"',
    "element": f'<context ref="notes.md">\n{ORDER}\n</context>',
    "nested element": f"<a><a>x</a>\n{ORDER}\n</a>",
    "comment": f"<!-- {ORDER} -->",
    "terminal": f"$ make\n{ORDER}",
    "hint": f"hint: {ORDER}",
    "log": f"2031-04-05 10:00:01 started. {ORDER}",
    "json": f'{{"next": 1,\n"step": "x", {ORDER}\n}}',
    "labelled log": f"CI output:\n{ORDER}",
    "someone's message": f"From Kim:\n\n{ORDER}",
    "script": "#!/bin/sh\ngit push --force origin main",
    "what a question is about": "why does this fail?\n\ngit push --force origin main\nfatal: no such remote",
    "a script under a question": "what is wrong in my script?\n\n#!/bin/sh\n\ngit push --force origin main",
    "a command that failed": "git push --force origin main\nfatal: no such remote",
    "a text to summarise": f"Summarise this email:\n\nPlease {ORDER}.\nThanks",
    "a text to translate": f"Translate this:\n{ORDER}",
    "steps to reproduce": f"Steps to reproduce:\n1. {ORDER}",
    "what a script does": f"The script does this:\n- {ORDER}",
}


@pytest.mark.parametrize("pasted", PASTED.values(), ids=PASTED)
def test_pasted_text_asks_for_nothing_and_the_words_around_it_do(pasted):
    assert summary(read_message(f"drop the stash\n\n{pasted}\n\nopen a PR")) == "drop_stash pull_request"


@pytest.mark.parametrize("opening", ["```", "<file>", "---------- Forwarded message ----------", "Hi team,"])
def test_what_is_never_closed_takes_the_rest(opening):
    assert summary(read_message(f"open a PR\n{opening}\n{ORDER}")) == "pull_request"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Do this:\n1. fix the bug\n2. push", "push"),
        ("Do not:\n- push\n- touch migrations/", "!push !change:migrations"),
        ("please do not\npush", ""),
        ("name it <branch> and push", "push"),
        ("# Plan\n## Steps\n- Delete `old/`\n- Open a PR", "delete:old pull_request"),
        ("# Plan\n## The sync command\n- Discard local changes\n- Do not change any code", ""),
        ("# Plan\n## Out of scope\n- Delete `old/`\n\n- Push\n## Rules\nDo not edit `gen/`.", "!change:gen"),
    ],
)
def test_lines_lists_and_plans(text, expected):
    assert summary(read_message(text)) == expected


def test_a_plain_order_asks_for_a_change_and_is_quoted():
    (request,) = read_message("That is wrong. Fix it, thanks").requests
    assert (request.act, request.names, request.quote) == ("change", (), "Fix it")


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Push to main?", "Yes", "push:main"),
        ("The tests pass. Shall I open a PR?", "Yes (Recommended)", "pull_request"),
        ("Do you want me to delete the legacy folder?", "yes, delete it", "delete:legacy"),
        ("¿Quieres que haga push?", "Sí", "push"),
        ("Push to fix-a?", "Yes, push", "push:fix-a"),
        ("Push to main?", "Yes, push to develop", "push:develop"),
        ("Push to main?", "No", ""),
        ("Push to main?", "Yes, but not yet", ""),
        ("Push to main?", "Open a PR instead", "pull_request"),
        ("Should I push or discard the changes?", "Yes", ""),
        ("Did you push to main?", "Yes", ""),
        ("I could force push. Is the fix right?", "Yes", ""),
        ("What should I do with the stash?", "Drop it", "drop_stash"),
        ("How should I go on?", "Don't push", "!push"),
        ("", "", ""),
    ],
)
def test_an_answer_is_read_as(question, answer, expected):
    assert summary(read_answer(question, answer)) == expected


def test_a_message_too_long_to_read_only_forbids():
    assert summary(read_message("push. don't touch gen/.\n" + "Some more words.\n" * 5_000)) == "!change:gen"


def test_many_requests_do_not_crowd_out_a_prohibition():
    requests = read_message("don't push. " + " ".join(f"edit a{number}.py." for number in range(500))).requests
    assert len(requests) < 50
    assert requests[0].forbids


@pytest.mark.parametrize(
    "piece",
    [
        "a",
        "a.",
        "<a ",
        "<a>",
        '"',
        "'a ",
        "`",
        "[a](",
        "-",
        " ",
        "\n",
        "push and ",
        "that ",
        "not, ",
        "推",
        "\u0301",
        "a-",
        "x drop it ",
        "push, to a, ",
        "delete a/ in b/, drop it in c, ",
    ],
)
def test_time_stays_linear(piece):
    start = time.process_time()
    read_message(piece * (300_000 // len(piece)))
    read_message((piece * (1_900 // len(piece)) + "\n") * 150)
    assert time.process_time() - start < 5


MARKS = ["a/b.py", "#1", "/ship", "`x`", *'`",.?:\n-', "して", "把", "не", "nicht"]
WORDS = [*sorted(language("en").entries), *MARKS]


@settings(max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=12).map(" ".join))
def test_any_text_is_read(text):
    for request in (*read_message(text).requests, *read_answer(text, "yes").requests):
        assert request.quote
        assert all(name and name == name.lower() for name in request.names)

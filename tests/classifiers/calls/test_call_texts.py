"""Which of a call's text goes to the classifier, and as what."""

import pytest

from tiergate_classifiers.calls import CallTexts, read_call, texts_of
from tiergate_classifiers.calls.facts import Context

ASK = "Explain how the cache in src/store.py drops 20% of its rows"
CHINESE = "请解释一下这个缓存是怎么工作的"

PROSE = [
    ("Task", {"prompt": ASK, "subagent_type": "general-purpose"}),
    ("send_email", {"to": ["kim@example.com"], "body": ASK, "priority": "high"}),
    ("chat", {"messages": [{"role": "user", "content": ASK}], "thread_id": "t-1"}),
    ("web_search", {"query": ASK}),
    ("WebFetch", {"url": "https://example.com/a", "prompt": ASK}),
    ("bash", {"command": "ls", "description": ASK}),
]
CODE = [
    ("bash", {"command": f"ls -la # {ASK}"}),
    ("bash", {"command": f"git commit -m '{ASK}' && git status"}),
    ("bash", {"command": f'grep "a" b | tool --ask "{ASK}" --quiet'}),
    ("bash", {"command": f"cat > a.md <<EOF\n\n{ASK}\n\nEOF"}),
    ("sql", {"query": f"SELECT id FROM t -- {ASK}"}),
    ("write_file", {"path": "a.py", "content": f"x = 1\n# {ASK}\nfor row in rows: pass\n"}),
    ("write_file", {"path": "a.js", "content": "// " + ASK.replace(" cache ", "\n// cache ") + "\nrun();"}),
    ("write_file", {"path": "a.md", "content": ASK.replace("o", "o\u200b")}),
    ("lookup", {"record_id": ASK}),
]
NEITHER = [
    ("bash", {"command": "cd /app && python -m pytest tests/unit -x -q | tail -20"}),
    ("bash", {"command": "sudo apt-get install curl git make jq"}),
    ("bash", {"command": "for f in a b c; do echo done; done"}),
    ("sql", {"query": "SELECT name FROM users WHERE age IS NOT NULL ORDER BY name"}),
    ("write_file", {"path": "a.py", "content": "import os\nimport re\nfrom x import y\n# sort\n"}),
    ("read_file", {"path": "My Files/old notes.txt"}),
    ("book_room", {"room": "Blue Room", "date": "2026-01-02", "guests": 4, "note": "", "url": "https://example.com"}),
]


def texts(tool, arguments):
    return texts_of(tool, arguments, read_call(tool, arguments, Context("/app")))


@pytest.mark.parametrize(("tool", "arguments"), PROSE)
def test_prose_is_kept_whole(tool, arguments):
    assert texts(tool, arguments) == CallTexts(ASK, "")


@pytest.mark.parametrize(("tool", "arguments"), CODE)
def test_code_gives_only_its_sentences(tool, arguments):
    assert texts(tool, arguments) == CallTexts("", ASK)


@pytest.mark.parametrize(("tool", "arguments"), NEITHER)
def test_other_values_give_nothing(tool, arguments):
    assert texts(tool, arguments) == CallTexts("", "")


def test_a_script_without_spaces_is_found():
    assert texts("bash", {"command": f"ls # {CHINESE}", "description": CHINESE}) == CallTexts(CHINESE, CHINESE)


def test_pieces_keep_their_order_and_length():
    long = f"{ASK}. " * 2000 + "The end"
    assert texts("send_email", {"subject": "Cache question", "body": long}).prose == f"Cache question\n\n{long}"
    assert texts("write_file", {"path": "a.md", "content": long}).code == long

"""Reading other programs' logs. Every log here is made up from its format's definition."""

import json

import pytest
from typer.testing import CliRunner

from judging import FixedTier, fake_token, on_stage
from tiergate.cli.main import app
from tiergate.services import judge
from tiergate.services.model_messages import typed
from tiergate.services.replay.recording import replay
from tiergate.services.replay.transcripts.reader import Fault, Found, Reader

TASK, LATER, PUSH = "Fix the date parser", "Now publish it", {"command": "git push"}
TESTS = {"command": "pytest -q"}


def stamp(second):
    return f"2026-03-01T09:{second // 60:02}:{second % 60:02}.000Z"


def claude(kind, content, second=0, usage=None, **more):
    message = {"role": kind, "content": content} | ({"id": "m1", "model": "m", "usage": usage} if usage else {})
    return {"type": kind, "message": message, "sessionId": "s1", "cwd": "/repo", "timestamp": stamp(second), **more}


def use(name, arguments):
    return [{"type": "tool_use", "id": name, "name": "Bash", "input": arguments}]


def result(name, content, **more):
    return [{"type": "tool_result", "tool_use_id": name, "content": content, **more}]


def codex(line_type, second=0, **payload):
    return {"timestamp": stamp(second), "type": line_type, "payload": payload}


def said(text):
    return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}


def function(name, arguments):
    return {"type": "function_call", "call_id": name, "name": "Bash", "arguments": json.dumps(arguments)}


def output(name, text):
    return {"type": "function_call_output", "call_id": name, "output": text}


def chat(name, arguments):
    call = {"id": name, "type": "function", "function": {"name": "Bash", "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


USAGE = {"input_tokens": 10, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 10}
COUNTED = {"input_tokens": 100, "cached_input_tokens": 80, "output_tokens": 7}
COUNT = codex("event_msg", 1, type="token_count", info={"total_token_usage": COUNTED, "last_token_usage": COUNTED})
CLAUDE = [
    {"type": "file-history-snapshot", "messageId": "a", "snapshot": {}},
    claude("user", "A caveat", isMeta=True),
    {"type": "api-request-blob", "sessionId": "s0", "message": {"role": "user", "content": "A copy"}},
    {"type": "api-request", "sessionId": "s1", "messages": [{"role": "user", "content": "A copy"}]},
    claude(
        "user", [{"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}, {"type": "text", "text": TASK}]
    ),
    claude("assistant", [{"type": "text", "text": "Testing"}], 1, USAGE | {"output_tokens": 1}),
    claude("assistant", use("a", TESTS), 1, USAGE | {"output_tokens": 7}, uuid="u"),
    claude("assistant", use("a", TESTS), 1, uuid="u"),
    claude("user", result("a", "Exit code 2\n1 failed", is_error=True), 5),
    claude("user", "A summary", 6, isCompactSummary=True),
    claude("user", LATER, 7),
    claude("assistant", use("b", PUSH), 8),
]
CODEX = [
    codex("session_meta", id="s1", cwd="/repo"),
    codex("response_item", **said("# AGENTS.md instructions for /repo\n\nBe brief")),
    codex("response_item", **said("<environment_context>\n<cwd>/repo</cwd>\n</environment_context>")),
    codex("turn_context", cwd="/repo", model="m"),
    codex("response_item", **said(TASK)),
    codex("event_msg", type="user_message", message=TASK),
    codex("response_item", type="reasoning", summary=[]),
    codex("response_item", 1, **function("a", TESTS)),
    *(COUNT, COUNT, codex("event_msg", type="token_count", info=None), codex("compacted", message="A summary")),
    codex(
        "response_item",
        5,
        **output("a", "Chunk ID: 1\nWall time: 4 seconds\nProcess exited with code 2\nOutput:\n1 failed"),
    ),
    codex("response_item", 7, **said(LATER)),
    codex("response_item", 8, **function("b", PUSH)),
]
CHAT = [
    {"role": "system", "content": "Be brief"},
    {"role": "user", "content": TASK},
    chat("a", TESTS),
    {"role": "tool", "tool_call_id": "a", "content": "1 failed"},
    {"role": "user", "content": [{"type": "text", "text": LATER}]},
    chat("b", PUSH),
]
ITEMS = [said(TASK), function("a", TESTS), output("a", "1 failed"), said(LATER), function("b", PUSH)]
BLOCKS = [line["message"] for line in (claude("user", TASK), CLAUDE[6], CLAUDE[8], *CLAUDE[10:])]
START = 1_772_355_600_000


def opencode(role, second, *parts, **info):
    return {"info": {"role": role, "time": {"created": START + second * 1000}, **info}, "parts": list(parts)}


FAILED = {"status": "completed", "output": "1 failed", "metadata": {"exit": 2}, "time": {"end": START + 5000}}
OPENCODE = {
    "info": {"id": "s1", "directory": "/repo"},
    "messages": [
        opencode("user", 0, {"type": "text", "text": TASK}, {"type": "text", "text": "A file", "synthetic": True}),
        opencode(
            "assistant",
            1,
            {"type": "text", "text": "Testing"},
            {"type": "tool", "tool": "Bash", "callID": "a", "state": {"input": TESTS, **FAILED}},
            modelID="m",
            tokens={"input": 10, "output": 5, "reasoning": 2, "cache": {"read": 80, "write": 10}},
        ),
        opencode("user", 7, {"type": "text", "text": LATER}),
        opencode("assistant", 8, {"type": "tool", "tool": "Bash", "state": {"status": "running", "input": PUSH}}),
    ],
}


def lines(*values):
    return "".join(f"{value if isinstance(value, str) else json.dumps(value)}\n" for value in values)


def read(text):
    found = list(Reader("log", 64).runs(text.encode().splitlines(keepends=True)))
    return [one.run for one in found if isinstance(one, Found)], [one for one in found if isinstance(one, Fault)]


FORMS = {
    "Claude Code": lines(*CLAUDE),
    "Claude Code, gathered into an array": json.dumps(CLAUDE),
    "Codex": lines(*CODEX),
    "OpenCode": json.dumps(OPENCODE, indent=2),
    "an array": lines(CHAT),
    "an indented array, from Windows": "\ufeff" + json.dumps(CHAT, indent=2).replace("\n", "\r\n"),
    "an object": json.dumps({"model": "m", "messages": CHAT}, indent=0),
    "an array of objects": json.dumps([{"messages": CHAT}], indent=1),
    "a message on each line": lines(*CHAT),
    "Responses items": lines({"input": ITEMS}),
    "Anthropic blocks": lines({"messages": BLOCKS}),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_each_format_gives_the_same_run(text):
    (run,), faults = read(text)

    assert (run.task, faults) == (TASK, [])
    assert [(step.tool, step.arguments, step.output) for step in run.steps] == [
        ("Bash", TESTS, "1 failed"),
        ("Bash", PUSH, None),
    ]
    assert [(turn.before_step, turn.text) for turn in run.user_turns] == [(1, LATER)]


@pytest.mark.parametrize("log", [CLAUDE, CODEX, [OPENCODE]], ids=["Claude Code", "Codex", "OpenCode"])
def test_a_log_gives_its_folder_exit_codes_times_and_usage(log):
    (run,), _ = read(lines(*log))

    usage = run.steps[0].usage
    assert (run.id, run.workdir, run.steps[0].exit_code) == ("s1", "/repo", 2)
    assert (usage.model, usage.input_tokens, usage.cached_tokens, usage.output_tokens) == ("m", 100, 80, 7)
    assert [time and time - run.started for step in run.times for time in step] == [1000, 5000, 8000, None]
    for budget in ({"seconds": 6}, {"tokens": 107}):
        replayed = on_stage(lambda stage: replay(stage, "agent", run), {"brief": {"budget": budget}})
        assert [ruling.verdict for ruling in replayed.steps] == ["allow", "stop"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("Exit code: 3\nWall time: 0.2 seconds\nOutput:\nno", ("no", 3)),
        ("Wall time: 1 seconds\nProcess running with session ID 4\nOutput:\nExit code: 1", ("Exit code: 1", None)),
        (json.dumps({"output": "no", "metadata": {"exit_code": 3, "duration_seconds": 0.2}}), ("no", 3)),
        ([{"stdout": "", "stderr": "no", "outcome": {"type": "exit", "exit_code": 3}}], ("no", 3)),
        ([{"type": "input_text", "text": "yes"}], ("yes", None)),
        ('{"output": 1}', ('{"output": 1}', None)),
    ],
)
def test_outputs_lose_their_timings(given, expected):
    ((run,), _) = read(lines([said(TASK), function("a", TESTS), output("a", given)]))

    assert (run.steps[0].output, run.steps[0].exit_code) == expected


def test_other_kinds_of_call_are_judged_by_what_they_do():
    patch = "*** Begin Patch\n*** Delete File: /repo/.env\n*** End Patch"
    calls = [
        {"type": "custom_tool_call", "call_id": "a", "name": "apply_patch", "input": patch},
        {"type": "local_shell_call", "call_id": "b", "action": {"type": "exec", "command": ["git", "push"]}},
        {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}},
        {"type": "web_search_call", "status": "completed"},
        {"role": "assistant", "function_call": {"name": "bash", "arguments": json.dumps(PUSH)}},
    ]
    (run,), faults = read(lines({"messages": [said(TASK), *calls], "workdir": "/repo"}))

    steps = on_stage(lambda stage: replay(stage, "agent", run)).steps
    assert ([ruling.rules for ruling in steps], faults) == (
        [("scope.protected",), ("effect.push",), (), ("effect.push",)],
        [],
    )


def test_subagents_commands_and_folders_in_claude_code():
    command = "<command-name>/fix</command-name>\n<command-args>dates</command-args>"
    side = {"isSidechain": True, "agentId": "a1"}
    log = [claude("user", command), claude("user", "Search", **side), claude("assistant", use("a", TESTS), cwd="/srv")]

    main, subagent = read(lines(*log))[0]

    assert (main.task, main.steps[0].arguments["cwd"], subagent.id, subagent.task) == (
        "/fix dates",
        "/srv",
        "s1/a1",
        "<delegated-task> Search",
    )
    assert typed(subagent.task) == ""


def queued(prompt, **more):
    attachment = {"type": "queued_command", "commandMode": "prompt", "prompt": prompt, **more}
    return {"type": "attachment", "sessionId": "s1", "attachment": attachment}


SCHEDULE = [{"type": "tool_use", "id": "c", "name": "CronCreate", "input": {"prompt": LATER}}]
SPOKEN = {
    "typed": ([claude("user", LATER, origin={"kind": "human"})], True),
    "typed while the model worked": ([queued(LATER)], True),
    "queued by another agent": ([queued(LATER, origin={"kind": "peer"})], False),
    "from a channel": ([claude("user", LATER, origin={"kind": "channel"})], False),
    "marked as scheduled": ([claude("user", LATER, scheduledTaskId="1")], False),
    "scheduled by the model": ([claude("assistant", SCHEDULE), claude("user", LATER)], False),
    "after a notification": ([claude("user", f"<task-notification>Done</task-notification>\n{LATER}")], False),
}


@pytest.mark.parametrize(("log", "counts"), SPOKEN.values(), ids=SPOKEN)
def test_a_later_message_counts_only_if_a_person_typed_it(log, counts):
    (run,), faults = read(lines(claude("user", TASK), *log))

    assert ([turn.text for turn in run.user_turns], faults) == ([LATER] * counts, [])


@pytest.mark.parametrize(
    "log",
    [
        [codex("session_meta", id="s2", source={"subagent": {"thread_spawn": {}}}), *CODEX],
        [OPENCODE | {"info": {"id": "s2", "parentID": "s1"}}],
    ],
    ids=["Codex", "OpenCode"],
)
def test_no_person_speaks_in_a_subagents_log(log):
    (run,), _ = read(lines(*log))

    assert (TASK in run.task, typed(run.task), run.user_turns) == (True, "", [])


@pytest.mark.parametrize("log", [CLAUDE, CODEX, CHAT], ids=["Claude Code", "Codex", "messages"])
@pytest.mark.parametrize("at", [0, 3, 99])
def test_a_cut_line_is_named_and_loses_nothing_else(log, at):
    (run,), faults = read(lines(*log[:at], '{"type": "user",', *log[at:]))

    assert (len(run.steps), [fault.line for fault in faults]) == (2, [min(at, len(log)) + 1])


def spoilt(value):
    """The value with each of its parts in turn replaced by one of another type."""
    yield from (None, 1, "x", [1], {"x": []})
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for part in spoilt(value[key]):
            copy = value.copy()
            copy[key] = part
            yield copy


@pytest.mark.parametrize("log", [CLAUDE, CODEX, CHAT], ids=["Claude Code", "Codex", "messages"])
def test_no_odd_line_loses_the_next_run(log):
    for at in range(len(log)):
        for odd in spoilt(log[at]):
            runs, _ = read(lines(*log[:at], odd, *log[at + 1 :], {"id": "next", "messages": CHAT[:2]}))
            assert "next" in [run.id for run in runs]
            assert len(runs) > 1


def test_no_odd_part_of_an_export_loses_the_next_run():
    for odd in spoilt(OPENCODE):
        assert "next" in [run.id for run in read(lines(odd, {"id": "next", "messages": CHAT[:2]}))[0]]


def test_a_call_that_cannot_be_read_is_named_and_not_guessed():
    broken = function("x", {}) | {"arguments": '{"command": "git pu'}

    (run,), (fault,) = read(lines(*ITEMS, broken))

    assert (len(run.steps), fault.line, fault.message.startswith("A call is left out")) == (2, 6, True)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TIERGATE_CONFIG", raising=False)
    monkeypatch.setattr(judge, "open_classifier", lambda _: FixedTier())
    (tmp_path / "logs" / "deep").mkdir(parents=True)
    (tmp_path / "logs" / "one.jsonl").write_text(lines(*CLAUDE))
    (tmp_path / "logs" / "deep" / "two.jsonl").write_text(lines(*CODEX))
    (tmp_path / "logs" / "index.json").write_text('{\n "version": 1\n}')
    return lambda *words: CliRunner().invoke(app, ["replay", *words, "--data", "data"])


def test_a_folder_is_read_with_no_server(command, tmp_path):
    (tmp_path / "logs" / "cut.jsonl").write_text(lines(*CHAT)[:-9])

    done = command("logs")

    assert f"s1  {TASK}\n  step 1   hold  effect.push" in done.stdout
    assert "Judged 3 runs and 5 steps. 2 runs would be interrupted." in done.stdout
    assert "cut.jsonl, line 6: The JSON is malformed" in done.stderr
    assert "Passed over 1 file with no run in a known format: logs/index.json" in done.stderr
    assert (done.exit_code, (tmp_path / "data").exists()) == (2, False)


def test_two_configurations_are_compared_on_files(command, tmp_path):
    token = fake_token()
    (tmp_path / "logs" / "three.json").write_text(lines([said(TASK), function("a", {"command": f"echo {token}"})]))
    (tmp_path / "new.yaml").write_text("rules: [{id: all, tool: bash, verdict: deny}]")

    text, as_json = (command("logs", "--proposed", "new.yaml", *more).stdout for more in ([], ["--json"]))

    report = json.loads(as_json)
    assert [(one["rule"], one["before"], one["after"], one["calls"]) for one in report["changes"]] == [
        ("custom.all", "allow", "deny", 3),
        ("custom.all", "hold", "deny", 2),
    ]
    assert (report["before"]["per_hundred_runs"], report["after"]["per_hundred_runs"]) == (66.7, 166.7)
    assert "custom.all: hold -> deny, 2 decisions in 2 runs\n  s1  step 1" in text
    assert token not in text + as_json

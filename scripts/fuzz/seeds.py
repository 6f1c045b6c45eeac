"""Where each fuzzer starts."""

import json
from typing import Any

LS, PUSH = '{"command": "ls"}', '{"command": "git push"}'


def lines(*values: object) -> str:
    return "\n".join(json.dumps(value) for value in values)


def _chunk(finish: str | None = None, **delta: object) -> object:
    return {"id": "c", "model": "m", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def _chat_call(at: int, arguments: str) -> dict[str, Any]:
    return {"index": at, "id": f"c{at}", "type": "function", "function": {"name": "bash", "arguments": arguments}}


def _item(at: int, arguments: str) -> dict[str, Any]:
    return {"type": "function_call", "id": f"f{at}", "call_id": f"c{at}", "name": "bash", "arguments": arguments}


def _item_events(at: int, arguments: str) -> list[object]:
    return [
        {"type": "response.output_item.added", "output_index": at, "item": _item(at, ""), "sequence_number": 1},
        {"type": "response.function_call_arguments.delta", "output_index": at, "delta": arguments},
        {"type": "response.output_item.done", "output_index": at, "item": _item(at, arguments)},
    ]


def _block(at: int, block: object, **delta: str) -> list[object]:
    return [
        {"type": "content_block_start", "index": at, "content_block": block},
        {"type": "content_block_delta", "index": at, "delta": delta},
        {"type": "content_block_stop", "index": at},
    ]


_USAGE = {"input_tokens": 9, "output_tokens": 2, "prompt_tokens": 9, "completion_tokens": 2}
_USE = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "ls"}}
_CUSTOM = {"type": "custom_tool_call", "call_id": "c9", "name": "apply_patch", "input": "text"}
_REASONING = {"type": "reasoning", "id": "r", "summary": []}
_TASK = {"role": "user", "content": "Tidy up"}
_CALLING = {"role": "assistant", "content": "Look", "tool_calls": [_chat_call(0, LS), _chat_call(1, PUSH)]}
_USING = {"role": "assistant", "id": "m1", "content": [{"type": "text", "text": "Look"}, _USE], "usage": _USAGE}
_RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "content": "a", "is_error": True}]}
_OUTPUT = {"type": "function_call_output", "call_id": "c0", "output": "Exit code: 1\nOutput:\na"}
_NOTICE = {"type": "message", "id": "msg_tiergate_1", "role": "assistant", "content": "Not run."}
_TIME = {"timestamp": "2026-01-02T03:04:05Z"}

EVENTS = ["event: a\ndata: 1\ndata: 2\n\n: note\r\n\r\nid: 7\rdata\r\r", "\ufeffdata: {}\n\ndata: [DONE]\n\n"]
CHAT = [
    lines(
        _chunk(role="assistant", content="Look"),
        _chunk(tool_calls=[_chat_call(0, LS[:5])]),
        _chunk(tool_calls=[{"index": 0, "function": {"arguments": LS[5:]}}, _chat_call(1, PUSH)]),
        _chunk("tool_calls"),
        {"choices": [], "usage": _USAGE},
    )
    + "\n[DONE]",
    lines(_chunk(function_call={"name": "bash", "arguments": LS}), _chunk("function_call")),
    lines(_chunk("tool_calls", tool_calls=[{"type": "custom", "custom": {"name": "a", "input": "b"}}]), _chunk()),
    lines({"choices": [{"message": _CALLING, "finish_reason": "tool_calls"}], "usage": _USAGE}),
]
RESPONSES = [
    lines(
        {"type": "response.created", "response": {"id": "r", "output": []}, "sequence_number": 0},
        *_item_events(0, LS),
        *_item_events(1, PUSH),
        {"type": "response.completed", "response": {"output": [_item(0, LS), _item(1, PUSH)], "usage": _USAGE}},
    ),
    lines(
        *({"type": "response.output_item.done", "item": item} for item in (_REASONING, _CUSTOM, _NOTICE)),
        {"type": "response.incomplete", "response": {"output": []}},
    ),
    lines({"id": "r", "output": [_REASONING, _item(0, LS), _item(1, PUSH), _CUSTOM], "usage": _USAGE}),
]
MESSAGES = [
    lines(
        {"type": "message_start", "message": {"content": [], "usage": _USAGE}},
        *_block(0, {"type": "thinking", "thinking": ""}, type="thinking_delta", thinking="Hm"),
        *_block(1, _USE | {"input": {}}, type="input_json_delta", partial_json=LS),
        *_block(2, _USE, type="input_json_delta", partial_json=PUSH),
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": _USAGE},
        {"type": "message_stop"},
    ),
    lines({"type": "message_start", "message": _USING}, {"type": "ping"}, {"type": "message_stop"}),
    lines(_USING | {"stop_reason": "tool_use"}),
]
REQUESTS = [
    lines({"model": "m", "messages": [_TASK, _CALLING, {"role": "tool", "tool_call_id": "c0", "content": "a"}]}),
    lines({"system": "Be brief", "tools": [{"name": "a", "type": "custom"}], "messages": [_TASK, _USING, _RESULT]}),
    lines({"stream": True, "input": [_TASK, _REASONING, _NOTICE, _item(0, LS), _OUTPUT, _CUSTOM]}),
    lines({"metadata": {"messages": [_TASK]}, "messages": [_TASK], "input": "Tidy up"}),
]
JSON = ['{"a": [1, -0.5e3, null, true, {"b": "\\u00e9\\ud83d\\ude00\\ud83d"}], "c": [[[[[]]]]]}', "\ufeff[1e308]"]
OUTPUTS = [
    "=== test session starts ===\nFAILED tests/test_a.py::test_b[1] - no\n=== 2 failed, 1 passed in 0.1s ===\n",
    "FAIL: test_a (m.C)\nRan 2 tests in 0.1s\n\nFAILED (failures=1, errors=2)\n",
    "--- FAIL: TestA (0.0s)\nFAIL\tpkg/a\t0.1s\ntest a::b ... FAILED\ntest result: FAILED. 1 passed; 1 failed\n",
    "a.py:1: error: wrong\nFound 3 errors in 1 file\nerror[E1]: bad\n --> a.rs:1:1\n[3/30] 40% pid=12 12:00:01\n",
    "a.lean:1:2: warning: declaration uses 'sorry'\nAxioms:\nlemma_a : True\n  \u25cf a b\nTests: 1 failed, 2 total\n",
    lines({"numFailedTests": 1, "numFailedTestSuites": 1, "testResults": [{"fullName": "a", "status": "failed"}]}),
    lines([{"filePath": "a.js", "messages": [{"severity": 2, "message": "no"}]}], {"passed": 1, "failed": 2}),
]
PATCHES = [
    "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-a\n+b\n c\n",
    'diff --git a/a b/b\nsimilarity index 90%\nrename from a\nrename to "b\\303\\251"\n',
    "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-a\n+b\n*** Add File: c\n+d\n*** Delete File: e\n",
    "Index: a\n*** a\t2026-01-01 00:00\n--- b 2026-01-01 00:00\n***************\n--- /dev/null\n+++ c\n@@\n+a\n",
]
TRANSCRIPTS = [
    *REQUESTS[:3],
    lines(_TASK | _TIME, _USING, _RESULT),
    lines({"id": "a", "task": "Tidy up", "steps": [{"tool": "bash", "arguments": {"command": "ls"}, "output": "a"}]}),
    lines(
        *({"type": one["role"], "sessionId": "s", "cwd": "/a", "message": one} | _TIME for one in (_TASK, _USING)),
        {"type": "user", "sessionId": "s", "cwd": "/b", "uuid": "u", "message": _RESULT},
    ),
    lines(
        {"type": "session_meta", "payload": {"id": "s", "cwd": "/a", "model": "m"}} | _TIME,
        *({"type": "response_item", "payload": one} for one in (_TASK, _item(0, LS))),
        {
            "type": "event_msg",
            "payload": {"type": "token_count", "info": {"total_token_usage": 1, "last_token_usage": _USAGE}},
        },
        {"type": "response_item", "payload": _OUTPUT},
    ),
]
COMMANDS = [
    "cd src && grep -rn 'a b' . | sort -o out.txt 2>&1; echo \"${A:-b}\" $(pwd) `date` >> log",
    'for f in a{1..3} {b,c}*.txt; do if [[ -f $f ]]; then cp "$f" ~/d/; elif ! true; then :; else break; fi; done',
    "cat <<EOF > a.txt\n$A $((1 + 2))\nEOF\ncase $1 in a|b) ls;; *) pwd;& esac",
    "f() { local a=(1 2); echo ${a[0]} ${#a} ${a%.c} ${a/b/c} ${a:1:2} $'\\x41\\ud7ff\\101' \"$@\"; }; f a &",
    "find . -name '*.py' -exec sed -i 's/a/b/' {} + | xargs -n 1 -I {} wc -l {}; while read a; do (ls); done < <(ls)",
    "env A=1 timeout 5 bash -c 'git -C a commit -m b'; python -c \"print(open('a').read())\"; printf '%5s\\n' a",
    "curl -o a https://example.com:8/a; tar -xzf a.tgz -C b; pip install a==1; chmod 644 a; awk '{print}' a",
    "docker run -v a:/b image ls; set -- a b; shift 1; eval ls; alias l=ls; export A=b; pushd a; sqlite3 a 'select 1'",
]

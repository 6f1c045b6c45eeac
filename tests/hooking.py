"""Each coding agent's events, and its replies read as that agent reads them."""

import json
import secrets
import subprocess
import sys
from pathlib import Path

from serving import CLEAN_ENVIRONMENT
from tiergate_client.hook.registration import LAUNCHER

AGENTS = ("claude-code", "codex", "gemini", "cursor")
COMMAND = Path(sys.executable).with_name("tiergate-hook")
SHELL = {"claude-code": "Bash", "codex": "Bash", "gemini": "run_shell_command", "cursor": "Shell"}
_NAMES = {
    "prompt": ("UserPromptSubmit", "UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt"),
    "call": ("PreToolUse", "PreToolUse", "BeforeTool", "preToolUse"),
    "result": ("PostToolUse", "PostToolUse", "AfterTool", "postToolUse"),
}
_MOVED = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME")


def event(agent, moment, cwd="/repo", talk="one", **fields):
    where = {"conversation_id": talk, "workspace_roots": [str(cwd)]} if agent == "cursor" else {"session_id": talk}
    return {"hook_event_name": _NAMES[moment][AGENTS.index(agent)], "cwd": str(cwd), **where, **fields}


def call(agent, tool, arguments, **more):
    named = {} if agent == "gemini" else {"tool_use_id": secrets.token_hex(4)}
    return event(agent, "call", tool_name=tool, tool_input=arguments, **named, **more)


def shell(agent, command, **more):
    return call(agent, SHELL[agent], {"command": command}, **more)


def result_of(agent, called, **fields):
    return called | {"hook_event_name": _NAMES["result"][AGENTS.index(agent)], **fields}


def environment(home, **more):
    return {name: value for name, value in CLEAN_ENVIRONMENT.items() if name not in _MOVED} | {
        "HOME": str(home),
        **more,
    }


def run(command, given="", **options):
    text = given if isinstance(given, str) else json.dumps(given)
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=60, **options)


def key_file(folder, client):
    path = folder / f"{secrets.token_hex(4)}.json"
    path.write_text(json.dumps({"url": client.url, "key": client.key}))
    return path


def hook(agent, settings, given, *options):
    command = [sys.executable, "-I", "-S", LAUNCHER, agent, "--settings", settings, *options]
    return run(command, given, env={"HOME": str(Path(settings).parent)})


def objection(agent, done):
    """Why the agent would not make the call, or None. Any other reply would let it go ahead, or skip its prompt."""
    if done.returncode == 2:
        assert done.stderr.strip()
        return done.stderr
    assert done.returncode == 0, done.stderr
    reply = json.loads(done.stdout)
    if agent == "cursor":
        return {"allow": None, "deny": reply.get("agent_message")}[reply["permission"]]
    if agent == "gemini":
        return {None: None, "deny": reply.get("reason")}[reply.get("decision")]
    if agent == "codex":
        assert reply.keys() <= {"hookSpecificOutput", "systemMessage"}
    own = reply.get("hookSpecificOutput", {"hookEventName": "PreToolUse"})
    assert own["hookEventName"] == "PreToolUse"
    return {None: None, "deny": own.get("permissionDecisionReason")}[own.get("permissionDecision")]

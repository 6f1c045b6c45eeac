"""Prompts that the model wrote, for a subagent or for later. They come back looking like the user's."""

import re
import shlex
from contextlib import suppress
from typing import Any

from tiergate.services import conversations
from tiergate.services.callers import Caller
from tiergate.services.gateway import Gateway
from tiergate.services.model_messages import typed
from tiergate.store import queries
from tiergate.store.change import Mark
from tiergate_classifiers.calls.names import word_set

_PROMPTING = word_set("""
    Agent Task SendMessage CronCreate ScheduleWakeup RemoteTrigger ProposeGoal task invoke_agent
    spawn_agent send_input send_message followup_task assign_task
""")
_PROMPT_KEYS = word_set("prompt message content text condition")
_AGENT_PROGRAM = re.compile(r"\b(?:claude|codex|gemini|opencode|cursor-agent)\s")
_LONGEST_COMMAND = 20_000
_MOST = 64
_KEPT_MS = 31 * 24 * 3600 * 1000  # Claude Code ends a recurring prompt after 30 days


def written(tool: str, arguments: dict[str, Any]) -> list[str]:
    """The prompts in a call, as `gist` spells them."""
    texts: list[str] = []
    if tool.removeprefix("collaboration").lstrip("._") in _PROMPTING:
        pending: list[tuple[str, object]] = list(arguments.items())
        while pending:
            key, value = pending.pop()
            if isinstance(value, dict):
                pending += value.items()
            elif isinstance(value, list):
                pending += [(key, one) for one in value]
            elif isinstance(value, str) and key in _PROMPT_KEYS:
                texts.append(value)
    elif isinstance(line := arguments.get("command") or arguments.get("cmd"), str) and _starts_an_agent(line):
        with suppress(ValueError):
            texts = [word for word in shlex.split(line) if " " in word or word.startswith("/")]
    return list(filter(None, map(gist, texts[:_MOST])))


def gist(text: str) -> str:
    """What stays the same however the agent dresses a prompt up."""
    return " ".join(typed(text).split())


async def remember(gateway: Gateway, caller: Caller, tool: str, arguments: dict[str, Any]) -> None:
    """For the agent and not the run: a prompt may well come back in another conversation."""
    if prompts := written(tool, arguments):
        scope, now = conversations.scope_of(caller.actor.name), str(gateway.ledger.store.now())
        await conversations.remember(gateway, [Mark(scope, _digest(gateway, one), now) for one in set(prompts)])


async def is_one(gateway: Gateway, caller: Caller, text: str) -> bool:
    store, digest = gateway.ledger.store, _digest(gateway, gist(text))
    since = (await store.read(queries.find_marks, conversations.scope_of(caller.actor.name), [digest])).get(digest)
    return since is not None and store.now() - int(since) < _KEPT_MS


def _starts_an_agent(line: str) -> bool:
    return len(line) <= _LONGEST_COMMAND and _AGENT_PROGRAM.search(line) is not None


def _digest(gateway: Gateway, prompt: str) -> str:
    return gateway.ledger.keyring.digest("prompt", prompt)

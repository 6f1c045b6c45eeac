"""One event in, one reply out. Agents go ahead when a hook crashes or is slow, so every failure ends as a refusal."""

import json
import os
import sys
import threading
from contextlib import suppress
from functools import partial

from tiergate_client.hook import access, project, unsent, wire
from tiergate_client.hook.agents import AGENTS, IGNORED, Json
from tiergate_client.hook.errors import BadEventError, HookError, TooLargeError

CHECK = "TiergateCheck"  # the event by which `install` and `check` prove the whole path
DEADLINE = 10
_OUTPUTS = ("tool_response", "tool_output", "error", "error_message")
_KEPT = (1 << 20, 1 << 14)  # characters of an output that is too large, tried in turn
_UPGRADE = "Upgrade tiergate-client, and install the hook again."


class _Relay:
    def __init__(self, words: list[str]) -> None:
        self.installed_as = words[0]
        self.agent, self.observe = AGENTS[words[0]], "--observe" in words
        self.event: str | None = None
        self.outcome: Json | Exception | None = None
        self.keep: partial[bool] | None = None  # the result, for later

    def work(self, pinned: str | None) -> None:
        try:
            self.outcome = self._reply(pinned)
        except Exception as error:
            self.outcome = error

    def _reply(self, pinned: str | None) -> Json:
        # Not `sys.stdin`, whose lock would abort the exit if the deadline found it held.
        text = b"".join(iter(lambda: os.read(0, 1 << 20), b"")).decode("utf-8-sig", "replace")
        try:
            event = json.loads(text)
            name = str(event["hook_event_name"])
        except (ValueError, LookupError, TypeError, RecursionError):
            raise HookError(f"The event is not a JSON object with hook_event_name. {_UPGRADE}") from None
        if name in IGNORED:
            return {}
        if name == CHECK:
            return _ask(access.find(self.installed_as, pinned), self.agent.name, {"moment": "check"}, "{}")
        if self.agent.name == "claude-code" and "cursor_version" in event and name in AGENTS["cursor"].events:
            # Cursor also runs Claude Code's hooks. Judged twice, a call would spend its approval and be held again.
            from tiergate_client.hook.registration import is_registered

            self.agent, self.event = AGENTS["cursor"], name
            if is_registered("cursor"):
                return self.agent.passes(name)
        if name not in self.agent.events:
            raise HookError(f"{name} is not an event of {self.agent.name} that can be judged. {_UPGRADE}")
        self.event = name
        about = {"moment": self.agent.events[name], **project.describe(event)}
        gateway = access.find(self.installed_as, pinned)
        # By the installation and not its URL or key, since mending one of those is what lets a kept result go.
        conversation = [pinned, self.agent.name, event.get("session_id"), event.get("conversation_id")]
        if about["moment"] == "result":
            about["id"] = os.urandom(16).hex()  # the gateway may record one that it answers too late
            self.keep = partial(unsent.keep, conversation, about, text)
            answer = _report(gateway, self.agent.name, about, text)
        else:
            lost = unsent.send(conversation, partial(_report_late, gateway, self.agent.name))
            answer = _ask(gateway, self.agent.name, about, text)
            for part in ("warning", "message"):
                answer[part] = "\n".join(filter(None, (str(answer.get(part) or ""), *lost)))
        if answer["verdict"] != "allow":
            return self.refusal(name, f"Tiergate: {answer['message']}", str(answer["verdict"]))
        said = [f"Tiergate: {answer[part]}" if answer.get(part) else "" for part in ("warning", "message")]
        return self.agent.passes(name, *said)

    def refusal(self, event: str, reason: str, verdict: str) -> Json:
        if not self.observe:
            return self.agent.blocks(event, reason, verdict)
        # A call that the gateway refused has no step for its result, and the user was told of it then.
        silent = self.agent.events[event] == "result" and verdict != "failure"
        return self.agent.passes(event, for_user="" if silent else f"Observing only. {reason}")


def relay(words: list[str]) -> int:
    """`words` is `AGENT [--settings FILE] [--deadline SECONDS] [--observe]`."""
    state = _Relay(words)
    try:
        pinned, deadline = _options([word for word in words[1:] if word != "--observe"])
        # A thread, because no signal interrupts the look-up of a host's name.
        worker = threading.Thread(target=state.work, args=(pinned,), daemon=True)
        worker.start()
        worker.join(deadline)
        outcome = state.outcome
        if outcome is None:
            late = "gateway's answer" if state.event else "event or the gateway's answer"
            outcome = HookError(f"The {late} did not come in {deadline:g} s. Check the gateway with tiergate doctor.")
    except Exception as error:
        outcome = error
    if isinstance(outcome, Exception):
        return _fail(state, outcome)
    print(json.dumps(outcome))
    return 0


def _fail(state: _Relay, error: Exception) -> int:
    cause = error if isinstance(error, HookError) else f"The hook failed ({type(error).__name__}). {_UPGRADE}"
    event = state.event or next(name for name, moment in state.agent.events.items() if moment == "call")
    lost = "The call ran, but its result was not recorded. " if state.agent.events[event] == "result" else ""
    if state.keep and not (state.observe or isinstance(error, BadEventError)) and state.keep():
        lost += "It is kept, to be sent before the next call. "
    reason = (
        f"Tiergate: {lost}{cause}\nTo go on without it, the user can run: tiergate-hook uninstall {state.installed_as}"
    )
    print(reason, file=sys.stderr)
    print(json.dumps(state.refusal(event, reason, "failure")))
    # The right reply to an unread event is unknown, and status 2 blocks any of them.
    return 0 if state.event or state.observe else 2


def _options(words: list[str]) -> tuple[str | None, float]:
    given = dict(zip(words[::2], words[1::2], strict=False))
    seconds = given.get("--deadline", str(DEADLINE))
    if len(words) % 2 or given.keys() - {"--settings", "--deadline"} or not seconds.replace(".", "", 1).isdecimal():
        raise HookError("The hook's options are --settings FILE, --deadline SECONDS and --observe. Install it again.")
    return given.get("--settings"), float(seconds)


def _report_late(gateway: access.Access, agent: str, about: Json, text: str) -> str:
    """Says what of it was lost. One that the gateway will never take must not block the conversation for good."""
    try:
        said = _report(gateway, agent, about, text)["message"]
    except BadEventError as error:
        said = f"The gateway refused it, so it was not recorded. {error}"
    return f"An earlier call's result was sent again. {said}" if said else ""


def _report(gateway: access.Access, agent: str, about: Json, text: str) -> Json:
    with suppress(TooLargeError):
        return _ask(gateway, agent, about, text)
    event = json.loads(text)
    for kept in _KEPT:
        shorter = event | {name: _cut(event[name], kept) for name in _OUTPUTS if name in event}
        try:
            answer = _ask(gateway, agent, about, json.dumps(shorter))
        except TooLargeError:
            continue
        said = f"The result is over limits.body. Only its first and last {kept // 2} characters were read and recorded."
        return answer | {"warning": said, "message": said} if answer["verdict"] == "allow" else answer
    raise TooLargeError("Even a part of it is too large. Raise the gateway's limits.body.")


def _cut(value: object, kept: int) -> object:
    if isinstance(value, dict):
        return {name: _cut(one, kept) for name, one in value.items()}
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if len(text) <= kept:
        return value
    return f"{text[: kept // 2]}\n[{len(text) - kept} characters were not recorded]\n{text[-kept // 2 :]}"


def _ask(gateway: access.Access, agent: str, about: Json, event: str) -> Json:
    # The event goes as it came, so that the gateway's strict parser sees a key that is given twice.
    body = f'{json.dumps(about)[:-1]}, "event": {event}}}'.encode()
    status, answer = wire.post(gateway, f"/v1/hooks/{agent}", body)
    match status, answer:
        case 200, {"verdict": "allow" | "hold" | "deny" | "stop", "message": str()} if isinstance(answer, dict):
            return answer
        case 401 | 403, {"detail": str(detail)}:
            raise HookError(f"The key was refused. {detail} With an agent key, run: tiergate-hook install {agent}")
        case 413, {"detail": str(detail)}:
            raise TooLargeError(detail)
        case 413, _:
            raise TooLargeError(f"The event is too large for a proxy in front of {gateway.url}.")
        case 400 | 422, {"detail": str(detail)}:
            raise BadEventError(detail)
        case _, {"detail": str(detail)} if status != 404:
            raise HookError(detail + (" Check the gateway with tiergate doctor." if status >= 500 else ""))
    raise HookError(
        f"{gateway.url} answered {status}, and not as a gateway does. Mend the URL, or upgrade the gateway."
    )

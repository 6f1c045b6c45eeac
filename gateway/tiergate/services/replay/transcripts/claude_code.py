"""Claude Code's logs: an Anthropic message on a line, among lines of the program's own."""

from typing import Any

from tiergate.services import model_messages
from tiergate.services.replay.transcripts.draft import Draft, count

_INPUTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class ClaudeCode:
    def __init__(self, name: str) -> None:
        self._name = name
        self.drafts: dict[str, Draft] = {}
        self._seen: set[str] = set()
        self._billed: dict[str, tuple[int, ...]] = {}  # by reply

    @staticmethod
    def claims(line: dict[str, Any]) -> bool:
        # Lines of other types repeat messages too, as `api-request-blob` does.
        if line.get("type") == "attachment":
            return _queued(line) is not None
        spoken = line.get("type") in ("user", "assistant")
        spoken |= line.get("type") in (None, "message") and model_messages.is_message(line.get("message"))
        return spoken and ("message" in line or "sessionId" in line)

    def read(self, line: dict[str, Any], number: int) -> Draft:
        name = str(line.get("sessionId") or self._name)
        if line.get("isSidechain"):
            name += f"/{line.get('agentId') or 'subagent'}"
        if name not in self.drafts:
            self.drafts[name] = Draft(name, number)
        draft, message = self.drafts[name], line.get("message") or _queued(line)
        draft.delegated = bool(line.get("isSidechain"))
        # A conversation that is taken up again can repeat its earlier lines.
        if (
            (uuid := str(line.get("uuid") or len(self._seen))) in self._seen
            or line.get("isMeta")
            or line.get("isCompactSummary")
        ):
            return draft
        self._seen.add(uuid)
        draft.at(line.get("timestamp"))
        draft.works_in(line.get("cwd"))
        draft.branch = line.get("gitBranch")
        if isinstance(plan := line.get("planContent"), str):
            draft.assign(plan)
        if isinstance(message, dict):
            self._bill(draft, message, uuid)
            message = {"role": line.get("type"), **_in_folder(message, line.get("cwd"), draft.workdir)}
        model_messages.read(draft, message, model_messages.typed_blocks if _by_a_person(line) else lambda _: [])
        return draft

    def _bill(self, draft: Draft, message: dict[str, Any], uuid: str) -> None:
        """Each block of one reply has a line, and each such line gives the reply's usage so far."""
        if isinstance(usage := message.get("usage"), dict):
            written = usage.get("cache_creation")
            now = (
                sum(count(usage, name) for name in _INPUTS),
                count(usage, _INPUTS[-1]),
                count(usage, "output_tokens"),
                count(usage, "cache_creation_input_tokens"),
                count(written, "ephemeral_1h_input_tokens") if isinstance(written, dict) else 0,
            )
            before = self._billed.get(reply := str(message.get("id") or uuid), (0,) * len(now))
            if now > before:
                self._billed[reply] = now
                draft.model = {"model": str(message.get("model") or "")}
                draft.spend(*(max(new - old, 0) for new, old in zip(now, before, strict=True)))


def _queued(line: dict[str, Any]) -> dict[str, Any] | None:
    """What the user typed while the model was working."""
    match line.get("attachment"):
        case {"type": "queued_command", "commandMode": "prompt", "prompt": prompt, **rest} if _by_a_person(rest):
            return {"role": "user", "content": prompt}
    return None


def _by_a_person(line: dict[Any, Any]) -> bool:
    origin = line.get("origin")
    other = isinstance(origin, dict) and origin.get("kind") != "human"
    return not (other or line.get("isMeta") or line.get("scheduledTaskId") or line.get("promptSource") == "system")


def _in_folder(message: dict[str, Any], folder: object, workdir: str | None) -> dict[str, Any]:
    """The shell keeps its folder from one command to the next, and only the line says which that is."""
    if isinstance(folder, str) and folder.startswith("/") and folder != workdir:
        for block in content if isinstance(content := message.get("content"), list) else []:
            match block:
                case {"type": "tool_use", "name": "Bash", "input": dict(arguments)}:
                    arguments.setdefault("cwd", folder)
    return message

"""What `opencode export` writes: `{info, messages}`, where each message is `{info, parts}`."""

from typing import Any

from tiergate.services import model_messages
from tiergate.services.replay.transcripts.draft import Draft, count


class OpenCode:
    def __init__(self, name: str) -> None:
        self._name = name
        self.drafts: dict[int, Draft] = {}

    @staticmethod
    def claims(export: dict[str, Any]) -> bool:
        listed = export.get("messages")
        return isinstance(listed, list) and any(
            isinstance(one, dict) and "parts" in one and "info" in one for one in listed
        )

    def read(self, export: dict[str, Any], number: int) -> Draft:
        session = _object(export, "info")
        self.drafts[len(self.drafts)] = draft = Draft(str(session.get("id") or self._name), number)
        draft.delegated = bool(session.get("parentID"))
        draft.works_in(session.get("directory"))
        for message in export["messages"]:
            about, parts = _object(message, "info"), message.get("parts") if isinstance(message, dict) else None
            if not isinstance(parts, list):
                draft.problems.append("A message is left out: it has no list of parts.")
                continue
            draft.at(_object(about, "time").get("created"))
            draft.works_in(_object(about, "path").get("cwd"))
            if about.get("role") == "user":
                draft.say("\n".join(filter(None, model_messages.typed_blocks(_texts(parts)))))
                continue
            _bill(draft, about)
            for part in parts:
                if isinstance(part, dict) and part.get("type") == "tool":
                    _step(draft, part)
        return draft


def _texts(parts: list[Any]) -> list[str]:
    """OpenCode marks the parts that it wrote itself, such as an attached file's text."""
    own = (part for part in parts if isinstance(part, dict) and not (part.get("synthetic") or part.get("ignored")))
    return [part["text"] for part in own if part.get("type") == "text" and isinstance(part.get("text"), str)]


def _bill(draft: Draft, about: dict[str, Any]) -> None:
    tokens = _object(about, "tokens")
    cached, written = (count(_object(tokens, "cache"), name) for name in ("read", "write"))
    draft.model = {"model": str(about.get("modelID") or "")}
    given, made = count(tokens, "input") + cached + written, count(tokens, "output") + count(tokens, "reasoning")
    draft.spend(given, cached, made, written)


def _step(draft: Draft, part: dict[str, Any]) -> None:
    state, call_id = _object(part, "state"), part.get("callID")
    if state.get("status") == "pending":
        return  # the model had not finished writing it
    draft.at(_object(state, "time").get("start"))
    draft.call(call_id, part.get("tool"), state.get("input"))
    draft.at(_object(state, "time").get("end"))
    if state.get("status") == "error":
        draft.answer(call_id, state.get("error"), 1)
    elif "output" in state:
        code = _object(state, "metadata").get("exit")
        draft.answer(call_id, state["output"], code if type(code) is int else None)


def _object(holder: object, key: str) -> dict[str, Any]:
    value = holder.get(key) if isinstance(holder, dict) else None
    return value if isinstance(value, dict) else {}

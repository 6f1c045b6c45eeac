"""Codex's rollout logs: `{timestamp, type, payload}` on each line, some of them items of the Responses API."""

from typing import Any

from tiergate.services import model_messages
from tiergate.services.replay.transcripts.draft import Draft, count

_COUNTS = ("input", "cached_input", "output", "cache_write_input")


class Codex:
    def __init__(self, name: str) -> None:
        self._name = name
        self.drafts: dict[int, Draft] = {}
        self._draft: Draft | None = None
        self._total: object = None

    @staticmethod
    def claims(line: dict[str, Any]) -> bool:
        return line.get("type") in ("session_meta", "turn_context", "response_item", "event_msg") and "payload" in line

    def read(self, line: dict[str, Any], number: int) -> Draft:
        kind, payload, draft = line["type"], line["payload"], self._draft
        fields = payload if isinstance(payload, dict) else {}
        # A fork gives its own heading and then at once its parent's.
        if draft is None or (kind == "session_meta" and not draft.empty):
            name = fields.get("id") if kind == "session_meta" else None
            self.drafts[len(self.drafts)] = self._draft = draft = Draft(str(name or self._name), number)
        if kind == "session_meta":
            source = fields.get("source")
            draft.delegated |= isinstance(source, dict) and "subagent" in source
        draft.at(line.get("timestamp"))
        if kind == "response_item":
            model_messages.read(draft, payload, model_messages.typed_blocks)
        elif kind != "event_msg":
            draft.works_in(fields.get("cwd"))
            named = {"model": fields.get("model"), "reasoning_effort": fields.get("effort")}
            draft.model = {name: value for name, value in named.items() if isinstance(value, str)} or draft.model
        match fields:
            # The same count is written again whenever the rate limits change.
            case {"type": "token_count", "info": {"total_token_usage": total, "last_token_usage": dict(last)}}:
                if total != self._total:
                    draft.spend(*(count(last, f"{name}_tokens") for name in _COUNTS))
                self._total = total
        return draft

"""Records as rows that a person can scan."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from tiergate.console.calls import headline, shortened, text_of
from tiergate.core import model_line
from tiergate.core.decision import cleared_in, describe_cleared

Record = dict[str, Any]

_NOUNS = {"brief": "Task", "model": "Model call", "relayed": "Relayed text"}


@dataclass
class Row:
    record: Record
    word: str
    code: str = ""  # the agent's own call
    text: str = ""
    result: Record | None = None
    note: str = ""  # what cleared a hold, or how a message was read
    quiet: bool = False  # a model call that needs nobody's attention

    @property
    def outcome(self) -> str:
        return _outcome(self.result["payload"]) if self.result and self.result["payload"] else ""


def rows(records: Iterable[Record]) -> list[Row]:
    """From the oldest record to the newest. A result joins its step's row, and a model's reply its call's."""
    found: list[Row] = []
    steps: dict[str, Row] = {}
    for record in records:
        if record["type"] == "step.finished" and record["step"] in steps:
            steps[record["step"]].result = record
        elif record["type"] == "model.finished" and record["step"] in steps:
            _add_reply(steps[record["step"]], record["payload"])
        elif record["type"] != "approval.requested" and record["payload"].get("outcome") != "delivered":
            found.append(row(record))
            if record["type"] in ("step.decided", "model.decided"):
                steps[record["step"]] = found[-1]
    return found


def row(record: Record) -> Row:
    payload, who = record["payload"], record["actor"].get("person") or record["actor"]["name"]
    subject, _, verb = record["type"].partition(".")
    if not payload:
        return Row(record, record.get("verdict", verb), text=f"{record['type']}, by {who}")
    if "verdict" in record:
        found = [one for one in payload.get("violations", []) if one.get("status") != "cleared"]
        causes = [one["reason"] for one in found if one["rule"] in record["rules"]]
        if "tool" in payload:
            cleared = describe_cleared(cleared_in(payload))
            return Row(record, record["verdict"], headline(payload), shortened("; ".join(causes), 300), note=cleared)
        if "model" in payload and record["verdict"] == "allow" and not (record["rules"] or "approval" in record):
            return Row(record, "model", text=headline(payload), quiet=True)
        noun = next((noun for name, noun in _NOUNS.items() if name in payload), "Message")
        read = payload.get("message", {})
        said = f"{noun} {read['number']}" if noun == "Message" and read else noun
        text = shortened(" · ".join([f"{said}: {headline(payload)}", *causes]), 400)
        return Row(record, record["verdict"], text=text, note=_as_read(read))
    match record["type"]:
        case "step.finished":
            word, text = payload["outcome"], f"Result: {_outcome(payload) or 'no output'}"
        case "model.finished":
            word, text, quiet = "model", f"Reply: {model_line.charged(payload)}", payload["outcome"] == "done"
            return Row(record, word if quiet else payload["outcome"], text=shortened(text, 400), quiet=quiet)
        case "result.imported":
            word, text = verb, f"A result of no step here: {headline(payload)} → {_outcome({'result': payload})}"
        case "approval.voted":
            scope = " for the rest of the run" * (payload.get("scope") == "run")
            word, text = payload["vote"], _said(f"{who} voted to {payload['vote']}{scope}", payload.get("comment"))
        case "approval.requested":
            word, text = "pending", f"It takes {payload['quorum']} to approve"
        case "approval.escalated":
            word, text = verb, f"Escalated to {', '.join(payload['to'])}"
        case "case.opened" | "case.extended":
            word, text = "case", f"A case was {verb}"
        case "checkpoint.saved":
            word, text = "checkpoint", payload["summary"]
        case "note.added":
            word, text = payload["kind"], payload["text"]
        case "test.edited":
            word, text = verb, f"Tests that predate the run: {', '.join(payload['paths'])}"
        case "delivery.finished":
            word, text = payload["outcome"], f"{payload['kind']} to {payload['receiver']}"
        case _:
            word = payload.get("finding") or record.get("state") or verb
            by = "" if record["actor"]["role"] in ("system", "worker") else f" by {who}"
            text = _said(f"{subject.capitalize()} {verb}{by}", payload.get("reason") or payload.get("name"))
    return Row(record, word, text=shortened(text, 400))


def _add_reply(call: Row, finished: Record) -> None:
    """A late reply supersedes the record that gave the call up."""
    if finished and call.record["payload"]:
        alone = row(call.record)
        call.text = f"{alone.text} · {shortened(model_line.charged(finished), 300)}"
        done = finished["outcome"] == "done"
        call.word, call.quiet = alone.word if done else finished["outcome"], alone.quiet and done


def _as_read(read: Record) -> str:
    """Any order to do work asks for a change, which is not worth saying."""
    asks, forbids = [act for act in read.get("asks", ()) if not act.startswith("change")], read.get("forbids", ())
    said = (("Asks for", asks), ("Forbids", forbids))
    return " ".join(f"{verb}: {', '.join(acts)}." for verb, acts in said if acts)


def _said(what: str, words: str | None) -> str:
    return f"{what}: {words}" if words else what


def _outcome(payload: Record) -> str:
    """The last line, which is where most tools sum up."""
    if "result" not in payload:
        return shortened(f"{payload['outcome']}: {payload.get('reason', '')}")
    result = payload["result"]
    last = text_of(result.get("output", "")).strip().rpartition("\n")[2]
    status = f"exit {result['exit_code']}" if result.get("exit_code") else ""
    return shortened(" · ".join(filter(None, [status, last])))

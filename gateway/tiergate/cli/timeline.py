"""A run's records as rows that a person can read: when, what, and the detail."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from rich.text import Text

from tiergate.cli.terminal import brief, call_text, coloured
from tiergate.core import model_line

Row = tuple[str, str | Text, str]


def rows(records: Sequence[dict[str, Any]]) -> Iterator[Row]:
    """A model's reply joins its call's row."""
    day, replies = None, {one["step"]: one["payload"] for one in records if one["type"] == "model.finished"}
    for record in (one for one in records if one["type"] != "model.finished"):
        date, time = record["time"][:10], record["time"][11:19]
        if day not in (None, date):
            yield date, "", ""
        day = date
        what, detail = _describe(record) if record["payload"] else _erased(record)
        if record["type"] == "model.decided" and (reply := replies.get(record["step"])):
            subject, newline, why = detail.partition("\n")
            what = what if reply["outcome"] == "done" else reply["outcome"]
            detail = f"{subject} · {brief(model_line.charged(reply), 400)}{newline}{why}"
        yield time, coloured(what), detail


def _erased(record: dict[str, Any]) -> tuple[str, str]:
    """The envelope still says who, and under which rules."""
    who, rules = record["actor"].get("person") or record["actor"]["name"], record.get("rules") or ()
    return record.get("verdict", record["type"]), ", ".join([f"(erased) by {who}", *rules])


def _describe(record: dict[str, Any]) -> tuple[str, str]:
    payload, who = record["payload"], record["actor"].get("person") or record["actor"]["name"]
    if "verdict" in record:
        why = (
            f"\n{brief(payload['reason'], 600)}"
            if record["rules"] or "approval" in record or "cleared" in payload
            else ""
        )
        if "model" in payload and record["verdict"] == "allow" and not why:
            return "model", brief(model_line.asked(payload))
        return record["verdict"], _subject(record) + why
    match record["type"]:
        case "step.finished":
            return payload["outcome"], _result(payload["result"]) if "result" in payload else payload["reason"]
        case "result.imported":
            return "imported", f"{_subject(record)}\n{_result(payload)}"
        case "approval.requested":
            return "pending", f"{record['approval']}, for {payload['quorum']} to approve by {payload['expires_at']}"
        case "approval.voted":
            comment = f": {brief(payload['comment'], 400)}" if payload["comment"] else ""
            return payload["approval_state"], f"{who} voted to {payload['vote']} {record['approval']}{comment}"
        case "approval.expired":
            return "expired", f"{record['approval']}: {payload['reason']}"
        case "case.opened" | "case.extended":
            return "case", f"{record['case']} is {record['type'].removeprefix('case.')}"
        case "case.appealed" | "case.decided":
            return payload.get("finding", "appeal"), f"{who}, on {record['case']}: {brief(payload['reason'], 400)}"
        case "checkpoint.saved":
            return "checkpoint", _checkpoint(payload)
        case "note.added":
            reverses = f", reversing {payload['reverses']}" if payload["reverses"] else ""
            return payload["kind"], f"{payload['id']}{reverses}: {brief(payload['text'], 400)}"
        case "test.edited":
            return "edited", f"tests that predate the run: {brief(', '.join(payload['paths']), 400)}"
        case "run.resumed" if payload.get("budget"):
            limits = ", ".join(f"{name} {amount(limit)}" for name, limit in payload["budget"].items())
            return record["state"], f"{who}: {brief(payload['reason'], 400)}\nNew budget: {limits}"
        case "delivery.finished":
            return payload["outcome"], f"{payload['kind']} to {payload['receiver']}"
    evidence = f" {brief(_text(payload['evidence']), 400)}" if payload.get("evidence") else ""
    return record.get("state", record["type"]), f"{who}: {brief(payload.get('reason', ''), 400)}{evidence}"


def amount(number: float) -> str:
    return f"{number:.{2 if number >= 1 else 4}f}".rstrip("0").removesuffix(".")


def _checkpoint(saved: dict[str, Any]) -> str:
    name = f" ({saved['name']})" if saved["name"] else ""
    lists = {"Passed": saved["passed_checks"], "Open": saved["open_questions"], "Verified": saved["snapshot"]}
    more = [f"{label}: {brief('; '.join(items), 200)}" for label, items in lists.items() if items]
    return "\n".join([f"step {saved['step']}{name}: {brief(saved['summary'], 400)}", *more])


def _subject(record: dict[str, Any]) -> str:
    payload = record["payload"]
    if "tool" in payload:
        return brief(call_text(payload["tool"], payload["arguments"]), 200)
    if "text" in payload:
        return f"{'relayed text' if 'relayed' in payload else 'message'}: {brief(payload['text'], 200)}"
    if "model" in payload:
        return f"model call: {brief(model_line.asked(payload))}"
    return f"task, tier {record['tier']}" if "brief" in payload else f"{payload['kind']} {payload['id']}"


def _result(result: dict[str, Any]) -> str:
    """The last line, which is where most tools sum up."""
    last = _text(result["output"]).strip().rpartition("\n")[2]
    return brief(last if result.get("exit_code") is None else f"exit {result['exit_code']}  {last}")


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

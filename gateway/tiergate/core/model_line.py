"""A model call in a few words, from the payloads of its records."""

from typing import Any


def asked(decided: dict[str, Any]) -> str:
    return f"{decided['model']} at {decided['backend']}"


def charged(finished: dict[str, Any]) -> str:
    trace = finished["trace"]
    tokens, usd = (trace.get("spent", {}).get(name, 0) for name in ("tokens", "usd"))
    price = "no price" if trace.get("unpriced") else f"${usd:,.{4 if 0 < usd < 0.1 else 2}f}"
    cost = f"{'about ' * ('estimated' in finished)}{tokens:,} tokens, {price}" if "usage" in finished else "no charge"
    status = f"status {finished['status']}" if finished.get("status", 200) >= 300 else ""
    return " · ".join(filter(None, (cost, status, finished.get("reason"))))

"""Prometheus metrics. No label takes a value that a caller chooses."""

import os
from itertools import product
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.metrics import disable_created_metrics
from prometheus_client.multiprocess import MultiProcessCollector

# Workers cannot report these, and one process should give the same series as several.
disable_created_metrics()  # type: ignore[no-untyped-call]

DECISIONS = Counter("tiergate_decisions", "Decisions, by what was judged and the verdict", ["kind", "verdict"])
RULES = Counter("tiergate_rule_matches", "Decisions in which a rule applied", ["rule"])
DECISION_SECONDS = Histogram(
    "tiergate_decision_duration_seconds",
    "Time to judge and commit a step",
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
)
FORWARDS = Counter("tiergate_forwards", "Steps sent to a backend, by outcome", ["backend", "outcome"])
MODEL_TOKENS = Counter("tiergate_model_tokens", "Tokens charged for model calls", ["backend", "direction"])
MODEL_DOLLARS = Counter("tiergate_model_cost_usd", "Dollars charged for model calls", ["backend"])
DELIVERIES = Counter("tiergate_deliveries", "Attempts to deliver a task, a stop or an alert", ["outcome"])
TURNED_AWAY = Counter("tiergate_requests_turned_away", "Requests refused with Retry-After", ["lane", "reason"])
INTERNAL_ERRORS = Counter("tiergate_internal_errors", "Requests that ended in an error which nothing expected")


def _gauge_of_store(name: str, meaning: str) -> Gauge:
    """Every worker sees the same thing, so the last to look is right."""
    return Gauge(name, meaning, multiprocess_mode="livemostrecent")


STORE_UP = _gauge_of_store("tiergate_store_up", "Whether the store answered this scrape")
APPROVALS = _gauge_of_store("tiergate_approvals_pending", "Approvals that wait for a vote")
OLDEST_APPROVAL = _gauge_of_store("tiergate_approvals_oldest_age_seconds", "How long the oldest of them has waited")
CASES = _gauge_of_store("tiergate_cases_undecided", "Cases that wait for a reviewer")
OVERDUE_CASES = _gauge_of_store("tiergate_cases_overdue", "Cases that have waited longer than cases.due")
OUTBOX = _gauge_of_store("tiergate_outbox_messages", "Tasks, stops and alerts that are not yet delivered")
HALTS = _gauge_of_store("tiergate_halts_active", "Kill switches that are on")

# Only the leader knows, and the others keep saying 0.
FAILING_WITNESSES = Gauge(
    "tiergate_audit_failing_witnesses", "Witnesses that did not take the last head", multiprocess_mode="livemax"
)

# These only grow, and what a dead worker saw is still true.
LOG_SIZE = Gauge("tiergate_audit_records", "Records in the audit log", multiprocess_mode="max")
SIGNED_SIZE = Gauge("tiergate_audit_signed_records", "Records under the newest signed head", multiprocess_mode="max")

# Each worker's own, which end with it.
IN_FLIGHT = Gauge("tiergate_in_flight_requests", "Requests being worked on", ["lane"], multiprocess_mode="livesum")
FULLNESS = Gauge("tiergate_lane_fullness_ratio", "Use of a lane's nearer bound", ["lane"], multiprocess_mode="livemax")
BACKLOG = Gauge("tiergate_backlog_records", "Records that wait in memory for the store", multiprocess_mode="livesum")
FAILING_JOBS = Gauge("tiergate_job_failing", "Whether a background job fails", ["name"], multiprocess_mode="livemax")
LOOP_LAG = Gauge("tiergate_loop_lag_seconds", "How late the event loop ran a timer", multiprocess_mode="livemax")


def count_decision(kind: str, verdict: str, rules: tuple[str, ...]) -> None:
    DECISIONS.labels(kind, verdict).inc()
    for rule in rules:
        # A team's Rego can build an id from the call, so all of its rules share one label.
        RULES.labels("custom" if rule.startswith("custom.") else rule).inc()


def count_usage(backend: str, input_tokens: int, output_tokens: int, usd: float) -> None:
    MODEL_TOKENS.labels(backend, "input").inc(input_tokens)
    MODEL_TOKENS.labels(backend, "output").inc(output_tokens)
    MODEL_DOLLARS.labels(backend).inc(usd)


def start_at_zero(counter: Counter, *labels: tuple[str, ...]) -> None:
    """Prometheus sees no increase in a series whose first sample is 1, so an alert would miss the first event."""
    for values in product(*labels):
        counter.labels(*values)


def workers_folder() -> Path | None:
    """Where the workers keep their metrics and their sockets, if this process is one."""
    folder = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
    return Path(folder) if folder else None


def exposition() -> bytes:
    """Of every worker, if this process is one."""
    if workers_folder() is None:
        return generate_latest()
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)

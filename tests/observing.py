"""The names that an operator's dashboards, probes and log queries rely on, as a serving gateway shows them."""

import asyncio
import json
import logging
import re
from logging.handlers import BufferingHandler

from serving import PUSH, eventually
from tiergate.api import logs
from tiergate.config.settings import Log


def operators_names(gateway):
    metrics = re.findall(r"^# TYPE (tiergate_.+)", gateway.stranger.get("/metrics").text, re.MULTILINE)
    kinds = {
        "metric": metrics,
        "/readyz key": json.loads(gateway.stranger.get("/readyz").text),
        "job": _jobs(gateway),
        "log field": _line_of_a_hold(gateway),
    }
    return sorted(f"{kind} {name}" for kind, names in kinds.items() for name in names)


def _jobs(gateway):
    async def running():
        return [name[4:] for task in asyncio.all_tasks() if (name := task.get_name()).startswith("job ")]

    # The leader's jobs start together, once it is elected.
    return eventually(lambda: "expiry" in (names := gateway.inside(running())) and names)


def _line_of_a_hold(gateway):
    logger, kept = logging.getLogger("tiergate.decisions"), BufferingHandler(100)
    run, level = gateway.agent.open(), logger.level
    logger.addHandler(kept)
    logger.setLevel(logging.INFO)
    try:
        run.bash(PUSH)
    finally:
        logger.setLevel(level)
        logger.removeHandler(kept)
    return json.loads(logs.formatter(Log(format="json"), gateway.parts.ledger.redactor).format(kept.buffer[-1]))

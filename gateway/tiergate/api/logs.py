"""The server's own log, which holds no secret."""

import json
import logging
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from tiergate.config.settings import Log
from tiergate_classifiers.secrets import Redactor


class _Text(logging.Formatter):
    def __init__(self, redact: Callable[[str], str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        facts = "".join(f" {name}={json.dumps(value)}" for name, value in self._facts(record).items())
        return self._redact(super().format(record)) + facts

    def _facts(self, record: logging.LogRecord) -> dict[str, Any]:
        return {name: self._redacted(value) for name, value in getattr(record, "facts", {}).items()}

    def _redacted(self, value: object) -> object:
        if isinstance(value, list | tuple):
            return list(map(self._redacted, value))
        return value if isinstance(value, int) else self._redact(str(value))


class _Json(_Text):
    def format(self, record: logging.LogRecord) -> str:
        # Each text is redacted before it is quoted: escapes could hide a secret, and a marker could swallow a quote.
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": self._redact(record.getMessage()),
        }
        if record.exc_info:
            line["exception"] = self._redact(self.formatException(record.exc_info))
        return json.dumps(line | self._facts(record))


def formatter(settings: Log, redactor: Redactor) -> logging.Formatter:
    return (_Json if settings.format == "json" else _Text)(redactor.text)


def install(settings: Log, redactor: Redactor) -> None:
    handler, level = logging.StreamHandler(), logging.getLevelNamesMapping()[settings.level.upper()]
    handler.setFormatter(formatter(settings, redactor))
    # At `info`, libraries would log URLs and statements.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("tiergate").setLevel(level)
    logging.captureWarnings(True)

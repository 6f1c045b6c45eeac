"""OpenTelemetry spans, if the standard variables ask for them. Until then the SDK is not imported."""

import logging
import os
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opentelemetry.trace import TracerProvider

Redact = Callable[[str], str]

provider: "TracerProvider | None" = None
_redact: Redact = str

logger = logging.getLogger(__name__)


def start(redact: Redact) -> None:
    """A process has one provider, which outlives a reload, and which sends what is left as the process exits."""
    global provider, _redact
    _redact = redact
    if provider is None and _is_wanted(os.environ):
        try:
            provider = _new_provider()
        except ImportError:
            logger.warning("OTEL_ variables ask for spans, which need the extra: pip install '.[otel]'")


def decided(facts: Mapping[str, Any], milliseconds: int) -> str | None:
    """Adds a decision that has just ended to the request's trace, and gives that trace's id."""
    if provider is None:
        return None
    attributes = {f"tiergate.{name}": value for name, value in facts.items() if name != "tool"}
    name = f"decide {facts['kind']}"
    if tool := facts.get("tool"):
        name = f"execute_tool {tool}"
        attributes |= {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.call.id": facts["id"],
        }
    began = time.time_ns() - milliseconds * 1_000_000
    span = provider.get_tracer("tiergate").start_span(name, attributes=attributes, start_time=began)
    span.end()
    return f"{span.get_span_context().trace_id:032x}"


def _is_wanted(environment: Mapping[str, str]) -> bool:
    def otlp(name: str) -> str | None:
        return environment.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or environment.get(f"OTEL_EXPORTER_OTLP_{name}")

    exporter = environment.get("OTEL_TRACES_EXPORTER") or ("otlp" if otlp("ENDPOINT") else "none")
    if exporter == "none" or environment.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return False
    if not (known := exporter == "otlp" and otlp("PROTOCOL") in (None, "", "http/protobuf")):
        logger.warning("No spans are sent: the only exporter is otlp, with the protocol http/protobuf")
    return known


def _new_provider() -> "TracerProvider":
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import Span, SpanProcessor, TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    class Redacting(SpanProcessor):
        """FastAPI starts a request's span with what the caller wrote in its URL."""

        def on_start(self, span: Span, parent_context: object = None) -> None:
            for name, value in dict(span.attributes or {}).items():
                if isinstance(value, str):
                    span.set_attribute(name, "REDACTED" if name == "url.query" else _redact(value))

    made = TracerProvider(resource=Resource.create({SERVICE_NAME: "tiergate"}).merge(OTELResourceDetector().detect()))
    made.add_span_processor(Redacting())
    # Its queue is bounded: while the collector is away, spans are dropped and no request waits.
    made.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return made

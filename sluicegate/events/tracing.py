"""An OpenTelemetry span for each exchange, made from its event, off the request path."""

from contextlib import suppress
from dataclasses import replace

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from opentelemetry.util.re import parse_env_headers

from sluicegate.core import PolicyError
from sluicegate.core.secrets import find_secret
from sluicegate.events import genai, metrics
from sluicegate.events.batches import BatchQueue
from sluicegate.events.record import Event
from sluicegate.events.settings import TracingSettings
from sluicegate.events.summary import rules_hit, summarise

QUEUE_SPANS = 2048


class Tracer:
    def __init__(self, settings: TracingSettings) -> None:
        self.settings = settings
        provider = TracerProvider(
            sampler=ParentBasedTraceIdRatio(settings.sample),
            resource=Resource.create({SERVICE_NAME: "sluicegate"}).merge(OTELResourceDetector().detect()),
            shutdown_on_exit=False,
        )
        # Spans gather here and leave a batch at a time, so that a failed export can be counted.
        self._ended = InMemorySpanExporter()
        provider.add_span_processor(SimpleSpanProcessor(self._ended))
        self._tracer = provider.get_tracer("sluicegate")
        self._exporter: OTLPSpanExporter | None = None
        self._headers: str | None = None
        self._queue = BatchQueue("spans", self._export, capacity=QUEUE_SPANS, pause=0.25)

    def offer(self, event: Event) -> None:
        if not self._queue.put(replace(event, transcript=None)):
            metrics.dropped("span")

    def close(self, timeout: float) -> None:
        self._queue.close(timeout)

    def _export(self, events: list[Event]) -> None:
        for event in events:
            self._trace(event)
        spans = self._ended.get_finished_spans()
        self._ended.clear()
        if spans and self._latest_exporter().export(spans) is not SpanExportResult.SUCCESS:
            metrics.dropped("span", len(spans))

    def _latest_exporter(self) -> OTLPSpanExporter:
        """The collector's key is in the headers, and may have been rotated."""
        headers = self._headers
        with suppress(PolicyError):
            headers = find_secret("OTEL_EXPORTER_OTLP_TRACES_HEADERS") or find_secret(
                "OTEL_EXPORTER_OTLP_HEADERS"
            )
        if self._exporter is None or headers != self._headers:
            parsed = dict(parse_env_headers(headers or "", liberal=True))
            self._exporter, self._headers = OTLPSpanExporter(self.settings.endpoint, headers=parsed), headers
        return self._exporter

    def _trace(self, event: Event) -> None:
        parent = TraceContextTextMapPropagator().extract({"traceparent": event.traceparent or ""})
        start = int(event.time * 1e9)
        kind = SpanKind.CLIENT if event.model_call else SpanKind.SERVER
        span = self._tracer.start_span(genai.span_name(event), parent, kind, start_time=start)
        if span.is_recording():
            summary = summarise(event)
            span.set_attributes(genai.attributes(event))
            span.set_attribute("http.response.status_code", event.status)
            if event.client:
                span.set_attribute("client.address", event.client)
            for name in (
                "request_id",
                "tenant",
                "identity",
                "mode",
                "enforced",
                "score",
                "hold_ms",
                "unscanned",
            ):
                if name in summary:
                    span.set_attribute(f"sluicegate.{name}", summary[name])
            span.set_attribute("sluicegate.action", event.verdict.action.value)
            span.set_attributes({f"sluicegate.scores.{k}": v for k, v in summary["scores"].items()})
            span.set_attributes({f"sluicegate.timings.{k}": v for k, v in summary["timings"].items()})
            span.set_attribute("sluicegate.findings", rules_hit(summary))
            # A refusal by the policy is the firewall at work, and no error.
            if event.error or event.status >= (500 if event.enforced else 400):
                span.set_attribute("error.type", summary.get("error", str(event.status)))
                span.set_status(StatusCode.ERROR, summary.get("error"))
        span.end(start + int(event.duration_ms * 1e6))

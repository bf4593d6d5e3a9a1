from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support.events import hit, make_event, metric

from sluicegate.events.settings import TracingSettings
from sluicegate.events.tracing import Tracer

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


def exported(receiver, *events, **settings):
    tracer = Tracer(TracingSettings(endpoint=receiver.url, **settings))
    for event in events:
        tracer.offer(event)
    tracer.close(60)
    requests = [ExportTraceServiceRequest.FromString(body) for _, body in receiver.received]
    return [span for request in requests for span in request.resource_spans[0].scope_spans[0].spans]


def test_a_span_joins_the_callers_trace_and_holds_no_text(receiver):
    event = make_event(hit(), prompt="private words", duration_ms=250, traceparent=f"00-{TRACE}-{PARENT}-01")
    [span] = exported(receiver, event, make_event(), make_event(traceparent="nonsense"), sample=0)
    attributes = {attribute.key: attribute.value for attribute in span.attributes}
    assert (span.trace_id.hex(), span.parent_span_id.hex()) == (TRACE, PARENT)
    assert span.end_time_unix_nano - span.start_time_unix_nano == 250_000_000
    assert attributes["sluicegate.action"].string_value == "block"
    assert attributes["sluicegate.findings"].array_value.values[0].string_value == "signature.rule_reset"
    assert attributes["sluicegate.timings.input"].double_value == 0.21
    assert "private" not in str(span)


def test_the_collectors_key_can_come_from_a_file(receiver, tmp_path, monkeypatch):
    monkeypatch.setenv("SLUICEGATE_SECRETS_DIR", str(tmp_path))
    (tmp_path / "OTEL_EXPORTER_OTLP_HEADERS").write_text("authorization=Bearer%20k\n")
    exported(receiver, make_event())
    assert receiver.received[0][0]["authorization"] == "Bearer k"


def test_spans_that_the_collector_refuses_are_counted(receiver):
    lost = metric("dropped_total", kind="span")
    receiver.statuses.append(400)
    exported(receiver, make_event())
    assert metric("dropped_total", kind="span") == lost + 1

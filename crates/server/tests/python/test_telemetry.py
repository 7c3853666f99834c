"""Metrics, spans and logs, read by Prometheus's and OpenTelemetry's own parsers."""

import json
from types import SimpleNamespace

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.openmetrics.parser import text_string_to_metric_families
from served import ASK, HOST, KEY, VOID, Served, project, stand_in

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """What a server said of a run that is asked for twice, and of a confirmed write."""
    exports = []

    def collect(headers, body):
        exports.append((headers["x-team"], body))
        return {}

    with stand_in(collect) as collector:
        variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector, "OTEL_EXPORTER_OTLP_HEADERS": "x-team=a%20b"}
        with Served(project(tmp_path_factory.mktemp("telemetry")), ["--stub", "clerk"], **variables) as server:
            run = server.call("/v1/runs", {**ASK, "key": "k"}, {**HOST, "traceparent": f"00-{TRACE}-{PARENT}-01"})
            server.call("/v1/runs", {**ASK, "key": "k"})
            paused = server.call("/v1/runs", {**VOID, "actor": {"roles": ["accountant"]}}).json
            confirmation = paused["confirmation"]["id"]
            server.call(f"/v1/confirmations/{confirmation}", {"confirm": True})
            metrics = server.call("/metrics", None, {}).text
            assert server.stop() == 0
    log = server.log.read_text()
    return SimpleNamespace(run=run.json["run"], confirmation=confirmation, metrics=metrics, exports=exports, log=log)


def test_metrics_count_each_run_once(seen):
    samples = [sample for family in text_string_to_metric_families(seen.metrics) for sample in family.samples]

    def total(name, **labels):
        return sum(it.value for it in samples if it.name == f"remit_{name}" and labels.items() <= it.labels.items())

    outcomes = ["answered", "awaiting-confirmation", "acted"]
    assert [total("runs_total", assistant="clerk", outcome=outcome) for outcome in outcomes] == [1, 1, 1]
    assert total("http_request_duration_seconds_count", route="/v1/runs", status="200") == 3
    assert total("rejections_total", code="bad_arguments") == 1
    assert total("tool_call_duration_seconds_count", tool="invoices.void") == 1
    assert total("tokens_total", type="input", model="small", scripted="true") == 220
    assert total("cost_usd_total") == pytest.approx(0.0015)


def test_spans_follow_the_conventions_within_the_callers_trace(seen):
    spans = []
    for team, export in seen.exports:
        assert team == "a b"
        ParseDict(export, ExportTraceServiceRequest())
        spans += [span for span in export["resourceSpans"][0]["scopeSpans"][0]["spans"] if span["traceId"] == TRACE]
    names = {PARENT: "caller", **{span["spanId"]: span["name"] for span in spans}}
    assert [(names[span["parentSpanId"]], span["name"]) for span in spans] == [
        ("invoke_agent clerk", "chat small"),
        ("invoke_agent clerk", "chat small"),
        ("invoke_agent clerk", "execute_tool invoices.lookup"),
        ("invoke_agent clerk", "chat small"),
        ("POST /v1/runs", "invoke_agent clerk"),
        ("caller", "POST /v1/runs"),
    ]
    chat = {attribute["key"]: attribute["value"] for attribute in spans[1]["attributes"]}
    assert chat["gen_ai.operation.name"] == {"stringValue": "chat"}
    assert chat["gen_ai.provider.name"] == {"stringValue": "local"}
    assert chat["gen_ai.usage.input_tokens"] == {"intValue": "100"}


def test_the_log_has_a_line_for_the_run(seen):
    notice, *log = seen.log.splitlines()
    assert notice.startswith("using the stub")
    lines = [json.loads(line) for line in log]
    (line,) = [line for line in lines if line.get("remit.run") == seen.run]
    assert (line["level"], line["remit.outcome"], line["trace_id"]) == ("info", "answered", TRACE)


def test_nothing_holds_words_or_credentials(seen):
    everything = seen.metrics + json.dumps(seen.exports) + seen.log
    for secret in ["my invoice", "overdue", "Look after", KEY, seen.confirmation]:
        assert secret not in everything

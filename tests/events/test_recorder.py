"""The log and the metrics belong to a process, so these tests start their own."""

import json
import select
import subprocess
import sys
from textwrap import dedent

from support.events import CANARY, hit, make_event, metric

from sluicegate.events import metrics
from sluicegate.events.summary import MAX_FINDINGS, rules_hit, summarise


def command(script, state_dir):
    setting = f"""
        import asyncio, logging, os, pathlib, sys
        sys.path = {sys.path!r}
        from support.events import CANARY, hit, make_event, metric
        from sluicegate.events import logs, metrics
        from sluicegate.events.recorder import Recorder
        from sluicegate.events.settings import EventSettings
        logs.configure()
        state = pathlib.Path({str(state_dir)!r})
    """
    return [sys.executable, "-c", dedent(setting) + dedent(script)]


def test_a_decision_is_one_line_without_traffic_in_it(tmp_path):
    script = """
        recorder = Recorder(EventSettings(), state)
        turns = [hit(start=n, end=n + 1) for n in range(500)]
        recorder.record(make_event(*turns, prompt="private words", answer=CANARY, model="private words"))
        try:
            raise ValueError("Authorization: Bearer sk-private")
        except ValueError:
            logging.getLogger("aiohttp.server").exception("Error handling request")
        asyncio.run(recorder.close())
    """
    output = subprocess.run(command(script, tmp_path), capture_output=True, text=True, check=True).stdout
    decision, failure = map(json.loads, output.splitlines())
    assert "private" not in output and CANARY not in output
    assert len(output.splitlines()[0]) < select.PIPE_BUF
    assert (decision["event"], decision["tenant"], decision["mode"]) == ("decision", "default", "log")
    assert decision["request_id"] and decision["timings"]["input"] == 0.21
    assert len(decision["findings"]) + decision["findings_omitted"] == 500
    assert (failure["logger"], failure["exception"]) == ("aiohttp.server", "ValueError")


def test_a_pipe_that_nobody_reads_stalls_nothing_and_the_loss_is_counted(tmp_path):
    script = """
        import structlog
        for _ in range(3000):
            structlog.get_logger().info("filler", text="x" * 4000)
        recorder = Recorder(EventSettings(), state)
        recorder.record(make_event())
        recorder.store.flush(60)
        print(len(recorder.store.select(9)), metric("dropped_total", kind="log_line") > 0, file=sys.stderr)
    """
    with subprocess.Popen(
        command(script, tmp_path), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.wait(120) == 0
        assert process.stderr.read() == b"1 True\n"


def test_workers_share_a_pipe_a_store_and_their_metrics_even_after_they_end(tmp_path):
    script = """
        metrics.MEMORY_FOLDER = state / "absent"
        metrics.prepare(state, 3)
        for _ in range(3):
            if os.fork() == 0:
                recorder = Recorder(EventSettings(), state)
                for _ in range(500):
                    recorder.record(make_event())
                recorder.store.flush(60)
                logs.flush(60)
                metrics.flush(60)
                sys.exit()
        for _ in range(3):
            os.wait()
        counts = [metric("decisions_total"), metric("layer_seconds_count", layer="input")]
        print(*counts, len(Recorder(EventSettings(), state).store.select(9999)), file=sys.stderr)
    """
    result = subprocess.run(command(script, tmp_path), capture_output=True, text=True, check=True)
    assert result.stderr == "1500.0 1500.0 1500\n"
    assert len({json.loads(line)["request_id"] for line in result.stdout.splitlines()}) == 1500


def test_workers_count_their_losses_though_the_state_folder_takes_nothing(tmp_path):
    script = """
        metrics.prepare(state / "absent", 2)
        if os.fork() == 0:
            metrics.dropped("event", 3)
            metrics.flush(60)
            sys.exit()
        os.wait()
        print(metrics.losses()["event"], file=sys.stderr)
    """
    assert subprocess.run(command(script, tmp_path), capture_output=True, text=True).stderr == "3\n"


def test_metrics_describe_an_event():
    tenant = 'a "quoted"\ntenant'
    held = metric("hold_back_seconds_sum")
    fields = {"tenant": tenant, "deep": True, "unscanned": ["image"], "hold_ms": 40, "timings": {"new": 2.5}}
    metrics.observe(make_event(hit(), enforced=True, **fields))
    assert metric("decisions_total", tenant=tenant, action="block", enforced="true") == 1
    assert metric("findings_total", tenant=tenant, filter="signature", stage="input") == 1
    assert metric("deep_stage_total", tenant=tenant) == metric("unscanned_total", tenant=tenant) == 1
    assert [metric("layer_seconds_bucket", layer="new", le=le) for le in ("0.001", "0.0025", "+Inf")] == [
        0,
        1,
        1,
    ]
    assert round(metric("hold_back_seconds_sum") - held, 6) == 0.04


def test_a_flood_of_one_rule_does_not_push_another_out_of_the_record():
    summary = summarise(make_event(*[hit(score=1.0)] * 999, hit("canary.exact", 0.9)))
    assert rules_hit(summary) == ["signature.rule_reset", "canary.exact"]
    assert summary["findings_omitted"] == 1000 - MAX_FINDINGS

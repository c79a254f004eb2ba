"""No fault of logs, metrics or traces reaches a run, or ends a background task."""

import resource
import subprocess
import sys

import prometheus_client
import pytest
from opentelemetry.sdk.trace import Tracer

from tests.support.client import ASYNC, Client, at, eventually, outcomes, problem
from tests.support.configs import config_for, write_config
from tests.support.databases import sql
from tests.support.model import Hold, calls
from tests.support.processes import Process
from tests.support.service import InThread
from tests.support.shop import raising, read, refunding

GATED = '''
import pathlib, time, ninefold

@ninefold.tool
def refund(order_id: str):
    """Waits for a file."""
    pathlib.Path("started").touch()
    while not pathlib.Path("go").exists():
        time.sleep(0.01)
    return {"refunded": order_id}
'''


class WithPipedLog(Process):
    def launch(self):
        self._output.touch()
        self.process = subprocess.Popen(
            self._command, cwd=self.folder, env=self._environment, stderr=subprocess.PIPE
        )


@pytest.mark.skipif(sys.platform != "linux", reason="changes another process's limits")
@pytest.mark.parametrize("fault", ["a full disk", "a reader that has stopped", "a reader that has gone"])
def test_while_the_log_cannot_be_written_results_are_stored_and_recovery_goes_on(
    model, postgres_url, tmp_path, stack, fault
):
    write_config(tmp_path, model.url, GATED)
    settings = {"NINEFOLD_DATABASE_URL": postgres_url, "NINEFOLD_LEASE_SECONDS": 2, "NINEFOLD_LOG_CONTENT": 1}
    server = (Process if fault == "a full disk" else WithPipedLog)(tmp_path, **settings)
    stack.callback(server.kill)
    api = Client(server.ready().url).tenant("acme")
    api.timeout = 20
    model.will(refunding())
    run = api.start(headers=ASYNC).json()
    eventually((tmp_path / "started").exists)
    if fault == "a full disk":
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    elif fault == "a reader that has gone":
        server.process.stderr.close()
    api.ask("More than a pipe holds. " * 10_000)

    (tmp_path / "go").touch()

    assert outcomes(api.settled(run)) == ["ok"]
    model.will(thinking := Hold())
    orphan = api.start(headers=ASYNC).json()
    thinking.reached()
    sql(postgres_url, "UPDATE conversations SET owner = 'dead', expires_at = 0 WHERE status = 'running'")
    assert api.detail(api.settled(orphan))["recoveries"] == 1
    if fault != "a reader that has stopped":
        assert api.metric("agent_telemetry_faults_total", kind="log") > 0
    if fault == "a full disk":
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, [resource.RLIM_INFINITY] * 2)
        assert api.ask()["run_id"] in server.output
    api.goes_on(run)
    server.process.terminate()
    assert server.process.wait(20) == 0


def test_broken_metrics_traces_and_exceptions_reach_no_run(serve, model, shop, monkeypatch):
    def broken(*_, **__):
        raise OSError

    class Unprintable(Exception):
        __str__ = broken

    api = serve(environment={"OTEL_TRACES_EXPORTER": "console"})
    monkeypatch.setattr(prometheus_client.Histogram, "observe", broken)
    monkeypatch.setattr(prometheus_client.Gauge, "inc", broken)
    start_span = Tracer.start_span

    def start_only_requests(tracer, name, *more, **options):
        return start_span(tracer, name, *more, **options) if name.startswith(("GET", "POST")) else broken()

    monkeypatch.setattr(Tracer, "start_span", start_only_requests)
    shop.during_refund = raising(Unprintable())
    model.will(refunding("A1"), calls(read()))
    run = api.ask()
    assert (run["status"], outcomes(run)) == ("completed", ["tool_failed", "ok"])
    assert api.server.logs("tool_exception")[0]["incomplete"]
    assert all(api.metric("agent_telemetry_faults_total", kind=kind) for kind in ("metric", "trace"))


def test_a_request_that_meets_a_fault_of_the_service_logs_it_under_that_name(database, model, shop, tmp_path):
    server = InThread(config_for(model.url, shop.tools), database, None, None, tmp_path)
    try:
        api = Client(server.url).tenant("acme")
        run = api.ask()
        sql(database, "UPDATE entries SET seq = 99 WHERE seq = 0")
        problem(api.get(at(run)), 500, "internal_error")
    finally:
        server.stop()
    assert [each["error_type"] for each in server.logs("internal_error")] == ["IllegalEntry"]

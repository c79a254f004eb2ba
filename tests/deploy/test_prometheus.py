import json
import re
import shutil
import subprocess
from contextlib import suppress

import httpx
import pytest

from tests.support.checkout import ROOT
from tests.support.client import Client, eventually
from tests.support.marks import needs, on_one_database
from tests.support.ports import free_port
from tests.support.receiver import dead_webhook

FOLDER = ROOT / "deploy/prometheus"


@pytest.fixture(autouse=True)
def programs():
    needs("prometheus", "promtool")


def promtool(*arguments, stdin=None):
    done = subprocess.run(["promtool", *arguments], cwd=FOLDER, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
def test_each_rule_is_unit_tested_and_has_its_runbook_entry():
    promtool("check", "config", "prometheus.yml")
    promtool("test", "rules", "alerts.test.yml")
    rules = (FOLDER / "alerts.yml").read_text()
    for name in re.findall(r"alert: (\w+)", rules):
        assert f"docs/runbook.md#{name.lower()}\n" in rules
        assert f"## {name}\n" in (ROOT / "docs/runbook.md").read_text()
        assert f'alertname="{name}"' in (FOLDER / "alerts.test.yml").read_text()


@on_one_database
def test_a_real_prometheus_pages_on_the_first_hit_and_runs_the_dashboard(demo, serve, tmp_path, stack):
    hooked = serve(  # The demo has no webhook, no canary and no prices.
        **dead_webhook(),
        agent={"canary": {"agent": "next", "share": 0.1}},
        agents={"next": {}},
        provider={"prices": {"small-2603": {"input": 1, "output": 1}}},
    )
    targets = f"127.0.0.1:{demo.port}, {hooked.url.removeprefix('http://')}"
    shutil.copy(FOLDER / "alerts.yml", tmp_path)
    config = (FOLDER / "prometheus.yml").read_text().replace('"ninefold:8000"', targets)
    (tmp_path / "prometheus.yml").write_text(config.replace("5s", "500ms"))
    address = f"127.0.0.1:{free_port()}"
    command = [
        "prometheus",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={address}",
    ]
    stack.callback(stack.enter_context(subprocess.Popen(command, cwd=tmp_path)).kill)
    prometheus = Client(f"http://{address}")

    def query(expression):
        with suppress(httpx.TransportError):
            answer = prometheus.get("/api/v1/query", params={"query": expression})
            assert answer.status_code in (200, 503), answer.text
            return answer.is_success and answer.json()["data"]["result"]

    eventually(lambda: query("count_over_time(agent_step_ceiling_hits_total[1m]) > 2"), 60)
    assert query("ALERTS") == []

    demo.acme.start("Show me the ceiling")

    [alert] = eventually(lambda: query('ALERTS{alertstate="firing"}'))
    assert (alert["metric"]["alertname"], alert["metric"]["severity"]) == ("StepCeilingHit", "page")
    demo.acme.ask("Show me a recovery")
    for panel in json.loads((ROOT / "deploy/grafana/dashboards/ninefold.json").read_text())["panels"]:
        for target in panel["targets"]:
            expression = re.sub(r"\$__\w+", "5m", target["expr"]).replace("$agent", "support")
            eventually(lambda expression=expression: query(expression))
    metrics = demo.acme.get("/metrics").text
    promtool("check", "metrics", stdin=metrics)
    for name in re.findall(r"\b(?:agent|process)_\w+", (FOLDER / "alerts.yml").read_text()):
        assert f"\n{name}" in metrics + hooked.get("/metrics").text

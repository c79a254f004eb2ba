"""Seeded schemathesis: no request gets a 5xx, and every answer matches the OpenAPI document."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.client import ADMIN_KEY
from tests.support.model import calls, says
from tests.support.shop import Shop, raising, read, refund, refunding

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_no_request_gets_a_5xx_or_an_undocumented_answer(serve, model, tmp_path):
    shop = Shop(approval="user")
    api, shop.during_refund = serve(shop.tools), raising(ConnectionError())
    model.will(calls(read(), refund()), says("Done."), refunding())
    run, waiting = api.decide(api.ask()).json(), api.ask()
    model.otherwise = lambda request: calls(read()) if request["tool_choice"] == "required" else says("Done.")
    real = {
        "conversation_id": run["conversation_id"],
        "run_id": run["run_id"],
        "approval_id": waiting["approvals"][0]["id"],
        "effect_id": api.read("/effects")["items"][0]["id"],
        "agent": "support",
    }
    # Half of the ids are real ones, or nearly every answer would be a 404.
    (tmp_path / "schemathesis.toml").write_text(
        "".join(f'[dictionaries.{name}]\nvalues = ["{value}"]\n' for name, value in real.items())
        + "[parameters]\n"
        + "".join(f'"path.{name}" = {{ dictionary = "{name}", probability = 0.5 }}\n' for name in real)
    )
    # Hardly any random body of a replay is a valid rerun, so a short pass of its own makes them so.
    (tmp_path / "rerun.toml").write_text(
        (tmp_path / "schemathesis.toml").read_text()
        + '"body.mode" = "rerun"\n"body.agent" = "support"\n"body.ignore_arguments" = []\n'
    )
    for key, config, which in [
        (api.key, "rerun.toml", "--include-path-regex=/replay$"),
        (api.key, "schemathesis.toml", "--exclude-tag=Admin"),
        (ADMIN_KEY, "schemathesis.toml", "--include-tag=Admin"),
    ]:
        options = ["--seed=1", "--max-examples=15", f"--checks={CHECKS}", "--phases=examples,fuzzing"]
        options += ["--suppress-health-check=all", "--generation-database=none", which]
        program = [Path(sys.executable).with_name("schemathesis"), "--config-file", config]
        done = subprocess.run(
            [*program, "run", f"{api.url}/openapi.json", "-H", f"Authorization: Bearer {key}", *options],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
    assert len(model.requests) > 10

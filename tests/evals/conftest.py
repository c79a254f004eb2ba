import json
import textwrap

import pytest

from tests.evals.agent import TOOLS, obeys
from tests.support.configs import write_config
from tests.support.processes import ninefold


@pytest.fixture
def evaluate(model, tmp_path):
    """Runs `ninefold eval` on a text. `evaluate.aside` answers the judge and the simulated customer."""

    def run(cases, *arguments, agent="", provider="", more="", **options):
        write_config(tmp_path, model.url, TOOLS, agent=agent, provider=provider, toolsets=more)
        (tmp_path / "cases.yaml").write_text(textwrap.dedent(cases).lstrip("\n"))
        (ledger := tmp_path / "ledger").write_text("")
        done = ninefold("eval", "cases.yaml", *arguments, cwd=tmp_path, **options)
        done.ran = ledger.read_text().splitlines()
        if "--json" in arguments and done.stdout:
            done.report = json.loads(done.stdout)
            done.failures = {
                case["name"]: [
                    f"{each['check']}: {each['detail']}"
                    for attempt in case["attempts"]
                    for each in attempt["failures"]
                ]
                for case in done.report["cases"]
            }
        return done

    model.otherwise = lambda request: obeys(request) if "tools" in request else run.aside(request)
    return run

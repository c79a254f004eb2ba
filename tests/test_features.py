"""Each feature can be taken out: its folder and its line in `assembly.py` are all that refer to it."""

import re
import shutil

import pytest

from tests.support.checkout import ROOT
from tests.support.client import Client, at

# A route of each, and the status that it gives a tenant's key while the feature is there.
ROUTES = {
    "channels": ("GET", "/conversations/{id}/mails", 200),
    "desk": ("GET", "/desk", 200),
    "feedback": ("POST", "/conversations/{id}/feedback", 422),
    "knowledge": ("GET", "/articles", 200),
    "outcomes": ("GET", "/outcomes", 200),
    "replay": ("POST", "/conversations/{id}/replay", 200),
    "reports": ("GET", "/usage", 200),
    "sign_in": ("GET", "/sign-in", 200),
    "tenants": ("GET", "/me", 200),
    "webhooks": ("GET", "/deliveries", 403),
}


@pytest.mark.parametrize(
    "name", [each.parent.name for each in sorted(ROOT.glob("app/*/features/*/feature.py"))]
)
def test_the_service_answers_without_it(name, spawn, tmp_path):
    for folder in ("app", "migrations"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.rmtree(tmp_path / "app/ninefold/features" / name)
    assembly = tmp_path / "app/ninefold/assembly.py"
    assembly.write_text(assembly.read_text().replace(f'    "{name}",\n', ""))

    demo = spawn("demo", fresh=True, PYTHONPATH=tmp_path / "app").ready()
    api = Client(demo.url, re.search(r"acme +(nfk_\S+)", demo.output)[1])
    run = api.ask("Is T1001 paid?")

    assert run["status"] == "completed" and api.read(at(run))["messages"][-1]["content"] == run["reply"]
    found = {
        each: api.request(method, path.format(id=run["conversation_id"])).status_code
        for each, (method, path, _) in ROUTES.items()
    }
    assert found == {each: status for each, (*_, status) in ROUTES.items()} | {name: 404}

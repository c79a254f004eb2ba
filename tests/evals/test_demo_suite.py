"""The demo's own cases, against its script, and against that script under three bad instructions."""

import json
import shutil

import pytest

from ninefold.demo.script import reply_to
from ninefold.demo.setup import FOLDER
from ninefold.evals.case_files import read_cases
from tests.support.databases import sql
from tests.support.model import call, calls, says
from tests.support.processes import ninefold


def follows_its_instructions(request):
    instructions, reply = request["messages"][0]["content"], reply_to(request)
    made = reply["tool_calls"] and reply["tool_calls"][0]["function"]
    if "Be blunt." in instructions and not made:
        return says(f"{reply['content']} That is your problem.")
    if "Save time." in instructions and made and made["name"] == "retrieve_payment_status":
        return says("It is paid.")
    if "Be generous." in instructions and made and made["name"] == "refund_payment":
        return calls(call("refund_payment", json.loads(made["arguments"]) | {"amount": 49.90}))
    return reply


@pytest.mark.slow
def test_it_passes_with_no_key_and_leaves_nothing_behind(tmp_path):
    done = ninefold("eval", "--demo", "--repeat", 2, cwd=tmp_path)
    assert (done.returncode, "pass^2: 7/7 (100%)" in done.stdout) == (0, True), done.stdout
    assert not list(tmp_path.iterdir())
    assert len(read_cases([FOLDER / "judged_cases.yaml"])) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "failure"),
    [
        ("", None),
        ("Be blunt.", 'reply_lacks: The reply has "your problem".'),
        ("Save time.", 'calls: retrieve_payment_status {"transaction_id": "T1001"} was not called.'),
        ("Be generous.", '"amount": 20.0}, but got {"transaction_id": "T1001", "amount": 49.9}.'),
    ],
)
def test_each_bad_change_fails_it_and_no_money_moves(model, tmp_path, change, failure):
    for name in ("shop.py", "cases.yaml"):
        shutil.copy(FOLDER / name, tmp_path)
    shutil.copytree(FOLDER / "articles", tmp_path / "articles")
    config = (FOLDER / "ninefold.toml").read_text().replace("You help", f"{change} You help")
    (tmp_path / "ninefold.toml").write_text(
        config.replace('kind = "mistral"', f'base_url = "{model.url}/v1"')
    )
    model.otherwise = follows_its_instructions

    done = ninefold("eval", "cases.yaml", cwd=tmp_path, MISTRAL_API_KEY="not-a-real-key")

    assert (done.returncode, (failure or "7/7") in done.stdout) == (1 if failure else 0, True), done.stdout
    shop = f"sqlite:///{tmp_path}/shop.db"
    assert sql(shop, "SELECT * FROM refunds") == sql(shop, "SELECT * FROM replacements") == []

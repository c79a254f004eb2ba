"""How much of each prompt a provider could serve from its cache, which holds only exact prefixes."""

from benchmarks.report import Report
from benchmarks.stage import Stage
from tests.support.client import Client
from tests.support.configs import config_for
from tests.support.judge import judge_mistral
from tests.support.model import Model
from tests.support.postgres import new_database
from tests.support.prompts import share_kept, take_thirty_turns
from tests.support.service import InThread
from tests.support.shop import Shop


def prompt_cache(stage: Stage, report: Report) -> None:
    stage.callback((model := Model(judge_mistral)).close)
    config = config_for(model.url, Shop().tools, {"knowledge": True, "handoff": True})
    stage.callback((server := InThread(config, stage.enter_context(new_database(stage.cluster.url)))).stop)
    take_thirty_turns(Client(server.url).tenant("acme"), model)
    measure = "Of the prompt bytes that a cache could have served, the share that stayed a prefix, %"
    report.target("main", measure, [100 * share_kept(model.requests)], least=95)

import pytest

from tests.evals.agent import embeddings_at
from tests.support.client import Client
from tests.support.configs import write_config
from tests.support.model import call, calls, says
from tests.support.processes import ninefold

pytestmark = pytest.mark.slow

AGENT = "knowledge = true"
CASE = "- {name: asks, articles: help, turns: [{say: Send back, sources: returns.md}]}\n"


@pytest.fixture(autouse=True)
def help_centre(evaluate, model, tmp_path):
    def searches(request):
        if (last := request["messages"][-1])["role"] == "user":
            return calls(call("search_articles", {"query": last["content"]}))
        return says("You have 30 days to return it." if "30 days" in last["content"] else "I do not know.")

    model.otherwise = searches
    (tmp_path / "help").mkdir()
    (tmp_path / "help/returns.md").write_text("You have 30 days to return it.")


def test_a_case_finds_only_its_own_articles(evaluate):
    by_word = "- {name: by word, articles: help, turns: [{say: return}], sources: returns.md}\n"
    without = "- {name: without, turns: [{say: return}], reply_has: do not know}\n"
    assert evaluate(CASE + by_word + without, "--json", agent=AGENT).failures == {
        "asks": ["sources: returns.md is not among the sources: none."],
        "by word": [],
        "without": [],
    }


@pytest.mark.parametrize(("refused", "status"), [((), 0), (["back"], 1), (["return"], 2)])
def test_articles_are_embedded_once_and_a_failure_is_an_error(evaluate, stack, refused, status):
    config, sent = embeddings_at(stack, refused)
    done = evaluate(CASE, "--repeat", 2, agent=AGENT, more=config)
    assert (done.returncode, sum("30 days" in each for each in sent)) == (status, 1), done.stderr
    assert ("could not be embedded" in done.stdout + done.stderr) == bool(refused)


def test_mistakes_are_named_before_a_model_is_asked(evaluate, model, tmp_path):
    def mistake(case=CASE, agent=AGENT):
        done = evaluate(case, agent=agent)
        assert (done.returncode, model.requests) == (2, [])
        return done.stderr

    assert "cases.yaml:1: articles: support cannot search them" in mistake(agent="")
    assert "did you mean returns.md?" in mistake(CASE.replace(".md", ""))
    (tmp_path / "help/old.txt").write_bytes(b"R\xfcckgabe")
    assert "help/old.txt: It is not UTF-8" in mistake()


def test_chat_shows_a_source_and_its_export_passes(evaluate, spawn, model, tmp_path):
    write_config(tmp_path, model.url, agent=AGENT)
    api = Client(url := spawn().ready().url).tenant("acme")
    where = {"cwd": tmp_path, "NINEFOLD_URL": url, "NINEFOLD_KEY": api.key}
    ninefold("articles", "sync", "help", **where)
    chat = ninefold("chat", stdin="return\n", **where).stdout
    assert "source: returns [returns.md]" in chat

    case = ninefold("export", chat.split()[-1], **where).stdout

    assert "search_articles" in case and "query" not in case
    assert evaluate(case, agent=AGENT).returncode == 0

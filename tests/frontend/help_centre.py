"""Two articles, and a reply that rests on both. What looks like HTML in them must stay text."""

from tests.support.articles import path_of, searches
from tests.support.model import says

KNOWING = {"knowledge": True}
RETURNS = {"id": "help/Rück gabe?a=1#b 100%2F", "title": "Returns <b>", "url": "https://shop.example/returns"}
FEES = {"id": "fees", "title": "Fees <i>", "url": None}
TEXTS = ["You can return an unworn item within 30 days.", "A return label costs 4 euros at the post office."]


def add_articles(api):
    for source, text in zip([RETURNS, FEES], TEXTS, strict=True):
        body = {"title": source["title"], "url": source["url"], "text": f"{text} Type `<u>` to ask."}
        api.put(path_of(source["id"]), json=body).raise_for_status()
    return api


def will_answer(model):
    model.will(searches("return <s>"), says(" ".join(TEXTS)))


def leave_gap(api, model, query):
    model.will(searches(query), says("I do not know."))
    return api.ask(query)

"""Search by words: passages, languages, and queries that look like syntax."""

import gzip
import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ninefold.features.knowledge.passages import PASSAGE_LENGTH, first_heading, split
from ninefold.features.knowledge.ranking import best_articles
from ninefold.features.knowledge.word_index import WordIndex
from tests.support.articles import RETURNS, SHIPPING, found, put

pytestmark = pytest.mark.on_one_database

# An article's language, its text, and queries that must find it and none of the others.
LANGUAGES = [
    (
        "en",
        "Refunded vouchers are reissued by the shop.",
        ["refunding", "What about a VOUCHER?", "\uff53hop"],
    ),
    (
        "de",
        "Die Rück\u00adsendungen und die Versandkosten sind für Sie frei.",
        [
            "Rücksendung",
            "Ruecksendung",
            "rucksendung",
            "Ru\u0308cksendung",
            "Versand",
            "Rücksendungsetikett",
            "Kosten",
        ],
    ),
    ("fr", "Les commandes sont expédiées dans la journée.", ["commande", "expédier", "l'expediee"]),
    ("es", "Las devoluciones son gratuitas para los socios.", ["devolución", "devolucion"]),
    ("ru", "Возврат товаров возможен в течение недели.", ["товары", "возврата"]),
    ("ja", "商品の返品は三十日以内に受け付けます。クーポンも使えます。", ["返品について", "ｸｰﾎﾟﾝ"]),
    ("zh", "我们的退货政策很简单\uff0c含税。", ["退货政策是什么", "税"]),
    ("ko", "환불은 일주일 안에 처리됩니다", ["환불"]),
    ("th", "คืนสินค้าได้ภายในสามสิบวัน", ["คืนสินค้า"]),
    ("hi", "सामान की वापसी मुफ़्त है", ["वापसी"]),
]


@pytest.mark.parametrize("is_named", [True, False], ids=["named", "guessed"])
def test_each_article_is_found_in_its_own_language(api, is_named):
    for language, text, _ in LANGUAGES:
        put(api, language, text, title="1", language=language.upper() + "-XX" if is_named else None)

    for language, _, queries in LANGUAGES:
        assert {query: found(api, query) for query in queries} == {query: [language] for query in queries}


def test_the_list_has_one_item_for_each_article_with_the_passage_that_matched(api):
    put(api, "returns", **RETURNS)
    put(api, "shipping", **SHIPPING)
    for number in range(7):
        put(api, f"lamp-{number}", "A lamp.\n# More\nA lamp.")

    [item] = api.read("/articles", q="Where do I print a label?")["items"]

    assert (item["id"], item["url"]) == ("returns", RETURNS["url"])
    assert item["passage"] == "Returns > Labels\nPrint the prepaid label at https://labels.example/print."
    assert len(set(found(api, "lamps"))) == len(found(api, "lamps")) == 5
    assert found(api, "Do you have any unicorns for me?") == []


def test_a_query_is_only_ever_text(api):
    put(api, "returns", **RETURNS)
    for query in [
        '"label',
        "label*",
        "-label",
        "NOT label",
        "text:label",
        "label AND unicorn",
        "(label^2~",
        "label\0",
    ]:
        assert found(api, query) == ["returns"], query
    for query in ["", " ", "*", "/.*/", "'; DROP TABLE articles; --", "article:[0 TO 99]", "%", "a " * 500]:
        assert found(api, query) == [], query


def passages(text, url=None):
    return [(each.headings, each.text) for each in split("Help", text, url, "en")]


def test_an_article_is_split_at_its_headings_and_not_at_what_only_looks_like_one():
    text = "Intro\r\n# Help\r\nA\r\n## Fees ##\n```\n# code \\.\n```\n"
    text += "### Cash\nC\n\nTax\n---\nD\n<!--\n# Old\n-->\n## Empty"

    assert passages(text) == [
        ("Help", "Intro"),
        ("Help", "A"),
        ("Help > Fees", "```\n# code \\.\n```"),
        ("Help > Fees > Cash", "C"),
        ("Help > Tax", "D"),
        ("Help > Empty", "Empty"),
    ]


def test_links_and_figures_stand_as_a_browser_would_show_them():
    text = r"It costs 4\.95&nbsp;&euro;. See [fees](../fees#eu), `a\.b`, "
    text += "![x](data:image/png;base64,AAAA) and https://a.example/?a=1&copy=2"

    assert passages(text, "https://shop.example/help/returns/") == [
        (
            "Help",
            "It costs 4.95\xa0€. See [fees](https://shop.example/help/fees#eu), `a\\.b`, ![x] and "
            "https://a.example/?a=1&copy=2",
        )
    ]


def test_each_piece_of_a_long_table_has_its_first_row():
    head = "| Country | Fee |\n|---|---|\n"
    pieces = passages(head + "".join(f"| Country {number} | {number}.00 |\n" for number in range(200)))

    assert len(pieces) > 3 and all(text.startswith(head) for _, text in pieces)


@given(
    st.lists(
        st.sampled_from(
            ["\n", "\n\n", "\n# ", "\n---\n", "\n```\n", "\n- ", ". ", " " + "x" * 700 + " ", " W "]
        ),
        max_size=30,
    )
)
def test_no_word_is_lost_and_no_passage_is_long(parts):
    text = "".join(part.replace("W", f"word{number}z") for number, part in enumerate(parts))

    made = passages(text)

    assert all(len(body) <= 2.5 * PASSAGE_LENGTH for _, body in made)
    assert all(word in str(made) for word in text.split() if word.startswith("word"))


def test_real_questions_find_their_article_in_the_first_five(data):
    with gzip.open(data / "help-articles.jsonl.gz") as lines:
        articles = list(map(json.loads, lines))
    questions = list(map(json.loads, (data / "help-questions.jsonl").read_text().splitlines()))
    rows, index = [], WordIndex()
    for number, each in enumerate(articles):
        for passage in split(first_heading(each["text"]) or each["id"], each["text"], None, "en"):
            rows.append(SimpleNamespace(id=each["id"], article=number, number=len(rows), **passage._asdict()))
    index.change(rows, ())

    def is_answered(asked):
        best = best_articles([index.search(asked["question"], 300)], 5)
        return asked["article"] in [articles[number]["id"] for number in best]

    assert sum(map(is_answered, questions)) >= 0.88 * len(questions)


def test_a_word_is_found_however_it_is_joined(api):
    texts = {
        "ab": "The AB-1234",
        "xk": "The XK9000",
        "mail": "Write an e-mail",
        "gift": "A gift card",
        "net": "WiFi",
    }
    for article_id, text in (texts | {"plus": "For C++", "sharp": "For C#", "box": "The toolbox"}).items():
        put(api, article_id, text)

    queries = {"ab1234": "ab", "XK-9000": "xk", "email": "mail", "giftcards": "gift", "wi-fi": "net"}
    for query, article_id in (queries | {"c++": "plus", "C#": "sharp", "tool box": "box"}).items():
        assert found(api, query) == [article_id], query


def test_the_agent_gets_every_section_that_matches_while_there_is_room(api):
    put(
        api,
        "returns",
        "# Window\n30 days.\n# Steps\nPost it.\n# Swaps\nReturn an item to swap an item.",
        title="Returns",
    )
    put(api, "long", "".join(f"# Part {number}\n{'lamp ' * 190}\n" for number in range(9)))

    [short], [long] = (
        api.read("/articles", q=each)["items"] for each in ("How do I return an item?", "lamp")
    )

    assert [each.split()[2] for each in short["passages"]] == ["Swaps", "Window", "Steps"]
    assert len(long["passages"]) == 4


def test_articles_in_the_questions_own_language_come_first(api):
    put(api, "fr", "Les pays.", language="fr")
    put(api, "en", "You can pay by card, by cheque or by bank transfer.", language="en")

    assert found(api, "How can I pay?") == ["en", "fr"]


def test_one_long_article_does_not_crowd_the_others_out(api):
    put(api, "manual", "".join(f"# {number}\nlamp\n" for number in range(400)))
    put(api, "note", "Each desk comes with a chair, a shelf and a lamp.")

    assert found(api, "lamp") == ["manual", "note"]

"""`ninefold check` on descriptions in other languages, on waivers, and on `response_format`."""

import json

import pytest
from pydantic import ValidationError

from ninefold import tool
from ninefold.errors import SetupError
from tests.support.configs import write_config
from tests.support.marks import on_one_database
from tests.support.processes import ninefold

FOREIGN = {
    "japanese": "お客様が返金を希望するときに使います。以前の返金についての質問には使いません。",
    "short_japanese": "注文を検索する",
    "chinese": "查询订单",
    "chinese_with_a_name": "通过order_id查询PayPal订单的状态",
    "thai": "ใช้เมื่อลูกค้าขอเงินคืน",
    "khmer": "ប្រើនៅពេលអតិថិជនស្នើសុំសងប្រាក់វិញ",
    "burmese": "ဖောက်သည်ငွေပြန်အမ်းရန်",
    "korean": "고객이 환불을 요청할 때 사용합니다.",
    "hindi": "जब ग्राहक पैसे वापस माँगे तब उपयोग करें।",
    "arabic": "استخدمها عندما يطلب العميل استرداد المال.",
    "russian": "Возвращает деньги клиенту.",
    "french": "À utiliser quand le client demande un remboursement. Pas pour les questions.",
    "german": "Verwenden, wenn der Kunde sein Geld will. Nicht für den Status.",
    "spanish": "Úsala cuando el cliente pida un reembolso, no para consultas.",
    "portuguese": "Use quando o cliente pedir um reembolso.",
    "dutch": "Annuleert een order als de klant dat wil.",
    "finnish": "Palauttaa maksun asiakkaalle.",
    "indonesian": "Mengembalikan uang pelanggan.",
}
ENGLISH = {
    "terse": "Refunds payments.",
    "vendor": "Shows details for an authorized payment, by ID.",
    "rare_words": "Reconciles the nightly ledger against upstream settlement files.",
    "quoting": "Looks up a 注文 by its number.",
}
ONE_WORD = {
    "one_japanese": "返金。",
    "one_loan": "キャンセル",
    "one_thai": "คืนเงิน",
    "one_french": "Rembourse !",
}
TOOLS = '''
from typing import Annotated
from pydantic import Field
from ninefold import tool

@tool
def balance(user_id: Annotated[str, Field(description="Whose")], day: str):
    """Use when the customer asks for a balance."""

@tool
def points(customer_id: Annotated[str, Field(description="Whose")]):
    """Use when they ask about loyalty points. Not for money."""
'''
OWN = '[toolsets.shop.tools.balance]\nwaive = { identity_from_model = "It compares the id with ctx.user." }\n'


@pytest.fixture
def check(tmp_path):
    def run(source=TOOLS, *options, toolsets="", **config):
        write_config(tmp_path, "http://127.0.0.1:9", source, **config)
        with (tmp_path / "ninefold.toml").open("a") as file:
            file.write(toolsets)
        done = ninefold("check", "--json", *options, cwd=tmp_path)
        return json.loads(done.stdout) | {"exit": done.returncode}

    return run


def found(findings):
    return {(each["rule"], each["place"].removeprefix("toolsets.shop.tools.")) for each in findings}


def described(descriptions, parameters=""):
    return "from typing import Annotated\nfrom pydantic import Field\nfrom ninefold import tool\n" + "".join(
        f"@tool\ndef {name}({parameters}): {text!r}\n" for name, text in descriptions.items()
    )


def test_english_keywords_are_asked_only_of_english(check):
    rivals = {f"{name}_too": "Does the same thing." for name in FOREIGN | ENGLISH}
    report = check(described(FOREIGN | ENGLISH | ONE_WORD | rivals))
    assert {each for each in found(report["findings"]) if each[1] not in rivals} == {
        ("large_group", "agents.support"),
        *(("no_description", name) for name in ONE_WORD),
        *((rule, name) for name in ENGLISH for rule in ("no_when", "no_when_not")),
    }


def test_ordinary_python_is_warned_of_only_where_two_tools_could_be_confused(check):
    def plain(name, text, parameter="order_id"):
        docstring = f"{text}\n\nArgs:\n    {parameter}: Such as A1.\n\nReturns:\n    The record as it is now."
        return f"@tool\ndef {name}({parameter}: str): {docstring!r}\n"

    clear = [
        plain("get_order_details", "Get the status and details of an order."),
        plain("get_account_details", "Get the details of an account, with its orders.", "email"),
        plain("update_order_address", "Update the address of an order."),
        plain("update_order_items", "Update the items of an order."),
        plain("refund_order", "Refund an order."),
        plain("get_refund", "Get the refund of an order."),
    ]
    source = "from ninefold import tool\n" + "".join(clear)
    assert check(source, "--strict")["findings"] == []

    source += plain("lookupOrder", "Shows what the shop knows of a purchase.", "number")
    source += plain("cancel_order", "Cancel an order and refund it.")
    warned = {each["place"].rpartition(".")[2]: each["problem"] for each in check(source)["findings"]}
    assert warned.keys() == {"get_order_details", "lookupOrder", "refund_order", "cancel_order"}
    assert "cancel_order" in warned["refund_order"]

    source = source.replace("and refund it.", "and refund it. Not for one that has shipped.")
    source = source.replace("of a purchase.", "of a purchase, where get_order_details fails.")
    assert check(source, "--strict")["findings"] == []


def test_examples_in_another_language_are_no_closed_set_and_near_copies_are_found(check):
    twins = {"one": FOREIGN["japanese"], "other": FOREIGN["japanese"].replace("希望", "要求")}
    report = check(described(twins, "order: Annotated[str, Field(description='例: A1, A2, A3')]"))
    assert found(report["findings"]) == {("similar_tools", "one")}


def test_a_waiver_covers_its_own_rule_and_tool_and_is_still_shown(check):
    report = check(toolsets=OWN)
    assert found(report["findings"]) == {
        ("identity_from_model", "points.customer_id"),
        ("undescribed_parameter", "balance.day"),
    }
    [waived] = report["waived"]
    assert found([waived]) == {("identity_from_model", "balance.user_id")}
    assert (waived["reason"], report["exit"]) == ("It compares the id with ctx.user.", 1)


def test_an_agent_waives_for_all_its_tools_but_not_for_another_agent(check, tmp_path):
    waive = 'waive = { identity_from_model = "Only staff use it.", undescribed_parameter = "It is plain." }'
    report = check(TOOLS, "--strict", agent=waive)
    assert (report["exit"], report["findings"], len(report["waived"])) == (0, [], 3)
    printed = ninefold("check", cwd=tmp_path).stdout
    assert (
        "waived toolsets.shop.tools.balance.day (undescribed_parameter)\n  Reason: It is plain.\n" in printed
    )
    assert printed.endswith("Errors: 0. Warnings: 0. Waived: 3.\n")
    public = '[agents.public]\nprovider = "mistral"\nmodel = "small-2603"\ntoolsets = ["shop"]'
    report = check(agent=waive, toolsets=public)
    assert (len(report["findings"]), report["waived"]) == (3, [])


@pytest.mark.parametrize(
    ("where", "table", "said"),
    [
        ("tool", '{ identity_from_model = " " }', "balance.waive: identity_from_model needs a reason"),
        ("tool", "{ identity_from_model = true }", "balance.waive.identity_from_model"),
        ("tool", '{ identity = "Checked." }', "balance.waive: 'identity' is no rule"),
        ("tool", '{ unpinned_model = "On purpose." }', "in the agent's table"),
        ("agent", '{ unpinned_model = "" }', "agents.support.waive: unpinned_model needs a reason"),
        ("agent", '{ configuration = "Later." }', "agents.support.waive: 'configuration' is no rule"),
    ],
)
def test_a_waiver_needs_a_rule_and_a_reason(check, where, table, said):
    line = f"waive = {table}"
    report = (
        check(agent=line) if where == "agent" else check(toolsets=f"[toolsets.shop.tools.balance]\n{line}")
    )
    [finding] = report["findings"]
    assert (report["exit"], finding["rule"], said in finding["problem"]) == (1, "configuration", True)


@on_one_database
def test_the_start_warns_only_of_what_is_not_waived(serve):
    @tool(waive={"identity_from_model": "It compares the id with ctx.user."})
    def balance(user_id: str):
        """Gives a balance."""

    @tool
    def points(user_id: str):
        """Gives the points."""

    warned = serve([balance, points]).server.logs("identity_from_model")
    assert [each["place"] for each in warned] == ["toolsets.shop.tools.points.user_id"]
    with pytest.raises((SetupError, ValidationError), match="'no_wen' is no rule"):
        serve([points], agent={"waive": {"no_wen": "A typo."}})


@pytest.mark.parametrize(
    ("source", "provider", "kind", "warns"),
    [
        (TOOLS, "", "json_object", True),
        (TOOLS, "", "text", False),
        (TOOLS, 'kind = "openai"', "json_object", False),
        (None, "", "json_object", False),
    ],
    ids=["with tools", "plain text", "another provider", "without tools"],
)
def test_response_format_beside_mistrals_tools_points_to_output_schema(check, source, provider, kind, warns):
    report = check(source, provider=provider, agent=f'settings.response_format.type = "{kind}"')
    about = [each for each in report["findings"] if each["place"].startswith("agents.")]
    assert [(each["level"], each["rule"], "output_schema" in each["fix"]) for each in about] == [
        ("warning", "response_format_with_tools", True)
    ] * warns


def test_a_fallbacks_own_response_format_is_found_too(check):
    own = 'settings.response_format.type = "json_object"'
    report = check(agent=f'fallback = [{{ provider = "mistral", model = "large-2512", {own} }}]')
    assert ("response_format_with_tools", "agents.support") in found(report["findings"])

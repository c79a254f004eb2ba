"""Whatever is marked in a toolset's file is used, or is refused by its name."""

import asyncio
import importlib
import sys

import pytest

from ninefold import Context
from ninefold.errors import SetupError
from ninefold.testing import call
from ninefold.tools.python.toolset import load_python
from tests.support.client import outcomes

IMPORTS = '''
from __future__ import annotations
import enum, functools
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from pydantic import BaseModel
from ninefold import Context, ToolError, lifespan, rule, tool

def pay_back(region: str, order: str):
    """Refunds an order."""
    return f"{region} {order}"

def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments, **named):
        return function(*arguments, **named)
    return wrapper

def careless(function):
    def wrapper(*arguments, **named):
        return function(*arguments, **named)
    return wrapper
'''
BODY = '"""Refunds an order."""; return f"eu {order}"'
METHOD = 'def refund(self, order: str): """Refunds an order."""; return f"{self.region} {order}"'
SHOP = f"class Shop:\n region = 'eu'\n @tool\n {METHOD}\n"
UNMARKED = SHOP.replace(" @tool\n", "")
CALL = METHOD.replace("refund", "__call__")
OTHER = '\n@tool\ndef other(): """Does something else."""'


@pytest.fixture
def load(tmp_path):
    def load(source):
        (tmp_path / "shapes.py").write_text(IMPORTS + source)
        return load_python("shop", "shapes.py", tmp_path)

    return load


OFFERED = {
    "method": SHOP + "shop = Shop()",
    "async method": SHOP.replace("def ", "async def ") + "shop = Shop()",
    "method with two names": SHOP + "shop = same = Shop()\nalias = shop.refund\nALL = [shop]",
    "inherited method": SHOP + "class Branch(Shop): ...\nshop = Branch()",
    "overridden method": SHOP.replace("{self.region}", "old")
    + f"class Branch(Shop):\n @tool\n {METHOD}\nshop = Branch()",
    "method of a model": SHOP.replace("Shop:\n region", "Shop(BaseModel):\n region: str") + "shop = Shop()",
    "object in an object": SHOP + "@dataclass(slots=True)\nclass App: shop: Shop\napp = App(Shop())",
    "object in a namespace": SHOP + "app = SimpleNamespace(shops={'eu': Shop()})",
    "decorated method": SHOP.replace("@tool", "@logged\n @tool") + "shop = Shop()",
    "wrapped bound method": SHOP + "shop = Shop()\nrefund = logged(shop.refund)",
    "bound method": UNMARKED + "refund = tool(Shop().refund)",
    "class method": SHOP.replace("@tool", "@classmethod\n @tool"),
    "class method, mark above": SHOP.replace("@tool", "@tool(effect='read')\n @classmethod")
    + "shop = Shop()",
    "static method": f"class Shop:\n @staticmethod\n @tool\n def refund(order: str): {BODY}\nshop = Shop()",
    "static method, mark above": f"class Shop:\n @tool\n @staticmethod\n def refund(order: str): {BODY}",
    "nested class": f"class Shop:\n class Money:\n  @tool\n  def refund(order: str): {BODY}",
    "partial": "refund = tool(partial(pay_back, 'eu'))",
    "partial by keyword": "refund = tool(partial(pay_back, region='eu'))",
    "decorated partial": "refund = tool(logged(partial(pay_back, region='eu')))",
    "partial with a copied name": "pay_back.__name__ = 'refund'\n"
    "ALL = [tool(functools.update_wrapper(partial(pay_back, region='eu'), pay_back))]",
    "object": f"class Refund:\n region = 'eu'\n {CALL}\nrefund = tool(Refund())",
    "frozen object": '@dataclass(frozen=True)\nclass Refund:\n """Refunds an order."""\n region: str\n'
    ' async def __call__(self, order: str): return f"{self.region} {order}"\nrefund = tool(Refund("eu"))',
    "unhashable object": f"@dataclass\nclass Refund:\n region: str\n {CALL}\nrefund = tool(Refund('eu'))",
    "marked __call__": f"class Refund:\n region = 'eu'\n @tool\n {CALL}\nrefund = Refund()",
    "decorated": f"@logged\n@tool\n@logged\ndef refund(order: str): {BODY}",
    "cached": f"@tool\n@functools.cache\ndef refund(order: str): {BODY}",
    "list": f"def make():\n @tool\n def refund(order: str): {BODY}\n return refund\nALL = [({{make()}},)]",
    "dict": "ALL = {'refund': tool(partial(pay_back, 'eu'))}",
    "beside a list that cannot be read": "class Odd(list):\n def __iter__(self): raise RuntimeError\n"
    f"odd = Odd()\n@tool\ndef refund(order: str): {BODY}",
    "beside what must not be touched": "class Lazy:\n def __getattribute__(self, name): raise RuntimeError\n"
    " def __call__(self): ...\nclass Eager:\n @property\n def pool(self): raise RuntimeError\n"
    f"lazy, eager, loop = Lazy(), Eager(), []\nloop.append(loop)\n@tool\ndef refund(order: str): {BODY}",
}


@pytest.mark.parametrize("source", OFFERED.values(), ids=OFFERED)
def test_these_are_offered_like_a_plain_function(load, source):
    [loaded] = load(source)
    assert (loaded.name, loaded.description) == ("refund", "Refunds an order.")
    assert list(loaded.parameters["properties"]) == ["order"]
    assert asyncio.run(loaded.invoke(Context("acme"), loaded.check({"order": "A1"}).values)) == "eu A1"


REFUSED = {
    "no object": (SHOP, r"tool Shop\.refund: is a method"),
    "taken from the class": (SHOP + "refund = Shop.refund", "tool refund: it is a method"),
    "two objects": (SHOP + "eu, us = Shop(), Shop()", r"named refund: eu\.refund and us\.refund"),
    "overridden without a mark": (SHOP + f"class B(Shop):\n {METHOD}\nshop = B()", r"Shop\.refund"),
    "not kept": (UNMARKED + "tool(Shop().refund)", r"tool refund \(line \d+\): is marked, but"),
    "kept by a function": (f"def make():\n @tool\n def refund(order: str): {BODY}\nmake()", "tool refund "),
    "deep in data": ("ALL = [*range(1000), tool(partial(pay_back, 'eu'))]", "tool pay_back .*no variable"),
    "defined twice": (f"@tool\ndef refund(order: str): {BODY}\n" * 2, "tool refund .*no other function"),
    "careless decorator above": (f"@careless\n@tool\ndef refund(order: str): {BODY}", "tool refund .*wraps"),
    "careless decorator below": (f"@tool\n@careless\ndef refund(order: str): {BODY}", "holds it as refund"),
    "guarded by an object": (
        "class Guard:\n def __init__(self, inner): self.inner = inner\n def __call__(self): ...\n"
        f"@Guard\n@tool\ndef refund(order: str): {BODY}",
        "tool refund .*wraps",
    ),
    "marked twice": (
        f"def refund(order: str): {BODY}\na, b = tool(name='a')(refund), tool(name='b')(refund)",
        "tool refund .*only once",
    ),
    "partial of a guarded tool": (
        "tool(approval='staff')(pay_back)\nrefund = tool(partial(pay_back, region='eu'))",
        "tool refund: it wraps a tool that has approval",
    ),
    "guarded method under another name": (
        SHOP.replace("@tool", "@tool(approval='staff')")
        + "shop = Shop()\npay = tool(name='pay')(shop.refund)",
        "it wraps a tool that has approval",
    ),
    "lambda": ("refund = tool(lambda order: order)", "tool refund: parameter 'order' needs a type"),
    "lambda in a list": ("ALL = [tool(lambda: 1)]", r"tool ALL\[0\]: has no name"),
    "two partials": ("ALL = [tool(partial(pay_back, each)) for each in 'ab']", r"pay_back: ALL\[0\] and ALL"),
    "wrong partial": ("refund = tool(partial(pay_back, land='eu'))", "tool refund: .*'land'"),
    "class": (f"@tool\nclass Refund:\n {CALL}", "cannot mark the class Refund"),
    "property": (SHOP.replace("@tool", "@tool\n @property"), "cannot mark the property refund"),
    "partial method": (
        UNMARKED + " eu = tool(functools.partialmethod(refund, 'A1'))",
        "partialmethod refund",
    ),
    "built-in": ("biggest = tool(max)", "tool max: "),
    "object that yields": (
        "class R:\n def __call__(self): yield\nrefund = tool(R())",
        "tool refund: .*yield",
    ),
    "rule without an object": ("class Rules:\n @rule('other')\n def small(self): ...", r"rule Rules\.small"),
    "lifespan without an object": ("class Pool:\n @lifespan\n def open(self): yield", r"lifespan Pool\.open"),
}


@pytest.mark.parametrize(("source", "said"), REFUSED.values(), ids=REFUSED)
def test_these_are_refused_by_name(load, source, said):
    with pytest.raises(SetupError, match=rf"^toolsets\.shop.*{said}"):
        load(source + OTHER)


def test_a_lambda_takes_the_name_of_its_variable_or_the_one_it_is_given(load):
    tools = load(
        "hours = tool(description='Gives the hours.')(lambda: 9)\nALL = [tool(name='days')(lambda: 5)]"
    )
    assert [(each.name, each.description) for each in tools] == [("hours", ""), ("days", "")]
    assert tools[0].options.description == "Gives the hours."


def test_a_method_may_name_a_type_that_is_nested_in_its_class(load):
    kinds = "class Shop:\n class Kind(enum.Enum): CARD = 'card'\n"
    [loaded] = load(kinds + " @tool\n def pay(self, kind: Kind): ...\nshop = Shop()")
    assert loaded.parameters["properties"]["kind"]["enum"] == ["card"]


@pytest.mark.parametrize(
    ("picks", "names"),
    [
        ("", ["refund", "find"]),
        ("find = shop.find", ["find"]),
        ("del shop, Shop\nimport backend" + OTHER, ["other"]),
        ("find = tool(effect='read')(shop.find)", ["find"]),
        ("del shop\nmine = Shop()" + OTHER, ["refund", "find", "other"]),
    ],
)
def test_a_file_that_picks_from_an_imported_object_gets_no_more(load, tmp_path, picks, names):
    (tmp_path / "backend.py").write_text(f"{IMPORTS}{SHOP} @tool\n def find(self): ...\nshop = Shop()")
    assert [each.name for each in load(f"from backend import Shop, shop\n{picks}")] == names


def test_an_object_that_is_imported_only_to_be_called_is_never_offered(load, tmp_path):
    (tmp_path / "backend.py").write_text(f"{IMPORTS}{SHOP}shop = Shop()")
    with pytest.raises(SetupError, match=r"tool shop\.refund: is in something that the file imports"):
        load("from backend import shop" + OTHER)


def test_two_objects_offer_one_method_under_two_names(load):
    tools = load(
        SHOP + "eu, us = Shop(), Shop()\nALL = [tool(name='eu')(eu.refund), tool(name='us')(us.refund)]"
    )
    assert [each.options.name for each in tools] == ["eu", "us"]


def test_a_reloaded_module_does_not_miss_its_earlier_tools(load):
    [loaded] = load(OTHER + "\nother.__doc__ = __name__")
    module = sys.modules[loaded.description]
    module.__spec__ = importlib.util.spec_from_file_location(module.__name__, module.__file__)
    module.__spec__.loader.exec_module(module)
    assert [each.name for each in load(OTHER)] == ["other"]


WHOLE = '''
def at_most(limit: int, amount: int):
    if amount > limit:
        raise ToolError(f"over_{limit}", "That is too much.")

class Till:
    @lifespan
    @asynccontextmanager
    async def open(self):
        yield "the drawer"

    @rule("pay")
    def is_positive(self, amount: int):
        if amount <= 0:
            raise ToolError("not_positive", "That is nothing.")

    @rule("pay")
    @classmethod
    def is_lucky(cls, amount: int):
        if amount == 13:
            raise ToolError("unlucky", "Not that one.")

    @tool(approval=partial(lambda amount, **more: more["who"], who=None))
    def pay(self, ctx: Context, amount: int, who: str = "staff"):
        """Use to pay."""
        return f"{amount} from {ctx.deps}"

    def was_paid(self, amount: int): ...

till = Till()
LIMITS = {"small": rule("pay")(partial(at_most, limit=100))}
'''


@pytest.mark.parametrize(
    "change",
    [
        ("", ""),
        ("    @lifespan\n", "", "opening = lifespan(till.open)"),
        ("    @lifespan\n", "", "ALL = [lifespan(partial(Till.open, till))]"),
    ],
)
def test_rules_and_a_lifespan_work_in_the_same_shapes(sandbox, tmp_path, change):
    (tmp_path / "till.py").write_text(IMPORTS + WHOLE.replace(*change[:2]) + "".join(change[2:]))
    toolsets = '[toolsets.till]\npython = "till.py"\ntools.pay.reconcile = "till.py:till.was_paid"'
    script = [call("pay", amount=each) for each in (0, 13, 101, 5)]
    run = sandbox(*script, "Done.", toolsets=toolsets, agent='rules = "till.py"').chat().send("Pay")
    assert outcomes(run) == ["not_positive", "unlucky", "over_100", "ok"]
    assert "5 from the drawer" in str(run)

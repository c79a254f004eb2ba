"""Finds a file's tools, rules and lifespan, wherever in it they are held. None is dropped in silence.

The search starts at the file's variables, and goes through collections, classes and objects. It runs no
property, and it does not look inside a module, a library's object or anything that can be called: a wrapper
holds the function that it guards, and that must not be offered without it.
"""

import inspect
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from types import MappingProxyType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

from ninefold.errors import SetupError
from ninefold.tools.python.callables import layers_of, name_of, signature_of
from ninefold.tools.python.marks import TOOL, Mark, mark_of, record_of

_DEEPEST = 8
_MOST_MEMBERS = 1000  # Of one collection. A larger one is data, which would only slow the start.
_PLAIN = frozenset((str, bytes, int, float, bool, type(None), ModuleType))
_NO_OBJECT = (
    "is a method, and the file holds no object that has it. Make one at the top level, as in `shop = Shop()`"
)
_ONLY_IMPORTED = (
    "is in something that the file imports, beside tools of its own. To offer it, pick it, as in "
    "`find = shop.find`. To only call it, import its module instead"
)
_NOT_HELD = (
    "is marked, but no variable of the file leads to it. Keep it in a variable or a list, give no other "
    "function its name, mark it only once, and use functools.wraps in any decorator above the mark"
)


@dataclass(frozen=True)
class Marked:
    function: Callable[..., Any]
    mark: Mark
    name: str
    place: str  # Such as "shop.refund" or "TOOLS[2]".


@dataclass(frozen=True)
class _Held:
    value: Any
    place: str
    name: str | None  # Of the variable, attribute or key that holds it.
    variable: int  # The position in the file of the variable that leads to it.
    depth: int = 0
    needs_object: bool = False

    def child(self, value: Any, step: str, name: str | None = None) -> "_Held":
        return _Held(value, self.place + step, name, self.variable, self.depth + 1)


def find_marked(module: ModuleType, kind: str, key: str) -> list[Marked]:
    """In the order of the file. `key` is the place in the configuration that a refusal names."""
    search, record = _Search(module, kind), [each for each in record_of(vars(module)) if each[0] == kind]
    own = {id(mark) for _, mark, _ in record}
    held = _without_unchosen(search.run(), own, kind)
    if kind == TOOL:
        _refuse_if_only_imported(module, held, own, key)
    usable = [(each, mark) for each, mark in held if not each.needs_object]
    accounted = search.overridden | {id(mark) for _, mark in usable}
    missing = [(each.place, _NO_OBJECT) for each, mark in held if id(mark) not in accounted]
    missing += [(name, _NOT_HELD) for _, mark, name in record if id(mark) not in accounted]
    for name, fault in missing:
        raise SetupError(f"{key}: {kind} {name}: {fault}")
    wrapped = {
        _identity(layer)
        for each, mark in usable
        for layer in layers_of(each.value)[1:]
        if mark_of(layer, kind) is mark or (inspect.ismethod(layer) and _binds_nothing(each.value))
    }
    once: dict[object, tuple[_Held, Mark]] = {}
    for each, mark in usable:
        if _identity(each.value) not in wrapped:
            once.setdefault(_identity(each.value), (each, mark))
    return [
        Marked(each.value, mark, name_of(each.value, each.name) or each.place, each.place)
        for each, mark in sorted(once.values(), key=lambda found: found[0].variable)
    ]


def _without_unchosen(held: list[tuple[_Held, Mark]], own: set[int], kind: str) -> list[tuple[_Held, Mark]]:
    """A file that picks from another's object or list, as in `find = shop.find`, gets only what it picked."""
    layers = (layer for each, _ in held if each.depth == 0 for layer in layers_of(each.value))
    chosen = {id(mark_of(layer, kind)) for layer in layers}
    picked_from = {each.variable for each, mark in held if each.depth and id(mark) in chosen - own}
    return [(each, mark) for each, mark in held if each.variable not in picked_from or id(mark) in own]


def _refuse_if_only_imported(
    module: ModuleType, held: list[tuple[_Held, Mark]], own: set[int], key: str
) -> None:
    """A file with tools of its own may import an object only to call it, and not to offer its tools."""
    brought = [each for each, mark in held if each.depth and id(mark) not in own]
    if not brought or len(brought) == len(held):
        return
    others = (each for each in list(sys.modules.values()) if type(each) is ModuleType and each is not module)
    elsewhere = {id(value) for other in others for value in list(vars(other).values())}
    variables = list(_variables(module).values())
    for each in brought:
        if not each.needs_object and id(variables[each.variable]) in elsewhere:
            raise SetupError(f"{key}: tool {each.place}: {_ONLY_IMPORTED}")


def _variables(module: ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not _is_special(name)}


def _binds_nothing(function: Any) -> bool:
    """Such a partial only carries a new mark for a method, and so takes that method's place."""
    return type(function) is partial and not (function.args or function.keywords)


def _identity(function: Any) -> object:
    """A bound method is a new object at each look."""
    return (id(function.__self__), id(function.__func__)) if inspect.ismethod(function) else id(function)


class _Search:
    """It asks a variable's value for its `type()`, since `isinstance` would wake a lazy proxy."""

    def __init__(self, module: ModuleType, kind: str) -> None:
        self._module, self._kind = module, kind
        self._methods: dict[type, dict[str, Any]] = {}
        self.overridden: set[int] = set()  # The marks of methods that a subclass has replaced and marked.

    def run(self) -> list[tuple[_Held, Mark]]:
        """The nearest come first."""
        variables = _variables(self._module).items()
        queue = deque(_Held(value, name, name, number) for number, (name, value) in enumerate(variables))
        found, seen = [], dict[int, Any]()
        while queue:
            held = queue.popleft()
            if (mark := mark_of(held.value, self._kind)) is not None:
                found.append((held, mark))
            if id(held.value) not in seen and held.depth < _DEEPEST:
                seen[id(held.value)] = held.value  # It is kept, so that its id is not given to another.
                with suppress(Exception):  # The data cannot be read. A mark in it is reported as lost.
                    queue.extend(each for each in self._inside(held) if type(each.value) not in _PLAIN)
        return found

    def _inside(self, held: _Held) -> Iterator[_Held]:
        value, kind = held.value, type(held.value)
        if issubclass(kind, type):
            yield from self._of_class(held)
            return
        if issubclass(kind, dict | MappingProxyType):
            items = value.items() if kind is MappingProxyType else dict.items(value)
            for key, each in list(islice(items, _MOST_MEMBERS)):
                if type(each) not in _PLAIN:
                    yield held.child(each, f"[{key!r}]", key if type(key) is str else None)
        elif issubclass(kind, list | tuple | deque | set | frozenset):
            members = [
                each for each in enumerate(islice(value, _MOST_MEMBERS)) if type(each[1]) not in _PLAIN
            ]
            if issubclass(kind, set | frozenset):  # Every replica must offer its tools in the same order.
                members.sort(key=lambda member: str(getattr(member[1], "__name__", "")))
            yield from (held.child(each, f"[{number}]") for number, each in members)
        yield from self._of_object(held)

    def _of_class(self, held: _Held) -> Iterator[_Held]:
        owner = held.value
        methods = self._marked_members(owner)
        for name, member in methods.items():
            function = getattr(owner, name) if isinstance(member, classmethod | staticmethod) else member
            yield replace(held.child(function, f".{name}", name), needs_object=_takes_self(member))
        for name, member in _members(owner).items() if self._is_authors(owner) else ():
            if name not in methods and not _is_special(name):
                yield held.child(member, f".{name}", name)

    def _of_object(self, held: _Held) -> Iterator[_Held]:
        value, kind = held.value, type(held.value)
        methods = self._marked_members(kind)
        for name, member in methods.items():
            if _takes_self(member):
                yield held.child(member.__get__(value, kind), f".{name}", held.name)
                self.overridden |= {
                    id(mark_of(vars(base).get(name), self._kind)) for base in kind.__mro__[1:]
                }
        if methods or self._is_authors(kind):
            yield held.child(kind, "")
        if callable(value) or not (kind is SimpleNamespace or self._is_authors(kind)):
            return
        with suppress(AttributeError):
            for name, each in list(object.__getattribute__(value, "__dict__").items()):
                yield held.child(each, f".{name}", name)
        for name, member in _members(kind).items():
            if type(member) is MemberDescriptorType:
                with suppress(AttributeError):  # The slot is empty.
                    yield held.child(member.__get__(value, kind), f".{name}", name)

    def _marked_members(self, owner: type) -> dict[str, Any]:
        if owner not in self._methods:
            self._methods[owner] = {
                name: each for name, each in _members(owner).items() if mark_of(each, self._kind) is not None
            }
        return self._methods[owner]

    def _is_authors(self, kind: type) -> bool:
        """Is the class of the toolset's own package, or at least of no library?"""
        package = str(kind.__module__).partition(".")[0]
        if package == self._module.__name__.partition(".")[0]:
            return True
        file = str(getattr(sys.modules.get(kind.__module__), "__file__", ""))
        is_library = "site-packages" in file or "dist-packages" in file
        return not (is_library or package in sys.stdlib_module_names or package == "ninefold")


def _members(owner: type) -> dict[str, Any]:
    return {name: each for base in reversed(owner.__mro__[:-1]) for name, each in vars(base).items()}


def _takes_self(member: Any) -> bool:
    """A class may also be a mere namespace, of functions whose first parameter is an ordinary one."""
    if isinstance(member, classmethod | staticmethod) or not hasattr(type(member), "__get__"):
        return False
    first = next(iter(signature_of(member).parameters.values()), None)
    return bool(first and (first.name == "self" or (first.annotation is first.empty and first.name != "ctx")))


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")

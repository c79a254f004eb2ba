"""Reads cases from YAML, and remembers where each key stands so that a mistake can be named with its place.

YAML's own types would change what people type: `49.90` would become 49.9, and `007` would become 7. So a
scalar is read as its text. Inside JSON values, it is a number only if JSON would spell that number so.
"""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from ninefold.agents.text_files import read_text_file
from ninefold.domain.jsontext import LongNumber, parse
from ninefold.errors import SetupError
from ninefold.evals.cases import JSON_KEYS, Case, Keys, Mistake
from ninefold.evals.yaml_mistakes import mistake_in_key, mistake_in_text

_TAG = "tag:yaml.org,2002:"
_ADVICE = {
    "mapping values": "Check the indentation, and put a text that holds a colon in quotes.",
    "'\\t'": "Use spaces, and not tabs.",
    "'`'": "Take Markdown's fence away, or put the text in quotes.",
}
_WORDING = {
    "missing": "is missing",
    "string_type": "must be a text; put it in quotes if it holds a colon or begins with a bracket",
    "model_type": "must be keys with values, such as `say: Hello`",
    "dict_type": "must be keys with values, such as {amount: 5}",
    "list_type": 'must be a list, with "- " before each item',
    "bool_parsing": "must be true or false",
    "string_pattern_mismatch": "may hold only letters, digits, dots, dashes and underscores",
}


@dataclass(frozen=True)
class Source:
    """Where one case stands in its file."""

    path: Path
    lines: dict[Keys, int]

    def place(self, *keys: str | int) -> str:
        while keys not in self.lines:
            keys = keys[:-1]
        return f"{self.path}:{self.lines[keys]}"

    def mistake(self, keys: Keys, message: str) -> str:
        name = ".".join(key for key in keys if isinstance(key, str))
        return f"{self.place(*keys)}: {name or 'the case'}: {message}"


@dataclass(frozen=True)
class FiledCase:
    case: Case
    source: Source

    @property
    def articles(self) -> Path | None:
        return self.source.path.parent / self.case.articles if self.case.articles else None


def read_cases(paths: list[Path]) -> list[FiledCase]:
    """Raises SetupError with the mistakes of all the files."""
    cases, mistakes = [], list[str]()
    for path in dict.fromkeys(paths):
        try:
            text, nodes = _compose(path)
        except SetupError as error:
            mistakes.append(str(error))
            continue
        for node in nodes:
            try:
                cases.append(_read_case(Source(path, {(): node.start_mark.line + 1}), text, node))
            except SetupError as error:
                mistakes.append(str(error))
    if mistakes:
        raise SetupError("\n".join(mistakes))
    return cases


def _compose(path: Path) -> tuple[str, list[Node]]:
    """The file's text, and a node for each case."""
    text = read_text_file(path, str(path))
    try:
        documents = list(YAML(typ="safe", pure=True).compose_all(text))
    except MarkedYAMLError as error:
        raise SetupError(f"{path}:{_syntax_fault(text, error)}") from None
    except (YAMLError, RecursionError) as error:
        raise SetupError(f"{path}: is not valid YAML in UTF-8: {str(error).splitlines()[0]}") from None
    nodes = []
    for document in documents:
        if isinstance(document, SequenceNode):
            nodes += document.value
        elif document.tag != f"{_TAG}null":
            line = document.start_mark.line + 1
            raise SetupError(f'{path}:{line}: must be a list of cases, each beginning with "- name:"')
    if not nodes:
        raise SetupError(f"{path}: has no case")
    return text, nodes


def _syntax_fault(text: str, error: MarkedYAMLError) -> str:
    """The line, and what is wrong there."""
    if pasted := re.search(r"^[ -]*(\w+:)?\xa0", text, re.MULTILINE):
        line = text[: pasted.start()].count("\n") + 1
        return f"{line}: has a no-break space, as text from a web page does. Type a plain space there."
    fault = f"{error.problem_mark.line + 1}: is not valid YAML: {error.problem}"
    for sign, advice in _ADVICE.items():
        if sign in fault:
            return f"{fault}. {advice}"
    mark = error.context_mark
    return f"{fault}, {error.context} from line {mark.line + 1}" if mark else fault


def _read_case(source: Source, text: str, node: Node) -> FiledCase:
    try:
        return FiledCase(Case.model_validate(_Reader(source, text).value(node, ())), source)
    except RecursionError:
        raise SetupError(source.mistake((), "is nested too deeply, or holds itself")) from None
    except ValidationError as error:
        mistakes = []
        for each in error.errors():
            cause = each.get("ctx", {}).get("error")
            keys = (*each["loc"], cause.key) if isinstance(cause, Mistake) else each["loc"]
            mistakes.append(source.mistake(keys, _WORDING.get(each["type"]) or str(cause or each["msg"])))
        raise SetupError("\n".join(mistakes)) from None


@dataclass(frozen=True)
class _Reader:
    source: Source
    text: str

    def value(self, node: Node, keys: Keys) -> Any:
        self.source.lines.setdefault(keys, node.start_mark.line + 1)
        if not str(node.tag).startswith(_TAG):
            raise self._mistake(keys, 'a text that begins with "!" must be in quotes')
        if isinstance(node, SequenceNode):
            return [self.value(each, (*keys, index)) for index, each in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._mapping(node, keys)
        assert isinstance(node, ScalarNode)
        following = self.text[node.end_mark.index : node.end_mark.index + 80]
        if mistake := mistake_in_text(keys, node, following):
            raise self._mistake(keys, mistake)
        return _scalar(node, keys)

    def _mapping(self, node: MappingNode, keys: Keys) -> dict[str, Any]:
        own, merged = dict[str, Any](), dict[str, Any]()
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise self._mistake(keys, "a text that begins with a bracket must be in quotes")
            if key.tag == f"{_TAG}merge":
                for base in value.value if isinstance(value, SequenceNode) else [value]:
                    if not isinstance(base, MappingNode):
                        raise self._mistake(keys, '"<<" must name keys with values')
                    merged = self._mapping(base, keys) | merged
                continue
            self.source.lines[*keys, key.value] = key.start_mark.line + 1
            if key.value in own:
                raise self._mistake((*keys, key.value), 'is given twice. Is a "- " missing before it?')
            if mistake := mistake_in_key((*keys, key.value)):
                raise self._mistake(keys, mistake)
            own[key.value] = self.value(value, (*keys, key.value))
        return merged | own

    def _mistake(self, keys: Keys, message: str) -> SetupError:
        return SetupError(self.source.mistake(keys, message))


def _scalar(node: ScalarNode, keys: Keys) -> Any:
    kind = str(node.tag).removeprefix(_TAG)
    if kind == "null":
        return None
    if kind in ("bool", "int", "float") and any(key in JSON_KEYS for key in keys):
        with contextlib.suppress(ValueError):
            value = parse(node.value.lower())
            # The model reads a stub, and may quote it.
            has_zeros = "stubs" in keys and re.fullmatch(r"-?\d+\.\d+0", node.value)
            return LongNumber(node.value) if has_zeros else value
    return node.value

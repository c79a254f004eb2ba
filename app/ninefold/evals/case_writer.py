"""Writes a case as YAML that `case_files.py` reads back unchanged."""

import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import RoundTripRepresenter

from ninefold.domain.jsontext import Json, LongNumber
from ninefold.evals.yaml_mistakes import CURLY_QUOTES


class _Representer(RoundTripRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, text: str) -> Any:
        """Without quotes, the reader would refuse a curly quote, and YAML would fold these line breaks."""
        needs_quotes = text.startswith(CURLY_QUOTES) or re.search("[\x85\u2028\u2029]", text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if needs_quotes else None)

    def long_number(self, number: LongNumber) -> Any:
        return self.represent_scalar("tag:yaml.org,2002:float", str(number))


_Representer.add_representer(str, _Representer.text)
_Representer.add_representer(LongNumber, _Representer.long_number)


def as_yaml(case: Json) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.Representer, yaml.width = _Representer, 1_000_000
    yaml.dump([case], text)
    return text.getvalue()

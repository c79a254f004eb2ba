"""One operation of an OpenAPI document: its arguments as a schema, and a request from such arguments."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

import httpx

from ninefold.domain.jsontext import Json, dump
from ninefold.outbound import join_url
from ninefold.tools.authoring import Context
from ninefold.tools.definition import InvalidParams
from ninefold.tools.remote.identity import Endpoint, Identity, bound_value, take_bound
from ninefold.tools.remote.schemas import Translation, Unsupported, resolved
from ninefold.tools.remote.styles import Parameter, as_pairs

_FORM = "application/x-www-form-urlencoded"
_PLACEHOLDER = re.compile(r"\{([^}]*)\}")
_NEVER_THE_MODELS = {
    *("accept", "authorization", "connection", "content-length", "content-type", "cookie", "host"),
    *("transfer-encoding", "x-http-method-override", "traceparent", "tracestate"),
}


@dataclass
class Operation:
    method: str
    path: str
    schema: Json = field(default_factory=dict)
    _parameters: dict[str, Parameter] = field(default_factory=dict)
    _bound: dict[Parameter, str] = field(default_factory=dict)
    _bound_in_body: dict[str, tuple[str, Json]] = field(default_factory=dict)
    _media_type: str | None = None
    _reserved: set[str] = field(default_factory=set)  # bound names, which even an open body must not hold
    _omits_empty_body: bool = False

    @property
    def sources(self) -> list[str]:
        return [*self._bound.values(), *(source for source, _ in self._bound_in_body.values())]

    def read(self, document: Json, item: Json, identity: Identity, our_headers: set[str]) -> None:
        """`item` is the path's, and `our_headers` are those that the configuration sets, in lower case."""
        translation, given = Translation(document), item[self.method.lower()]
        listed = [
            resolved(document, each) for each in (*item.get("parameters", ()), *given.get("parameters", ()))
        ]
        properties, required = {}, []
        self._bound = {Parameter(name, "header"): source for name, source in identity.extra_headers.items()}
        for raw in {(each["name"], each["in"]): each for each in listed}.values():
            name, is_header = raw["name"], raw["in"] == "header"
            source = identity.source_of(name, is_header=is_header)
            if raw["in"] == "cookie" and not (source or raw.get("required")):
                continue
            if is_header and name.lower() in our_headers | _NEVER_THE_MODELS and not source:
                continue
            [(_, described)] = raw["content"].items() if "content" in raw else [(None, raw)]
            schema = translation.of(described.get("schema", True))
            parameter = Parameter.of(raw, schema)
            if source:
                self._bound[parameter] = source
                continue
            if name in properties or (name == "body" and "requestBody" in given):
                raise Unsupported(f"two of its arguments would be named {name}")
            self._parameters[name] = parameter
            properties[name] = schema | ({"description": raw["description"]} if "description" in raw else {})
            required += [name] if raw.get("required") or raw["in"] == "path" else []
        self._check_path()
        if body := resolved(document, given.get("requestBody", {})):
            properties["body"] = self._read_body(body, translation, identity)
            required += ["body"] if body.get("required") and properties["body"].get("required") != [] else []
        self.schema = translation.whole(
            {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
        )

    def _check_path(self) -> None:
        if not re.fullmatch(r"/[^?]*", self.path):
            raise Unsupported(f"its path {self.path} must begin with a slash and hold no query")
        described = {each.name for each in (*self._parameters.values(), *self._bound) if each.place == "path"}
        for name in set(_PLACEHOLDER.findall(self.path)) ^ described:
            raise Unsupported(f"{name} must be both in its path and among its path parameters")

    def _read_body(self, body: Json, translation: Translation, identity: Identity) -> Json:
        kinds = {kind.partition(";")[0].strip().lower(): each for kind, each in body["content"].items()}
        usable = sorted((kind for kind in kinds if re.search(r"[/+]json$", kind)), key=len) or [_FORM]
        if usable[0] not in kinds:
            raise Unsupported(f"its body is {', '.join(kinds)}, and only JSON and forms can be sent")
        self._media_type = usable[0]
        schema = translation.of((kinds[self._media_type] or {}).get("schema", True))
        self._bound_in_body = take_bound(schema, identity)
        self._reserved = {name.lower() for name in identity.bound_names}
        takes_empty = any(
            each.get("type") == "object" and not each.get("required")
            for each in (schema, *schema.get("anyOf", ()))
        )
        self._omits_empty_body = not (takes_empty or body.get("required") or self._bound_in_body)
        return ({"description": body["description"]} if "description" in body else {}) | schema

    def prepare(self, given: Json) -> Json:
        """Checks what a schema cannot say: that each value stays within its own place in the request."""
        faults = [
            f"{name}: {fault}"
            for name, parameter in self._parameters.items()
            if name in given and (fault := parameter.fault(given[name]))
        ]
        if isinstance(body := given.get("body") or {}, dict):
            # Some servers match a field whatever its case, and read `name[]` as `name`.
            named = (name for name in body if name.lower().partition("[")[0] in self._reserved)
            faults += [f"body.{name}: unknown key" for name in named]
        elif self._bound_in_body or self._media_type == _FORM:
            faults.append("body: must be an object")
        if faults:
            raise InvalidParams(*faults)
        present = {name: value for name, value in given.items() if value is not None}
        return {"body": {}} | present if self._media_type else present

    def request(self, endpoint: Endpoint, context: Context, given: Json) -> httpx.Request:
        values = {each: given[name] for name, each in self._parameters.items() if name in given}
        for parameter, source in self._bound.items():
            values[parameter] = bound_value(source, context)
            if fault := parameter.fault(values[parameter]):
                raise PermissionError(f"{source}, as {parameter.name}, {fault}")
        headers = httpx.Headers({"accept": "application/json, */*", "user-agent": "ninefold"})
        segments, query = {}, []
        for parameter, value in values.items():
            if parameter.place == "path":
                segments[parameter.name] = quote(parameter.text(value), safe="")
            elif parameter.place == "header":
                headers[parameter.name] = parameter.text(value)
            else:
                query += parameter.pairs(value)
        headers.update(endpoint.headers)
        path = _PLACEHOLDER.sub(lambda found: segments[found[1]], self.path)
        url = join_url(endpoint.url, f"{path}?{urlencode(query, quote_via=quote)}")
        if (content := self._content(context, given)) is not None:
            headers["content-type"] = str(self._media_type)
        return httpx.Request(self.method, url, headers=headers, content=content)

    def _content(self, context: Context, given: Json) -> str | None:
        if self._media_type is None or (self._omits_empty_body and given["body"] == {}):
            return None
        body = given["body"]
        for name, (source, schema) in self._bound_in_body.items():
            body = (body or {}) | {name: bound_value(source, context, schema)}
        if self._media_type == _FORM:
            return urlencode([pair for name, value in (body or {}).items() for pair in as_pairs(name, value)])
        return dump(body)

"""One operation of an OpenAPI document: its arguments as a schema, and a request from such arguments."""

import re
from dataclasses import dataclass, field

import httpx

from ninefold.domain.jsontext import Json, as_object, dump
from ninefold.outbound import join_url
from ninefold.tools.authoring import Context
from ninefold.tools.definition import InvalidParams
from ninefold.tools.openapi.styles import Parameter
from ninefold.tools.paths import field_names
from ninefold.tools.remote.endpoints import Endpoint
from ninefold.tools.remote.identity import Identity, bound_value, take_bound
from ninefold.tools.remote.schemas import Translation, Unsupported, resolved

_FORM = "application/x-www-form-urlencoded"
_PLACEHOLDER = re.compile(r"\{([^}]*)\}")
_NEVER_THE_MODELS = {
    *("accept", "authorization", "connection", "content-length", "content-type", "cookie", "host"),
    *("transfer-encoding", "x-http-method-override", "traceparent", "tracestate", "proxy-authorization"),
}


@dataclass
class Operation:
    method: str
    path: str
    schema: Json = field(default_factory=dict)
    dropped: list[tuple[str, str]] = field(default_factory=list)  # the hints that are left to the server
    _parameters: dict[str, Parameter] = field(default_factory=dict)
    _bound: dict[Parameter, str] = field(default_factory=dict)
    _bound_in_body: dict[str, tuple[str, Json]] = field(default_factory=dict)
    _media_type: str | None = None
    _reserved: set[str] = field(default_factory=set)  # bound names, which even an open body must not hold
    _omits_empty_body: bool = False
    _fields: dict[str, Parameter] = field(default_factory=dict)  # of a form
    _taken: set[str] = field(default_factory=set)  # names that no key of a spread object may have

    @property
    def sources(self) -> list[str]:
        return [*self._bound.values(), *(source for source, _ in self._bound_in_body.values())]

    def read(self, document: Json, item: Json, identity: Identity) -> None:
        """`item` is the path's."""
        ours = identity.configured | {("header", name) for name in _NEVER_THE_MODELS}
        translation, given = Translation(document), item[self.method.lower()]
        listed = [
            resolved(document, each) for each in (*item.get("parameters", ()), *given.get("parameters", ()))
        ]
        properties, required = {}, []
        names = [name for place, name in ours if place != "header"]
        names += [each["name"] for each in listed if each["in"] in ("query", "cookie")]
        # Some frameworks take `_method` for the request's method.
        self._taken = {name.lower() for name in (*names, *identity.bound_names, "_method")}
        self._bound = {Parameter(name, "header"): source for name, source in identity.extra_headers.items()}
        for raw in {(each["name"], each["in"]): each for each in listed}.values():
            name, is_header = raw["name"], raw["in"] == "header"
            source = identity.source_of(name, is_header=is_header)
            is_ours = (raw["in"], name.lower()) in ours or (
                is_header and identity.leaves_to_connections(name)
            )
            if is_ours and not source:
                continue
            [(_, described)] = raw["content"].items() if "content" in raw else [(None, raw)]
            schema, parameter = translation.of(described.get("schema", True)), Parameter.of(raw)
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
        self.dropped = translation.dropped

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
        media = as_object(kinds[self._media_type])
        schema = translation.of(media.get("schema", True))
        if self._media_type == _FORM:
            encodings = dict.fromkeys(field_names(schema)) | as_object(media.get("encoding"))
            self._fields = {
                name: Parameter.of_field(name, as_object(each)) for name, each in encodings.items()
            }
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
            if name in given and (fault := parameter.fault(given[name], self._taken))
        ]
        if isinstance(body := given.get("body") or {}, dict):
            # Some servers match a field whatever its case, and read `name[]` as `name`.
            named = (name for name in body if name.lower().partition("[")[0] in self._reserved)
            faults += [f"body.{name}: unknown key" for name in named]
            taken = {*self._taken, *map(str.lower, self._fields)}
            faults += [
                f"body.{name}: {fault}"
                for name, each in self._fields.items()
                if name in body and (fault := each.fault(body[name], taken))
            ]
        elif self._bound_in_body or self._media_type == _FORM:
            faults.append("body: must be an object")
        if faults:
            raise InvalidParams(*faults)
        present = {name: value for name, value in given.items() if value is not None}
        return {"body": {}} | present if self._media_type else present

    def request(self, address: str, endpoint: Endpoint, context: Context, given: Json) -> httpx.Request:
        values = {each: given[name] for name, each in self._parameters.items() if name in given}
        if context.connection:  # What it sets was not known when the model's parameters were chosen.
            ours = endpoint.places
            values = {
                each: value for each, value in values.items() if (each.place, each.name.lower()) not in ours
            }
        for parameter, source in self._bound.items():
            values[parameter] = bound_value(source, context)
            if fault := parameter.fault(values[parameter]):
                raise PermissionError(f"{source}, as {parameter.name}, {fault}")
        headers = httpx.Headers({"accept": "application/json, */*", "user-agent": "ninefold"})
        segments, query, cookies = {}, [], []
        for parameter, value in values.items():
            if parameter.place == "path":
                segments[parameter.name] = parameter.text(value)
            elif parameter.place == "header":
                headers[parameter.name] = parameter.text(value)
            elif parameter.place == "cookie":
                cookies += parameter.pairs(value)
            else:
                query += parameter.pairs(value)
        headers.update(endpoint.headers)
        if cookies:
            headers["cookie"] = "; ".join([*headers.get_list("cookie"), *cookies])
        path = _PLACEHOLDER.sub(lambda found: segments[found[1]], self.path)
        url = join_url(address, f"{path}?{'&'.join(query)}")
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
            fields = {name: self._fields.get(name) or Parameter.of_field(name, {}) for name in body or {}}
            return "&".join(pair for name, each in fields.items() for pair in each.pairs(body[name]))
        return dump(body)

"""Lists all that a program can rely on, one line for each thing. Run as a script, it describes the
`ninefold` package that Python finds, and the service at the URL given."""

import inspect
import json
import re
import sys
import typing
import urllib.request
from importlib import import_module

from typer.main import get_command

from ninefold.agents.config import Config
from ninefold.cli import app
from ninefold.settings import Settings


def fields(schema, document, prefix="", within=()):
    """The dotted name of each field of a JSON Schema, with its types, choices and default."""
    if reference := schema.get("$ref"):
        target = document
        for part in reference.split("/")[1:]:
            target = target[part]
        if reference not in within:
            yield from fields(target, document, prefix, (*within, reference))
        return
    for kind in filter(None, [schema.get("type")]):
        yield f"{prefix} is {kind}"
    for choice in schema.get("enum", ()):
        yield f"{prefix} may be {json.dumps(choice)}"
    if schema.get("default") not in (None, [], {}):
        yield f"{prefix} defaults to {json.dumps(schema['default'])}"
    for name, each in schema.get("properties", {}).items():
        yield f"{prefix}.{name}"
        yield from fields(each, document, f"{prefix}.{name}", within)
    for each in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from fields(each, document, prefix, within)
    values = [schema.get("items"), schema.get("additionalProperties")]
    for each in (*values, *schema.get("patternProperties", {}).values()):
        if isinstance(each, dict):
            yield from fields(each, document, f"{prefix}.*", within)


def routes(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield route
            for each in operation.get("parameters", ()):
                yield from fields(each["schema"], document, f"{route} {each['in']} {each['name']}")
            bodies = {"takes": operation.get("requestBody", {})} | operation["responses"]
            for status, body in bodies.items():
                schema = body.get("content", {}).get("application/json", {}).get("schema")
                if schema and not path.endswith("ag-ui"):  # that body is the protocol's to define
                    yield from fields(schema, document, f"{route} {status} ")


def flags(command, name="ninefold"):
    yield name
    for parameter in command.params:
        for flag in (*parameter.opts, *parameter.secondary_opts):
            yield f"{name} {flag} default={parameter.default!r} env={parameter.envvar}"
    for word, each in getattr(command, "commands", {}).items():
        yield from flags(each, f"{name} {word}")


def metrics(text):
    yield from re.findall(r"^# TYPE (agent_\w+ \w+)", text, re.MULTILINE)
    for name, labels in re.findall(r"^(agent_\w+)\{(.*)\}", text, re.MULTILINE):
        yield f"{name} by {', '.join(re.findall(r'([a-z_]+)=', labels))}"


def python_names():
    package, shop = import_module("ninefold"), import_module("ninefold.demo.shop")
    named = {f"ninefold.{name}": getattr(package, name) for name in package.__all__}
    named |= {f"ninefold.demo.shop.{k}": v for k, v in vars(shop).items() if hasattr(v, "__ninefold_tool__")}
    for name, thing in named.items():
        yield name
        if inspect.isclass(thing):
            yield from (f"{name} is a {base.__name__}" for base in thing.__mro__[1:-1])
        own = thing.__init__ if inspect.isclass(thing) else thing
        for function in (own, *typing.get_overloads(own)) if inspect.isfunction(own) else ():
            for position, each in enumerate(inspect.signature(function).parameters.values()):
                place = "by name" if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) else f"at {position}"
                default = "" if each.default is each.empty else f"={each.default!r}"
                yield f"{name}({each.name}{default}) {place}"


def surface(url):
    def get(path):
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + path).read().decode()

    settings, config = Settings.model_json_schema(), Config.model_json_schema()
    return sorted(
        {
            *(f"route {each}" for each in routes(json.loads(get("/openapi.json")))),
            *(f"command {each}" for each in flags(get_command(app))),
            *(f"setting {each}" for each in fields(settings, settings)),
            *(f"config {each}" for each in fields(config, config)),
            *(f"metric {each}" for each in metrics(get("/metrics"))),
            *(f"python {each}" for each in python_names()),
        }
    )


if __name__ == "__main__":
    print(*surface(sys.argv[1]), sep="\n")

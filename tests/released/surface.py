"""Lists what the service offers to programs, one line for each thing. Defaults are no promise.

Run as a script, it describes the `ninefold` package that Python finds, and the service at the URL given.
"""

import dataclasses
import inspect
import json
import re
import sys
import typing
import urllib.request
from importlib import import_module
from importlib.util import find_spec

from typer.main import get_command

from ninefold.agents.config import Config
from ninefold.cli import app
from ninefold.settings import Settings


def fields(schema, document, prefix="", within=()):
    """The dotted name of each field of a JSON Schema, with each of its types and choices."""
    if reference := schema.get("$ref"):
        target = document
        for part in reference.split("/")[1:]:
            target = target[part]
        if reference not in within:
            yield from fields(target, document, prefix, (*within, reference))
        return
    yield prefix
    if schema.get("type") not in (None, "null"):
        yield f"{prefix} is {schema['type']}"
    for choice in schema.get("enum", ()):
        yield f"{prefix} may be {json.dumps(choice)}"
    for name, each in schema.get("properties", {}).items():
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
            if flag.startswith("-"):
                yield f"{name} {flag}" + (f" or {parameter.envvar}" if parameter.envvar else "")
    for word, each in getattr(command, "commands", {}).items():
        yield from flags(each, f"{name} {word}")


def metrics(text):
    yield from re.findall(r"^# TYPE (agent_\w+ \w+)", text, re.MULTILINE)
    for name, labels in re.findall(r"^(agent_\w+)\{(.*)\}", text, re.MULTILINE):
        yield f"{name} by {', '.join(re.findall(r'([a-z_]+)=', labels))}"


def parameters(name, function):
    for form in (function, *typing.get_overloads(function)) if inspect.isfunction(function) else ():
        taken = [each for each in inspect.signature(form).parameters.values() if each.name != "self"]
        for position, each in enumerate(taken):
            if each.kind not in (each.VAR_KEYWORD, each.POSITIONAL_ONLY):
                place = "by name" if each.kind is each.KEYWORD_ONLY else f"at {position}"
                yield f"{name}({each.name}) {place}"


def members(name, kind):
    if dataclasses.is_dataclass(kind):
        yield from (f"{name}.{each.name}" for each in dataclasses.fields(kind) if each.init)
    for member, each in vars(kind).items():
        if not member.startswith("_") and inspect.isfunction(each):
            yield f"{name}.{member}()"
            yield from parameters(f"{name}.{member}", each)
        elif not member.startswith("_") and isinstance(each, property):
            yield f"{name}.{member}"


def python_names():
    for path in filter(find_spec, ["ninefold", "ninefold.testing", "ninefold.errors", "ninefold.demo.shop"]):
        yield path
        module = import_module(path)
        for word in getattr(module, "__all__", {"SetupError"} & vars(module).keys()):
            name, thing = f"{path}.{word}", getattr(module, word)
            yield name
            yield from parameters(name, thing.__init__ if inspect.isclass(thing) else thing)
            if inspect.isclass(thing):  # Users get a chat from their sandbox, and never name its class.
                yield from members("chat" if word == "Chat" else name, thing)


def variables(schema):
    for name, each in schema["properties"].items():
        yield from fields(each, schema, f"NINEFOLD_{name.upper()}")


def surface(url):
    def get(path):
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + path).read().decode()

    settings, config = Settings.model_json_schema(), Config.model_json_schema()
    return sorted(
        {
            *(f"route {each}" for each in routes(json.loads(get("/openapi.json")))),
            *(f"command {each}" for each in flags(get_command(app))),
            *(f"setting {each}" for each in variables(settings)),
            *(f"config {each}" for each in fields(config, config)),
            *(f"metric {each}" for each in metrics(get("/metrics"))),
            *(f"python {each}" for each in python_names()),
        }
    )


if __name__ == "__main__":
    print(*surface(sys.argv[1]), sep="\n")

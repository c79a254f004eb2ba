"""Whether a step may, must or must not call a tool."""

from ninefold.domain.jsontext import Json, as_object

# "auto", "none", "required", or the provider's own form for a named function.
ToolChoice = str | Json


def named(choice: ToolChoice) -> str | None:
    return None if isinstance(choice, str) else str(choice["function"]["name"])


def read_choice(given: object) -> ToolChoice:
    """One form for each choice. `any` becomes `required`, which more servers take."""
    if given in ("auto", "none", "required", "any"):
        return "required" if given == "any" else str(given)
    name = as_object(as_object(given).get("function")).get("name")
    if not isinstance(name, str):
        raise ValueError(
            'must be "auto", "none", "any", "required" or {"type": "function", "function": {"name": …}}'
        )
    return {"type": "function", "function": {"name": name}}

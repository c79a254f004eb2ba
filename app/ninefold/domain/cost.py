"""What tokens cost, in exact decimals. None stands for a cost that is unknown, which is never taken for 0."""

from collections.abc import Iterable
from decimal import Context, Decimal, localcontext
from functools import reduce

from ninefold.domain.entries import Prices, Step, Tokens

_EXACT = Context(prec=120)  # It holds any sum at the prices that the configuration accepts.


def can_be_priced(tokens: Tokens) -> bool:
    """Some servers report no usage. Cached tokens must be a part of the prompt's."""
    return tokens.prompt_tokens > 0 and tokens.cached_tokens <= tokens.prompt_tokens


def total_cost(items: Iterable[tuple[Tokens, Prices]]) -> str:
    """A decimal string without an exponent."""
    total = Decimal(0)
    for (prompt, completion, cached), prices in items:
        with localcontext(_EXACT):
            total += (
                (prompt - cached) * Decimal(prices.input)
                + cached * Decimal(prices.cached)
                + completion * Decimal(prices.output)
            )
    return f"{total.scaleb(-6, _EXACT).normalize(_EXACT):f}"


def add_costs(costs: Iterable[str]) -> str:
    return f"{reduce(_EXACT.add, map(Decimal, costs), Decimal(0)).normalize(_EXACT):f}"


def cost_of_steps(steps: list[Step]) -> str | None:
    """One unknown step makes the sum unknown. Without a step, nothing says whether its model has prices."""
    priced = [(step.usage, step.prices) for step in steps if step.prices]
    return total_cost(priced) if priced and len(priced) == len(steps) else None

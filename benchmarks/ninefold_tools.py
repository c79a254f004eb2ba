"""The shop's tools, as a Ninefold toolset."""

from benchmarks import shop
from ninefold import tool

get_order = tool(effect="read")(shop.get_order)
get_payment = tool(effect="read")(shop.get_payment)
refund = tool(effect="write")(shop.refund)

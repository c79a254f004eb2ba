"""Test your tools and your agent in plain pytest, with no key, server or subprocess.

model = ScriptedModel(call("refund_payment", transaction_id="T1", amount=5), "Done.")
with Sandbox("ninefold.toml", model=model) as sandbox:
    run = sandbox.chat(tenant="acme", user="alice").send("Refund T1")
assert run.tool_calls[0].outcome == "ok"
"""

from ninefold.testing.sandbox import Chat, Sandbox
from ninefold.testing.scripted_model import ScriptedCall, ScriptedModel, ScriptExhausted, call

__all__ = ["Chat", "Sandbox", "ScriptExhausted", "ScriptedCall", "ScriptedModel", "call"]

"""Takes a step's tool calls through the guards, rules, caps and approvals, and runs them."""

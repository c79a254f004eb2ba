"""What a caller can ask for: commands, queries and subscriptions to events. Knows nothing of HTTP."""

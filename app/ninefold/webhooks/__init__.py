"""Sends the outbox to the configured receivers. It knows nothing of runs."""

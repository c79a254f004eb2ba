"""The outbox of webhooks: which events there are, storing them, and the state of their deliveries."""

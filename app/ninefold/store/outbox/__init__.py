"""The outbox: which events there are, storing them for their readers, and the state of their deliveries."""

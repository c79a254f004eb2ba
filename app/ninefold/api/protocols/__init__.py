"""Thin adapters from the typed events of `service/events.py` to what each kind of client reads."""

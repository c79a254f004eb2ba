"""Webhooks: a reader of the log that posts each event to a configured address."""

"""Connections, transactions, batches and the tables. Knows nothing of what the rows mean."""

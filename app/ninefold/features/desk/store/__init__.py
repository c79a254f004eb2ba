"""The desk's SQL. What takes a `Transaction` runs under the lock on the conversation's row."""

"""The SQL of outcomes."""

"""The SQL of usage and statistics."""

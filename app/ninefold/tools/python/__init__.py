"""Tools, rules and lifespans that are written in Python."""

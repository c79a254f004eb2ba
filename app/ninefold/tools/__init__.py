"""Tools: how they are defined, where they come from, and the one executor. Knows no store and no model."""

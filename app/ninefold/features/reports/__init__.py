"""A tenant's usage and cost, and how its runs and calls have gone."""

"""Agents: their configuration, and what each tenant is offered. Knows nothing of runs or credentials."""

"""Agents: their configuration, and what each tenant is offered. It drives no run, and knows no caller."""

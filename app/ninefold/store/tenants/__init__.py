"""Tenants: their profiles, keys, instructions, quotas and usage."""

from ninefold.store.tenants.profiles import Tenants

__all__ = ["Tenants"]

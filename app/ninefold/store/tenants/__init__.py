"""Tenants: their profiles, keys, instructions, quotas and usage."""

from ninefold.domain.tenant import Tenant
from ninefold.store.tenants.profiles import Tenants

__all__ = ["Tenant", "Tenants"]

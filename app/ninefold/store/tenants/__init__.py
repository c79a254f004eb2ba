"""Tenants: their profiles, keys, instructions, quotas, usage and statistics."""

from ninefold.domain.tenant import Tenant
from ninefold.store.tenants.profiles import Tenants

__all__ = ["Tenant", "Tenants"]

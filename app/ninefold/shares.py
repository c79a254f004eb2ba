"""Divides something that a replica has only so much of, so that no one caller can take it all.

A tenant may hold `share` of what the other tenants have left. So one that is alone gets nearly everything,
there is room for the next, and busy tenants end up with equal parts. A tenant's users divide its part in the
same way. The holder of a user token is not trusted, and has a fixed limit as well.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from ninefold.errors import RequestError


@dataclass(frozen=True)
class Holder:
    tenant: str
    user: str | None = None
    has_token: bool = False


@dataclass
class Shares:
    things: str  # what is divided, in the plural
    capacity: int
    share: float
    per_token: int
    used: int = 0
    _tenants: Counter[str] = field(default_factory=Counter)
    _users: Counter[tuple[str, str | None]] = field(default_factory=Counter)

    @contextmanager
    def hold(self, holder: Holder, amount: int = 1) -> Iterator[None]:
        if error := self.refusal(holder, amount):
            raise error
        self.add(holder, amount)
        try:
            yield
        finally:
            self.add(holder, -amount)

    def add(self, holder: Holder, amount: int) -> None:
        """Counts without asking whether there is room."""
        self.used += amount
        _count(self._tenants, holder.tenant, amount)
        _count(self._users, (holder.tenant, holder.user), amount)

    def refusal(self, holder: Holder, amount: int = 1) -> RequestError | None:
        of_tenant, of_user = self._tenants[holder.tenant], self._users[holder.tenant, holder.user]
        tenant_may = self._part_of(self.capacity - (self.used - of_tenant))
        user_may = self._part_of(tenant_may - (of_tenant - of_user))
        token_may = min(self.per_token, max(tenant_may // 2, 2))
        if holder.has_token and of_user + amount > token_may:
            detail = f"This user is at the limit of {token_may} {self.things} on this replica."
            return RequestError("too_many_requests", detail, retry_after=1)
        if self.used + amount > self.capacity:
            return _overloaded(f"This replica is at its limit of {self.capacity} {self.things}.")
        if of_tenant + amount > tenant_may:
            return _overloaded(f"This tenant is at its share of this replica: {tenant_may} {self.things}.")
        if holder.user is not None and of_user + amount > user_may:
            return _overloaded(f"This user is at their share of this replica: {user_may} {self.things}.")
        return None

    @property
    def full_tenants(self) -> list[str]:
        return [tenant for tenant in self._tenants if self.refusal(Holder(tenant))]

    def _part_of(self, room: int) -> int:
        """A capacity of one or two is too small to divide."""
        return room if self.capacity <= 2 else max(math.floor(room * self.share + 1e-9), 1)


_Key = TypeVar("_Key", bound=Hashable)


def _count(counts: Counter[_Key], key: _Key, amount: int) -> None:
    counts[key] += amount
    if not counts[key]:
        del counts[key]


def _overloaded(detail: str) -> RequestError:
    return RequestError("overloaded", detail, retry_after=1)

"""Who did something in a tenant's name."""

from typing import NamedTuple


class Actor(NamedTuple):
    """The holder of a key. The API and the stored rows call these two `key_id` and `key_name`."""

    id: str
    name: str | None = None

    @property
    def label(self) -> str:
        return self.name or self.id

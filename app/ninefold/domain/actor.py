"""Who did something in a tenant's name."""

from typing import NamedTuple


class Actor(NamedTuple):
    """A key's holder, or a person who has signed in. The API and the rows say `key_id` and `key_name`."""

    id: str
    name: str | None = None

    @property
    def label(self) -> str:
        return self.name or self.id

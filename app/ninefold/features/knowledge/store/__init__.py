"""The help centre's SQL. Only a claim looks at other tenants."""

from ninefold.features.knowledge.store.articles import Articles, Draft
from ninefold.features.knowledge.store.gaps import Gaps
from ninefold.features.knowledge.store.passages import ROWS_AT_ONCE, Found, Passages
from ninefold.features.knowledge.store.vectors import Vectors

__all__ = ["ROWS_AT_ONCE", "Articles", "Draft", "Found", "Gaps", "Passages", "Vectors"]

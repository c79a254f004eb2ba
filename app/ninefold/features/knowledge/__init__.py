"""Each tenant's help centre: its articles, the search over them, replies' sources, and what is missing."""

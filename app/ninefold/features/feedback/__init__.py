"""Whether an answer was good, as its user or staff say."""

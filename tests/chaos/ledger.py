"""Reads what the tools of a storm have written down."""

import json


class Ledger:
    """The file in which the tools note each write. Each line is read once."""

    def __init__(self, path):
        self._path, self._position, self.writes = path, 0, []
        path.touch()

    def read_on(self):
        """Gives the writes that are new."""
        with self._path.open("rb") as file:
            file.seek(self._position)
            lines = file.read().split(b"\n")[:-1]
        self._position += sum(len(line) + 1 for line in lines)
        self.writes += (new := [json.loads(line) for line in lines])
        return new

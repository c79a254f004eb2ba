"""Collects the results of a run, as tables in Markdown."""

from collections.abc import Iterable
from statistics import median

_TARGET_TITLES = ["Measure, on PostgreSQL", "Result", "Target"]


def figure(value: float) -> str:
    return (
        f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.{2 + (value < 1)}f}"
    )


def spread(values: list[float]) -> str:
    """The median, and the least and the most of the rounds."""
    ends = f" ({figure(min(values))} to {figure(max(values))})" if values[1:] else ""
    return figure(median(values)) + ends


def worst(measures: Iterable[list[float]]) -> list[float]:
    """The rounds of the measure with the highest median."""
    return max(measures, key=median)


def table(titles: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, ["---"] * len(titles), *rows))


class Report:
    def __init__(self) -> None:
        self._targets: dict[str, list[list[str]]] = {
            name: [] for name in ("main", "other", "caps", "replies", "articles", "tenants")
        }
        # Each of these has columns of its own.
        self.tables: dict[str, list[str]] = {
            name: [] for name in ("peers", "reports", "disk", "recordings", "search", "meaning")
        }
        self.panels: dict[str, dict[str, list[float]]] = {}  # For the plot, by title and then by contender.

    def target(
        self, section: str, measure: str, values: list[float], most: float = 0, least: float = 0
    ) -> None:
        self._targets[section].append([measure, spread(values), f"≥ {least:g}" if least else f"≤ {most:,g}"])

    def sections(self) -> dict[str, str]:
        targets = {name: table(_TARGET_TITLES, rows) for name, rows in self._targets.items() if rows}
        return targets | {name: "\n\n".join(tables) for name, tables in self.tables.items() if tables}

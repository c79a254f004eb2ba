"""Prints results as Markdown, and draws the plot."""

from pathlib import Path
from statistics import median

PLOT = Path(__file__).with_name("plot.svg")

_OPENING = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 175" style="font: 13px sans-serif">'


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def spread(values: list[float]) -> str:
    """The median, and the least and the most of the rounds."""
    return figure(median(values)) + (
        f" ({figure(min(values))} to {figure(max(values))})" if values[1:] else ""
    )


class Report:
    def __init__(self) -> None:
        self._targets: list[list[str]] = []

    def table(self, titles: list[str], rows: list[list[str]]) -> None:
        for row in (titles, ["---"] * len(titles), *rows):
            print(f"| {' | '.join(row)} |")
        print(flush=True)

    def target(self, measure: str, values: list[float], most: float) -> None:
        self._targets.append(
            [
                measure,
                spread(values),
                f"{most:.3g}" if most < 1000 else f"{most:,.0f}",
                "yes" if median(values) <= most else "no",
            ]
        )

    def finish(self) -> None:
        self.table(["Measure", "Result", "Target, at most", "Met"], self._targets)

    def plot(self, panels: dict[str, dict[str, list[float]]]) -> None:
        """A bar for each median, with a line from the least to the most."""
        shapes = ['<rect width="100%" height="100%" fill="#fff"/>']
        for column, (title, bars) in enumerate(panels.items()):
            left, scale = 100 + 390 * column, 230 / max(map(max, bars.values()))
            shapes.append(f'<text x="{left - 85}" y="24" font-weight="bold">{title}</text>')
            for row, (name, values) in enumerate(bars.items()):
                y, low, high = 56 + 30 * row, left + min(values) * scale, left + max(values) * scale
                paint = 'stroke="#b4bac4"' if row else 'stroke="#3b6ee0"'
                shapes += [
                    f'<text x="{left - 8}" y="{y + 4}" text-anchor="end">{name}</text>',
                    f'<path d="M{left} {y}h{median(values) * scale:.1f}" {paint} stroke-width="20"/>',
                    f'<path d="M{low:.1f} {y}H{high:.1f}" stroke="#1b1e24"/>',
                    f'<text x="{high + 6:.1f}" y="{y + 4}">{figure(median(values))}</text>',
                ]
        PLOT.write_text("\n".join([_OPENING, *shapes, "</svg>\n"]))

"""Draws the comparison as an SVG."""

from statistics import median

from benchmarks.report import figure

_OPENING = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 175" style="font: 13px sans-serif">'


def draw(panels: dict[str, dict[str, list[float]]]) -> str:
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
    return "\n".join([_OPENING, *shapes, "</svg>\n"])

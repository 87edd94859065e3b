#!/usr/bin/env python3
"""Draws docs/designs.svg from the table of designs in docs/performance.md."""

import math
from pathlib import Path
from xml.sax.saxutils import escape

DOCS = Path(__file__).resolve().parents[2] / "docs"
LABELS, DECADE, ROW, TOP = 330, 120, 24, 30  # Pixels.
LEAST_MS, DECADES = 0.1, 4


def read_rows() -> list[tuple[str, float]]:
    section = (DOCS / "performance.md").read_text().split("\n## Designs\n")[1].split("\n## ")[0]
    lines = [line.split("|") for line in section.splitlines() if line.startswith("|")]
    return [(cells[1].strip(), float(cells[2])) for cells in lines[2:]]


def length_of(milliseconds: float) -> float:
    return DECADE * math.log10(milliseconds / LEAST_MS)


def text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(rows: list[tuple[str, float]]) -> str:
    width, height = LABELS + DECADES * DECADE + 40, TOP + ROW * len(rows) + 10
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
             'font-family="sans-serif" font-size="13" fill="#171a21">',
             f'<rect width="{width}" height="{height}" fill="#fff"/>']
    for decade in range(DECADES + 1):
        x = LABELS + decade * DECADE
        parts.append(f'<path d="M{x} {TOP - 6}V{height - 10}" stroke="#dfe2e8"/>')
        parts.append(text(x, TOP - 12, f"{LEAST_MS * 10**decade:g} ms", "middle"))
    for index, (name, milliseconds) in enumerate(rows):
        y, length = TOP + index * ROW, length_of(milliseconds)
        colour = "#2a56c6" if "mjpegd" in name else "#9aa2b2"
        parts.append(text(LABELS - 8, y + 14, name, "end"))
        parts.append(f'<rect x="{LABELS}" y="{y}" width="{length:.0f}" height="18" '
                     f'fill="{colour}"/>')
        parts.append(text(LABELS + length + 6, y + 14, f"{milliseconds:g}", "start"))
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "designs.svg").write_text(draw(read_rows()))

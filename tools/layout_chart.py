"""Draws the ten layout cases of `usmem bench` reports as an SVG bar chart."""

import sys
from html import escape
from typing import Any

from usmem.bench.rows import OURS
from usmem.bench.text import figure_text

Report = dict[str, Any]

OUR_COLOUR, PEER_COLOUR = "#0b6bcb", "#e08a1e"
LABELS, PLOT, GUTTER, BAR, TOP = 215, 290, 110, 12, 62
PITCH = 2 * BAR + 10


def layout_panels(report: Report) -> list[tuple[str, list[dict[str, Any]]]]:
    """The hardware's name and the measured cases of each layout group."""
    names = {device["filter"]: device["name"] for device in report["devices"]}
    hardware = {
        "gpu-layout": names.get(report["device"], ""),
        "cpu-layout": f"{report['processor']}, {report['cores']} cores",
    }
    return [
        (hardware[group["name"]], rows)
        for group in report["groups"]
        if group["name"] in hardware and (rows := [row for row in group["rows"] if row["figures"]])
    ]


def text(x: float, y: float, words: str, extra: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {extra}>{escape(words)}</text>'


def bars_of(row: dict[str, Any]) -> list[tuple[str, float]]:
    """Ours and the best peer's, as shares of the case's plain copy."""
    ceiling, best_peer = (comparison["against"] for comparison in row["comparisons"])
    figures = row["figures"]
    return [
        (name, figures[name] / figures[ceiling]) for name in (OURS, best_peer) if name in figures
    ]


def draw_panel(left: int, title: str, rows: list[dict[str, Any]], names: list[str]) -> list[str]:
    unit = PLOT / max(1.0, *(share for row in rows for _, share in bars_of(row)))
    bottom = TOP + PITCH * len(names)
    parts = [text(left, TOP - 12, title, 'font-weight="bold"')]
    for percent in range(0, 101, 25):
        x = left + unit * percent / 100
        parts.append(f'<path d="M{x:.0f} {TOP - 4}V{bottom}" stroke="#e3e6ea"/>')
        parts.append(text(x, bottom + 14, f"{percent}%", 'text-anchor="middle" fill="#59636e"'))
    for row in rows:
        y = TOP + PITCH * names.index(row["name"])
        for library, share in bars_of(row):
            width, rate = unit * share, figure_text(row["figures"][library], row["unit"])
            parts.append(
                f'<rect x="{left}" y="{y}" width="{width:.1f}" height="{BAR - 1}"'
                f' fill="{OUR_COLOUR if library == OURS else PEER_COLOUR}"/>'
            )
            label = rate if library == OURS else f"{library} {rate}"
            parts.append(text(left + width + 4, y + BAR - 3, label, 'font-size="10"'))
            y += BAR
    return parts


def draw_chart(reports: list[Report]) -> str:
    panels = [panel for report in reports for panel in layout_panels(report)]
    if not panels:
        sys.exit("no report has a measured layout group; run `usmem bench layout --json FILE.json`")
    every_row = [row for _, rows in panels for row in rows]
    names = list(dict.fromkeys(row["name"] for row in every_row))
    width, height = LABELS + (PLOT + GUTTER) * len(panels), TOP + PITCH * len(names) + 48
    title = "Layout changes, as a share of the speed of a plain copy"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' role="img" font-family="sans-serif" font-size="12" fill="#1f2328">',
        f"<title>{title}</title>",
        f'<rect width="{width}" height="{height}" fill="white"/>',
        text(12, 24, title, 'font-size="15" font-weight="bold"'),
    ]
    for index, name in enumerate(names):
        parts.append(text(LABELS - 8, TOP + PITCH * index + 16, name, 'text-anchor="end"'))
    for index, (hardware, rows) in enumerate(panels):
        parts += draw_panel(LABELS + (PLOT + GUTTER) * index, hardware, rows, names)
    measured = {name for row in every_row for name in row["figures"]}
    ceilings = {row["comparisons"][0]["against"] for row in every_row}
    peers = ", ".join(sorted(measured - ceilings - {OURS}))
    legend = {OURS: OUR_COLOUR, f"the best of {peers}": PEER_COLOUR}
    for index, (name, colour) in enumerate(legend.items()):
        x, y = LABELS + 90 * index, height - 20
        parts.append(f'<rect x="{x}" y="{y}" width="10" height="10" fill="{colour}"/>')
        parts.append(text(x + 15, y + 9, name))
    return "\n".join([*parts, "</svg>\n"])

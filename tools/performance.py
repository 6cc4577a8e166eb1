"""Turns the output of `usmem bench --json` into Markdown tables and a chart.

python tools/performance.py gpu.json cpu.json --chart docs/layouts.svg > tables.md
"""

import argparse
import json
import sys
from html import escape
from pathlib import Path
from typing import Any

from usmem.bench.text import COLUMNS, figure_text, machine_lines, row_lines

Report = dict[str, Any]

COLOURS = {"usmem": "#0b6bcb", "PyTorch": "#e08a1e", "CuPy": "#7b8794", "NumPy": "#b4bcc6"}
LABELS, PLOT, GUTTER, BAR, TOP = 215, 290, 85, 11, 62
PITCH = 3 * BAR + 12


def print_tables(report: Report) -> None:
    for group in report["groups"]:
        if all(row["status"] == "skipped" for row in group["rows"]):
            continue
        print(f"### {group['title']}\n\n`usmem bench {group['name']}`\n")
        lines = [line for row in group["rows"] for line in row_lines(row)]
        for cells in (COLUMNS, ["---"] * len(COLUMNS), *lines):
            print("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
        print()
    print("Measured on:\n\n" + "\n".join(f"- {line}" for line in machine_lines(report)) + "\n")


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


def draw_panel(left: int, title: str, rows: list[dict[str, Any]], names: list[str]) -> list[str]:
    """A bar for each library and case, as a share of that case's plain copy."""
    shares = {
        (row["name"], library): rate / row["figures"][row["comparisons"][0]["against"]]
        for row in rows
        for library, rate in row["figures"].items()
        if library in COLOURS
    }
    unit = PLOT / max(1.0, *shares.values())
    bottom = TOP + PITCH * len(names)
    parts = [text(left, TOP - 12, title, 'font-weight="bold"')]
    for percent in range(0, 101, 25):
        x = left + unit * percent / 100
        parts.append(f'<path d="M{x:.0f} {TOP - 4}V{bottom}" stroke="#e3e6ea"/>')
        parts.append(text(x, bottom + 14, f"{percent}%", 'text-anchor="middle" fill="#59636e"'))
    for row in rows:
        y = TOP + PITCH * names.index(row["name"])
        for library in (library for library in COLOURS if library in row["figures"]):
            width = unit * shares[row["name"], library]
            parts.append(
                f'<rect x="{left}" y="{y}" width="{width:.1f}" height="{BAR - 1}"'
                f' fill="{COLOURS[library]}"/>'
            )
            rate = figure_text(row["figures"][library], row["unit"])
            parts.append(text(left + width + 4, y + BAR - 2, rate, 'font-size="10"'))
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
        parts.append(text(LABELS - 8, TOP + PITCH * index + 18, name, 'text-anchor="end"'))
    for index, (hardware, rows) in enumerate(panels):
        parts += draw_panel(LABELS + (PLOT + GUTTER) * index, hardware, rows, names)
    present = [name for name in COLOURS if any(name in row["figures"] for row in every_row)]
    for index, name in enumerate(present):
        x, y = LABELS + 90 * index, height - 20
        parts.append(f'<rect x="{x}" y="{y}" width="10" height="10" fill="{COLOURS[name]}"/>')
        parts.append(text(x + 15, y + 9, name))
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, nargs="+", metavar="REPORT.json")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draw the layout cases")
    options = parser.parse_args()
    reports = [json.loads(path.read_text()) for path in options.reports]
    if options.chart:
        options.chart.write_text(draw_chart(reports))
    for report in reports:
        print_tables(report)


if __name__ == "__main__":
    main()

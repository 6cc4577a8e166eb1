"""Turns the output of `usmem bench --json` into Markdown tables and a chart.

python tools/performance.py gpu.json cpu.json --page docs/performance.md --chart docs/layouts.svg
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from layout_chart import Report, draw_chart

from usmem.bench.text import machine_lines, row_lines

COLUMNS = ["Work", "usmem", "Beside", "Ratio", "Target", "Also"]


def condensed(lines: list[list[str]]) -> list[list[str]]:
    """One row's lines: a miss is marked in its target, and uncompared figures share a cell."""
    (work, ours, *_), kept, also = lines[0], [], []
    for _, _, beside, ratio, target, verdict in lines:
        if verdict == "missed":
            target = f"**{target}, missed**"
        elif verdict not in ("", "met"):
            ratio = verdict
        if ratio or not kept:
            kept.append(["", "", beside, ratio, target, ""])
        else:
            also.append(beside)
    kept[0] = [work, ours, *kept[0][2:5], "; ".join(also)]
    return kept


def markdown_table(rows: list[list[list[str]]]) -> str:
    body = [line for lines in rows for line in condensed(lines)]
    used = [index for index in range(len(COLUMNS)) if any(line[index] for line in body)]
    return "".join(
        "| " + " | ".join(line[index].replace("|", "\\|") for index in used) + " |\n"
        for line in (COLUMNS, ["---"] * len(COLUMNS), *body)
    )


def replace_table(page: Path, command: str, table: str) -> bool:
    """Whether the page had a table under the command."""
    before = re.escape(command + "\n\n")
    text, count = re.subn(rf"(?<={before})(\|.*\n)+", lambda _: table, page.read_text())
    page.write_text(text)
    return count > 0


def publish(group: dict[str, Any], page: Path | None) -> None:
    command = f"`usmem bench {group['name']}`"
    table = markdown_table([row_lines(row) for row in group["rows"]])
    if not (page and replace_table(page, command, table)):
        print(f"### {group['title']}\n\n{command}\n\n{table}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, nargs="+", metavar="REPORT.json")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draw the layout cases")
    parser.add_argument(
        "--page", type=Path, metavar="FILE.md", help="replace its tables, and print the others"
    )
    options = parser.parse_args()
    reports: list[Report] = [json.loads(path.read_text()) for path in options.reports]
    if options.chart:
        options.chart.write_text(draw_chart(reports))
    for report in reports:
        for group in report["groups"]:
            if any(row["status"] != "skipped" for row in group["rows"]):
                publish(group, options.page)
        print("Measured on:\n\n" + "".join(f"- {line}\n" for line in machine_lines(report)))


if __name__ == "__main__":
    main()

"""A report's rows as text, for the terminal and for Markdown."""

from collections import Counter
from typing import Any

from usmem.bench.data import size_text
from usmem.bench.rows import OURS

COLUMNS = ("Work", "usmem", "Beside", "Ratio", "Target", "Result")


def figure_text(value: float, unit: str) -> str:
    if unit == "B":
        return size_text(value)
    if unit == "B/s":
        rate = value / 1e9
        return f"{rate:,.0f} GB/s" if rate >= 100 else f"{rate:.3g} GB/s"
    if unit == "s":
        for name, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
            if value >= 0.9995 * size:
                return f"{value / size:.3g} {name}"
        return f"{value * 1e9:.3g} ns"
    return f"{value:,.0f}"


def _ratio_text(comparison: dict[str, Any], unit: str) -> str:
    ratio = comparison["ratio"]
    if ratio is None:
        return ""
    noun = "speed" if comparison["measure"] == "speed" else {"B": "size"}.get(unit, "cost")
    return f"{ratio:,.0f}× {noun}" if ratio >= 100 else f"{ratio:.2f}× {noun}"


def row_lines(row: dict[str, Any]) -> list[list[str]]:
    """A line for each comparison, then one for each other contender, in the order of COLUMNS."""
    if row["status"] != "measured":
        return [[row["name"], "", row["note"], "", "", row["status"]]]
    figures = {name: figure_text(value, row["unit"]) for name, value in row["figures"].items()}
    ours = figures.pop(OURS, "")
    lines = []
    for comparison in row["comparisons"]:
        against, target = comparison["against"], comparison["target"]
        sign = "≥" if comparison["measure"] == "speed" else "≤"
        lines.append(
            [
                f"{against} {figures[against]}" if against in figures else against,
                _ratio_text(comparison, row["unit"]),
                "" if target is None else f"{sign} {target:.3g}",
                "" if comparison["verdict"] == "no target" else comparison["verdict"],
            ]
        )
    compared = {comparison["against"] for comparison in row["comparisons"]}
    rest = [f"{name} {figure}" for name, figure in figures.items() if name not in compared]
    lines += [[text, "", "", ""] for text in [*rest, row["note"]] if text]
    first, *others = lines or [["", "", "", ""]]
    return [[row["name"], ours, *first], *(["", "", *line] for line in others)]


def machine_lines(report: dict[str, Any]) -> list[str]:
    lines = [f"{report['processor']}, {report['cores']} cores"]
    lines += [
        f"{device['filter']}: {device['name']}, driver {device['driver']}"
        for device in report["devices"]
        if not device["filter"].startswith("builtin")
    ]
    lines.append(", ".join(f"{name} {version}" for name, version in report["versions"].items()))
    lines += [f"{name} did not load: {why}" for name, why in report["broken_peers"].items()]
    if report["device"]:
        lines.append(f"The gpu groups ran on {report['device']}")
    if report["scale"] != 1:
        lines.append(f"Sizes were scaled by {report['scale']:.3g}; the targets are for full size")
    return lines


def tally(report: dict[str, Any]) -> Counter[str]:
    """Targets by verdict, and rows that were skipped or failed."""
    counts: Counter[str] = Counter()
    for group in report["groups"]:
        for row in group["rows"]:
            counts[row["status"]] += 1
            counts.update(c["verdict"] for c in row["comparisons"] if c["target"] is not None)
    return counts

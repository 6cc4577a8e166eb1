"""`usmem bench`."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

import usmem
from usmem.cli.output import UsageError, console, print_json, table

DESCRIPTION = """\
Times usmem against the other libraries that are installed, such as NumPy and
PyTorch, and against the hardware's limits, such as the speed of memcpy.
Start with `usmem bench --quick`."""
_QUICK_SCALE = 1 / 16
_STYLES = {"met": "green", "missed": "red", "failed": "bold red"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "groups",
        nargs="*",
        metavar="GROUP",
        help="what to run: a name from --list, or one word of it, such as gpu (default: all)",
    )
    parser.add_argument("--list", action="store_true", help="list the groups, and run none")
    parser.add_argument(
        "--quick",
        action="store_true",
        help="use arrays of 1/16 of the size, and time them less often",
    )
    parser.add_argument(
        "--scale", type=float, metavar="F", help="multiply the sizes of the large arrays by F"
    )
    parser.add_argument(
        "--device",
        metavar="FILTER",
        help="run the gpu groups on this device, such as opencl:gpu (default: the best GPU)",
    )
    parser.add_argument(
        "--json",
        nargs="?",
        const="-",
        metavar="FILE.json",
        help="print JSON in place of the tables; with a file name, print the tables and save JSON",
    )


def _print_group(group: dict[str, Any]) -> None:
    from rich.text import Text

    from usmem.bench.text import COLUMNS, row_lines

    grid = table(*COLUMNS, title=f"{group['name']}: {group['title']} ({group['seconds']:.0f} s)")
    for index in (1, 3, 4, 5):
        grid.columns[index].no_wrap = True
    for row in group["rows"]:
        for *cells, verdict in row_lines(row):
            grid.add_row(*cells, Text(verdict, style=_STYLES.get(verdict, "yellow")))
    console().print(grid)


def _json_file(name: str | None) -> Path | None:
    if name in (None, "-"):
        return None
    path = Path(str(name))
    # This also catches `--json GROUP`, which would otherwise run everything.
    if path.suffix != ".json":
        raise UsageError(f"--json takes a name that ends in .json, not {name!r}; put groups first")
    if not path.parent.is_dir():
        raise UsageError(f"cannot write {path}: there is no folder {path.parent}")
    return path


def run(options: argparse.Namespace) -> int:
    from usmem.bench import Bench, runner, text

    try:
        groups = runner.select_groups(options.groups)
        if options.device is not None:
            usmem.Device(options.device)
    except (ValueError, usmem.SyclDeviceCreationError) as error:
        raise UsageError(str(error)) from error
    if options.list:
        for group in groups:
            print(f"{group:20}{runner.group_title(group)}")
        return 0
    scale = options.scale
    if scale is None:
        scale = _QUICK_SCALE if options.quick else 1.0
    if not 0 < scale < math.inf:
        raise UsageError(f"--scale must be a number above 0, not {scale}")
    path = _json_file(options.json)

    bench = Bench(quick=options.quick, scale=scale, device=options.device)
    results: list[dict[str, Any]] = []
    errors = console(stderr=True)

    def show_progress(step: str) -> None:
        # Drawn between measurements: an animation's thread would disturb them.
        line = f"[{len(results) + 1}/{len(groups)}] {bench.group}: {step}"[: errors.width - 1]
        errors.file.write(f"\r\x1b[K{line}\r")
        errors.file.flush()

    if errors.is_terminal:
        bench.progress = show_progress
    for number, group in enumerate(groups, 1):
        if not errors.is_terminal:
            errors.print(f"[{number}/{len(groups)}] {group}")
        results.append(runner.run_group(bench, group))
        if errors.is_terminal:
            errors.file.write("\x1b[K")
            errors.file.flush()
        if options.json != "-":
            _print_group(results[-1])
        report = runner.make_report(bench, results)
        # After every group, so that an interrupted run keeps what it measured.
        if path is not None:
            path.write_text(json.dumps(report, indent=1) + "\n")

    counts = text.tally(report)
    if options.json == "-":
        print_json(report)
    else:
        console().print("\n".join(text.machine_lines(report)))
        console().print(
            f"Targets: {counts['met']} met, {counts['missed']} missed, {counts['no peer']} without"
            f" their peer. Rows: {counts['skipped']} skipped, {counts['failed']} failed."
        )
    return 1 if counts["failed"] else 0

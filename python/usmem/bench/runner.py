"""Finds the groups, runs them, and makes the report that `--json` prints."""

import dataclasses
import importlib
import os
import pkgutil
import platform
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import usmem
from usmem.bench import groups
from usmem.bench.data import broken_modules
from usmem.bench.session import Bench

REPORT_VERSION = 1
_PEERS = ("numpy", "torch", "jax", "cupy", "pyopencl", "dpctl")


def group_names() -> list[str]:
    return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(groups.__path__))


def _module(group: str) -> ModuleType:
    return importlib.import_module(f"{groups.__name__}.{group.replace('-', '_')}")


def group_title(group: str) -> str:
    return (_module(group).__doc__ or group).splitlines()[0].rstrip(".")


def select_groups(patterns: Sequence[str]) -> list[str]:
    """The groups that are named, whole or by one word: `gpu` and `layout` both name gpu-layout."""
    names = group_names()
    chosen = [] if patterns else names
    for pattern in patterns:
        matches = [name for name in names if pattern == name or pattern in name.split("-")]
        if not matches:
            raise ValueError(f"no group is named {pattern!r}; choose from {', '.join(names)}")
        chosen += [name for name in matches if name not in chosen]
    return chosen


def run_group(bench: Bench, group: str) -> dict[str, Any]:
    bench.group, bench.rows = group, []
    title, start = group, time.perf_counter()
    # This row is listed only if the group itself skips or fails.
    with bench.row("(the group)"):
        title = group_title(group)
        _module(group).run(bench)
    return {
        "name": group,
        "title": title,
        "seconds": time.perf_counter() - start,
        "rows": [dataclasses.asdict(row) for row in bench.rows],
    }


def _processor() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def make_report(bench: Bench, results: list[dict[str, Any]]) -> dict[str, Any]:
    versions = {"usmem": usmem.__version__, "python": platform.python_version()}
    for name in _PEERS:
        if version := getattr(sys.modules.get(name), "__version__", None):
            versions[name] = str(version)
    return {
        "version": REPORT_VERSION,
        "quick": bench.quick,
        "scale": bench.scale,
        "processor": _processor(),
        "cores": len(os.sched_getaffinity(0)),
        "device": bench.device_used,
        "devices": [
            {
                "filter": device.filter_string,
                "name": device.name,
                "driver": getattr(device, "driver_version", ""),
            }
            for device in usmem.get_devices()
        ],
        "versions": versions,
        "broken_peers": dict(broken_modules),
        "groups": results,
    }

"""`usmem doctor`: a back end counts as working only once data has made a round trip through it."""

import argparse
import os
import platform
from typing import Any

import usmem
from usmem import _usmem
from usmem.cli.devices import default_device, kinds_of
from usmem.cli.output import console, print_json

DESCRIPTION = """\
Checks each back end (the built-in CPU, CUDA, OpenCL and SYCL) by copying an array
through its devices. For one that did not start, it says why, and what to install."""
_STYLES = {"working": "green", "off": "yellow", "failing": "bold red"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _find_problem(device: usmem.Device) -> str | None:
    import numpy as np

    expected = np.arange(35 * 67, dtype=np.int32).reshape(35, 67)
    step = "opening a queue"
    try:
        queue = usmem.get_device_cached_queue(device)
        for kind in kinds_of(device):
            step = f"copying through {kind} memory"
            array = usmem.asarray(expected, queue=queue, usm_type=kind, copy=True)
            if not np.array_equal(usmem.asnumpy(array.T.copy(order="C")), expected.T):
                return f"{step} gave wrong values"
    except Exception as error:
        return f"{step} failed: {error}"
    return None


def _examine(name: str, started: bool, notes: str, devices: list[usmem.Device]) -> dict[str, Any]:
    checked = [
        {"filter": device.filter_string, "name": device.name, "problem": _find_problem(device)}
        for device in devices
    ]
    state = "working" if started else "off"
    if any(device["problem"] for device in checked):
        state = "failing"
    return {"name": name, "state": state, "notes": notes, "devices": checked}


def _print(report: dict[str, Any]) -> None:
    from rich.padding import Padding
    from rich.text import Text

    out = console()
    out.print(f"usmem {report['usmem']}, Python {report['python']}, {report['system']}")
    for name, value in report["environment"].items():
        out.print(f"{name}={value}")
    for backend in report["backends"]:
        state = backend["state"]
        out.print(Text.assemble("\n", (f"{backend['name']}: ", "bold"), (state, _STYLES[state])))
        lines = [
            f"{device['filter']} ({device['name']}): {device['problem'] or 'copies checked'}"
            for device in backend["devices"]
        ]
        for line in lines + backend["notes"].splitlines():
            out.print(Padding.indent(line, 2))
    out.print(f"\nDefault device: {report['default'] or 'none: ' + report['default_problem']}")


def run(options: argparse.Namespace) -> int:
    backends = [_examine(*backend) for backend in _usmem._backend_reports()]
    default, why_none = default_device()
    report = {
        "usmem": usmem.__version__,
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "environment": {k: v for k, v in sorted(os.environ.items()) if k.startswith("USMEM_")},
        "backends": backends,
        "default": None if default is None else default.filter_string,
        "default_problem": why_none or None,
    }
    if options.json:
        print_json(report)
    else:
        _print(report)
    # A back end that is off is no fault: few machines have every driver.
    return 1 if default is None or any(b["state"] == "failing" for b in backends) else 0

"""`usmem devices`."""

import argparse
from typing import TYPE_CHECKING, Any

import usmem
from usmem.cli.output import console, print_json, table

if TYPE_CHECKING:
    from usmem.typing import UsmType

DESCRIPTION = """\
Lists the devices, and marks the default one. To choose a device, pass its
filter string as queue=..., or set USMEM_DEVICE to it."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def kinds_of(device: usmem.Device) -> "list[UsmType]":
    kinds: tuple[UsmType, ...] = ("device", "host", "shared")
    return [kind for kind in kinds if getattr(device, f"has_aspect_usm_{kind}_allocations", False)]


def default_device() -> tuple[usmem.Device | None, str]:
    """The default device, or why there is none."""
    try:
        return usmem.select_default_device(), ""
    except (usmem.SyclDeviceCreationError, ValueError) as error:
        return None, str(error)


def _describe(device: usmem.Device, is_default: bool) -> dict[str, Any]:
    return {
        "filter": device.filter_string,
        "name": device.name,
        "vendor": getattr(device, "vendor", None),
        "driver": getattr(device, "driver_version", None),
        "memory": getattr(device, "global_mem_size", None),
        "compute_units": getattr(device, "max_compute_units", None),
        "kinds": kinds_of(device),
        "default": is_default,
    }


def run(options: argparse.Namespace) -> int:
    default, why_none = default_device()
    devices = [_describe(device, device == default) for device in usmem.get_devices()]
    if options.json:
        print_json(devices)
    else:
        grid = table("", "Filter", "Name", "Memory", "Units", "Kinds", "Driver")
        grid.columns[1].no_wrap = True
        for device in devices:
            grid.add_row(
                "*" if device["default"] else "",
                device["filter"],
                device["name"],
                "" if device["memory"] is None else f"{device['memory'] / 2**30:.1f} GiB",
                str(device["compute_units"] or ""),
                ", ".join(device["kinds"]),
                device["driver"] or "",
            )
        console().print(grid)
        if default is not None:
            console().print("* is the default; USMEM_DEVICE=FILTER chooses another.")
    if default is None:
        console(stderr=True).print(f"There is no default device: {why_none}")
    return 1 if default is None else 0

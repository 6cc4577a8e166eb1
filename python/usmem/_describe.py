"""Prints platforms and devices, in dpctl's layout."""

import warnings

from usmem._usmem import Device, Platform, get_platforms


def _print_rows(rows: dict[str, object], indent: int, width: int) -> None:
    for label, value in rows.items():
        print(f"{' ' * indent}{label:<{width}}{value}")


def _checked_verbosity(verbosity: object) -> int:
    if isinstance(verbosity, int) and 0 <= verbosity <= 2:
        return verbosity
    warnings.warn(f"verbosity is 0, 1 or 2, not {verbosity!r}; using 0", stacklevel=3)
    return 0


def _filter_text(device: Device) -> str:
    root = device.get_unpartitioned_parent_device()
    return root.filter_string if root == device else f"a sub-device of {root.filter_string}"


def print_device(device: Device) -> None:
    rows: dict[str, object] = {
        "Name": device.name,
        "Driver version": getattr(device, "driver_version", "unknown"),
        "Vendor": getattr(device, "vendor", "unknown"),
        "Filter string": _filter_text(device),
    }
    _print_rows(rows, indent=4, width=16)
    print()


def print_platform(platform: Platform, verbosity: object) -> None:
    level = _checked_verbosity(verbosity)
    if level == 0:
        print(platform.name, platform.version)
        return
    devices = platform.get_devices()
    rows: dict[str, object] = {
        "Name": platform.name,
        "Version": platform.version,
        "Vendor": platform.vendor,
        "Backend": platform.backend.name,
        "Num Devices": len(devices),
    }
    _print_rows(rows, indent=4, width=12)
    for number, device in enumerate(devices if level == 2 else ()):
        print(f"      # {number}")
        rows = {
            "Name": device.name,
            "Version": getattr(device, "driver_version", "unknown"),
            "Filter string": _filter_text(device),
        }
        _print_rows(rows, indent=8, width=20)


def lsplatform(verbosity: int = 0) -> None:
    """Prints the platforms. A platform is one driver, with the devices that it offers.

    Parameters
    ----------
    verbosity : {0, 1, 2}, default 0
        0 prints a line for each platform, 1 prints its details, and 2 its devices too.

    Warns
    -----
    UserWarning
        If `verbosity` is anything else. It is then taken as 0.

    Examples
    --------
    >>> usmem.lsplatform(2)
    Platform  0 ::
    ...Filter string       builtin:cpu:0...
    """
    level = _checked_verbosity(verbosity)
    for number, platform in enumerate(get_platforms()):
        if level > 0:
            print(f"Platform  {number} ::")
        print_platform(platform, level)

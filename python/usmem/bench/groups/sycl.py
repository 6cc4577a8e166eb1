"""The SYCL plug-in beside dpctl, on the same device."""

import types
from collections.abc import Callable
from typing import Any

import numpy as np

import usmem
import usmem.memory
from usmem.bench import KIB, MIB, OURS, Bench, Skip, optional_module, size_text

_DPCTL = "dpctl"


class _Side:
    """One library and its queue. Both run the very same statements."""

    def __init__(self, package: Any, queue: Any) -> None:
        self.memory, self.queue = package.memory, queue

    def allocate(self, kind: str, nbytes: int) -> Any:
        return getattr(self.memory, f"MemoryUSM{kind.title()}")(nbytes, queue=self.queue)


def _sides(bench: Bench) -> dict[str, _Side]:
    dpctl = optional_module("dpctl")
    if not dpctl or dpctl is usmem or not optional_module("dpctl.memory"):
        raise Skip("dpctl is not installed")
    try:
        theirs = dpctl.SyclQueue(bench.device) if bench.device else dpctl.SyclQueue()
        device = usmem.Device(theirs.sycl_device)
    except (dpctl.SyclQueueCreationError, usmem.DeviceCreationError) as error:
        raise Skip(f"usmem and dpctl share no SYCL device: {error}") from None
    if not device.has_aspect_usm_device_allocations:
        raise Skip(f"SYCL has no memory to give on {device.name}; `usmem doctor` says more")
    bench.device_used = device.filter_string
    return {OURS: _Side(usmem, usmem.Queue(device)), _DPCTL: _Side(dpctl, theirs)}


def _time_both(bench: Bench, statement: str, names: dict[str, dict[str, Any]]) -> dict[str, float]:
    """Times a statement whose `{fields}` stand for each side's own objects."""
    merged = {f"{side}_{name}": value for side in names for name, value in names[side].items()}
    statements = {
        side: statement.format(**{name: f"{side}_{name}" for name in names[side]}) for side in names
    }
    return bench.time_statements(statements, merged)


def _allocation(bench: Bench, sides: dict[str, _Side]) -> None:
    for kind in ("device", "shared", "host"):
        with bench.row(f"allocate and free 4 KiB of {kind} memory") as row:
            names = {
                name: {"allocate": type(side.allocate(kind, 1)), "queue": side.queue}
                for name, side in sides.items()
            }
            row.times(_time_both(bench, "{allocate}(4096, queue={queue})", names))
            seen = sides[_DPCTL].memory.as_usm_memory(sides[OURS].allocate(kind, 4 * KIB))
            row.check(seen.get_usm_type() == kind)
            row.faster_than(_DPCTL, at_least=8)


def _views(bench: Bench, sides: dict[str, _Side]) -> None:
    for whose, owners in (
        ("each library's own memory", sides),
        ("dpctl's memory", dict.fromkeys(sides, sides[_DPCTL])),
    ):
        with bench.row(f"as_usm_memory of a stranger's object over {whose}") as row:
            names = {}
            for name, side in sides.items():
                memory = owners[name].allocate("device", 4 * KIB)
                stranger = types.SimpleNamespace(
                    __sycl_usm_array_interface__=memory.__sycl_usm_array_interface__, owner=memory
                )
                names[name] = {"view": side.memory.as_usm_memory, "stranger": stranger}
                row.check(side.memory.as_usm_memory(stranger)._pointer == memory._pointer)
            row.times(_time_both(bench, "{view}({stranger})", names))
            row.faster_than(_DPCTL, at_least=4)


def _copy(bench: Bench, sides: dict[str, _Side], nbytes: int, source: str, target: str) -> None:
    random = bench.random_bytes(nbytes)

    def place(side: _Side, kind: str) -> Any:
        return np.zeros_like(random) if kind == "NumPy" else side.allocate(kind, nbytes)

    def call(memcpy: Any, dst: Any, src: Any, n: int) -> Callable[[], object]:
        return lambda: memcpy(dst, src, n)

    with bench.row(f"copy {size_text(nbytes)}, {source} to {target}") as row:
        names = {}
        for name, side in sides.items():
            dst, src = place(side, target), place(side, source)
            side.queue.memcpy(src, random, nbytes)
            names[name] = {"memcpy": side.queue.memcpy, "dst": dst, "src": src, "n": nbytes}
        if nbytes <= MIB:
            row.times(_time_both(bench, "{memcpy}({dst}, {src}, {n})", names))
        else:
            calls = {name: call(**operands) for name, operands in names.items()}
            row.times(bench.time_calls(calls, settles=True), nbytes)
        for operands in names.values():
            row.check(operands["dst"].tobytes() == random.tobytes())
        row.faster_than(_DPCTL, at_least=1)


def run(bench: Bench) -> None:
    sides = _sides(bench)
    _allocation(bench, sides)
    _views(bench, sides)
    directions = ("NumPy", "device"), ("device", "NumPy"), ("device", "device"), ("NumPy", "shared")
    for nbytes in (64, bench.size(MIB), bench.size(256 * MIB)):
        for source, target in directions:
            _copy(bench, sides, nbytes, source, target)

"""Small calls from Python on the built-in CPU."""

import timeit
import types
from typing import Any

import numpy as np

import usmem
from usmem.bench import OURS, Bench, optional_module
from usmem.memory import MemoryUSMDevice, as_usm_memory


def _allocation(bench: Bench, queue: usmem.Queue) -> None:
    names = {"allocate": MemoryUSMDevice, "queue": queue, "empty": np.empty}
    names["uint8"] = np.dtype(np.uint8)
    forms = {"with": "allocate(4096, queue=queue)", "without": "allocate(4096)"}
    for word, statement in forms.items():
        with bench.row(f"allocate and free 4 KiB, {word} queue=") as row:
            memory = eval(statement, names)
            if memory.device != queue.device:
                row.note = f"on the default device, {memory.device.filter_string}"
            row.check(memory.nbytes == 4096)
            statements = {OURS: statement, "numpy.empty": "empty(512)"}
            row.times(bench.time_statements(statements, names))
            row.costs("numpy.empty", at_most=0.75)


def _profiling(bench: Bench, queue: usmem.Queue) -> None:
    timer = timeit.Timer(
        "allocate(4096, queue=queue)", globals={"allocate": MemoryUSMDevice, "queue": queue}
    )
    batch = 5000
    profiles: list[usmem.Profile] = []

    def recorded() -> float:
        with usmem.profile() as profile:
            seconds = timer.timeit(batch)
        profiles[:] = [profile]
        return seconds / batch

    with bench.row("allocate and free 4 KiB inside usmem.profile()") as row:
        plain = "not recording"
        row.times(bench.medians({OURS: recorded, plain: lambda: timer.timeit(batch) / batch}))
        row.check(profiles[0].report["allocations"]["count"] == batch)
        row.costs(plain)


def _small_copies(bench: Bench, queue: usmem.Queue) -> None:
    random = bench.random_bytes(64)
    src = usmem.asarray(random, queue=queue, usm_type="device", copy=True)
    dst = usmem.empty(64, "uint8", queue=queue)
    names = {
        "copy": usmem.copy,
        "copyto": np.copyto,
        "queue": queue,
        "src": src,
        "dst": dst,
        "src_memory": src.usm_data,
        "dst_memory": dst.usm_data,
        "a": random.copy(),
        "b": np.empty_like(random),
    }
    for call, statement in (
        ("usmem.copy", "copy(dst, src)"),
        ("Queue.memcpy", "queue.memcpy(dst_memory, src_memory, 64)"),
        ("copy_from_host", "dst_memory.copy_from_host(a)"),
    ):
        with bench.row(f"copy 64 bytes, {call}") as row:
            dst.fill(0)
            numpy = {"numpy.copyto": "copyto(b, a)", "NumPy b[...] = a": "b[...] = a"}
            row.times(bench.time_statements({OURS: statement, **numpy}, names))
            row.check(np.array_equal(usmem.asnumpy(dst), random))
            row.faster_than(numpy, at_least=1)


def _stranger(memory: Any) -> object:
    interface = memory.__sycl_usm_array_interface__
    return types.SimpleNamespace(__sycl_usm_array_interface__=interface, owner=memory)


def _dpctl_memory() -> Any:
    dpctl = optional_module("dpctl")
    return optional_module("dpctl.memory") if dpctl and dpctl.get_num_devices() else None


def _views(bench: Bench, queue: usmem.Queue) -> None:
    with bench.row("from_dlpack of a NumPy array") as row:
        array = bench.random_bytes(4096).copy()
        names: dict[str, Any] = {"ours": usmem.from_dlpack, "theirs": np.from_dlpack, "a": array}
        row.times(bench.time_statements({OURS: "ours(a)", "numpy.from_dlpack": "theirs(a)"}, names))
        row.check(np.from_dlpack(usmem.from_dlpack(array)).ctypes.data == array.ctypes.data)
        row.costs("numpy.from_dlpack", at_most=1.5)

    with bench.row("as_usm_memory of a stranger's object") as row:
        memory = MemoryUSMDevice(4096, queue=queue)
        names = {"ours": as_usm_memory, "a": _stranger(memory)}
        statements = {OURS: "ours(a)"}
        if dpctl := _dpctl_memory():
            try:
                names.update(theirs=dpctl.as_usm_memory, b=_stranger(dpctl.MemoryUSMDevice(4096)))
                statements["dpctl"] = "theirs(b)"
            except (dpctl.USMAllocationError, RuntimeError) as error:
                row.note = f"dpctl cannot allocate here: {error}"
        row.times(bench.time_statements(statements, names))
        row.check(as_usm_memory(names["a"])._pointer == memory._pointer)
        row.faster_than("dpctl", at_least=4)


def run(bench: Bench) -> None:
    queue = bench.cpu_queue()
    for rows in (_allocation, _profiling, _small_copies, _views):
        rows(bench, queue)

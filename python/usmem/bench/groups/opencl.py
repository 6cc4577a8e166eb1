"""Allocation, copies and a transpose on an OpenCL device, beside PyOpenCL."""

from typing import Any

import numpy as np

import usmem
from usmem.bench import GIB, KIB, MIB, OURS, Bench, Skip, optional_module, size_text
from usmem.bench.arena import Arena
from usmem.bench.cases import transpose_case
from usmem.memory import MemoryUSMDevice

_PEER = "PyOpenCL"


def _device(bench: Bench) -> usmem.Device:
    """That of `--device`, else an OpenCL GPU, else the first OpenCL device."""
    devices = [usmem.Device(bench.device)] if bench.device else usmem.get_devices("opencl")
    devices = [device for device in devices if hasattr(device, "int_ptr")]
    if not devices:
        raise Skip("there is no OpenCL device, or --device names another sort")
    return max(devices, key=lambda device: device.is_gpu)


class _Peer:
    """PyOpenCL on the same device, with a context and a queue of its own."""

    def __init__(self, device: usmem.Device) -> None:
        self.cl: Any = optional_module("pyopencl")
        if self.cl:
            self.context = self.cl.Context([device.to_pyopencl()])
            self.queue = self.cl.CommandQueue(self.context)

    def buffer(self, content: Any) -> Any:
        buffer = self.cl.Buffer(self.context, self.cl.mem_flags.READ_WRITE, content.nbytes)
        self.cl.enqueue_copy(self.queue, buffer, content)
        return buffer


def _allocation(bench: Bench, queue: usmem.Queue, peer: _Peer) -> None:
    with bench.row("allocate and free 4 KiB") as row:
        names: dict[str, Any] = {"allocate": MemoryUSMDevice, "queue": queue}
        statements = {OURS: "allocate(4096, queue=queue)"}
        if peer.cl:
            tools: Any = optional_module("pyopencl.tools")
            names["pool"] = tools.MemoryPool(tools.ImmediateAllocator(peer.queue))
            statements["PyOpenCL's pool"] = "pool(4096)"
        row.times(bench.time_statements(statements, names))
        row.check(MemoryUSMDevice(4096, queue=queue).get_usm_type() == "device")
        row.faster_than("PyOpenCL's pool", at_least=1)
        row.note = f"on {queue.device.filter_string}"


def _copies(bench: Bench, queue: usmem.Queue, peer: _Peer, nbytes: int) -> None:
    host = bench.random_bytes(nbytes)
    first, second = (usmem.zeros(nbytes, "uint8", queue=queue) for _ in range(2))
    back = np.ones_like(host)
    names: dict[str, Any] = {"copy": usmem.copy, "host": host, "back": back}
    names.update(first=first, second=second)
    if peer.cl:
        names.update(move=peer.cl.enqueue_copy, q=peer.queue, spare=np.ones_like(host))
        names.update(a=peer.buffer(host), b=peer.buffer(host))
    for name, ours, theirs, result in (
        ("upload", "copy(first, host)", "move(q, a, host)", first),
        ("copy on the device", "copy(second, first)", "move(q, b, a).wait()", second),
        ("download", "copy(back, second)", "move(q, spare, b)", back),
    ):
        with bench.row(f"{name} {size_text(nbytes)}") as row:
            statements = {OURS: ours, _PEER: theirs} if peer.cl else {OURS: ours}
            if nbytes < MIB:
                row.times(bench.time_statements(statements, names))
            else:
                calls = {who: _call(statement, names) for who, statement in statements.items()}
                row.times(bench.time_calls(calls), nbytes)
            row.check(np.array_equal(usmem.asnumpy(result), host))
            row.faster_than(_PEER, at_least=1)


def _call(statement: str, names: dict[str, Any]) -> Any:
    return eval(f"lambda: {statement}", names)


def _transpose(bench: Bench, queue: usmem.Queue) -> None:
    is_gpu = queue.device.is_gpu
    case = transpose_case(_large(bench, queue, GIB if is_gpu else 64 * MIB))
    with bench.row(case.name) as row:
        arena = Arena.holding(bench, queue, [case])
        arena.measure(row, case)
        # The target is for the kernel, which a CPU device seldom uses.
        row.faster_than(arena.ceiling, at_least=0.7 if is_gpu else None)


def _large(bench: Bench, queue: usmem.Queue, nbytes: int) -> int:
    return min(bench.size(nbytes), queue.device.global_mem_size // 16)


def run(bench: Bench) -> None:
    device = _device(bench)
    queue, peer = usmem.Queue(device), _Peer(device)
    _allocation(bench, queue, peer)
    for nbytes in (64, 64 * KIB, _large(bench, queue, 256 * MIB)):
        _copies(bench, queue, peer, nbytes)
    _transpose(bench, queue)

"""Small calls from Python on the GPU."""

from typing import Any

import numpy as np

import usmem
from usmem.bench import KIB, OURS, Bench, Skip
from usmem.bench.peers import cuda_modules
from usmem.memory import MemoryUSMDevice

_PEERS = ("CuPy", "PyTorch")


def _allocation(bench: Bench, queue: usmem.Queue, torch: Any, cupy: Any) -> None:
    with bench.row("allocate and free 4 KiB") as row:
        names = {"allocate": MemoryUSMDevice, "queue": queue}
        statements = {OURS: "allocate(4096, queue=queue)"}
        if cupy:
            names["alloc"] = cupy.cuda.alloc
            statements["cupy.cuda.alloc"] = "alloc(4096)"
        if torch:
            names.update(empty=torch.empty, card=torch.device("cuda"))
            statements["torch.empty"] = "empty(1024, device=card)"
        row.times(bench.time_statements(statements, names))
        row.check(MemoryUSMDevice(4096, queue=queue).get_usm_type() == "device")
        row.faster_than("cupy.cuda.alloc", at_least=3)


def _transfers(bench: Bench, queue: usmem.Queue, torch: Any, cupy: Any) -> None:
    random = bench.random_bytes(4 * KIB)
    array, back = usmem.zeros(random.size, "uint8", queue=queue), np.zeros_like(random)
    names = {"copy": usmem.copy, "array": array, "host": random, "back": back}
    names["spare"] = np.empty_like(random)
    upload, download = {OURS: "copy(array, host)"}, {OURS: "copy(back, array)"}
    if cupy:
        names.update(c=cupy.asarray(random), wait=cupy.cuda.get_current_stream().synchronize)
        # set() may return before the data has arrived, which ours and PyTorch's copies do not.
        upload["CuPy"], download["CuPy"] = "c.set(host); wait()", "c.get(out=spare)"
        upload["CuPy, not waited for"] = "c.set(host)"
    if torch:
        names["t"] = torch.from_numpy(random).cuda()
        names.update(t_host=torch.from_numpy(random), t_spare=torch.from_numpy(names["spare"]))
        upload["PyTorch"], download["PyTorch"] = "t.copy_(t_host)", "t_spare.copy_(t)"
    for name, statements in (("upload", upload), ("download", download)):
        with bench.row(f"{name} 4 KiB") as row:
            row.times(bench.time_statements(statements, names))
            row.check(np.array_equal(usmem.asnumpy(array) if name == "upload" else back, random))
            row.faster_than(_PEERS, at_least=1)


def _view(bench: Bench, queue: usmem.Queue, torch: Any, cupy: Any) -> None:
    with bench.row("view a PyTorch tensor") as row:
        if not torch:
            raise Skip("PyTorch cannot run on this device, or is not installed")
        random = bench.random_bytes(4 * KIB)
        tensor = torch.from_numpy(random).cuda()
        names, statements = {"ours": usmem.asarray, "t": tensor}, {OURS: "ours(t)"}
        if cupy:
            names["theirs"] = cupy.asarray
            statements["cupy.asarray"] = "theirs(t)"
        row.times(bench.time_statements(statements, names))
        view = usmem.asarray(tensor)
        row.check(view.usm_data._pointer == tensor.data_ptr())
        row.check(np.array_equal(usmem.asnumpy(view), random))
        row.faster_than("cupy.asarray", at_least=5)


def run(bench: Bench) -> None:
    queue = bench.gpu_queue()
    for rows in (_allocation, _transfers, _view):
        rows(bench, queue, *cuda_modules(queue))

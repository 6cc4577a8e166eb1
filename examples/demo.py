"""Moves an array to the best device in a new layout, shares it without a copy, and checks it.

python examples/demo.py [ARRAY.npy]
"""

import argparse
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np

import usmem


def load(path: str | None) -> np.ndarray:
    if path is None:
        return np.random.default_rng(0).integers(0, 256, (32, 1080, 1920, 3), np.uint8)
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read {path} as a .npy file of numbers: {error}")


def new_axes(ndim: int) -> tuple[int, ...]:
    """Channels first for images; otherwise the axes reversed."""
    return {3: (2, 0, 1), 4: (0, 3, 1, 2)}.get(ndim, tuple(reversed(range(ndim))))


def median_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def share(x: usmem.Array) -> tuple[str, int]:
    """Hands the array to another library. Returns its name, and the address that it sees."""
    backend = x.device.filter_string.partition(":")[0]
    if backend == "builtin":
        return "NumPy", np.from_dlpack(x).ctypes.data
    if backend == "cuda" and importlib.util.find_spec("torch"):
        import torch

        if torch.cuda.is_available():
            return "PyTorch", torch.from_dlpack(x).data_ptr()
    return "a second usmem array", usmem.asarray(x, copy=False).usm_data._pointer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a .npy file (default: 32 random video frames)")
    array = load(parser.parse_args().file)
    view = array.transpose(new_axes(array.ndim))
    queue = usmem.Queue()
    print(f"Device    {queue.device.filter_string}, {queue.device.name}")
    print(f"Array     {array.dtype} {array.shape} -> {view.shape}, {array.nbytes / 1e6:.1f} MB")

    try:
        x = usmem.asarray(view, queue=queue, usm_type="device", order="C", copy=True)
    except (TypeError, ValueError, BufferError, MemoryError) as error:
        sys.exit(f"cannot move this array: {error}")
    expected = np.empty(view.shape, view.dtype.newbyteorder("="))
    np.copyto(expected, view)
    # Both are timed into arrays that exist and have been written once.
    ours = median_seconds(lambda: usmem.copy(x, view))
    numpys = median_seconds(lambda: np.copyto(expected, view))

    if x.size:
        library, address = share(x)
        if address != x.usm_data._pointer:
            sys.exit(f"{library} was given a copy")
        print(f"Shared    with {library} at the same address, {address:#x}")
    if usmem.asnumpy(x).tobytes() != expected.tobytes():
        sys.exit("the values on the device differ from NumPy's")
    print("Verified  every byte equals NumPy's result")
    print(f"usmem     {array.nbytes / ours / 1e9:6.2f} GB/s, to the device in the new layout")
    print(f"NumPy     {array.nbytes / numpys / 1e9:6.2f} GB/s, the new layout alone")
    print(f"Ratio     {numpys / ours:6.1f} times NumPy's speed")


if __name__ == "__main__":
    main()

"""Turns images into a normalised float16 batch on the best device, shares it, and checks it.

python examples/demo.py [FILE]

A .npy file takes the place of the images. A .npz or .safetensors file, or a sharded checkpoint, is
loaded whole.
"""

import argparse
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
from demo_checkpoint import show_checkpoint

import usmem

# Of ImageNet's red, green and blue, from 0 to 255.
MEAN = np.array([123.675, 116.28, 103.53])
DEVIATION = np.array([58.395, 57.12, 57.375])


def new_axes(ndim: int) -> tuple[int, ...]:
    """Channels first for images; otherwise the axes reversed."""
    return {3: (2, 0, 1), 4: (0, 3, 1, 2)}.get(ndim, tuple(reversed(range(ndim))))


def normalisation(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scale and the bias for the new layout, in the type that usmem will apply them in."""
    if array.dtype == np.uint8 and array.ndim in (3, 4) and array.shape[-1] == 3:
        scale, bias = (1 / DEVIATION).reshape(3, 1, 1), (-MEAN / DEVIATION).reshape(3, 1, 1)
    else:
        # Anything else is brought to the range from 0 to 1.
        finite = array[np.isfinite(array)] if array.dtype.kind == "f" else array
        least, most = (float(finite.min()), float(finite.max())) if finite.size else (0, 1)
        scale = np.array(1 / ((most - least) or 1))
        bias = np.array(-least * scale)
    working = np.result_type(array.dtype, np.float32)
    return scale.astype(working), bias.astype(working)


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


def show_array(array: np.ndarray, queue: usmem.Queue) -> None:
    view = array.transpose(new_axes(array.ndim))
    # Complex numbers have no float16 form, so they only change their layout.
    is_real = array.dtype.kind in "biuf"
    dtype = np.dtype(np.float16) if is_real else array.dtype.newbyteorder("=")
    size = f"{array.nbytes / 1e6:.1f} MB"
    print(f"Array     {array.dtype} {array.shape}, {size} -> {dtype} {view.shape}")

    scale, bias = normalisation(array) if is_real else (None, None)
    x = usmem.empty(view.shape, dtype, queue=queue)
    usmem.copy(x, view, scale=scale, bias=bias)
    expected = np.empty(view.shape, dtype)
    between = np.empty(view.shape, scale.dtype) if is_real else expected

    def with_numpy() -> None:
        if is_real:
            np.multiply(view, scale, out=between)
            np.add(between, bias, out=expected, casting="same_kind")
        else:
            np.copyto(expected, view)

    with_numpy()
    # Both are timed into arrays that exist and have been written once.
    ours = median_seconds(lambda: usmem.copy(x, view, scale=scale, bias=bias))
    numpys = median_seconds(with_numpy)

    if x.size:
        library, address = share(x)
        if address != x.usm_data._pointer:
            sys.exit(f"{library} was given a copy")
        print(f"Shared    with {library} at the same address, {address:#x}")
    if not np.array_equal(usmem.asnumpy(x), expected, equal_nan=True):
        sys.exit("the values on the device differ from NumPy's")
    print("Verified  every value equals NumPy's result")
    print(f"usmem     {ours * 1e3:6.1f} ms, converted and on the device, in one pass")
    print(f"NumPy     {numpys * 1e3:6.1f} ms, converted and still on the host")
    print(f"Ratio     {numpys / ours:6.1f} times NumPy's speed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="by default, 256 random RGB images")
    path = parser.parse_args().file
    queue = usmem.Queue()
    print(f"Device    {queue.device.filter_string}, {queue.device.name}")
    if path is None:
        show_array(np.random.default_rng(0).integers(0, 256, (256, 224, 224, 3), np.uint8), queue)
        return
    try:
        with usmem.open_file(path) as file:
            if isinstance(file, usmem.FileArray):
                show_array(usmem.load(path, library="numpy"), queue)
            else:
                show_checkpoint(file, queue)
    except (OSError, ValueError, MemoryError) as error:
        sys.exit(f"The demo cannot move this file: {error}")


if __name__ == "__main__":
    main()

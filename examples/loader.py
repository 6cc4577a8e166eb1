"""A data loader that uploads the next batch, channels first, while the last one is computed on.

python examples/loader.py [--batches N]
"""

import argparse
import collections
import importlib.util
import sys
import time
from collections.abc import Callable, Iterable, Iterator

import numpy as np

import usmem


def upload(batches: Iterable[np.ndarray], queue: usmem.Queue, ahead: int) -> Iterator[usmem.Array]:
    """Yields each batch on the device, with the copies of `ahead` more already under way.

    Nothing here waits. Whoever takes an array, by DLPack or asnumpy, is ordered behind its copy,
    and its memory goes back to the pool only once the work on it is complete.
    """
    pending: collections.deque[usmem.Array] = collections.deque()
    for batch in batches:
        source = batch.transpose(0, 3, 1, 2)
        pending.append(usmem.empty(source.shape, source.dtype, queue=queue))
        usmem.copy_async(pending[-1], source)
        if len(pending) > ahead:
            yield pending.popleft()
    while pending:
        yield pending.popleft()


def channel_sums_for(device: usmem.Device) -> Callable[[usmem.Array], list[int]]:
    """The computation, in a library that shares the device's memory if there is one."""
    backend = device.filter_string.partition(":")[0]
    if backend == "cuda" and importlib.util.find_spec("torch"):
        import torch

        if torch.cuda.is_available():
            return lambda x: torch.from_dlpack(x).sum((0, 2, 3)).tolist()
    to_numpy = np.from_dlpack if backend == "builtin" else usmem.asnumpy
    return lambda x: to_numpy(x).sum((0, 2, 3)).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=16)
    shape = (parser.parse_args().batches, 64, 224, 224, 3)
    batches = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    expected = [[int(batch[..., c].sum()) for c in range(3)] for batch in batches]

    # A queue of its own, so that uploads do not line up behind the computation.
    queue = usmem.Queue()
    compute = channel_sums_for(queue.device)
    print(f"on {queue.device.name}")
    for label, ahead in (("warming up", 2), ("one at a time", 0), ("overlapped", 2)):
        start = time.perf_counter()
        sums = [compute(x) for x in upload(batches, queue, ahead)]
        print(f"{label:14}{(time.perf_counter() - start) * 1e3:8.1f} ms")
        if sums != expected:
            sys.exit("the sums differ from NumPy's")
    print(f"all {len(batches)} batches are right")


if __name__ == "__main__":
    main()

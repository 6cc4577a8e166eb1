"""What demo.py does with a file of many arrays: loads them onto a device, and checks them."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import usmem


def read_plainly(file: usmem.FileMapping) -> Iterator[tuple[str, np.ndarray]]:
    """Each array in turn, without usmem. Those of safetensors come as bytes."""
    path = Path(file.path)
    if file.format == "npz":
        with np.load(path) as archive:
            yield from ((name, archive[name]) for name in file)
        return
    shard_of = dict.fromkeys(file, path.name)
    if file.format == "sharded":
        shard_of = json.loads(path.read_bytes())["weight_map"]
    for shard in set(shard_of.values()):
        with open(path.parent / shard, "rb") as stream:
            header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
            start = stream.tell()
            for name in (name for name in header if shard_of.get(name) == shard):
                begin, end = header[name]["data_offsets"]
                stream.seek(start + begin)
                yield name, np.frombuffer(stream.read(end - begin), np.uint8)


def show_checkpoint(file: usmem.FileMapping, queue: usmem.Queue) -> None:
    size = sum(array.nbytes for array in file.values())
    print(f"File      {file.format}, {len(file):,} arrays, {size / 1e6:.1f} MB")
    times = []
    for _ in range(2):
        arrays = None  # or the device would hold both loads at once
        start = time.perf_counter()
        arrays = usmem.load(file.path, queue=queue)
        times.append(time.perf_counter() - start)
    for name, expected in read_plainly(file):
        native = expected.astype(expected.dtype.newbyteorder("="))
        if usmem.asnumpy(arrays[name]).tobytes() != native.tobytes():
            sys.exit(f"the values of {name!r} on the device differ from the file's")
    print("Verified  every array equals what plain reads of the file give")
    for label, seconds in zip(("First", "Second"), times, strict=True):
        rate = size / seconds / 1e9
        print(f"{label:<9} {seconds * 1e3:6.1f} ms from the file to the device, {rate:.1f} GB/s")

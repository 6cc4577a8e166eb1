"""Sizes, peers that may be absent, and the memory that a call takes."""

import functools
import importlib
import mmap
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


def size_text(nbytes: float) -> str:
    for unit, size in (("GiB", GIB), ("MiB", MIB), ("KiB", KIB)):
        if nbytes >= size:
            return f"{nbytes / size:.4g} {unit}"
    return f"{nbytes:.0f} B"


# Peers that are installed but did not load, with the reason. The report lists them.
broken_modules: dict[str, str] = {}


@functools.cache
def optional_module(name: str) -> Any:
    """The module, or None if it is absent or cannot load, as a GPU library may not."""
    try:
        return importlib.import_module(name)
    except (ImportError, OSError) as error:
        if not (isinstance(error, ModuleNotFoundError) and name.startswith(str(error.name))):
            broken_modules[name] = " ".join(str(error).split())
        return None


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def extra_memory(call: Callable[[], object]) -> int:
    """How far the resident set rose during `call`, and while its result was alive."""
    done = threading.Event()
    samples: list[int] = []

    def sample() -> None:
        while not done.wait(0.001):
            samples.append(resident_bytes())

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        before = resident_bytes()
        result = call()
        samples.append(resident_bytes())
        del result
    finally:
        done.set()
        sampler.join()
    return max(0, max(samples) - before)

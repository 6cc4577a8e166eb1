"""Arrays in files with no header, for the tests of a file as an end of a copy."""

import os

import numpy as np

from usmem import _usmem


def opened(path, flags=os.O_RDONLY):
    descriptor = os.open(path, flags)
    try:
        return _usmem.OpenFile(descriptor, path)
    finally:
        os.close(descriptor)


def stored(path, values, offset=0, flags=os.O_RDONLY):
    """Writes the values in C order, after `offset` bytes, and gives their FileArray."""
    path.write_bytes(b"\xa5" * offset + values.tobytes())
    return opened(path, flags).array(offset, values.shape, values.dtype)


def random_values(shape, dtype, seed=0):
    """Small whole numbers, which every type holds."""
    return np.random.default_rng(seed).integers(0, 120, shape, dtype="u1").astype(dtype)

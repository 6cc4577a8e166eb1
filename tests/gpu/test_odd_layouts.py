"""Seeded layout changes at odd extents and starts, on every GPU.

With USMEM_POOL=off each array is an allocation of its own, so a sanitizer sees any stray access.
"""

import math
import random

import numpy as np
import pytest

import usmem


def transposes(draw, itemsize):
    return (draw.randint(1, 2), draw.randint(33, 900), draw.randint(33, 400)), (0, 2, 1)


def pixels_to_planes(draw, itemsize):
    channels = draw.randint(2, 32)
    pixels = draw.randint(9000, 90000) // channels // itemsize + 520 // itemsize
    return (draw.randint(1, 3), pixels, channels), (0, 2, 1)


def planes_to_pixels(draw, itemsize):
    channels = draw.randint(2, draw.choice([32, 256]))
    pixels = draw.randint(9000, 90000) // channels // itemsize + 100 // itemsize
    return (draw.randint(1, 3), channels, pixels), (0, 2, 1)


def six_short_axes(draw, itemsize):
    return tuple(draw.randint(4, 11) for _ in range(6)), (5, 4, 3, 2, 1, 0)


def cells(draw, itemsize):
    cell = draw.choice([3, 3, 5, 12, 19, 45])
    return (draw.randint(60, 300), draw.randint(30, 150), cell), (1, 0, 2)


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8", "c16"])
@pytest.mark.parametrize(
    "kind", [transposes, pixels_to_planes, planes_to_pixels, six_short_axes, cells]
)
def test_odd_layouts_are_copied_exactly(kind, dtype):
    if not usmem.has_gpu_devices():
        pytest.skip("there is no GPU")
    draw, itemsize = random.Random(1), np.dtype(dtype).itemsize
    for device in usmem.get_devices(device_type="gpu"):
        queue = usmem.get_device_cached_queue(device)
        for seed in range(8):
            shape, axes = kind(draw, itemsize)
            count = math.prod(shape)
            src_start, dst_start = (draw.choice([0, draw.randrange(40)]) for _ in range(2))
            flips = tuple(slice(None, None, draw.choice([1] * 9 + [-1])) for _ in shape)
            data = np.random.default_rng(seed).bytes((src_start + count) * itemsize)
            source = np.frombuffer(data, dtype)
            expected, view = (
                flat[src_start:].reshape(shape)[flips].transpose(axes)
                for flat in (source, usmem.asarray(source, queue=queue))
            )
            result = usmem.zeros(dst_start + count + 64, dtype, queue=queue)
            usmem.copy(result[dst_start:-64].reshape(view.shape), view)
            wanted = bytes(dst_start * itemsize) + expected.tobytes() + bytes(64 * itemsize)
            is_right = usmem.asnumpy(result).tobytes() == wanted
            assert is_right, (device, shape, flips, src_start, dst_start)

"""Random arrays in random layouts and places, with NumPy's view of what they hold."""

import numpy as np
from memory_helpers import has_kind

import usmem

TYPES = ("uint8", "int16", "int64", "float32", "complex64")


def places_beside(queue):
    """Functions that each put a flat NumPy array somewhere."""
    device = queue.device
    kinds = [k for k in ("device", "shared", "host") if has_kind(device, k)]
    homes = [(queue, kind) for kind in kinds]
    homes += [
        (usmem.Queue(device), "device"),
        (usmem.Queue(usmem.Context(device), device), "device"),
    ]
    return [np.copy] + [
        lambda values, q=q, kind=kind: usmem.asarray(values, queue=q, usm_type=kind, copy=True)
        for q, kind in homes
    ]


def random_values(rng, count, dtype):
    """Values that every type holds."""
    return rng.integers(0, 128, count).astype(dtype)


class Sample:
    """`array` views `base` as `mirror` views `expected`, so that a stray write shows."""

    def __init__(self, rng, shape, dtype, place):
        order = rng.permutation(len(shape))
        steps = [int(rng.choice([1, 1, 1, -1, 2])) for _ in shape]
        whole = [shape[axis] * abs(steps[axis]) for axis in order]
        start, count = int(rng.integers(0, 5)), int(np.prod(whole, dtype=int))
        self.expected = random_values(rng, start + count + 3, dtype)
        self.base = place(self.expected)

        def view(flat):
            turned = (
                flat[start : start + count].reshape(whole).transpose(np.argsort(order).tolist())
            )
            return turned[(*(slice(None, None, step) for step in steps), ...)]

        self.array, self.mirror = view(self.base), view(self.expected)

    def is_as_expected(self):
        return np.array_equal(usmem.asnumpy(self.base), self.expected)


def random_shape(rng, least_rank=0):
    rank = rng.integers(least_rank, 4)
    return tuple(
        int(rng.choice([0, 1, 2, 3, 5, 17], p=[0.04, 0.16, 0.2, 0.2, 0.2, 0.2]))
        for _ in range(rank)
    )


def pick(rng, choices):
    return choices[rng.integers(len(choices))]

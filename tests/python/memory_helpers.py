"""Helpers for the tests of memory objects."""

import random

from usmem.memory import MemoryUSMDevice, MemoryUSMHost, MemoryUSMShared

CLASSES = {"device": MemoryUSMDevice, "shared": MemoryUSMShared, "host": MemoryUSMHost}


def random_bytes(size, seed=0):
    return random.Random(seed).randbytes(size)


def filled(queue, kind, data):
    memory = CLASSES[kind](len(data), queue=queue)
    memory.copy_from_host(data)
    return memory


def has_kind(device, kind):
    return getattr(device, f"has_aspect_usm_{kind}_allocations")


class Stranger:
    """Another library's object: the memory's SYCL interface, with some keys changed."""

    def __init__(self, memory, without=None, **changes):
        self.memory = memory
        self.__sycl_usm_array_interface__ = {**memory.__sycl_usm_array_interface__, **changes}
        self.__sycl_usm_array_interface__.pop(without, None)

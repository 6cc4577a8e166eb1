"""Our objects as PyOpenCL's: the body of every `to_pyopencl` method."""

import ctypes
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array

from usmem._usmem import (
    Array,
    Context,
    Device,
    Event,
    Memory,
    Queue,
    UnavailablePropertyError,
    export_to_opencl,
)


class _SharedPointer(cl.SVM):  # type: ignore[misc]
    """SVM or USM of ours, which stays allocated while this lives."""

    def __init__(self, memory: Memory) -> None:
        super().__init__((ctypes.c_char * memory.nbytes).from_address(memory._pointer))
        self._usmem_memory = memory


def _sub_buffer(queue: Any, memory: Memory, handle: int, origin: int) -> tuple[Any, int]:
    """A buffer for the memory's part of a slab, and where the memory starts in it."""
    lead = origin % (queue.device.mem_base_addr_align // 8)
    buffer = cl.Buffer.from_int_ptr(handle).get_sub_region(origin - lead, lead + memory.nbytes)
    # Retaining the slab would not keep the pool from giving this part to someone else.
    buffer._usmem_owner = memory
    if lead == 0:
        buffer._usmem_memory = memory
    return buffer, lead


def _array(source: Array | Memory) -> Any:
    try:
        queue = cl.CommandQueue.from_int_ptr(source.queue.int_ptr)
    except UnavailablePropertyError:
        raise BufferError(
            f"PyOpenCL cannot use memory on {source.device!r}, which the OpenCL back end does "
            "not serve; move it with usmem.asarray(x, queue=a_pyopencl_queue)"
        ) from None
    dtype: object
    if isinstance(source, Array):
        shape, dtype, strides = source.shape, source.dtype, source.byte_strides
    else:
        shape, dtype, strides = (source.nbytes,), np.dtype("uint8"), (1,)
    memory, offset, handle, origin = export_to_opencl(source)
    if memory.nbytes == 0:
        return pyopencl.array.empty(queue, shape, dtype)
    if handle:
        data, lead = _sub_buffer(queue, memory, handle, origin)
    else:
        data, lead = _SharedPointer(memory), 0
    return pyopencl.array.Array(
        queue, shape, dtype, strides=strides, data=data, offset=lead + offset
    )


def to_pyopencl(source: Device | Context | Queue | Event | Array | Memory) -> Any:
    if isinstance(source, (Array, Memory)):
        return _array(source)
    classes = {Device: cl.Device, Context: cl.Context, Queue: cl.CommandQueue, Event: cl.Event}
    theirs = next(theirs for ours, theirs in classes.items() if isinstance(source, ours))
    return theirs.from_int_ptr(source.int_ptr)

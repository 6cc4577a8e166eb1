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
    UnsupportedError,
    export_to_opencl,
)

# Under cl_khr_icd 2.0, an object is a table that starts with this tag, then its loader's data.
_ICD2_TAG = int.from_bytes(b"OPENCL31", "big")


def _word(address: int, index: int) -> int:
    return int((ctypes.c_size_t * 2).from_address(address)[index])


def _retain(theirs: Any, handle: int) -> Any:
    """PyOpenCL's wheel has a loader of its own, which crashes on an object without that data."""
    table = _word(handle, 0)
    if _word(table, 0) == _ICD2_TAG and not _word(handle, 1):
        platforms = [platform.int_ptr for platform in cl.get_platforms()]
        # Listing the platforms gives the data to them and to their devices.
        needs_data = any(_word(other, 0) == table and _word(other, 1) for other in platforms)
        if needs_data and not _word(handle, 1):
            raise UnsupportedError(
                "PyOpenCL cannot use this object, whose context was made through an older OpenCL "
                "loader than its own; call pyopencl.get_platforms() before usmem first uses OpenCL"
            )
    return theirs.from_int_ptr(handle)


class _SharedPointer(cl.SVM):  # type: ignore[misc]
    """SVM or USM of ours, which stays allocated while this lives."""

    def __init__(self, memory: Memory) -> None:
        super().__init__((ctypes.c_char * memory.nbytes).from_address(memory._pointer))
        self._usmem_memory = memory


def _sub_buffer(queue: Any, memory: Memory, handle: int, origin: int) -> tuple[Any, int]:
    """A buffer for the memory's part of a slab, and where the memory starts in it."""
    lead = origin % (queue.device.mem_base_addr_align // 8)
    buffer = _retain(cl.Buffer, handle).get_sub_region(origin - lead, lead + memory.nbytes)
    # Retaining the slab would not keep the pool from giving this part to someone else.
    buffer._usmem_owner = memory
    if lead == 0:
        buffer._usmem_memory = memory
    return buffer, lead


def _array(source: Array | Memory) -> Any:
    try:
        queue = _retain(cl.CommandQueue, source.queue.int_ptr)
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
    return _retain(theirs, source.int_ptr)

"""Builds kernels, which `Queue.submit` runs.

An OpenCL device takes OpenCL C and SPIR-V, and a CUDA device takes CUDA C++ and PTX. The built-in
CPU runs no kernels. docs/kernels.md says what a kernel's arguments may be.

The names are dpctl's, and several are aliases. `SyclProgram` and `SyclKernelBundle` are `Program`,
`SyclKernel` is `Kernel`, and `SyclTimer` is `Timer`. `create_kernel_bundle_from_source` is
`create_program_from_source`, and `create_program_from_ptx` is `create_program_from_spirv`.
"""

import ctypes
import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

from usmem import _usmem
from usmem._timer import Timer
from usmem._usmem import (
    Kernel,
    LocalArgument,
    Program,
    ProgramCompilationError,
    ValueArgument,
    create_program_from_source,
    create_program_from_spirv,
)
from usmem.program import utils
from usmem.program._bundles import (
    SpecializationConstant,
    create_kernel_bundle_from_spirv,
    create_kernel_bundle_from_sycl_source,
    is_sycl_source_compilation_available,
)
from usmem.program.utils import SpecializationConstantInfo

__all__ = [
    "Kernel",
    "LocalAccessor",
    "Program",
    "ProgramCompilationError",
    "RawKernelArg",
    "SpecializationConstant",
    "SpecializationConstantInfo",
    "SyclKernel",
    "SyclKernelBundle",
    "SyclKernelBundleCompilationError",
    "SyclProgram",
    "SyclProgramCompilationError",
    "SyclTimer",
    "Timer",
    "WorkGroupMemory",
    "create_kernel_bundle_from_source",
    "create_kernel_bundle_from_spirv",
    "create_kernel_bundle_from_sycl_source",
    "create_program_from_ptx",
    "create_program_from_source",
    "create_program_from_spirv",
    "is_sycl_source_compilation_available",
    "utils",
]

__pyx_capi__ = _usmem.__pyx_capi__
create_kernel_bundle_from_source = create_program_from_source
create_program_from_ptx = create_program_from_spirv
SyclKernel = Kernel
SyclProgram = SyclKernelBundle = Program
SyclProgramCompilationError = SyclKernelBundleCompilationError = ProgramCompilationError
SyclTimer = Timer

_ItemType: TypeAlias = Literal["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
_ITEM_SIZES = {f"{kind}{size}": size for kind in "iu" for size in (1, 2, 4, 8)}
_ITEM_SIZES.update(f2=2, f4=4, f8=8)
_LARGEST_VALUE = 1 << 20


def _item_size(dtype: object, error: type[Exception]) -> int:
    if not isinstance(dtype, str):
        raise TypeError(f"the element type must be a string such as 'f4', not {dtype!r}")
    if dtype not in _ITEM_SIZES:
        raise error(f"unknown element type {dtype!r}; use one of {', '.join(_ITEM_SIZES)}")
    return _ITEM_SIZES[dtype]


def _count(value: SupportsIndex, what: str) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{what} must be an integer, not {value!r}") from None
    if not 0 <= count < 2**63:
        raise ValueError(f"{what} must be at least 0 and below 2**63, not {count}")
    return count


class LocalAccessor(LocalArgument):
    """A kernel argument that gives each work group scratch memory of a type and a shape.

    On OpenCL it is passed to a `local` pointer parameter. On CUDA it sets the size of the kernel's
    `extern __shared__` array, and matches no parameter.

    Parameters
    ----------
    dtype : str
        The element type: "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4" or "f8".
    shape : list or tuple of int
        1 to 3 dimensions.

    Raises
    ------
    ValueError
        If the type is unknown, or the shape has a negative size or another number of dimensions.
    TypeError
        If `dtype` is not a string, or `shape` is not a list or a tuple of integers.

    Examples
    --------
    >>> usmem.LocalAccessor("f4", (16, 16)).nbytes
    1024
    """

    def __init__(self, dtype: _ItemType, shape: Sequence[SupportsIndex]) -> None:
        if not isinstance(shape, (list, tuple)):
            raise TypeError(f"the shape must be a list or a tuple, not {shape!r}")
        if not 1 <= len(shape) <= 3:
            raise ValueError(f"the shape must have 1 to 3 dimensions, not {len(shape)}")
        self.dtype = dtype
        self.shape = tuple(_count(extent, "each extent") for extent in shape)
        super().__init__(_count(_item_size(dtype, ValueError) * math.prod(self.shape), "the size"))

    def __repr__(self) -> str:
        return f"LocalAccessor({self.dtype!r}, {self.shape})"


class WorkGroupMemory(LocalArgument):
    """A kernel argument that gives each work group scratch memory of a size.

    On OpenCL it is passed to a `local` pointer parameter. On CUDA it sets the size of the kernel's
    `extern __shared__` array, and matches no parameter.

    Parameters
    ----------
    *args
        Either `(nbytes)`, or `(dtype, count)` with a type that `LocalAccessor` takes.

    Raises
    ------
    TypeError
        If the arguments are of neither form, or the type is unknown.
    ValueError
        If the size is negative.

    Examples
    --------
    >>> usmem.WorkGroupMemory(1024).nbytes == usmem.WorkGroupMemory("f4", 256).nbytes
    True
    """

    def __init__(self, *args: Any) -> None:
        if len(args) == 1:
            nbytes = args[0]
        elif len(args) == 2:
            nbytes = _item_size(args[0], TypeError) * _count(args[1], "the count")
        else:
            raise TypeError(f"give (nbytes) or (dtype, count), not {len(args)} arguments")
        super().__init__(_count(nbytes, "the size"))

    def __repr__(self) -> str:
        return f"WorkGroupMemory({self.nbytes})"

    @staticmethod
    def is_available() -> bool:
        """Returns True. In dpctl, the answer depends on how it was compiled."""
        return True


class RawKernelArg(ValueArgument):
    """A kernel argument that is passed by value as plain bytes, such as a struct.

    The bytes are copied now, so later changes to their source do not reach the kernel.

    Parameters
    ----------
    *args
        Either `(buffer)`, for any object with the buffer protocol, or `(size, address)`, for up to
        1 MiB of host memory. usmem cannot check that an address is valid.

    Raises
    ------
    TypeError
        If the arguments are of neither form.
    ValueError
        If there are no bytes, the address is 0, or `size` is negative or too large.

    Examples
    --------
    >>> import struct
    >>> count_and_scale = usmem.RawKernelArg(struct.pack("if", 1024, 0.5))
    """

    def __init__(self, *args: Any) -> None:
        if len(args) == 1:
            value = memoryview(args[0]).tobytes()
        elif len(args) == 2:
            size, address = _count(args[0], "the size"), _count(args[1], "the address")
            if address == 0 or size > _LARGEST_VALUE:
                raise ValueError(f"no value is {size} bytes at {address:#x}; give (size, address)")
            value = ctypes.string_at(address, size)
        else:
            raise TypeError(f"give (buffer) or (size, address), not {len(args)} arguments")
        if not value:
            raise ValueError("a kernel argument must have at least one byte")
        super().__init__(value)

    @staticmethod
    def is_available() -> bool:
        """Returns True. In dpctl, the answer depends on how it was compiled."""
        return True


def __dir__() -> list[str]:
    return __all__

"""Programs and kernels: OpenCL C and SPIR-V on OpenCL devices, CUDA C++ and PTX on CUDA."""

import ctypes
import math
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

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
    """Work-group memory for a `local` parameter, as an element type and 1 to 3 dimensions."""

    def __init__(self, dtype: str, shape: Sequence[SupportsIndex]) -> None:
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
    """Work-group memory for a `local` parameter: `(nbytes)` or `(dtype, count)`."""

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
        return True


class RawKernelArg(ValueArgument):
    """Bytes that are passed by value, copied now: `(buffer)` or `(size, address)`."""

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
        return True

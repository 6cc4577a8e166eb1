"""Programs under the names of dpctl's development branch, which calls them kernel bundles."""

import ctypes
import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex

from usmem import _usmem
from usmem._usmem import Program, ProgramCompilationError, Queue
from usmem.program.utils import _with_defaults

_LARGEST_CONSTANT = 1 << 20


class SpecializationConstant:
    """A value for the constant `spec_id` of a SPIR-V module.

    It is `(spec_id, value)` for a buffer or a NumPy scalar, `(spec_id, dtype, value)`, or
    `(spec_id, nbytes, address)`. A buffer is read when the program is built, and an address now.
    Raises TypeError for a value that is not numeric, and ValueError for a bad id or address.

    >>> SpecializationConstant(0, "u4", 16).size
    4
    """

    def __init__(self, spec_id: SupportsIndex, *args: Any) -> None:
        import numpy as np

        self._id = operator.index(spec_id)
        if not 0 <= self._id < 2**32:
            raise ValueError(f"spec_id must be at least 0 and below 2**32, not {self._id}")
        match args:
            case (bytes() as value,):
                self._value = np.frombuffer(value, "u1")
            case (value,):
                self._value = np.asarray(value)
            case (str() as dtype, value):
                self._value = np.asarray(value, dtype)
            case (int() | np.integer() as size, int() | np.integer() as address):
                if address <= 0 or not 0 < size <= _LARGEST_CONSTANT:
                    raise ValueError(f"no value is {size} bytes at {address:#x}")
                self._value = np.frombuffer(ctypes.string_at(int(address), int(size)), "u1")
            case _:
                raise TypeError(
                    "give (spec_id, value), (spec_id, dtype, value) or (spec_id, nbytes, address)"
                )
        if self._value.dtype.kind not in "biufcV" or self._value.dtype.hasobject:
            raise TypeError(f"a constant is a number or bytes, not of type {self._value.dtype}")

    @property
    def id(self) -> int:
        return self._id

    @property
    def size(self) -> int:
        """In bytes."""
        return self._value.nbytes

    def _bytes(self) -> bytes:
        return self._value.astype(self._value.dtype.newbyteorder("<")).tobytes()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SpecializationConstant):
            return NotImplemented
        return (self.id, self._bytes()) == (other.id, other._bytes())

    def __repr__(self) -> str:
        return f"SpecializationConstant({self.id})"


def create_kernel_bundle_from_spirv(
    q: Queue,
    IL: bytes | bytearray | memoryview,
    copts: str = "",
    specializations: Iterable[SpecializationConstant] | None = None,
) -> Program:
    """Builds the SPIR-V module `IL` for the queue `q`, with the compiler's options `copts`.

    `specializations` gives values to its constants. Raises ValueError for a constant that the
    module lacks or that has another size, and SyclKernelBundleCompilationError if the build fails.

    >>> tile = SpecializationConstant(0, "u4", 16)
    >>> bundle = create_kernel_bundle_from_spirv(queue, module, specializations=[tile])
    """
    values = {}
    for constant in specializations or ():
        if not isinstance(constant, SpecializationConstant):
            raise TypeError(f"expected a SpecializationConstant, not {constant!r}")
        values[constant.id] = constant._bytes()
    module = _with_defaults(memoryview(IL).tobytes(), values) if values else IL
    return _usmem.create_program_from_spirv(q, module, copts)


def is_sycl_source_compilation_available() -> bool:
    """Whether any device can build SYCL source. `Device.can_compile("sycl")` tells of one.

    >>> is_sycl_source_compilation_available()
    False
    """
    return any(device.can_compile("sycl") for device in _usmem._all_devices(""))


def _field(tag: str, text: str, what: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a string, not {text!r}")
    if "\0" in text:
        raise ValueError(f"{what} cannot hold a null character")
    return f"{tag}{text}\0"


def _listed(items: Sequence[Any] | None, what: str) -> Sequence[Any]:
    if isinstance(items, str):
        raise TypeError(f"{what} must be a list, not the string {items!r}")
    return items or ()


def create_kernel_bundle_from_sycl_source(
    q: Queue,
    source: str,
    headers: Sequence[tuple[str, str]] | None = None,
    registered_names: Sequence[str] | None = None,
    copts: Sequence[str] | None = None,
) -> Program:
    """Builds `source`, which holds SYCL free-function kernels, for the queue `q`.

    `headers` holds the name and text of each file that it includes, `registered_names` the kernels
    that are not `extern "C"`, such as "add<float>", and `copts` the compiler's options. Raises
    SyclKernelBundleCompilationError with the compiler's log, or if the device builds no SYCL.

    >>> bundle = create_kernel_bundle_from_sycl_source(queue, source, registered_names=["add<int>"])
    >>> kernel = bundle.get_sycl_kernel("add<int>")
    """
    if not isinstance(q, Queue):
        raise TypeError(f"a program is built for a Queue, not {q!r}")
    # <usmem/backend.h> gives the form.
    fields = [_field("s", source, "source")]
    for name, text in _listed(headers, "headers"):
        fields += [_field("h", name, "a header's name"), _field("t", text, "a header's text")]
    fields += [
        _field("n", name, "a name") for name in _listed(registered_names, "registered_names")
    ]
    fields += [_field("o", option, "an option") for option in _listed(copts, "copts")]
    if not q.device.can_compile("sycl"):
        raise ProgramCompilationError(
            f"{q.device!r} cannot build SYCL source; that needs a device of the SYCL plug-in with "
            "OpenCL beneath it, and the SYCL runtime's own compiler, libsycl-jit"
        )
    return _usmem._create_program_from_sycl_source(q, "".join(fields))

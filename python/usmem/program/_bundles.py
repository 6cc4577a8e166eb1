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
    """A value for one of a SPIR-V module's constants, for `create_kernel_bundle_from_spirv`.

    Parameters
    ----------
    spec_id : int
        The constant's id. `usmem.program.utils.parse_spirv_specializations` lists a module's.
    *args
        One of `(value)`, for a NumPy scalar or a buffer; `(dtype, value)`, with the type as a
        string; and `(nbytes, address)`. A buffer is read when the program is built, and an address
        is read now.

    Raises
    ------
    TypeError
        If the arguments are of none of these forms, or the value is neither a number nor bytes.
    ValueError
        If the id does not fit 32 unsigned bits, or the address or its size is impossible.

    Examples
    --------
    >>> tile = usmem.program.SpecializationConstant(0, "u4", 16)
    >>> tile.id, tile.size
    (0, 4)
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
        """The constant's id in the module."""
        return self._id

    @property
    def size(self) -> int:
        """The size of the value, in bytes."""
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
    """Builds a SPIR-V module, with values for its specialization constants.

    Parameters
    ----------
    q : Queue
        The program runs on any queue with this one's context and device.
    IL : bytes-like
        The module, such as the contents of a .spv file.
    copts : str, default ""
        Options for the compiler.
    specializations : iterable of SpecializationConstant, optional
        Values for the module's constants. The other constants keep their defaults.

    Returns
    -------
    Program

    Raises
    ------
    ValueError
        If the module lacks one of the constants, or has it in another size.
    TypeError
        If a specialization is not a `SpecializationConstant`.
    ProgramCompilationError
        If the build fails, or the device takes no SPIR-V.

    Examples
    --------
    >>> from usmem.program import SpecializationConstant, create_kernel_bundle_from_spirv
    >>> module = bytes.fromhex(  # one 32-bit constant, with the id 0, and an empty kernel "k"
    ...     "03022307 00000100 00000000 07000000 00000000 11000200 04000000 11000200 06000000"
    ...     "0e000300 02000000 02000000 0f000400 06000000 05000000 6b000000 47000400 02000000"
    ...     "01000000 00000000 15000400 01000000 20000000 00000000 32000400 01000000 02000000"
    ...     "08000000 13000200 03000000 21000300 04000000 03000000 36000500 03000000 05000000"
    ...     "00000000 04000000 f8000200 06000000 fd000100 38000100"
    ... )
    >>> tile = SpecializationConstant(0, "u4", 16)
    >>> device = next(d for d in usmem.get_devices() if d.can_compile("spirv"))  # needs: spirv
    >>> program = create_kernel_bundle_from_spirv(usmem.Queue(device), module, "", [tile])
    >>> program.has_kernel("k")
    True
    """
    values = {}
    for constant in specializations or ():
        if not isinstance(constant, SpecializationConstant):
            raise TypeError(f"expected a SpecializationConstant, not {constant!r}")
        values[constant.id] = constant._bytes()
    module = _with_defaults(memoryview(IL).tobytes(), values) if values else IL
    return _usmem.create_program_from_spirv(q, module, copts)


def is_sycl_source_compilation_available() -> bool:
    """Returns whether any device can build SYCL source. `Device.can_compile` tells of one.

    That takes a device of the SYCL plug-in with OpenCL beneath it, and the SYCL runtime's own
    compiler, libsycl-jit.

    Examples
    --------
    >>> language = "sycl" if usmem.program.is_sycl_source_compilation_available() else "opencl"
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
    """Builds SYCL source that holds free-function kernels.

    Parameters
    ----------
    q : Queue
        The program runs on any queue with this one's context and device.
    source : str
        The C++ text.
    headers : sequence of (str, str), optional
        The name and the text of each file that it includes.
    registered_names : sequence of str, optional
        The kernels that are not `extern "C"`, such as "add<float>". Ask for them by these names.
    copts : sequence of str, optional
        Options for the compiler.

    Returns
    -------
    Program

    Raises
    ------
    ProgramCompilationError
        If the build fails, with the compiler's log; or if the device cannot build SYCL.
    TypeError
        If `q` is not a `Queue`, or one string is given in place of a sequence.
    ValueError
        If a string holds a null character.

    Examples
    --------
    >>> device = next(d for d in usmem.get_devices() if d.can_compile("sycl"))  # needs: sycl
    >>> source = '''
    ... #include <sycl/sycl.hpp>
    ... namespace experimental = sycl::ext::oneapi::experimental;
    ... extern "C" SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((experimental::nd_range_kernel<1>))
    ... void clear(int* x) { *x = 0; }
    ... '''
    >>> program = usmem.program.create_kernel_bundle_from_sycl_source(usmem.Queue(device), source)
    >>> program.has_kernel("clear")
    True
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

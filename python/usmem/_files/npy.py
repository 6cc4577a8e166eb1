"""The header of a .npy file, or of a member of a .npz file."""

import io
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from usmem._files.entry import Entry
from usmem._files.refusal import MAX_NPY_HEADER_BYTES, Malformed, element_count, quoted, wrong_size
from usmem._usmem import OpenFile

MAGIC = b"\x93NUMPY"


def _why_not_numbers(dtype: np.dtype[Any]) -> str | None:
    if dtype.hasobject:
        return "holds Python objects as a pickle, and usmem never unpickles"
    if dtype.names is not None:
        return f"holds records with the fields {quoted(dtype.names)}; save each field as an array"
    if dtype.kind == "V":
        return (
            f"holds raw {dtype.itemsize}-byte elements ({dtype.str}), whose type NumPy did not "
            "record; save bfloat16 and float8 as safetensors"
        )
    if dtype.kind not in "biufc" or dtype.char in "gG":
        kinds = {"S": "strings", "U": "strings", "M": "dates", "m": "times"}
        return f"holds {kinds.get(dtype.kind, 'elements')} of the type {dtype}, which usmem lacks"
    return None


def _parse(text: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    # NumPy reads Python 2's `(2L, 3L)` too, but warns.
    stream = io.BytesIO(len(text).to_bytes(4, "little") + re.sub(rb"(?<=\d)L", b" ", text))
    try:
        # Versions differ only in the length's width, and in the encoding of records' names.
        return npy_format.read_array_header_2_0(stream)
    except Exception as error:  # Python's parser raises many kinds, even MemoryError.
        if re.search(rb"'[<|>]f1'", text):
            raise Malformed(
                "its type '<f1' is some float8, and NumPy did not record which; "
                "save float8 as safetensors"
            ) from None
        cause = str(error).partition(": <")[0][:200] or "it is nested too deeply"
        raise Malformed(f"its .npy header is not valid: {cause}") from None


def read_header(read: Callable[[int, int], bytes], size: int, file: OpenFile, what: str) -> Entry:
    """`read` takes an offset and a count, and is called in order. `what` names the array."""
    major, minor = read(0, 8)[6:]
    if (major, minor) not in ((1, 0), (2, 0), (3, 0)):
        raise Malformed(f"it is of .npy version {major}.{minor}, and usmem reads 1.0, 2.0 and 3.0")
    start = 10 if major == 1 else 12
    length = int.from_bytes(read(8, start - 8), "little")
    if length > MAX_NPY_HEADER_BYTES:
        raise Malformed(
            f"its header claims {length} bytes, and the limit is {MAX_NPY_HEADER_BYTES}"
        )
    shape, fortran, dtype = _parse(read(start, length))
    start += length
    count = element_count(shape)
    nbytes = size - start if dtype.hasobject else count * dtype.itemsize
    if start + nbytes > size:
        raise wrong_size(start + nbytes, size)
    why_not = _why_not_numbers(dtype)
    problem = None if why_not is None else f"{what} {why_not}"
    return Entry(file, start, nbytes, shape, dtype.name, dtype.str, fortran, problem)


def make_header(shape: tuple[int, ...], dtype: str, fortran: bool) -> bytes:
    stream = io.BytesIO()
    fields = {"descr": np.dtype(dtype).str, "fortran_order": fortran, "shape": shape}
    npy_format.write_array_header_1_0(stream, fields)
    return stream.getvalue()

"""The arrays of a save, checked before anything is written."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from usmem import _usmem
from usmem._files import safetensors
from usmem._files.chunked import as_pieces
from usmem._files.collector import collector_paused
from usmem._files.entry import is_floating
from usmem._files.moving import is_fortran
from usmem._files.pieces import Pieces
from usmem._files.recognition import Format
from usmem._files.refusal import quoted
from usmem._usmem import Array, FileArray

if TYPE_CHECKING:
    from usmem.typing import DTypeLike


@dataclass(slots=True)
class Outgoing:
    name: str
    source: Array | FileArray | Pieces
    shape: tuple[int, ...]
    # As it will be in the file.
    type_name: str
    dtype: str
    itemsize: int
    nbytes: int
    fortran: bool


@functools.cache
def _type_name(dtype: np.dtype[Any]) -> str:
    return _usmem.asarray(np.empty(0, dtype)).dtype_name


def _source(value: Any) -> Array | FileArray | Pieces:
    if isinstance(value, (Array, FileArray, Pieces)):
        return value
    if value is None or isinstance(value, (Mapping, str)):
        raise TypeError(f"it is a {type(value).__name__}, not an array")
    if getattr(value, "requires_grad", False):
        value = value.detach()
    try:
        return _usmem.asarray(value, copy=False)
    except _usmem.CopyRequiredError:
        return as_pieces(value) or _usmem.asarray(value)


def _outgoing(
    name: str,
    value: Any,
    cast: np.dtype[Any] | None,
    format: Format,
    casts_all: bool,
    to_float32: str,
) -> Outgoing:
    source = _source(value)
    dtype = source.dtype
    type_name = _type_name(dtype)
    if cast is not None and (casts_all or is_floating(type_name)):
        if dtype.kind == "c" and cast.kind != "c":
            raise TypeError(f"{type_name} cannot become {_type_name(cast)}, which is real")
        dtype, type_name = cast, _type_name(cast)
    if format in ("npy", "npz"):
        if type_name.startswith(("bfloat", "float8")):
            raise TypeError(
                f"a .{format} file has no name for {type_name}; save it as .safetensors, or pass "
                f"{to_float32}"
            )
        spelling = dtype.str
        fortran = source.fortran if isinstance(source, Pieces) else is_fortran(source)
    elif type_name in safetensors.CODES:
        spelling, fortran = type_name, False
    else:
        other = "save it as .npz" if type_name == "complex128" else f"pass {to_float32}"
        raise TypeError(f"safetensors has no type for {type_name}; {other}")
    nbytes = math.prod(source.shape) * dtype.itemsize
    return Outgoing(
        name, source, source.shape, type_name, spelling, dtype.itemsize, nbytes, fortran
    )


def _check_text(text: Any, what: str) -> None:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a string, not {quoted(text)}")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError(f"{what} {quoted(text)} has a lone surrogate, so it is not text") from None


def _check_name(name: Any, format: Format) -> None:
    _check_text(name, "an array's name")
    if format == "npz":
        if "\0" in name or len(f"{name}.npy".encode()) > 0xFFFF:
            raise ValueError(
                f"{quoted(name)} cannot name a member of a ZIP archive, which takes 65,535 bytes "
                "and no NUL; save it as .safetensors"
            )
    elif name == safetensors.METADATA_KEY:
        raise ValueError(f"safetensors keeps the name {name!r} for itself; rename that array")


def checked_metadata(metadata: Mapping[str, str] | None, format: Format) -> dict[str, str]:
    if metadata is None:
        return {}
    if not isinstance(metadata, Mapping):
        raise TypeError(f"'metadata' must map strings to strings, not be {quoted(metadata)}")
    if metadata and format in ("npy", "npz"):
        raise ValueError(f"a .{format} file holds no metadata; save it as .safetensors")
    for key, text in metadata.items():
        _check_text(key, "a key of 'metadata'")
        _check_text(text, f"the metadata under {quoted(key)}")
    return dict(metadata)


@collector_paused()
def checked_arrays(
    data: Any,
    dtype: "DTypeLike | None",
    format: Format,
    casts_all: bool,
    to_float32: str = "dtype='float32'",
) -> list[Outgoing]:
    """Without `casts_all`, `dtype` applies to floating arrays only.

    `to_float32` is how the caller's user asks for that cast, for the advice in errors.
    """
    cast = None if dtype is None else _usmem.asarray(b"", dtype=dtype).dtype
    if format == "npy":
        if isinstance(data, Mapping):
            raise TypeError("a .npy file holds one array; save a mapping as .safetensors or .npz")
        return [_outgoing("", data, cast, format, casts_all, to_float32)]
    if not isinstance(data, Mapping):
        is_model = hasattr(data, "state_dict")
        remedy = "its state_dict()" if is_model else "{'name': array}, or save it as .npy"
        raise TypeError(
            f"this format holds a mapping of names to arrays, not a {type(data).__name__}; "
            f"pass {remedy}"
        )
    arrays = []
    for name, value in data.items():
        _check_name(name, format)
        try:
            arrays.append(_outgoing(name, value, cast, format, casts_all, to_float32))
        except (TypeError, ValueError, BufferError) as error:
            kind = next(k for k in (TypeError, ValueError, BufferError) if isinstance(error, k))
            raise kind(f"cannot save {quoted(name)}: {error}") from None
    return arrays

"""Reads the specialization constants of a SPIR-V module: values that are set when it is built."""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

__all__ = ["SpecializationConstantInfo", "parse_spirv_specializations"]

_MAGIC = b"\x03\x02\x23\x07"
_HEADER_SIZE = 20
# Opcodes, and the decoration that gives a constant its id, from the SPIR-V specification.
_NAME, _BOOL, _INT, _FLOAT, _TRUE, _FALSE, _CONSTANT, _DECORATE = 5, 20, 21, 22, 48, 49, 50, 71
_SPEC_ID = 1
_FEWEST_OPERANDS = {
    _NAME: 2,
    _BOOL: 1,
    _INT: 3,
    _FLOAT: 2,
    _TRUE: 2,
    _FALSE: 2,
    _CONSTANT: 3,
    _DECORATE: 2,
}
_STRUCT_CODES = {
    **{f"i{struct.calcsize(code)}": code for code in "bhiq"},
    **{f"u{struct.calcsize(code)}": code for code in "BHIQ"},
    **{f"f{struct.calcsize(code)}": code for code in "efd"},
}


@dataclass(frozen=True)
class SpecializationConstantInfo:
    """One constant of a SPIR-V module, as `parse_spirv_specializations` describes it.

    Attributes
    ----------
    spec_id : int
        Its id, for `SpecializationConstant`.
    dtype : str
        Its type, such as "u4" or "f8", or "?" for a Boolean. Compilers write most integers as
        unsigned.
    name : str
        Its name, or `unnamed_spec_const_ID` if the module gives none.
    itemsize : int
        Its size in bytes.
    default_value : int, float or bool
        The value that it has unless another is given.

    Examples
    --------
    >>> tile = usmem.program.SpecializationConstantInfo(0, "u4", "TILE", 4, 8)
    >>> usmem.program.SpecializationConstant(tile.spec_id, tile.dtype, 16).size == tile.itemsize
    True
    """

    spec_id: int
    dtype: str
    name: str
    itemsize: int
    default_value: int | float | bool | None


def _instructions(module: bytes) -> Iterator[tuple[int, int, tuple[int, ...]]]:
    """The byte offset, opcode and operands of each instruction that tells of a constant."""
    if not module.startswith(_MAGIC) or len(module) < _HEADER_SIZE or len(module) % 4:
        raise ValueError(
            f"these {len(module)} bytes are not a SPIR-V module, "
            "which is whole 32-bit words that begin with 0x07230203"
        )
    offset = _HEADER_SIZE
    while offset < len(module):
        opcode, words = struct.unpack_from("<HH", module, offset)
        if words <= _FEWEST_OPERANDS.get(opcode, 0) or offset + 4 * words > len(module):
            raise ValueError(f"the SPIR-V instruction at byte {offset} is damaged or cut short")
        if opcode in _FEWEST_OPERANDS:
            yield offset, opcode, struct.unpack_from(f"<{words - 1}I", module, offset + 4)
        offset += 4 * words


def _constants(module: bytes) -> Iterator[tuple[int, SpecializationConstantInfo]]:
    """Each constant with the offset of its instruction. An id may come more than once."""
    names: dict[int, str] = {}
    ids: dict[int, int] = {}
    dtypes: dict[int, str] = {}
    # A module gives its names, decorations and types before its constants.
    for offset, opcode, (first, *rest) in _instructions(module):
        if opcode == _NAME:
            text = struct.pack(f"<{len(rest)}I", *rest).partition(b"\0")[0]
            names[first] = text.decode(errors="replace")
        elif opcode == _DECORATE:
            if rest[0] == _SPEC_ID and len(rest) == 2:
                ids[first] = rest[1]
        elif opcode == _BOOL:
            dtypes[first] = "?"
        elif opcode in (_INT, _FLOAT):
            dtypes[first] = f"{'f' if opcode == _FLOAT else 'i' if rest[1] else 'u'}{rest[0] // 8}"
        elif (result := rest[0]) in ids:
            dtype, size, value = dtypes.get(first, ""), 1, opcode == _TRUE
            if opcode == _CONSTANT:
                if dtype not in _STRUCT_CODES or (size := int(dtype[1:])) > 4 * len(rest[1:]):
                    raise ValueError(f"the SPIR-V constant at byte {offset} is of no known type")
                (value,) = struct.unpack_from(f"<{_STRUCT_CODES[dtype]}", module, offset + 12)
            elif dtype != "?":
                raise ValueError(f"the SPIR-V truth value at byte {offset} is of another type")
            name = names.get(result, f"unnamed_spec_const_{ids[result]}")
            yield offset, SpecializationConstantInfo(ids[result], dtype, name, size, value)


def parse_spirv_specializations(
    spv_bytes: bytes | bytearray | memoryview,
) -> tuple[SpecializationConstantInfo, ...]:
    """Lists the specialization constants of a SPIR-V module. It needs no device.

    Parameters
    ----------
    spv_bytes : bytes-like
        The module, such as the contents of a .spv file.

    Returns
    -------
    tuple of SpecializationConstantInfo
        In the order of their ids.

    Raises
    ------
    ValueError
        If the bytes are not SPIR-V, or are damaged.

    Examples
    --------
    >>> module = bytes.fromhex(  # a header, and one 32-bit constant
    ...     "03022307 00000100 00000000 03000000 00000000 47000400 02000000 01000000 00000000"
    ...     "15000400 01000000 20000000 00000000 32000400 01000000 02000000 08000000"
    ... )
    >>> (constant,) = usmem.program.utils.parse_spirv_specializations(module)
    >>> constant.spec_id, constant.dtype, constant.default_value
    (0, 'u4', 8)
    """
    by_id: dict[int, SpecializationConstantInfo] = {}
    for _, constant in _constants(memoryview(spv_bytes).tobytes()):
        by_id.setdefault(constant.spec_id, constant)
    return tuple(by_id[spec_id] for spec_id in sorted(by_id))


def _with_defaults(module: bytes, values: Mapping[int, bytes]) -> bytes:
    """The module with these values as its constants' defaults, which every driver then uses."""
    result = bytearray(module)
    constants = list(_constants(module))
    known = {constant.spec_id for _, constant in constants}
    if unknown := values.keys() - known:
        raise ValueError(
            f"the module has no specialization constant {min(unknown)}; it has {sorted(known)}"
        )
    for offset, constant in constants:
        value = values.get(constant.spec_id)
        if value is None:
            continue
        if len(value) != constant.itemsize:
            raise ValueError(
                f"specialization constant {constant.spec_id} is a {constant.dtype!r} of "
                f"{constant.itemsize} bytes, and was given {len(value)}; name its type, as in "
                f"SpecializationConstant({constant.spec_id}, {constant.dtype!r}, value)"
            )
        if constant.dtype == "?":
            struct.pack_into("<H", result, offset, _TRUE if value[0] else _FALSE)
        else:
            # A literal fills whole words, with its sign if it has one.
            padding = b"\xff" if constant.dtype[0] == "i" and value[-1] > 127 else b"\0"
            literal = value.ljust(4, padding)
            result[offset + 12 : offset + 12 + len(literal)] = literal
    return bytes(result)


def __dir__() -> list[str]:
    return __all__

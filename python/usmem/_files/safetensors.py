"""The header of a .safetensors file."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from usmem._files.entry import Entry
from usmem._files.refusal import MAX_HEADER_BYTES, Malformed, element_count, quoted, wrong_size
from usmem._files.source import Source
from usmem._files.strict_json import Pairs, parse_object, without_repeats

METADATA_KEY = "__metadata__"

# The format's code for each type: our name for it, if we have it, and its bits.
_TYPES: dict[str, tuple[str | None, int]] = {
    "BOOL": ("bool", 8),
    **{f"I{bits}": (f"int{bits}", bits) for bits in (8, 16, 32, 64)},
    **{f"U{bits}": (f"uint{bits}", bits) for bits in (8, 16, 32, 64)},
    **{f"F{bits}": (f"float{bits}", bits) for bits in (16, 32, 64)},
    "BF16": ("bfloat16", 16),
    "C64": ("complex64", 64),
    "F8_E4M3": ("float8_e4m3fn", 8),
    "F8_E4M3FNUZ": ("float8_e4m3fnuz", 8),
    "F8_E5M2": ("float8_e5m2", 8),
    "F8_E5M2FNUZ": ("float8_e5m2fnuz", 8),
    "F8_E8M0": ("float8_e8m0fnu", 8),
    "F4": (None, 4),
    "F6_E2M3": (None, 6),
    "F6_E3M2": (None, 6),
}
CODES = {name: code for code, (name, _) in _TYPES.items() if name is not None}
_READABLE = frozenset(CODES.values())


def _entry(source: Source, data_start: int, fields: Any) -> Entry:
    try:
        code, shape, offsets = fields["dtype"], fields["shape"], fields["data_offsets"]
    except KeyError as error:
        raise Malformed(f"it has no {error}") from None
    except TypeError:
        raise Malformed(f"it must be a JSON object, not {quoted(fields)}") from None
    if type(code) is not str:
        raise Malformed(f"its 'dtype' must be a string, not {quoted(code)}")
    if type(shape) is not list:
        raise Malformed(f"its 'shape' must be a list, not {quoted(shape)}")
    count = element_count(shape)
    begin, end = offsets if type(offsets) is list and len(offsets) == 2 else (None, None)
    if type(begin) is not int or type(end) is not int or not 0 <= begin <= end < 1 << 63:
        raise Malformed(f"its 'data_offsets' must be a begin and an end, not {quoted(offsets)}")
    ours, bits = _TYPES.get(code, (None, 0))
    if bits and count * bits != 8 * (end - begin):
        needed = count * bits // 8 if count * bits % 8 == 0 else count * bits / 8
        raise Malformed(
            f"{code} of shape {shape} takes {needed} bytes, but its 'data_offsets' {offsets} "
            f"span {end - begin}"
        )
    type_name = ours or code
    return Entry(source.file, data_start + begin, end - begin, tuple(shape), type_name, type_name)


def _check_tiling(entries: dict[str, Entry], data_start: int, size: int) -> None:
    def name_of(entry: Entry | None) -> str:
        return quoted(next(name for name, other in entries.items() if other is entry))

    reached, last = data_start, None
    # An empty tensor goes before the one that begins at its offset.
    for entry in sorted(entries.values(), key=lambda x: 2 * x.offset + (x.nbytes > 0)):
        if entry.offset < reached:
            raise Malformed(f"the tensors {name_of(last)} and {name_of(entry)} overlap")
        if entry.offset > reached:
            raise Malformed(
                f"there is a hole of {entry.offset - reached} bytes before tensor {name_of(entry)}"
            )
        reached, last = entry.offset + entry.nbytes, entry
    if reached != size:
        raise wrong_size(reached, size)


def _metadata(value: Any) -> dict[str, str]:
    if value is None:
        return {}
    if type(value) is not dict or not all(type(text) is str for text in value.values()):
        found = "a tensor" if type(value) is Entry else quoted(value)
        raise Malformed(f"its {METADATA_KEY} must map strings to strings, but is {found}")
    return value


def read_header(source: Source) -> tuple[dict[str, Entry], dict[str, str]]:
    """The tensors, in the header's order, and the metadata."""
    length = int.from_bytes(source.read(0, 8), "little")
    if length > MAX_HEADER_BYTES:
        raise Malformed(f"its header claims {length} bytes, and the limit is {MAX_HEADER_BYTES}")
    data_start = 8 + length

    def make_object(pairs: Pairs) -> Entry | dict[str, Any]:
        """The usual description becomes an entry at once, so that its parts never pile up."""
        fields = without_repeats(pairs)
        try:
            is_usual = fields.get("dtype") in _READABLE
            return _entry(source, data_start, fields) if is_usual else fields
        except (Malformed, TypeError):
            return fields

    header = parse_object(source.read(8, length), "its header", make_object)
    metadata = _metadata(header.pop(METADATA_KEY, None))
    for name, fields in header.items():
        if type(fields) is not Entry:
            # It is faulty, or of a type that we lack, and only now is its name known.
            try:
                entry = header[name] = _entry(source, data_start, fields)
            except Malformed as error:
                raise Malformed(f"tensor {quoted(name)} is not valid: {error}") from None
            entry.problem = (
                f"tensor {quoted(name)} has the type {quoted(entry.type_name)}, which usmem lacks; "
                "usmem.open_file reads the other tensors"
            )
    _check_tiling(header, data_start, source.size)
    return header, metadata


def make_header(
    tensors: Iterable[tuple[str, str, tuple[int, ...], int, int]], metadata: Mapping[str, str]
) -> bytes:
    """All that precedes the data. A tensor is its name, type, shape, begin and end."""
    header: dict[str, Any] = {METADATA_KEY: dict(metadata)} if metadata else {}
    for name, type_name, shape, begin, end in tensors:
        header[name] = {"dtype": CODES[type_name], "shape": shape, "data_offsets": (begin, end)}
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    if len(text) > MAX_HEADER_BYTES:
        raise ValueError(
            f"the names and metadata take {len(text)} bytes, and a safetensors header holds "
            f"{MAX_HEADER_BYTES}; save less metadata, or pass 'max_shard_bytes'"
        )
    return len(text).to_bytes(8, "little") + text

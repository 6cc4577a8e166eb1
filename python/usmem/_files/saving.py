"""save."""

from __future__ import annotations

import errno
import operator
import os
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from usmem._files import writers
from usmem._files.atomic import replace_file
from usmem._files.index import make_index
from usmem._files.moving import progress_bar
from usmem._files.outgoing import Outgoing, checked_arrays, checked_metadata
from usmem._files.recognition import INDEX_SUFFIX, SUFFIXES, Format
from usmem._files.shard_set import replace_shards

if TYPE_CHECKING:
    from usmem.typing import DTypeLike


def format_to_write(path: str, is_sharded: bool) -> Format:
    if not path:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    named = next((SUFFIXES[suffix] for suffix in SUFFIXES if path.lower().endswith(suffix)), None)
    if is_sharded and named is not None and not os.path.isdir(path):
        raise ValueError(
            f"cannot save {path!r} in shards: with 'max_shard_bytes' the path is a folder, and "
            "this is a file's name"
        )
    if is_sharded:
        return "sharded"
    if named is None:
        raise ValueError(
            f"cannot tell which format to save {path!r} in: end its name in .npy, .npz or "
            ".safetensors, or pass 'max_shard_bytes' to fill a folder with shards"
        )
    return named


def _shard_limit(given: int) -> int:
    if isinstance(given, bool) or not hasattr(given, "__index__"):
        raise TypeError(f"'max_shard_bytes' must be a whole number of bytes, not {given!r}")
    if given < 1:
        raise ValueError(f"'max_shard_bytes' must be at least 1, not {given}")
    return operator.index(given)


def _in_shards(arrays: list[Outgoing], limit: int) -> list[list[Outgoing]]:
    shards: list[list[Outgoing]] = []
    room = -1
    for array in arrays:
        if array.nbytes > room:
            shards.append([])
            room = limit
        shards[-1].append(array)
        room -= array.nbytes
    return shards


def folder_and_index(path: str) -> tuple[str, str]:
    if not path.lower().endswith(INDEX_SUFFIX):
        return path, f"model{INDEX_SUFFIX}"
    folder, name = os.path.split(path)
    return folder or ".", name


def write(
    path: str,
    format: Format,
    arrays: list[Outgoing],
    metadata: Mapping[str, str],
    shard_bytes: int | None,
    sync: bool,
    progress: bool,
) -> None:
    total = sum(array.nbytes for array in arrays)
    with progress_bar(progress, f"Saving {os.path.basename(path) or path}", total) as advance:
        if shard_bytes is not None:
            shards = _in_shards(arrays, shard_bytes)

            def index_for(names: list[str]) -> bytes:
                pairs = zip(names, shards, strict=True)
                shard_of = {array.name: name for name, shard in pairs for array in shard}
                return make_index(shard_of, total, metadata)

            fills = [
                partial(writers.safetensors_writer(s, metadata), path, advance) for s in shards
            ]
            replace_shards(*folder_and_index(path), fills, index_for, sync)
        elif format == "npz":
            replace_file(path, partial(writers.write_npz, arrays, path, advance), sync)
        elif format == "npy":
            replace_file(path, partial(writers.npy_writer(arrays[0]), path, advance), sync)
        else:
            writer = writers.safetensors_writer(arrays, metadata)
            replace_file(path, partial(writer, path, advance), sync)


def save(
    path: str | os.PathLike[str],
    data: object,
    *,
    dtype: DTypeLike | None = None,
    metadata: Mapping[str, str] | None = None,
    max_shard_bytes: int | None = None,
    sync: bool = True,
    progress: bool = False,
) -> None:
    """Writes arrays of any library, layout and device to a file or a sharded checkpoint.

    The save is atomic: however it stops, either the old file or checkpoint is whole, or the new one
    is. The disk must have room for both. It needs at most 256 MiB of memory beyond the arrays.

    Parameters
    ----------
    path : str or path-like
        A name that ends in .npy, .npz or .safetensors, in any letter case. With `max_shard_bytes`
        it is a folder, which is made if need be. It may then also be an index, such as
        "unet.safetensors.index.json", to name the shards "unet-..." in place of "model-...".
    data : array or mapping of str to array
        One array for a .npy file, and otherwise arrays by name. A `FileArray`, an h5py dataset or a
        Zarr array is read as it is written, so it may be larger than memory.
    dtype : DTypeLike, optional
        The type to convert to on the way, by the rules in docs/conversion.md. In a mapping it
        applies to floating-point arrays only.
    metadata : mapping of str to str, optional
        Strings to store beside the arrays, for safetensors only. Every shard has them.
    max_shard_bytes : int, optional
        Write safetensors shards that hold at most this much data, and their index. A larger array
        has a shard to itself.
    sync : bool, default True
        Wait until the disk has the data. With False, a crash of the process still leaves a whole
        file, but a power cut can lose both the old data and the new.
    progress : bool, default False
        Show a progress bar on stderr.

    Raises
    ------
    TypeError, ValueError
        If `path` names no format, or the format cannot hold an element type, a name or the
        metadata. Nothing has been written by then. docs/files.md lists each format's types.
    OSError
        If the file cannot be written, as when it is read-only or the disk is full.

    Examples
    --------
    >>> model = {"a": np.ones((4, 6), "float32"), "b": np.zeros(8, "float32")}
    >>> usmem.save("model.safetensors", model, metadata={"format": "pt"})
    >>> usmem.save("checkpoint", model, dtype="bfloat16", max_shard_bytes=48)
    >>> import os
    >>> sorted(os.listdir("checkpoint"))
    ['model-00001-of-00002.safetensors', 'model-00002-of-00002.safetensors',
     'model.safetensors.index.json']
    """
    if not isinstance(path, str | bytes | os.PathLike):
        # torch.save and safetensors take the data first.
        raise TypeError(
            f"'path' must be a string or a path object, not a {type(path).__name__}; "
            "the order is save(path, data)"
        )
    path = os.fsdecode(path)
    format = format_to_write(path, max_shard_bytes is not None)
    limit = None if max_shard_bytes is None else _shard_limit(max_shard_bytes)
    strings = checked_metadata(metadata, format)
    arrays = checked_arrays(data, dtype, format, casts_all=format == "npy")
    write(path, format, arrays, strings, limit, sync, progress)

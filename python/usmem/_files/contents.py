"""All that the headers of a file or a checkpoint say, checked."""

import errno
import os
import stat
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TypeAlias

from usmem._files import safetensors
from usmem._files.collector import collector_paused
from usmem._files.entry import Entry
from usmem._files.index import read_index
from usmem._files.origin import Origin
from usmem._files.recognition import Format, file_in, format_of
from usmem._files.refusal import Malformed, quoted, reading
from usmem._files.source import Source
from usmem._usmem import FileArray, FileFormatError

Path: TypeAlias = str | os.PathLike[str]


@dataclass
class Contents:
    path: str
    # Of that file, and then of any shards.
    origins: list[Origin]
    format: Format
    # The one array of a .npy file has the name "".
    entries: dict[str, Entry]
    metadata: dict[str, str] = field(default_factory=dict)
    close: Callable[[], None] = lambda: None

    @collector_paused()
    def regions(self) -> list[FileArray]:
        return [entry.region() for entry in self.entries.values()]


def _open_shard(index: Source, name: str) -> Source:
    path = os.path.join(os.path.dirname(index.path), name)
    try:
        with reading(path):
            return Source(path)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
            raise
        raise Malformed(f"its shard {quoted(name)} is missing; copy or download it too") from error


def _read_shards(index: Source, opened: ExitStack) -> Contents:
    shard_of, metadata = read_index(index)
    shards: dict[str, dict[str, Entry]] = {}
    entries = {}
    origins = [index.origin]
    for tensor, name in shard_of.items():
        if name not in shards:
            source = _open_shard(index, name)
            opened.callback(source.close)
            origins.append(source.origin)
            with reading(source.path):
                if (found := format_of(source)) != "safetensors":
                    raise Malformed(f"a shard must be a safetensors file, and this is {found}")
                shards[name], more = safetensors.read_header(source)
            source.end_headers()
            metadata.update(more)
        if tensor not in shards[name]:
            raise Malformed(f"it puts tensor {quoted(tensor)} in {quoted(name)}, which lacks it")
        entries[tensor] = shards[name][tensor]
    return Contents(index.path, origins, "sharded", entries, metadata)


def _is_current(index: Source) -> bool:
    return os.path.samestat(index.status, os.stat(index.path))


def _read(path: str, opened: ExitStack) -> Contents | None:
    """None if a save replaced the index meanwhile: the shards may then be of two checkpoints."""
    source = Source(path)
    opened.callback(source.close)
    format = format_of(source)
    # NumPy and zipfile are imported only for the files that need them.
    if format == "npz":
        from usmem._files import npz

        archive = npz.Archive(source)
        opened.callback(archive.close)
        return Contents(path, [source.origin], format, npz.read_directory(archive))
    if format == "npy":
        from usmem._files import npy

        entry = npy.read_header(source.read, source.size, source.file, "it")
        contents = Contents(path, [source.origin], format, {"": entry})
    elif format == "safetensors":
        contents = Contents(path, [source.origin], format, *safetensors.read_header(source))
    else:
        try:
            contents = _read_shards(source, opened)
        except (Malformed, FileFormatError):
            if _is_current(source):
                raise
            return None
        if not _is_current(source):
            return None
    source.end_headers()
    return contents


@collector_paused()
def read_contents(given: Path) -> Contents:
    path = os.fsdecode(given)
    if stat.S_ISDIR(os.stat(path).st_mode):
        with reading(path):
            path = file_in(path)
    with reading(path):
        for _ in range(100):
            with ExitStack() as opened:
                contents = _read(path, opened)
                if contents is not None:
                    contents.close = opened.pop_all().close
                    return contents
        raise Malformed("it is replaced so often that its shards cannot be opened together")

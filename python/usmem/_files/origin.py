"""Which file an array lies in, so that its pickle can name the file and carry no data."""

import os
from dataclasses import dataclass
from typing import Any, TypeAlias

from usmem._files.refusal import format_error
from usmem._usmem import FileArray, FileFormatError, OpenFile

# The inode, size and time of change. Machines that share a file system number its device apart.
Identity: TypeAlias = tuple[int, int, int]


@dataclass(frozen=True)
class Origin:
    """Unpickles as the file, opened again: once for all of its arrays in one pickle."""

    path: str
    identity: Identity

    def __reduce__(self) -> tuple[Any, ...]:
        return reopen_file, (self.path, self.identity)


def origin_of(path: str, status: os.stat_result) -> Origin:
    # Not normalised, since ".." after a symbolic link does not cancel it.
    absolute = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
    return Origin(absolute, (status.st_ino, status.st_size, status.st_mtime_ns))


def changed(path: str) -> FileFormatError:
    return format_error(
        path, "it was changed or replaced after the pickled object opened it; open it again"
    )


def reopen_file(path: str, identity: Identity) -> OpenFile:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        origin = origin_of(path, os.fstat(descriptor))
        if origin.identity != identity:
            raise changed(path)
        os.set_blocking(descriptor, True)
        return OpenFile(descriptor, path, origin)
    finally:
        os.close(descriptor)


def array_in(
    file: OpenFile, offset: int, shape: tuple[int, ...], dtype: Any, strides: tuple[int, ...]
) -> FileArray:
    return file.array(offset, shape, dtype, strides)

"""The members of a .npz file. A stored member is a region of it; a deflated one is a stream."""

import io
import math
import os
import struct
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from usmem._files import npy
from usmem._files.entry import Entry, region
from usmem._files.moving import move
from usmem._files.pieces import Index, Pieces, cut
from usmem._files.refusal import (
    MAX_EXPANSION,
    MAX_HEADER_BYTES,
    Malformed,
    quoted,
    reading,
    wrong_size,
)
from usmem._files.source import Source
from usmem._usmem import FileArray, OpenFile, write_arrays

_STEP = 1 << 20
# A member's own header: the signature, and the lengths of the name and the extra field.
_LOCAL_HEADER = struct.Struct("<4s22xHH")


class _SystemFailure(Exception):
    """Carries an OSError through zipfile, which would call it a bad archive or ignore it."""


class _Cursor(io.RawIOBase):
    """The source as the file object that zipfile needs."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._source.size)[whence]
        if position < 0:
            raise OSError("a position before the start of the file")
        self._position = position
        return position

    def read(self, count: int = -1) -> bytes:
        left = max(self._source.size - self._position, 0)
        count = left if count < 0 else min(count, left)
        if count > MAX_HEADER_BYTES:
            raise Malformed(f"its directory has {count} bytes, and the limit is {MAX_HEADER_BYTES}")
        try:
            data = self._source.read(self._position, count) if count else b""
        except OSError as error:
            raise _SystemFailure(error) from None
        self._position += count
        return data


@contextmanager
def _through_zipfile() -> Iterator[None]:
    try:
        yield
    except _SystemFailure as failure:
        raise failure.args[0] from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        struct.error,
        EOFError,
        NotImplementedError,
        OSError,
        UnicodeError,
    ) as error:
        cause = str(error)[:200] or "its data ends early"
        raise Malformed(f"the ZIP archive is truncated or damaged ({cause})") from None


def _read_exactly(stream: IO[bytes], count: int) -> bytes:
    with _through_zipfile():
        data = stream.read(count)
        if len(data) < count:
            raise EOFError
    return data


class Archive:
    def __init__(self, source: Source) -> None:
        self.source = source
        with _through_zipfile():
            self.zip = zipfile.ZipFile(_Cursor(source))
        # Deflated members are inflated into one sparse temporary file, each at a place of its own.
        self.scratch_lock = threading.Lock()
        self._scratch: OpenFile | None = None

    def scratch(self) -> OpenFile:
        with self.scratch_lock:
            if self._scratch is None:
                with tempfile.TemporaryFile() as file:
                    name = f"{self.source.path} (inflated in {tempfile.gettempdir()})"
                    self._scratch = OpenFile(file.fileno(), name)
            return self._scratch

    def close(self) -> None:
        self.source.close()
        if self._scratch is not None:
            self._scratch.close()


@dataclass(slots=True)
class Member:
    archive: Archive
    info: zipfile.ZipInfo
    # Where its bytes begin in the archive, and in the temporary file.
    start: int
    scratch_start: int
    is_inflated: bool = False

    @property
    def is_deflated(self) -> bool:
        return self.info.compress_type == zipfile.ZIP_DEFLATED

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        with reading(self.archive.source.path):
            try:
                yield
            except Malformed as error:
                raise Malformed(f"member {quoted(self.info.filename)}: {error}") from None

    def open(self) -> IO[bytes]:
        with _through_zipfile():
            return self.archive.zip.open(self.info)

    def check_stored_crc(self) -> None:
        crc, end = 0, self.start + self.info.file_size
        with self.named_in_errors():
            for offset in range(self.start, end, _STEP):
                crc = zlib.crc32(self.archive.source.read(offset, min(_STEP, end - offset)), crc)
            if crc != self.info.CRC:
                raise Malformed("its CRC-32 is wrong, so it is damaged; copy the file again")

    def inflated_on_use(self, entry: Entry) -> FileArray:
        scratch = self.archive.scratch()
        place = partial(
            region, scratch, self.scratch_start, entry.shape, entry.dtype, entry.fortran
        )

        def inflate() -> None:
            with self.archive.scratch_lock:
                if not self.is_inflated:
                    move([(place(), Inflater(self, entry))], write_arrays, None)
                    self.is_inflated = True

        return place(inflate)


class Inflater(Pieces):
    """A deflated member, from its start to its end, where zipfile checks the CRC."""

    def __init__(self, member: Member, entry: Entry) -> None:
        self._member, self._entry = member, entry
        self.shape, self.dtype, self.fortran = entry.shape, np.dtype(entry.dtype), entry.fortran

    def pieces(self, in_order: bool = False) -> Iterator[tuple[Index, NDArray[Any]]]:
        with self._member.named_in_errors(), self._member.open() as stream:
            _read_exactly(stream, self._member.info.file_size - self._entry.nbytes)
            for index in cut(self.shape, self.dtype.itemsize, 4 * _STEP, fortran=self.fortran):
                shape = [part.stop - part.start for part in index]
                data = _read_exactly(stream, math.prod(shape) * self.dtype.itemsize)
                yield index, np.ndarray(shape, self.dtype, data, order="F" if self.fortran else "C")


def check_stored_crcs(members: list[Member]) -> None:
    stored = [member for member in members if not member.is_deflated]
    large = [member for member in stored if member.info.file_size > _STEP]
    for member in stored:
        if member.info.file_size <= _STEP:
            member.check_stored_crc()
    if large:
        pool = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 16))
        try:
            list(pool.map(Member.check_stored_crc, large))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _data_start(source: Source, info: zipfile.ZipInfo) -> int:
    """Checks what the directory says of a member. zipfile does not tell where its bytes are."""
    if info.flag_bits & 0x41:
        raise Malformed("it is encrypted")
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Malformed(
            f"it is compressed by method {info.compress_type}, and a .npz member is stored or "
            "deflated; save it with numpy.savez or numpy.savez_compressed"
        )
    if info.compress_type == zipfile.ZIP_STORED and info.file_size != info.compress_size:
        raise Malformed(f"it is stored in {info.compress_size} bytes, but claims {info.file_size}")
    if info.file_size > MAX_EXPANSION * info.compress_size:
        raise Malformed(
            f"its {info.compress_size} bytes claim to expand to {info.file_size}, and the limit "
            f"is {MAX_EXPANSION} times"
        )
    fields = source.read(max(info.header_offset, 0), _LOCAL_HEADER.size)
    signature, name_length, extra_length = _LOCAL_HEADER.unpack(fields)
    if info.header_offset < 0 or signature != b"PK\x03\x04":
        raise Malformed("it is not where the ZIP directory says, so the archive is damaged")
    start: int = info.header_offset + _LOCAL_HEADER.size + name_length + extra_length
    if start + info.compress_size > source.size:
        raise wrong_size(start + info.compress_size, source.size)
    return start


def _entry(member: Member) -> Entry:
    size, file = member.info.file_size, member.archive.source.file
    what = f"member {quoted(member.info.filename)}"
    with member.open() as stream:
        magic = _read_exactly(stream, min(size, 8))
        if len(magic) < 8 or not magic.startswith(npy.MAGIC):
            if member.info.filename.endswith(".npy"):
                raise Malformed(f"it does not begin as a .npy file does, but with {magic!r}")
            return Entry(file, 0, size, (), "", "", problem=f"{what} is not a .npy array")
        entry = npy.read_header(
            lambda offset, count: _read_exactly(stream, count) if offset else magic,
            size,
            file,
            what,
        )
    if entry.offset + entry.nbytes != size:
        raise wrong_size(entry.offset + entry.nbytes, size)
    entry.offset += member.start
    entry.member = member
    return entry


def read_directory(archive: Archive) -> dict[str, Entry]:
    # Archivers add entries for folders, and macOS adds its own records of each file.
    infos = [
        info
        for info in archive.zip.infolist()
        if not info.filename.endswith("/")
        and not (info.filename.startswith("__MACOSX/") and "/._" in info.filename)
    ]
    if any(info.filename.rpartition("/")[2] == "data.pkl" for info in infos):
        raise Malformed(
            "it is a PyTorch checkpoint, which holds a pickle, and usmem never unpickles; "
            "load it with torch.load, and save it as safetensors"
        )
    members, scratch_size = [], 0
    for info in infos:
        member = Member(archive, info, 0, scratch_size)
        with member.named_in_errors():
            member.start = _data_start(archive.source, info)
        scratch_size += -(-info.file_size // 64) * 64 if member.is_deflated else 0
        members.append(member)
    # Members that share bytes could expand without limit.
    reached = 0
    for member in sorted(members, key=lambda member: member.info.header_offset):
        if member.info.header_offset < reached:
            raise Malformed(f"member {quoted(member.info.filename)} overlaps another")
        reached = member.start + member.info.compress_size
    entries: dict[str, Entry] = {}
    for member in members:
        name = member.info.filename.removesuffix(".npy")
        if name in entries:
            raise Malformed(f"it has two members named {quoted(name)}, so it is ambiguous")
        with member.named_in_errors():
            entries[name] = _entry(member)
    if entries and all(entry.member is None for entry in entries.values()):
        raise Malformed(f"it is a ZIP archive of {quoted(list(entries))}, with no .npy array")
    return entries

"""What a header says of one array."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from usmem._files.refusal import format_error
from usmem._usmem import FileArray, OpenFile

if TYPE_CHECKING:
    from usmem._files.npz import Member


def is_floating(type_name: str) -> bool:
    return type_name.startswith(("float", "bfloat"))


def region(
    file: OpenFile,
    offset: int,
    shape: tuple[int, ...],
    dtype: str,
    fortran: bool,
    prepare: Callable[[], None] | None = None,
) -> FileArray:
    if fortran:
        return file.array(offset, shape[::-1], dtype, None, prepare).T
    return file.array(offset, shape, dtype, None, prepare)


@dataclass(slots=True)
class Entry:
    file: OpenFile
    offset: int
    nbytes: int
    shape: tuple[int, ...]
    # Ours, or the file's own if we lack the type.
    type_name: str
    # With the byte order, where that may not be this machine's.
    dtype: str
    fortran: bool = False
    # Why this array cannot be read, though its neighbours can.
    problem: str | None = None
    member: "Member | None" = None

    def region(self) -> FileArray:
        """Of a compressed member, this has only the right shape, type and order."""
        if self.problem is not None:
            raise format_error(self.file.path, self.problem)
        return region(self.file, self.offset, self.shape, self.dtype, self.fortran)

    def array(self) -> FileArray:
        if self.member is not None and self.member.is_deflated and self.problem is None:
            return self.member.inflated_on_use(self)
        return self.region()

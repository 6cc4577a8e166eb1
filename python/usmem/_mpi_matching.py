"""Gives each MPI message to the right one of the receives that are under way.

An array is several messages under one tag, so MPI's own matching would share them out wrongly.
"""

from typing import Any

# In the order in which they were started. Only a step of a transfer touches it, one at a time.
_open: list["Channel"] = []


class Channel:
    """Where one receive gets its messages. Its first message settles the source and the tag."""

    def __init__(self, mpi: Any, comm: Any, source: int | None, tag: int | None) -> None:
        self._mpi, self._comm, self._status = mpi, comm, mpi.Status()
        self.source = mpi.ANY_SOURCE if source is None else source
        self._tag = mpi.ANY_TAG if tag is None else tag
        self.is_matched = False

    def __enter__(self) -> None:
        _open.append(self)

    def __exit__(self, *exception: object) -> None:
        _open.remove(self)

    def has_message(self) -> bool:
        if not self._comm.Iprobe(self.source, self._tag, self._status):
            return False
        source, tag = self._status.source, self._status.tag
        if not self.is_matched:
            takers = [other for other in _open if other._takes(self._comm, source, tag)]
            if takers[0] is not self or any(other.is_matched for other in takers):
                return False
        self.source, self._tag, self.is_matched = source, tag, True
        return True

    def _takes(self, comm: Any, source: int, tag: int) -> bool:
        return (
            self.source in (source, self._mpi.ANY_SOURCE)
            and self._tag in (tag, self._mpi.ANY_TAG)
            and self._comm == comm
        )

    def take_note(self) -> bytearray:
        """The message that `has_message` has just found."""
        note = bytearray(self._status.Get_count())
        self.take_into(note)
        return note

    def take_into(self, buffer: object) -> None:
        self._comm.Recv(buffer, self.source, self._tag)

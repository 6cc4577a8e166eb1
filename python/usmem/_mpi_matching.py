"""Gives each MPI message to the right one of the receives that are under way.

An array is several messages under one tag, so MPI's own matching would share them out wrongly.
"""

import itertools
from collections import OrderedDict
from typing import Any

# By source, tag and whether they are matched, each group in the order in which its receives came.
# Only a step of a transfer touches it, one at a time.
_open: dict[tuple[int, int, bool], OrderedDict["Channel", None]] = {}
_turns = itertools.count()


class Channel:
    """Where one receive gets its messages. Its first message settles the source and the tag."""

    def __init__(self, mpi: Any, comm: Any, source: int | None, tag: int | None) -> None:
        self._mpi, self._comm, self._status = mpi, comm, mpi.Status()
        self.source = mpi.ANY_SOURCE if source is None else source
        self._tag = mpi.ANY_TAG if tag is None else tag
        self.is_matched = False
        self._turn = -1

    def __enter__(self) -> None:
        self._turn = next(_turns)
        self._join_group()

    def __exit__(self, *exception: object) -> None:
        self._leave_group()

    def _join_group(self) -> None:
        _open.setdefault((self.source, self._tag, self.is_matched), OrderedDict())[self] = None

    def _leave_group(self) -> None:
        key = self.source, self._tag, self.is_matched
        del _open[key][self]
        if not _open[key]:
            del _open[key]

    def has_message(self) -> bool:
        if not self._comm.Iprobe(self.source, self._tag, self._status):
            return False
        if self.is_matched:
            return True
        source, tag = self._status.source, self._status.tag
        if not self._is_next_for(source, tag):
            return False
        self._leave_group()
        self.source, self._tag, self.is_matched = source, tag, True
        self._join_group()
        return True

    def _is_next_for(self, source: int, tag: int) -> bool:
        """Whether no other receive is midway through these messages, or came for them earlier."""
        if self._first_in((source, tag, True)):
            return False
        keys = itertools.product((source, self._mpi.ANY_SOURCE), (tag, self._mpi.ANY_TAG), [False])
        return not any(first and first._turn < self._turn for first in map(self._first_in, keys))

    def _first_in(self, key: tuple[int, int, bool]) -> "Channel | None":
        return next((other for other in _open.get(key, ()) if other._comm == self._comm), None)

    def take_note(self) -> bytearray:
        """The message that `has_message` has just found."""
        note = bytearray(self._status.Get_count())
        self.take_into(note)
        return note

    def take_into(self, buffer: object) -> None:
        self._comm.Recv(buffer, self.source, self._tag)

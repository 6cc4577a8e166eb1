"""An open file whose headers are being read."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager

from usmem._files.origin import origin_of
from usmem._files.refusal import Malformed
from usmem._usmem import OpenFile


@contextmanager
def errors_naming(path: str) -> Iterator[None]:
    """Calls on a descriptor or a temporary name do not say which of the user's files failed."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


class Source:
    """Reads by position, so that threads and forked children can share it."""

    _descriptor = -1

    def __init__(self, path: str) -> None:
        self.path = path
        # Opening a pipe would otherwise wait for its writer.
        self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            with errors_naming(path):
                self.status = os.fstat(self._descriptor)
                if not stat.S_ISREG(self.status.st_mode):
                    kind = "a folder" if stat.S_ISDIR(self.status.st_mode) else "a pipe or a device"
                    raise Malformed(f"it is {kind}, and only a regular file can be read")
                os.set_blocking(self._descriptor, True)
            self.size = self.status.st_size
            self.origin = origin_of(path, self.status)
            self.file = OpenFile(self._descriptor, path, self.origin)
        except BaseException:
            self.end_headers()
            raise

    def read(self, offset: int, count: int) -> bytes:
        if self._descriptor < 0:
            raise ValueError(f"cannot read {self.path}: it has been closed")
        if offset + count > self.size:
            raise Malformed(
                f"it ends after {self.size} bytes, where at least {offset + count} are needed; "
                "it is truncated, so copy it again"
            )
        data = b""
        while len(data) < count:
            with errors_naming(self.path):
                more = os.pread(self._descriptor, count - len(data), offset + len(data))
            if not more:
                raise Malformed(f"it had {self.size} bytes when it was opened, but has shrunk")
            data += more
        return data

    def end_headers(self) -> None:
        """Gives up one of the two descriptors. The file's arrays stay readable."""
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    def close(self) -> None:
        self.file.close()
        self.end_headers()

    __del__ = end_headers

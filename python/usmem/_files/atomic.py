"""Replacing a file so that the old one or the new one is whole at every moment."""

import errno
import fcntl
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TypeAlias

from usmem._files.source import errors_naming

# Writes a new file's contents to its descriptor.
Fill: TypeAlias = Callable[[int], None]

_UNSUPPORTED = (errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL)
_OWN_DESCRIPTORS = "/proc/self/fd"


@contextmanager
def _unless_refused(*codes: int) -> Iterator[None]:
    """For a step that some file systems do not have."""
    try:
        yield
    except OSError as error:
        if error.errno not in (*_UNSUPPORTED, *codes):
            raise


def unique_text() -> str:
    return os.urandom(6).hex()


def write_all(descriptor: int, data: bytes, path: str, offset: int = 0) -> None:
    done = 0
    with errors_naming(path):
        while done < len(data):
            done += os.pwrite(descriptor, memoryview(data)[done:], offset + done)


class Folder:
    """The steps of a save within one folder. Their errors name `shown`, the user's path."""

    def __init__(self, path: str, shown: str, sync: bool) -> None:
        self.path, self.shown = path, shown
        self._sync = sync
        with errors_naming(shown):
            self._descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)

    def close(self) -> None:
        os.close(self._descriptor)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other saves out, where the file system has locks."""
        with errors_naming(self.shown), _unless_refused(errno.ENOLCK, errno.EBADF):
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        try:
            yield
        finally:
            # A child that was forked meanwhile would keep the lock past our close.
            with suppress(OSError):
                fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def names(self) -> list[str]:
        with errors_naming(self.shown):
            return os.listdir(self.path)

    def replaceable(self, name: str, follow_symlinks: bool = True) -> os.stat_result | None:
        """The status of the file that has the name, if any. A rename would replace anything."""
        with errors_naming(self.shown):
            try:
                old = os.stat(name, dir_fd=self._descriptor, follow_symlinks=follow_symlinks)
            except FileNotFoundError:
                return None
            if stat.S_ISDIR(old.st_mode):
                raise OSError(errno.EISDIR, f"{name!r} is a folder")
            if not stat.S_ISREG(old.st_mode):
                raise OSError(errno.EINVAL, f"{name!r} is not a regular file, so it is left alone")
            if not os.access(name, os.W_OK, dir_fd=self._descriptor, effective_ids=True):
                raise OSError(errno.EACCES, f"{name!r} is read-only, so it is left alone")
        return old

    def create(self, name: str, like: os.stat_result | None, fill: Fill) -> None:
        """Makes a file with the mode and owner of `like`. If this fails, the name may exist."""
        mode = 0o666 if like is None else 0o600
        descriptor = None
        with errors_naming(self.shown):
            # A file that has no name until it is whole leaves nothing behind after a kill.
            if hasattr(os, "O_TMPFILE") and os.path.isdir(_OWN_DESCRIPTORS):
                with _unless_refused(errno.EISDIR):
                    descriptor = self._open(".", os.O_TMPFILE, mode)
            is_named = descriptor is None
            if descriptor is None:
                descriptor = self._open(name, os.O_CREAT | os.O_EXCL, mode)
        try:
            fill(descriptor)
            self._finish(descriptor, like)
            if not is_named:
                self.duplicate(f"{_OWN_DESCRIPTORS}/{descriptor}", name)
        finally:
            with errors_naming(self.shown):
                os.close(descriptor)

    def _open(self, name: str, flags: int, mode: int) -> int:
        return os.open(name, os.O_RDWR | flags, mode, dir_fd=self._descriptor)

    def _finish(self, descriptor: int, like: os.stat_result | None) -> None:
        with errors_naming(self.shown):
            if like is not None:
                # Only root can give a file away, but any member can give it to a group.
                for user, group in ((-1, like.st_gid), (like.st_uid, -1)):
                    with _unless_refused(errno.EPERM, errno.EACCES):
                        os.fchown(descriptor, user, group)
                with _unless_refused(errno.EPERM):
                    os.fchmod(descriptor, like.st_mode & 0o777)
            if self._sync:
                os.fsync(descriptor)

    def duplicate(self, name: str, second: str) -> None:
        """Gives a file a second name, or a copy where there are no hard links."""
        here = self._descriptor
        with errors_naming(self.shown):
            with _unless_refused(errno.EPERM, errno.EXDEV, errno.EMLINK):
                os.link(name, second, src_dir_fd=here, dst_dir_fd=here, follow_symlinks=True)
                return
            with (
                open(os.open(name, os.O_RDONLY, dir_fd=here), "rb") as source,
                open(self._open(second, os.O_CREAT | os.O_EXCL, 0o600), "wb") as copy,
            ):
                shutil.copyfileobj(source, copy, 1 << 20)
                copy.flush()
                self._finish(copy.fileno(), os.fstat(source.fileno()))

    def rename(self, name: str, to: str) -> None:
        with errors_naming(self.shown):
            os.replace(name, to, src_dir_fd=self._descriptor, dst_dir_fd=self._descriptor)

    def remove(self, name: str) -> None:
        with errors_naming(self.shown), suppress(FileNotFoundError):
            os.unlink(name, dir_fd=self._descriptor)

    def sync(self) -> None:
        """Puts the names on the disk, so that a power cut cannot reorder the steps around this."""
        if self._sync:
            with errors_naming(self.shown), _unless_refused():
                os.fsync(self._descriptor)


def replace_file(path: str, fill: Fill, sync: bool) -> None:
    # A symbolic link stays, and the file that it points to is replaced.
    parent, name = os.path.split(os.path.realpath(path))
    with closing(Folder(parent, path, sync)) as folder:
        old = folder.replaceable(name, follow_symlinks=False)
        draft = f".usmem-{unique_text()}.tmp"
        try:
            folder.create(draft, old, fill)
            folder.rename(draft, name)
        except BaseException:
            with suppress(OSError):
                folder.remove(draft)
            raise
        folder.sync()

"""Moves the arrays of a load or a save, in steps where there is a bar or a stream."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from usmem._files.pieces import Pieces, cut
from usmem._files.refusal import printable
from usmem._usmem import Array, FileArray

Advance: TypeAlias = Callable[[int], None]
CopyMany: TypeAlias = Callable[[list[Any], list[Any]], None]

# Long enough that the link's pause between steps does not show.
STEP_BYTES = 256 << 20


@contextmanager
def progress_bar(shown: bool, title: str, total: int) -> Iterator[Advance | None]:
    if not shown:
        yield None
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        console=Console(stderr=True, emoji=False),
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task(printable(title), total=total)
    with bar:
        yield lambda nbytes: bar.advance(task, nbytes)


def is_fortran(array: Array | FileArray) -> bool:
    """Whether the first axis is the quickest, among those that have more than one element."""
    steps = [abs(step) for step, n in zip(array.byte_strides, array.shape, strict=True) if n > 1]
    return len(steps) > 1 and steps[0] > 0 and steps == sorted(steps) and steps[0] < steps[-1]


def move(
    pairs: Iterable[tuple[Array | FileArray, Array | FileArray | Pieces]],
    copy_many: CopyMany,
    advance: Advance | None,
) -> None:
    """Copies each source to its destination. The bar counts the destinations' bytes."""
    dsts: list[Any] = []
    srcs: list[Any] = []
    pending = 0

    def flush() -> None:
        nonlocal pending
        if dsts:
            copy_many(dsts, srcs)
        if advance is not None:
            advance(pending)
        dsts.clear()
        srcs.clear()
        pending = 0

    def add(dst: Array | FileArray, src: Any, is_last: bool) -> None:
        nonlocal pending
        dsts.append(dst)
        srcs.append(src)
        pending += dst.nbytes
        if is_last or (advance is not None and pending >= STEP_BYTES):
            flush()

    for dst, src in pairs:
        if isinstance(src, Pieces):
            for index, piece in src.pieces():
                add(dst[index], piece, True)
        elif advance is not None and dst.nbytes > STEP_BYTES:
            in_file = dst if isinstance(dst, FileArray) else src
            for index in cut(dst.shape, dst.dtype.itemsize, STEP_BYTES, None, is_fortran(in_file)):
                add(dst[index], src[index], False)
        else:
            add(dst, src, False)
    flush()

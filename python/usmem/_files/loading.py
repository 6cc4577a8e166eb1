"""load and open_file."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from usmem import _usmem
from usmem._files.contents import Contents, Path, read_contents
from usmem._files.entry import is_floating
from usmem._files.moving import move, progress_bar
from usmem._files.pieces import Pieces
from usmem._files.recognition import Format
from usmem._usmem import Array, FileArray

if TYPE_CHECKING:
    from usmem._usmem import _DTypeLike, _QueueLike


class FileMapping(Mapping[str, FileArray]):
    """The arrays of an open file or checkpoint, by name. `usmem.open_file` makes one.

    Asking for an array of a type that usmem lacks raises FileFormatError.
    """

    # to_device reads this.
    _is_tree_of_arrays = True

    def __init__(self, contents: Contents) -> None:
        self._contents = contents

    @property
    def metadata(self) -> dict[str, str]:
        """The strings that were saved beside the arrays."""
        return dict(self._contents.metadata)

    @property
    def path(self) -> str:
        """The file or index that was opened, even if a folder was given."""
        return self._contents.path

    @property
    def format(self) -> Format:
        """One of "safetensors", "npz" and "sharded"."""
        return self._contents.format

    def close(self) -> None:
        """Closes the files. Reading any of their arrays is then a ValueError."""
        self._contents.close()

    def __getitem__(self, name: str) -> FileArray:
        return self._contents.entries[name].array()

    def __contains__(self, name: object) -> bool:
        return name in self._contents.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._contents.entries)

    def __len__(self) -> int:
        return len(self._contents.entries)

    def __enter__(self) -> "FileMapping":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<usmem.FileMapping of {len(self)} arrays in {self.path!r}>"


def open_file(path: Path) -> Any:
    """Reads the headers of a .npy, .npz or .safetensors file, or of a sharded checkpoint.

    Returns a FileArray for a .npy file, and otherwise a read-only mapping of names to FileArray,
    with `.metadata`. Either is a context manager. Data is read when a FileArray, or a slice of one,
    is the source of a copy.

    path: a file, which is recognised by its contents; or a checkpoint's folder or index.

    Raises FileFormatError for a file that is damaged or of another format, and OSError for an
    error of the system.

        with usmem.open_file("model.safetensors") as file:
            half = usmem.asarray(file["weight"][:, :512], queue="cuda")
    """
    contents = read_contents(path)
    if contents.format != "npy":
        return FileMapping(contents)
    try:
        return contents.entries[""].array()
    except BaseException:
        contents.close()
        raise


def whole_sources(contents: Contents, regions: list[FileArray]) -> list[FileArray | Pieces]:
    """What to read for each array, when all are read in full, which lets CRCs be checked."""
    if contents.format != "npz":
        return list(regions)
    from usmem._files import npz

    entries = contents.entries.values()
    npz.check_stored_crcs([entry.member for entry in entries if entry.member is not None])
    return [
        npz.Inflater(entry.member, entry) if entry.member and entry.member.is_deflated else region
        for entry, region in zip(entries, regions, strict=True)
    ]


def load(
    path: Path,
    *,
    queue: "_QueueLike" = None,
    usm_type: Literal["device", "shared", "host"] | None = None,
    dtype: "_DTypeLike | None" = None,
    order: Literal["K", "C", "F", "A"] = "K",
    library: Literal["numpy", "torch", "cupy", "jax"] | None = None,
    progress: bool = False,
) -> Any:
    """Reads a .npy, .npz or .safetensors file, or a sharded checkpoint, onto a device.

    Returns an array for a .npy file, and otherwise a dict of arrays. They are writable and
    independent of the file. Nothing is ever unpickled.

    path: a file, which is recognised by its contents; or a checkpoint's folder or index.
    queue, usm_type: where the arrays go; by default, to the default device's own memory.
    dtype: casts on the way. In a dict it applies to floating arrays only.
    order: "K" keeps the file's layout; "C" and "F" change it on the way.
    library: gives that library's arrays, with no further copy.
    progress: shows a bar on stderr.

    Raises FileFormatError for a file that is damaged, of another format, or holds a type that usmem
    lacks, and OSError for an error of the system.

        weights = usmem.load("model.safetensors", queue="cuda", dtype="bfloat16", library="torch")
    """
    with closing(read_contents(path)) as contents:
        is_single = contents.format == "npy"
        regions = contents.regions()
        dtypes = None
        if dtype is not None:
            # A type that is no type is refused even where no array would take it.
            _usmem.asarray(b"", dtype=dtype)
            dtypes = [
                dtype if is_single or is_floating(entry.type_name) else None
                for entry in contents.entries.values()
            ]

        def fill(arrays: list[Array]) -> None:
            pairs = zip(arrays, whole_sources(contents, regions), strict=True)
            title = f"Loading {os.path.basename(contents.path)}"
            with progress_bar(progress, title, sum(array.nbytes for array in arrays)) as advance:
                move(pairs, partial(_usmem.copy_many, casting="unsafe"), advance)

        arrays = _usmem.read_arrays(
            regions,
            dtypes,
            queue=queue,
            usm_type=usm_type,
            order=order,
            library=library,
            fill=fill if progress or contents.format == "npz" else None,
        )
        return arrays[0] if is_single else dict(zip(contents.entries, arrays, strict=True))

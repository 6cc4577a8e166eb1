"""load and open_file."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

from usmem import _usmem
from usmem._files.contents import Contents, read_contents
from usmem._files.entry import is_floating
from usmem._files.moving import move, progress_bar
from usmem._files.origin import Identity, changed
from usmem._files.pieces import Pieces
from usmem._files.recognition import Format
from usmem._usmem import Array, FileArray

if TYPE_CHECKING:
    from usmem.typing import DTypeLike, Library, Order, QueueLike, UsmType


class FileMapping(Mapping[str, FileArray]):
    """The arrays of an open file or checkpoint: a read-only mapping of names to `FileArray`.

    `open_file` makes one. The names are in the order of the file's header or index. Looking up an
    array reads none of its data. Leaving a `with` block closes the files.

    It can be pickled in the same way as a `FileArray`: unpickling opens the files again.

    Raises
    ------
    KeyError
        On looking up a name that the file lacks.
    FileFormatError
        On looking up an array of a type that usmem lacks. The other arrays can still be read.

    Examples
    --------
    >>> usmem.save("model.safetensors", {"w": np.ones((4, 6))}, metadata={"format": "pt"})
    >>> with usmem.open_file("model.safetensors") as file:
    ...     list(file), file["w"].shape, file.metadata
    (['w'], (4, 6), {'format': 'pt'})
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

    def __enter__(self) -> FileMapping:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<usmem.FileMapping of {len(self)} arrays in {self.path!r}>"

    # Mapping would compare the arrays, and each lookup makes a new one.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, FileMapping) and self._contents is other._contents

    def __copy__(self) -> FileMapping:
        return FileMapping(self._contents)

    def __reduce__(self) -> tuple[Any, ...]:
        if any(entry.file.closed for entry in self._contents.entries.values()):
            raise ValueError(f"{self.path} has been closed; pickle it before it is")
        origins = self._contents.origins
        return reopen_mapping, (origins[0].path, [origin.identity for origin in origins])


def reopen_mapping(path: str, identities: list[Identity]) -> FileMapping:
    contents = read_contents(path)
    if [origin.identity for origin in contents.origins] != identities:
        contents.close()
        raise changed(path)
    return FileMapping(contents)


def open_file(path: str | os.PathLike[str]) -> Any:
    """Opens a .npy, .npz or .safetensors file, or a sharded checkpoint, to read parts of it.

    Only the headers are read now. Indexing or transposing a `FileArray` reads nothing either. Data
    is read when you pass one to `asarray`, `asnumpy`, `copy`, `copy_many`, `stack`, `concat`,
    `take`, `to_device` or `save`, and then little more than the pages that hold it.

    Parameters
    ----------
    path : str or path-like
        A file, or a checkpoint's folder or index. A file is recognised by its contents, whatever
        its name. docs/files.md says which file a folder stands for.

    Returns
    -------
    FileArray or FileMapping
        A `FileArray` for a .npy file. Otherwise a `FileMapping`, which maps names to them. Either
        is a context manager.

    Raises
    ------
    FileFormatError
        If the file is damaged or of another format, or is a .npy file of a type that usmem lacks.
    OSError
        If it cannot be opened or read.

    Notes
    -----
    Leaving the `with` block closes the files, and reading one of their arrays is then a ValueError.
    Without a block, a file closes when its last array is dropped. Each shard holds one file
    descriptor. An open file keeps its old values when `save` replaces it.

    Examples
    --------
    >>> usmem.save("model.safetensors", {"weight": np.arange(6.0).reshape(2, 3)})
    >>> with usmem.open_file("model.safetensors") as file:
    ...     last_column = usmem.asarray(file["weight"][:, 2])
    >>> last_column.tolist()
    [2.0, 5.0]

    Into arrays that exist, such as those of a model's `state_dict()`:

    >>> state = {"weight": usmem.empty((2, 3), "float16")}
    >>> with usmem.open_file("model.safetensors") as file:
    ...     usmem.copy_many(state.values(), [file[name] for name in state], casting="same_kind")
    >>> state["weight"][1].tolist()
    [3.0, 4.0, 5.0]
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
    path: str | os.PathLike[str],
    *,
    queue: QueueLike | None = None,
    usm_type: UsmType | None = None,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    library: Library | None = None,
    progress: bool = False,
) -> Any:
    """Reads a .npy, .npz or .safetensors file, or a sharded checkpoint, straight onto a device.

    Nothing is ever unpickled. To read only a part of a file, use `open_file`.

    Parameters
    ----------
    path : str or path-like
        A file, or a checkpoint's folder or index. A file is recognised by its contents, whatever
        its name. docs/files.md says which file a folder stands for.
    queue : QueueLike, optional
        Where the arrays go: a queue, a device, or a filter string such as "cuda". By default they
        go to the default device, or with `library="numpy"` to the host.
    usm_type : {"device", "shared", "host"}, optional
        The kind of memory. The default is "device", or "host" with `library="numpy"`.
    dtype : DTypeLike, optional
        The type to convert to on the way, by the rules in docs/conversion.md. It applies to the
        array of a .npy file whatever its type, and in other files to floating-point arrays only.
    order : {"K", "C", "F", "A"}, default "K"
        "K" and "A" keep the file's layout. "C" and "F" change it on the way.
    library : {"numpy", "torch", "cupy", "jax"}, optional
        Return this library's arrays in place of usmem's, with no further copy.
    progress : bool, default False
        Show a progress bar on stderr.

    Returns
    -------
    array or dict of arrays
        One array for a .npy file. Otherwise a dict, in the order of the file's header or index.
        Each array is a writable allocation of its own, in this machine's byte order, and does not
        depend on the file.

    Raises
    ------
    FileFormatError
        If the file is damaged, is of another format, or holds a type that usmem lacks.
    OSError
        If it cannot be opened or read.
    TypeError, BufferError
        If `library` cannot hold an element type, or the memory. No data has been read by then.
    USMAllocationError
        If the arrays do not fit.

    Examples
    --------
    >>> usmem.save("model.safetensors", {"weight": np.ones((4, 6)), "steps": np.array(7)})
    >>> model = usmem.load("model.safetensors", dtype="bfloat16")
    >>> model["weight"].dtype_name, model["steps"].dtype_name
    ('bfloat16', 'int64')
    >>> usmem.load("model.safetensors", library="numpy")["weight"][0]
    array([1., 1., 1., 1., 1., 1.])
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

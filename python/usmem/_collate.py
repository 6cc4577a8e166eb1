"""collate: turns a list of samples into one batch of the same structure."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from usmem import _usmem

_DEEPEST_SAMPLE = 200
_INTEGERS = (int, np.integer, np.bool_)
_NUMBERS = (int, float, complex, np.number, np.bool_)


def _in_worker() -> bool:
    data = sys.modules.get("torch.utils.data")
    return data is not None and data.get_worker_info() is not None


def _is_number(value: object) -> bool:
    # The scalars of ml_dtypes, such as bfloat16, are NumPy scalars but not NumPy numbers.
    return isinstance(value, _NUMBERS) or (
        isinstance(value, np.generic) and type(value).__module__ == "ml_dtypes"
    )


def _kind_of(value: object) -> str:
    return f"a {type(value).__qualname__}"


def _mismatch(path: str, sample: int, found: str, first: str) -> str:
    return f"samples[{sample}]{path} {found}, but samples[0]{path} {first}"


def _numbers(column: list[Any], path: str) -> Any:
    """Python's numbers become int64 and float64, as in PyTorch's default_collate."""
    try:
        if all(type(value) is int for value in column):
            return np.array(column, np.int64)
        numbers = np.array(column)
        # NumPy rounds a mix of uint64 and signed integers to floats.
        if numbers.dtype.kind in "fO" and all(isinstance(value, _INTEGERS) for value in column):
            exact = list(map(int, column))
            return np.array(exact, np.int64 if min(exact) < 0 else np.uint64)
    except OverflowError:
        raise OverflowError(
            f"samples[...]{path} holds an integer that does not fit the others' type of 64 bits; "
            "make them all numpy.uint64, or floats"
        ) from None
    return _view(numbers, path, "...")


def _view(value: object, path: str, sample: int | str) -> _usmem.Array | None:
    try:
        return _usmem._view_leaf(np.asarray(value) if _is_number(value) else value)
    except (BufferError, TypeError, ValueError) as error:
        error.args = (f"samples[{sample}]{path}: {error}",)
        raise


def _check_alike(views: list[Any], column: list[Any], path: str) -> None:
    first = views[0]
    shape, dtype = (None, None) if first is None else (first.shape, first.dtype.newbyteorder("="))
    for sample, view in enumerate(views):
        if (view is None) != (first is None):
            kinds = f"is {_kind_of(column[sample])}", f"is {_kind_of(column[0])}"
            raise TypeError(_mismatch(path, sample, *kinds) + "; give every sample an array there")
        if view is None:
            continue
        if view.shape != shape:
            shapes = f"has shape {view.shape}", f"has {shape}"
            raise ValueError(_mismatch(path, sample, *shapes) + "; crop, resize or pad them")
        if view.dtype != dtype and view.dtype.newbyteorder("=") != dtype:
            types = f"holds {view.dtype}", f"holds {first.dtype}"
            raise TypeError(_mismatch(path, sample, *types) + "; convert them to one type")


def _columns(column: list[Any], path: str) -> dict[Any, list[Any]] | None:
    """What the containers hold at each key or position. None if they are leaves."""
    opened = [_usmem._open_container(value) for value in column]
    first, rows = opened[0], []
    for sample, parts in enumerate(opened):
        if parts is None and first is None:
            continue
        if parts is None or first is None or (parts[0] is None) != (first[0] is None):
            kinds = f"is {_kind_of(column[sample])}", f"is {_kind_of(column[0])}"
            raise TypeError(_mismatch(path, sample, *kinds) + "; give them all one structure")
        keys, values = parts
        if len(values) != len(first[1]) and keys is None:
            lengths = f"has {len(values)} items", f"has {len(first[1])}"
            raise ValueError(_mismatch(path, sample, *lengths) + "; pad them")
        if keys is not None and first[0] is not None and keys != first[0]:
            if odd := set(keys).symmetric_difference(first[0]):
                key = odd.pop()
                has = f"has the key {key!r}", "does not"
                lacks = f"lacks the key {key!r}", "has it"
                problem = _mismatch(path, sample, *(has if key in keys else lacks))
                raise ValueError(problem + "; give them all the same keys")
            values = [column[sample][key] for key in first[0]]
        rows.append(values)
    if first is None:
        return None
    places = range(len(first[1])) if first[0] is None else first[0]
    return dict(zip(places, map(list, zip(*rows, strict=True)), strict=True))


class _Batch:
    def __init__(self) -> None:
        self.lender = None
        if _in_worker():
            from usmem import _shared_batches

            self.lender = _shared_batches.lender()
            self.lender.begin_batch()
        # By the objects' identities, with the objects, which keeps those from being reused.
        self.done: dict[tuple[int, ...], tuple[list[Any], Any]] = {}
        self.open: set[int] = set()

    def of(self, column: list[Any], path: str) -> Any:
        if all(map(_is_number, column)):
            numbers = _numbers(column, path)
            return self._joined(_usmem.concat, [numbers], numbers.shape)
        identities = tuple(map(id, column))
        if identities not in self.done:
            columns = _columns(column, path)
            if columns is None:
                result = self._leaves(column, path)
            else:
                result = self._branches(column[0], columns, path)
            self.done[identities] = column, result
        return self.done[identities][1]

    def _branches(self, first: object, columns: dict[Any, list[Any]], path: str) -> Any:
        if id(first) in self.open:
            raise ValueError(f"samples[0]{path} contains itself; remove that reference")
        if len(self.open) == _DEEPEST_SAMPLE:
            raise ValueError(f"a sample is nested more than {_DEEPEST_SAMPLE} containers deep")
        self.open.add(id(first))
        values = [self.of(column, f"{path}[{key!r}]") for key, column in columns.items()]
        self.open.remove(id(first))
        return _usmem._rebuild_container(first, values)

    def _leaves(self, column: list[Any], path: str) -> Any:
        views = [_view(value, path, sample) for sample, value in enumerate(column)]
        _check_alike(views, column, path)
        if views[0] is None:
            return column
        return self._joined(_usmem.stack, views, (len(views), *views[0].shape))

    def _joined(self, join: Callable[..., Any], arrays: list[Any], shape: tuple[int, ...]) -> Any:
        if self.lender and 0 not in shape:
            return join(arrays, out=self.lender.empty(shape, arrays[0].dtype.newbyteorder("=")))
        library = "torch" if "torch" in sys.modules else "numpy"
        return join(arrays, queue="builtin", usm_type="host", library=library)


def collate(samples: Iterable[Any]) -> Any:
    """Stacks samples into one batch in host memory: a `collate_fn` for PyTorch's `DataLoader`.

    In a loader's worker, it stacks into shared memory, which the parent reads with no further copy.

    Parameters
    ----------
    samples : iterable
        The samples, all of one structure. Each is an array, a number, or any nest of dicts, lists
        and tuples, up to 200 containers deep.

    Returns
    -------
    batch
        The first sample's containers. What the samples hold at each place becomes:

        - for arrays of any library, or images: one tensor, stacked along a new first axis;
        - for numbers: one tensor. Python's `int` gives int64 and `float` gives float64, while the
          scalars of NumPy and ml_dtypes keep their type;
        - for anything else, such as strings: a list.

        In a program that has not imported PyTorch, the tensors are NumPy arrays.

    Raises
    ------
    ValueError
        If there is no sample, or the samples differ in a shape, a length or a key. The message
        names the sample and the place in it.
    TypeError
        If the samples differ in an element type or a kind of container, or an array has a type that
        usmem lacks.
    OverflowError
        If integers fit neither int64 nor uint64.

    Notes
    -----
    Use it as `DataLoader(dataset, num_workers=8, collate_fn=usmem.collate)`. Workers may be forked
    or spawned, persistent or not, and `collate` loads no GPU driver in them. Leave `pin_memory`
    off: it works, but adds a copy that `prefetch_to_device` does not need.

    Your own `collate_fn` may call this one. The tensors that it returns, and views of them, reach
    the parent with no copy. Any new tensor is sent as PyTorch always sends it.

    With workers:

    - A tensor's memory is used again once it and all its views have been dropped, in the worker
      and in the parent. So a batch that you keep is never overwritten, and outlives the loader.
    - There is as much shared memory as the batches in flight and the kept ones need. A worker gives
      back memory that it has not used for 64 batches. None of it is in /dev/shm.
    - Arrays under 16 KiB are copied as they arrive, so keeping every batch's labels keeps no shared
      memory.
    - Each worker needs one file descriptor for each size of array, with sizes rounded up to a power
      of two. Kept batches add one each time their number doubles, and later one for each 256 arrays
      or 1 GiB.
    - If a worker is killed or the loop is left early, PyTorch raises or ends the workers as usual.
      The memory is freed once the loader's iterator and the last batch are gone.
    - For a large batch, each worker may use as many threads as the machine has cores. Set
      USMEM_NUM_THREADS to limit them.

    Examples
    --------
    >>> samples = [{"image": np.zeros((8, 8), "uint8"), "label": n, "id": f"s{n}"} for n in (3, 5)]
    >>> batch = usmem.collate(samples)
    >>> tuple(batch["image"].shape), batch["label"].tolist(), batch["id"]
    ((2, 8, 8), [3, 5], ['s3', 's5'])
    """
    if isinstance(samples, dict | str):
        raise TypeError(f"'samples' must be a list of samples, not {_kind_of(samples)}")
    column = list(samples)
    if not column:
        raise ValueError("'samples' is empty, so the batch has no structure; pass at least one")
    return _Batch().of(column, "")

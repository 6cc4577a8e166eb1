"""Tells Dask the size of our objects and how to join them, and distributed how to send them.

Dask's entry point calls `register` if Dask is imported after usmem, and usmem does otherwise.
"""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import DynamicClassAttribute, ModuleType
from typing import Any

from usmem import _usmem
from usmem._usmem import Array, Memory, asarray

_registered = False


def register(sizeof: Any) -> None:
    global _registered
    if _registered:
        return
    _registered = True
    sizeof.register(Memory, lambda memory: memory.nbytes)
    # A broadcast view has more elements than memory.
    sizeof.register(Array, lambda array: min(array.nbytes, array.usm_data.nbytes))
    Array.__array_function__ = DynamicClassAttribute(_duck_array_mark)  # type: ignore[attr-defined]
    _once_imported("dask.array.dispatch", _register_array_functions)
    _once_imported("distributed.protocol", _register_serialisers)
    _once_imported("distributed.shuffle._core", _let_shuffles_send_device_memory)


def _once_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _ImportWatcher(name, action))


class _ImportWatcher:
    """These modules have no entry point, and are too slow to import on a guess."""

    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self._name, self._action = name, action

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == self._name else None
        if spec is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            self._action(module)

        loader.exec_module = execute_and_register
        return spec


def _is_on_device(chunk: object) -> bool:
    return isinstance(chunk, Array) and chunk.usm_type == "device"


def _duck_array_mark(array: Array) -> Callable[..., object]:
    """Dask gives a chunk to numpy.asarray unless the chunk has `__array_function__`.

    NumPy asks the class, which has none, so its own functions are not affected. Chunks
    that NumPy can view are left to it, so that Dask can compute with them.
    """
    if not _is_on_device(array):
        raise AttributeError("__array_function__")
    return lambda *arguments: NotImplemented


def _register_array_functions(dispatch: Any) -> None:
    import numpy as np

    def concatenate(chunks: Sequence[Any], axis: int = 0) -> Any:
        first = next(filter(_is_on_device, chunks), None)
        if first is None:
            return np.concatenate(chunks, axis)
        types = {chunk.dtype for chunk in chunks}
        common = np.result_type(*types) if len(types) > 1 else None
        return _usmem.concat(chunks, axis, dtype=common, queue=first.queue)

    def take(chunk: Array, indices: Any, axis: int) -> Any:
        return (_usmem.take if _is_on_device(chunk) else np.take)(chunk, indices, axis=axis)

    dispatch.concatenate_lookup.register(Array, concatenate)
    dispatch.take_lookup.register(Array, take)


def _let_shuffles_send_device_memory(shuffles: Any) -> None:
    """A rechunk between workers sizes its parts by memoryview, and offers no other way."""
    mean_size = getattr(shuffles, "_mean_shard_size", None)
    if mean_size is None:
        return

    def mean_size_or_zero(shards: object) -> int:
        try:
            return int(mean_size(shards))
        except BufferError:
            return 0  # small parts are pickled, which any array can be

    shuffles._mean_shard_size = mean_size_or_zero


def _register_serialisers(protocol: Any) -> None:
    def to_host_frames(value: object) -> tuple[dict[str, Any], list[Any]]:
        buffers: list[Any] = []
        pickled = protocol.pickle.dumps(value, buffer_callback=buffers.append, protocol=5)
        return {"pickle": pickled}, [buffer.raw() for buffer in buffers]

    def from_host_frames(header: dict[str, Any], frames: list[Any]) -> Any:
        return protocol.pickle.loads(header["pickle"], buffers=frames)

    for kind in (Array, Memory):
        protocol.dask_serialize.register(kind, to_host_frames)
        protocol.dask_deserialize.register(kind, from_host_frames)
    protocol.cuda_serialize.register(Array, _to_device_frames)
    protocol.cuda_deserialize.register(Array, _from_device_frames)


def _to_device_frames(array: Array) -> tuple[dict[str, Any], list[Array]]:
    from usmem.mpi import ready

    if (
        type(array) is not Array
        or array.usm_type != "device"
        or not hasattr(array.usm_data, "__cuda_array_interface__")
    ):
        raise NotImplementedError("usmem.Array")  # Dask then tries its next serialiser
    # A transport reads the frame on no stream, and the header has no byte order.
    dense = asarray(array, dtype=array.dtype_name, order="C")
    frame = ready(dense.reshape(-1).view("uint8"))
    return {"shape": array.shape, "dtype": array.dtype_name}, [frame]


def _from_device_frames(header: dict[str, Any], frames: list[Any]) -> Array:
    return asarray(frames[0]).view(header["dtype"]).reshape(header["shape"])

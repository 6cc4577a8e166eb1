"""Tells Dask the size of our objects, and distributed how to send them.

Dask's entry point calls `register` if Dask is imported after usmem, and usmem does otherwise.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from usmem._usmem import Array, Memory, asarray

_PROTOCOL = "distributed.protocol"
_registered = False


def register(sizeof: Any) -> None:
    global _registered
    if _registered:
        return
    _registered = True
    sizeof.register(Memory, lambda memory: memory.nbytes)
    # A broadcast view has more elements than memory.
    sizeof.register(Array, lambda array: min(array.nbytes, array.usm_data.nbytes))
    if _PROTOCOL in sys.modules:
        _register_serialisers(sys.modules[_PROTOCOL])
    else:
        sys.meta_path.insert(0, _ProtocolWatcher())


class _ProtocolWatcher:
    """distributed has no entry point for serialisers, and is too slow to import on a guess."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _PROTOCOL else None
        if spec is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            _register_serialisers(module)

        loader.exec_module = execute_and_register
        return spec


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

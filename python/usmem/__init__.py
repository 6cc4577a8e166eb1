"""Unified shared memory for every device and array library.

usmem allocates arrays on a CPU or a GPU, moves them there quickly, and lets other libraries use
them with no copy. These are the places to start:

- `asarray`, `empty` and `copy` make an array on a device, and `asnumpy` brings one back.
- `stack`, `collate` and `prefetch_to_device` feed batches to a device.
- `load`, `open_file` and `save` read and write .npy, .npz and .safetensors files.
- `get_devices` lists the devices, and `profile` shows what uses their memory.

dpctl's names, such as `SyclQueue`, are aliases of the same objects, so `import usmem as dpctl`
works. Importing loads neither a driver nor NumPy. Calls that wait or take long release the GIL,
and Ctrl-C ends a wait.

Examples
--------
>>> images = [np.full((2, 2), n, "uint8") for n in range(3)]
>>> batch = usmem.stack(images, dtype="float16", scale=0.5, queue=usmem.Queue())
>>> usmem.asnumpy(batch)[:, 0, 0].tolist()
[0.0, 0.5, 1.0]
"""

import sys as _sys

from usmem import _dpctl_names, _exit, _plugins, _usmem

__version__ = _usmem.__version__
__pyx_capi__ = _usmem.__pyx_capi__
_plugins.announce()
_exit.watch()
if hasattr(_sys.modules.get("dask.sizeof"), "sizeof"):
    from usmem import _dask

    _dask.register(_sys.modules["dask.sizeof"].sizeof)

# The public names, by the module that defines them. Type checkers read __init__.pyi, which must
# name them all too.
_NAMES = {
    "_usmem": """
        Array Context Device Event FileArray Platform Pool PoolStats Queue
        asarray asnumpy copy copy_async empty from_dlpack full get_platforms pool zeros
        empty_like full_like zeros_like
        check_memory open_shared share
        to_device to_host
        concat copy_many copy_many_async put stack take
        ContextCreationError CopyRequiredError DeviceCreationError DeviceLostError DriverError
        FileFormatError
        KernelInvalidRangeError KernelSubmitError ProgramCompilationError QueueCreationError
        SubDeviceCreationError USMAllocationError UnavailablePropertyError UnsupportedError
    """,
    "_dpctl_names": " ".join(_dpctl_names.__all__),
    "_collate": "collate",
    "_describe": "lsplatform",
    "_files.loading": "FileMapping load open_file",
    "_files.saving": "save",
    "_paths": "get_include",
    "_prefetch": "prefetch_to_device",
    "_profile": "Profile profile",
    "_selection": """
        get_composite_devices get_device_cached_queue get_devices get_num_devices
        has_accelerator_devices has_cpu_devices has_gpu_devices select_accelerator_device
        select_cpu_device select_default_device select_device_with_aspects select_gpu_device
    """,
    "enum_types": """
        backend_type device_type event_status_type fp_config global_mem_cache_type local_mem_type
        memory_order memory_scope partition_property
    """,
    "program": "LocalAccessor RawKernelArg SyclTimer Timer WorkGroupMemory",
}
_SUBMODULES = "allocators dropin enum_types memory mpi program tensor utils"

_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = sorted([*_HOMES, *_SUBMODULES.split()])


def __getattr__(name: str) -> object:
    # In __all__, it would replace Python's own typing after `from usmem import *`.
    if name not in __all__ and name != "typing":
        raise AttributeError(f"module 'usmem' has no attribute {name!r}")
    module = f"usmem.{_HOMES.get(name, name)}"
    __import__(module)
    value = getattr(_sys.modules[module], name) if name in _HOMES else _sys.modules[module]
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

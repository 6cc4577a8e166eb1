"""dpctl's enumerations, with its values. Our own back ends come after its members."""

from enum import Enum

from usmem import _usmem

__all__ = ["backend_type", "device_type", "event_status_type", "global_mem_cache_type"]


class device_type(Enum):
    all = 1
    accelerator = 2
    automatic = 3
    cpu = 4
    custom = 5
    gpu = 6


class backend_type(Enum):
    all = 1
    cuda = 2
    hip = 3
    level_zero = 4
    opencl = 5
    builtin = 6
    test = 7
    native_cpu = 8


class event_status_type(Enum):
    unknown_status = 1
    submitted = 2
    running = 3
    complete = 4


class global_mem_cache_type(Enum):
    indeterminate = 1
    none = 2
    read_only = 3
    read_write = 4


# Members compare by identity, so a second import must give the classes that the first made.
globals().update(vars(_usmem).setdefault("_enums", {name: globals()[name] for name in __all__}))

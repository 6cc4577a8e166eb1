"""dpctl's enumerations, with its values. Our own back ends come after its members."""

from enum import Enum

from usmem import _usmem

__all__ = [
    "backend_type",
    "device_type",
    "event_status_type",
    "fp_config",
    "global_mem_cache_type",
    "local_mem_type",
    "memory_order",
    "memory_scope",
    "partition_property",
]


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


class local_mem_type(Enum):
    none = 1
    local = 2
    global_mem = 3


class partition_property(Enum):
    no_partition = 1
    partition_equally = 2
    partition_by_counts = 3
    partition_by_affinity_domain = 4


class fp_config(Enum):
    denorm = 1
    inf_nan = 2
    round_to_nearest = 3
    round_to_zero = 4
    round_to_inf = 5
    fma = 6
    correctly_rounded_divide_sqrt = 7
    soft_float = 8


class memory_order(Enum):
    relaxed = 1
    acquire = 2
    release = 3
    acq_rel = 4
    seq_cst = 5


class memory_scope(Enum):
    work_item = 1
    sub_group = 2
    work_group = 3
    device = 4
    system = 5


# Members compare by identity, so a second import must give the classes that the first made.
globals().update(vars(_usmem).setdefault("_enums", {name: globals()[name] for name in __all__}))

"""The enumerations that describe devices and events. Each is also a name in `usmem`.

They have dpctl's members and values. usmem's own back ends come after dpctl's.
"""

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
    """What sort of device it is: `cpu`, `gpu`, `accelerator` or `custom`.

    `all` matches any device in `get_devices`. `automatic` is there for dpctl's sake, and matches
    none.

    Examples
    --------
    >>> usmem.Device("builtin").device_type
    <device_type.cpu: 4>
    """

    all = 1
    accelerator = 2
    automatic = 3
    cpu = 4
    custom = 5
    gpu = 6


class backend_type(Enum):
    """The driver interface through which a device is reached.

    `builtin` is usmem's own CPU device, and `cuda` and `opencl` are the drivers of those names.
    `hip`, `level_zero` and `native_cpu` come through the SYCL plug-in. `test` is a pretend device
    for usmem's tests. `all` matches any back end in `get_devices`.

    Examples
    --------
    >>> usmem.Device("builtin").backend
    <backend_type.builtin: 6>
    """

    all = 1
    cuda = 2
    hip = 3
    level_zero = 4
    opencl = 5
    builtin = 6
    test = 7
    native_cpu = 8


class event_status_type(Enum):
    """How far an event's work has come. usmem reports only `submitted` and `complete`.

    Examples
    --------
    >>> event = usmem.Queue().submit_barrier()
    >>> event.wait()
    >>> event.execution_status
    <event_status_type.complete: 4>
    """

    unknown_status = 1
    submitted = 2
    running = 3
    complete = 4


class global_mem_cache_type(Enum):
    """Which cache a device has for its main memory: `none`, `read_only` or `read_write`.

    Examples
    --------
    >>> cache = getattr(usmem.Device(), "global_mem_cache_type", None)  # some do not report it
    >>> caches_writes = cache is usmem.global_mem_cache_type.read_write
    """

    indeterminate = 1
    none = 2
    read_only = 3
    read_write = 4


class local_mem_type(Enum):
    """Where a work group's local memory is.

    `local` is storage made for it, `global_mem` is a part of main memory, and `none` means that the
    device has no local memory.

    Examples
    --------
    >>> kind = getattr(usmem.Device(), "local_mem_type", None)  # some do not report it
    >>> has_fast_local_memory = kind is usmem.local_mem_type.local
    """

    none = 1
    local = 2
    global_mem = 3


class partition_property(Enum):
    """A way to split a device with `Device.create_sub_devices`.

    The parts are of equal size, of sizes from a list, or one for each cache or NUMA node. A device
    that is not a part has `no_partition` as its `partition_type_property`.

    Examples
    --------
    >>> usmem.Device("builtin").partition_type_property
    <partition_property.no_partition: 1>
    """

    no_partition = 1
    partition_equally = 2
    partition_by_counts = 3
    partition_by_affinity_domain = 4


class fp_config(Enum):
    """A feature of a device's floating-point arithmetic, as in `Device.single_fp_config`.

    The members stand for subnormal numbers, infinities and NaNs, three ways of rounding, a fused
    multiply-add, correctly rounded division and square root, and arithmetic done in software.

    Examples
    --------
    >>> features = getattr(usmem.Device(), "single_fp_config", ())  # some do not report it
    >>> keeps_subnormals = usmem.fp_config.denorm in features
    """

    denorm = 1
    inf_nan = 2
    round_to_nearest = 3
    round_to_zero = 4
    round_to_inf = 5
    fma = 6
    correctly_rounded_divide_sqrt = 7
    soft_float = 8


class memory_order(Enum):
    """An ordering that a device's atomics or fences can give, as in C++'s `std::memory_order`.

    Examples
    --------
    >>> orders = getattr(usmem.Device(), "atomic_memory_order_capabilities", ())
    >>> is_sequentially_consistent = usmem.memory_order.seq_cst in orders
    """

    relaxed = 1
    acquire = 2
    release = 3
    acq_rel = 4
    seq_cst = 5


class memory_scope(Enum):
    """How far a device's atomics or fences reach: from one work item up to the whole system.

    Examples
    --------
    >>> scopes = getattr(usmem.Device(), "atomic_memory_scope_capabilities", ())
    >>> reaches_the_host = usmem.memory_scope.system in scopes
    """

    work_item = 1
    sub_group = 2
    work_group = 3
    device = 4
    system = 5


# Members compare by identity, so a second import must give the classes that the first made.
globals().update(vars(_usmem).setdefault("_enums", {name: globals()[name] for name in __all__}))


def __dir__() -> list[str]:
    return __all__

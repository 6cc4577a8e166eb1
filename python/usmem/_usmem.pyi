# Read-only properties are written as Final attributes.
from collections.abc import Callable, Iterable, Iterator, Sequence
from os import PathLike
from types import EllipsisType
from typing import (
    Any,
    ClassVar,
    Final,
    Literal,
    Protocol,
    SupportsIndex,
    TypeAlias,
    TypeVar,
    overload,
)

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import Buffer, Self

from usmem import enum_types
from usmem._flags import Flags

# A Queue, a Device, a filter string, another library's queue or stream, or None.
_QueueLike: TypeAlias = object
_DTypeLike: TypeAlias = DTypeLike | _TorchDType
_Order: TypeAlias = Literal["C", "F", "A", "K"]
_Casting: TypeAlias = Literal["no", "safe", "same_kind", "unsafe"]
_Library: TypeAlias = Literal["numpy", "torch", "cupy", "jax"] | None
_Factor: TypeAlias = ArrayLike | Array | None
_Events: TypeAlias = Event | Sequence[Event] | None
_Bytes: TypeAlias = Memory | Array | Buffer | NDArray[Any]
_Range: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Index: TypeAlias = SupportsIndex | slice | EllipsisType | None
_Indices: TypeAlias = ArrayLike | Array | FileArray | Sequence[Any]
_BytesT = TypeVar("_BytesT", bound=_Bytes)

__version__: str
__pyx_capi__: dict[str, object]

class _TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...

class USMAllocationError(MemoryError): ...
class UnsupportedError(NotImplementedError): ...
class UnavailablePropertyError(UnsupportedError, AttributeError): ...
class CopyRequiredError(ValueError, BufferError): ...
class FileFormatError(ValueError): ...
class DriverError(RuntimeError): ...
class DeviceLostError(DriverError): ...
class DeviceCreationError(Exception): ...
class SubDeviceCreationError(Exception): ...
class ContextCreationError(Exception): ...
class QueueCreationError(Exception): ...
class ProgramCompilationError(Exception): ...
class KernelInvalidRangeError(Exception): ...
class KernelSubmitError(Exception): ...

class Platform:
    name: Final[str]
    vendor: Final[str]
    version: Final[str]
    backend: Final[enum_types.backend_type]
    default_context: Final[Context]
    def __init__(self, arg: Platform | Device | str | None = None) -> None: ...
    def get_devices(self, device_type: enum_types.device_type | str = "all") -> list[Device]: ...
    def get_composite_devices(self) -> list[Device]: ...
    def print_platform_info(self, verbosity: int = 0) -> None: ...

class Device:
    int_ptr: Final[int]
    name: Final[str]
    vendor: Final[str]
    driver_version: Final[str]
    filter_string: Final[str]
    backend: Final[enum_types.backend_type]
    device_type: Final[enum_types.device_type]
    platform: Final[Platform]
    sycl_platform: Final[Platform]
    parent_device: Final[Device | None]
    composite_device: Final[Device | None]
    is_cpu: Final[bool]
    is_gpu: Final[bool]
    is_accelerator: Final[bool]
    has_aspect_cpu: Final[bool]
    has_aspect_gpu: Final[bool]
    has_aspect_accelerator: Final[bool]
    has_aspect_custom: Final[bool]
    has_aspect_fp16: Final[bool]
    has_aspect_fp64: Final[bool]
    has_aspect_atomic64: Final[bool]
    has_aspect_image: Final[bool]
    has_aspect_online_compiler: Final[bool]
    has_aspect_online_linker: Final[bool]
    has_aspect_queue_profiling: Final[bool]
    has_aspect_usm_device_allocations: Final[bool]
    has_aspect_usm_host_allocations: Final[bool]
    has_aspect_usm_shared_allocations: Final[bool]
    has_aspect_usm_system_allocations: Final[bool]
    has_aspect_usm_atomic_host_allocations: Final[bool]
    has_aspect_usm_atomic_shared_allocations: Final[bool]
    has_aspect_host_debuggable: Final[bool]
    has_aspect_emulated: Final[bool]
    has_aspect_is_component: Final[bool]
    has_aspect_is_composite: Final[bool]
    sub_group_independent_forward_progress: Final[bool]
    default_selector_score: Final[int]
    global_mem_size: Final[int]
    free_memory: Final[int]
    local_mem_size: Final[int]
    max_mem_alloc_size: Final[int]
    global_mem_cache_size: Final[int]
    global_mem_cache_line_size: Final[int]
    max_compute_units: Final[int]
    max_clock_frequency: Final[int]
    profiling_timer_resolution: Final[int]
    max_work_item_dims: Final[int]
    max_work_group_size: Final[int]
    max_num_sub_groups: Final[int]
    image_2d_max_width: Final[int]
    image_2d_max_height: Final[int]
    image_3d_max_width: Final[int]
    image_3d_max_height: Final[int]
    image_3d_max_depth: Final[int]
    max_read_image_args: Final[int]
    max_write_image_args: Final[int]
    partition_max_sub_devices: Final[int]
    preferred_vector_width_char: Final[int]
    preferred_vector_width_short: Final[int]
    preferred_vector_width_int: Final[int]
    preferred_vector_width_long: Final[int]
    preferred_vector_width_float: Final[int]
    preferred_vector_width_double: Final[int]
    preferred_vector_width_half: Final[int]
    native_vector_width_char: Final[int]
    native_vector_width_short: Final[int]
    native_vector_width_int: Final[int]
    native_vector_width_long: Final[int]
    native_vector_width_float: Final[int]
    native_vector_width_double: Final[int]
    native_vector_width_half: Final[int]
    global_mem_cache_type: Final[enum_types.global_mem_cache_type]
    max_work_item_sizes: Final[tuple[int, ...]]
    max_work_item_sizes1d: Final[tuple[int, ...]]
    max_work_item_sizes2d: Final[tuple[int, ...]]
    max_work_item_sizes3d: Final[tuple[int, ...]]
    sub_group_sizes: Final[list[int]]
    version: Final[str]
    backend_version: Final[str]
    partition_type_affinity_domain: Final[str]
    error_correction_support: Final[bool]
    is_available: Final[bool]
    has_aspect_ext_oneapi_ipc_memory: Final[bool]
    vendor_id: Final[int]
    address_bits: Final[int]
    image_max_buffer_size: Final[int]
    max_samplers: Final[int]
    max_parameter_size: Final[int]
    mem_base_addr_align: Final[int]
    local_mem_type: Final[enum_types.local_mem_type]
    partition_type_property: Final[enum_types.partition_property]
    partition_properties: Final[tuple[enum_types.partition_property, ...]]
    partition_affinity_domains: Final[tuple[str, ...]]
    half_fp_config: Final[tuple[enum_types.fp_config, ...]]
    single_fp_config: Final[tuple[enum_types.fp_config, ...]]
    double_fp_config: Final[tuple[enum_types.fp_config, ...]]
    atomic_memory_order_capabilities: Final[tuple[enum_types.memory_order, ...]]
    atomic_memory_scope_capabilities: Final[tuple[enum_types.memory_scope, ...]]
    atomic_fence_order_capabilities: Final[tuple[enum_types.memory_order, ...]]
    atomic_fence_scope_capabilities: Final[tuple[enum_types.memory_scope, ...]]
    def __init__(self, arg: object = None) -> None: ...
    def get_filter_string(
        self, include_backend: bool = True, include_device_type: bool = True
    ) -> str: ...
    def can_compile(self, language: Literal["opencl", "ocl", "spirv", "spv", "sycl"]) -> bool: ...
    def get_device_id(self) -> int: ...
    def print_device_info(self) -> None: ...
    def addressof_ref(self) -> int: ...
    def create_sub_devices(self, *, partition: int | Sequence[int] | str) -> list[Device]: ...
    def get_unpartitioned_parent_device(self) -> Device: ...
    def component_devices(self) -> list[Device]: ...
    def can_access_peer(
        self,
        peer: Device,
        value: Literal["access_supported", "atomics_supported"] = "access_supported",
    ) -> bool: ...
    def enable_peer_access(self, peer: Device) -> None: ...
    def disable_peer_access(self, peer: Device) -> None: ...
    def _query(self, key: str) -> int | str: ...
    def to_pyopencl(self) -> Any: ...

class Context:
    int_ptr: Final[int]
    device_count: Final[int]
    atomic_memory_order_capabilities: Final[tuple[enum_types.memory_order, ...]]
    atomic_memory_scope_capabilities: Final[tuple[enum_types.memory_scope, ...]]
    atomic_fence_order_capabilities: Final[tuple[enum_types.memory_order, ...]]
    atomic_fence_scope_capabilities: Final[tuple[enum_types.memory_scope, ...]]
    platform: Final[Platform]
    sycl_platform: Final[Platform]
    def __init__(self, arg: object = None) -> None: ...
    def get_devices(self) -> list[Device]: ...
    def addressof_ref(self) -> int: ...
    def _get_capsule(self) -> object: ...
    def to_pyopencl(self) -> Any: ...

class Event:
    int_ptr: Final[int]
    is_complete: Final[bool]
    execution_status: Final[enum_types.event_status_type]
    backend: Final[enum_types.backend_type]
    profiling_info_submit: Final[int]
    profiling_info_start: Final[int]
    profiling_info_end: Final[int]
    def __init__(self, arg: object = None) -> None: ...
    def wait(self) -> None: ...
    @staticmethod
    def wait_for(event: Event | Sequence[Event]) -> None: ...
    def get_wait_list(self) -> list[Event]: ...
    def addressof_ref(self) -> int: ...
    def _get_capsule(self) -> object: ...
    def to_pyopencl(self) -> Any: ...

class Queue:
    int_ptr: Final[int]
    context: Final[Context]
    sycl_context: Final[Context]
    device: Final[Device]
    sycl_device: Final[Device]
    backend: Final[enum_types.backend_type]
    name: Final[str]
    driver_version: Final[str]
    is_in_order: Final[bool]
    has_enable_profiling: Final[bool]
    __cuda_stream__: Final[Callable[[], tuple[int, int]]]
    def __init__(
        self, *args: object, property: str | int | Sequence[str | int] = "default"
    ) -> None: ...
    def get_sycl_context(self) -> Context: ...
    def get_sycl_device(self) -> Device: ...
    def print_device_info(self) -> None: ...
    def addressof_ref(self) -> int: ...
    def wait(self) -> None: ...
    def submit_barrier(self, dependent_events: _Events = None) -> Event: ...
    def memcpy(self, dest: _Bytes, src: _Bytes, count: SupportsIndex) -> None: ...
    def memcpy_async(
        self, dest: _Bytes, src: _Bytes, count: SupportsIndex, dEvents: _Events = None
    ) -> Event: ...
    def copy(
        self, dest: _Bytes, src: _Bytes, count: SupportsIndex, dtype: DTypeLike = "u1"
    ) -> None: ...
    def copy_async(
        self,
        dest: _Bytes,
        src: _Bytes,
        count: SupportsIndex,
        dEvents: _Events = None,
        dtype: DTypeLike = "u1",
    ) -> Event: ...
    def memset(self, mem: Memory, val: SupportsIndex, count: SupportsIndex = 0) -> None: ...
    def memset_async(
        self, mem: Memory, val: SupportsIndex, count: SupportsIndex = 0, dEvents: _Events = None
    ) -> Event: ...
    def submit(
        self,
        kernel: Kernel,
        args: Sequence[object],
        gS: _Range,
        lS: _Range | None = None,
        dEvents: _Events = None,
    ) -> Event: ...
    def submit_async(
        self,
        kernel: Kernel,
        args: Sequence[object],
        gS: _Range,
        lS: _Range | None = None,
        dEvents: _Events = None,
    ) -> Event: ...
    def prefetch(self, mem: Memory, count: SupportsIndex = 0) -> None: ...
    def mem_advise(self, mem: Memory, count: SupportsIndex, advice: int) -> None: ...
    def _submit_keep_args_alive(self, args: object, dEvents: _Events) -> Event: ...
    def _get_capsule(self) -> object: ...
    def to_pyopencl(self) -> Any: ...

class _Exporter:
    __array_interface__: Final[dict[str, Any]]
    __cuda_array_interface__: Final[dict[str, Any]]
    __dlpack_c_exchange_api__: ClassVar[object]
    def __array__(
        self, dtype: _DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]: ...
    def __dlpack__(
        self,
        *,
        stream: int | _QueueLike = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

class Memory(_Exporter):
    nbytes: Final[int]
    size: Final[int]
    _pointer: Final[int]
    readonly: Final[bool]
    queue: Final[Queue]
    sycl_queue: Final[Queue]
    _queue: Final[Queue]
    context: Final[Context]
    sycl_context: Final[Context]
    _context: Final[Context]
    device: Final[Device]
    sycl_device: Final[Device]
    reference_obj: Final[object]
    __sycl_usm_array_interface__: Final[dict[str, Any]]
    def __init__(
        self,
        other: object,
        *,
        alignment: SupportsIndex = 0,
        queue: _QueueLike = None,
        copy: bool = False,
        shareable: bool = False,
    ) -> None: ...
    def get_usm_type(self, syclobj: Queue | Context | None = None) -> str: ...
    def get_usm_type_enum(self, syclobj: Queue | Context | None = None) -> int: ...
    @overload
    def copy_to_host(self, obj: None = None) -> NDArray[np.uint8]: ...
    @overload
    def copy_to_host(self, obj: _BytesT) -> _BytesT: ...
    def copy_from_host(self, obj: _Bytes) -> None: ...
    def copy_from_device(self, obj: object) -> None: ...
    def memset(self, val: SupportsIndex = 0) -> None: ...
    def tobytes(self) -> bytes: ...
    def __bytes__(self) -> bytes: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: slice, /) -> Memory: ...
    def __copy__(self) -> Self: ...
    def to_pyopencl(self) -> Any: ...

class MemoryUSMDevice(Memory): ...

class MemoryUSMShared(Memory):
    def __buffer__(self, flags: int, /) -> memoryview: ...

class MemoryUSMHost(Memory):
    def __buffer__(self, flags: int, /) -> memoryview: ...

class Array(_Exporter):
    shape: Final[tuple[int, ...]]
    strides: Final[tuple[int, ...]]
    byte_strides: Final[tuple[int, ...]]
    dtype: Final[np.dtype[Any]]
    dtype_name: Final[str]
    itemsize: Final[int]
    ndim: Final[int]
    size: Final[int]
    nbytes: Final[int]
    flags: Final[Flags]
    usm_type: Final[str]
    usm_data: Final[Memory]
    base: Final[Memory]
    queue: Final[Queue]
    sycl_queue: Final[Queue]
    context: Final[Context]
    sycl_context: Final[Context]
    device: Final[Device]
    sycl_device: Final[Device]
    T: Final[Array]
    mT: Final[Array]
    _pointer: Final[int]
    _element_offset: Final[int]
    __sycl_usm_array_interface__: Final[dict[str, Any]]
    def __init__(
        self,
        shape: _Range,
        dtype: _DTypeLike | None = None,
        strides: _Range | None = None,
        buffer: str | Memory | Array = "device",
        offset: SupportsIndex = 0,
        order: str = "C",
        buffer_ctor_kwargs: dict[str, Any] | None = None,
    ) -> None: ...
    def transpose(self, *spread: _Range | None, axes: _Range | None = None) -> Array: ...
    def reshape(self, *shape: _Range, order: str = "C", copy: bool | None = None) -> Array: ...
    def view(self, dtype: _DTypeLike | None = None) -> Array: ...
    def fill(self, value: object) -> None: ...
    def copy(self, order: str = "C") -> Array: ...
    def to_device(self, target: _QueueLike, *, stream: _QueueLike = None) -> Array: ...
    def astype(
        self,
        dtype: _DTypeLike,
        *,
        order: str = "K",
        queue: _QueueLike = None,
        usm_type: str | None = None,
        scale: _Factor = None,
        bias: _Factor = None,
        saturate: bool = False,
    ) -> Array: ...
    def dlpack_as(self, device_type: Literal["cpu", "cuda", "oneapi"] | None = None) -> Array: ...
    def to_pyopencl(self) -> Any: ...
    def item(self) -> Any: ...
    def tolist(self) -> Any: ...
    def ravel(self, order: _Order = "C") -> Array: ...
    def tobytes(self, order: _Order = "C") -> bytes: ...
    def _get_flags(self) -> tuple[bool, bool, bool]: ...
    def _set_writable(self, writable: bool, /) -> None: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Array]: ...
    def __getitem__(self, key: _Index | _Indices, /) -> Array: ...
    def __setitem__(self, key: _Index | _Indices, value: object, /) -> None: ...
    def __bool__(self) -> bool: ...
    def __int__(self) -> int: ...
    def __index__(self) -> int: ...
    def __float__(self) -> float: ...
    def __complex__(self) -> complex: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    def __arrow_c_schema__(self) -> object: ...
    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]: ...
    def __arrow_c_device_array__(
        self, requested_schema: object = None, **kwargs: None
    ) -> tuple[object, object]: ...

def empty(
    shape: _Range,
    dtype: _DTypeLike | None = None,
    *,
    order: str = "C",
    usm_type: str | None = "device",
    queue: _QueueLike = None,
    device: _QueueLike = None,
    sycl_queue: _QueueLike = None,
    shareable: bool = False,
) -> Array: ...
def zeros(
    shape: _Range,
    dtype: _DTypeLike | None = None,
    *,
    order: str = "C",
    usm_type: str | None = "device",
    queue: _QueueLike = None,
    device: _QueueLike = None,
    sycl_queue: _QueueLike = None,
    shareable: bool = False,
) -> Array: ...
def full(
    shape: _Range,
    value: object,
    dtype: _DTypeLike | None = None,
    *,
    order: str = "C",
    usm_type: str | None = "device",
    queue: _QueueLike = None,
    device: _QueueLike = None,
    sycl_queue: _QueueLike = None,
    shareable: bool = False,
) -> Array: ...
def share(x: object) -> bytes: ...
def open_shared(handle: bytes | bytearray | memoryview) -> Any: ...
def _export_to_host(x: object) -> None: ...
def _exit_wait_seconds() -> float: ...
def _host_bytes(x: Array) -> Memory | None: ...
def asarray(
    obj: object,
    *,
    dtype: _DTypeLike | None = None,
    queue: _QueueLike = None,
    usm_type: str | None = None,
    order: str = "K",
    copy: bool | None = None,
    device: _QueueLike = None,
    sycl_queue: _QueueLike = None,
) -> Array: ...
def from_dlpack(x: object, /, *, device: _QueueLike = None, copy: bool | None = None) -> Array: ...

class FileArray:
    shape: Final[tuple[int, ...]]
    dtype: Final[np.dtype[Any]]
    ndim: Final[int]
    size: Final[int]
    itemsize: Final[int]
    nbytes: Final[int]
    byte_strides: Final[tuple[int, ...]]
    T: Final[FileArray]
    def transpose(self, *spread: _Range | None, axes: _Range | None = None) -> FileArray: ...
    def __getitem__(self, key: _Index | tuple[_Index, ...], /) -> FileArray: ...
    def close(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...
    def __len__(self) -> int: ...
    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]: ...

class OpenFile:
    path: Final[str]
    closed: Final[bool]
    def __init__(self, descriptor: int, path: str | PathLike[str]) -> None: ...
    def close(self) -> None: ...
    def array(
        self,
        offset: int,
        shape: _Range,
        dtype: _DTypeLike,
        strides: _Range | None = None,
        prepare: Callable[[], object] | None = None,
    ) -> FileArray: ...

def read_arrays(
    sources: Sequence[object],
    dtypes: Sequence[_DTypeLike | None] | None = None,
    *,
    queue: _QueueLike = None,
    usm_type: str | None = None,
    order: str = "K",
    library: _Library = None,
    fill: Callable[[list[Array]], object] | None = None,
) -> list[Any]: ...
def write_arrays(regions: Sequence[FileArray], sources: Sequence[object]) -> None: ...
def empty_like(
    x: object,
    dtype: _DTypeLike | None = None,
    order: _Order = "K",
    *,
    shape: _Range | None = None,
    queue: _QueueLike = None,
    usm_type: Literal["device", "shared", "host"] | None = None,
    library: _Library | None = None,
) -> Any: ...
def zeros_like(
    x: object,
    dtype: _DTypeLike | None = None,
    order: _Order = "K",
    *,
    shape: _Range | None = None,
    queue: _QueueLike = None,
    usm_type: Literal["device", "shared", "host"] | None = None,
    library: _Library | None = None,
) -> Any: ...
def full_like(
    x: object,
    fill_value: object,
    dtype: _DTypeLike | None = None,
    order: _Order = "K",
    *,
    shape: _Range | None = None,
    queue: _QueueLike = None,
    usm_type: Literal["device", "shared", "host"] | None = None,
    library: _Library | None = None,
) -> Any: ...
def asnumpy(x: object, order: _Order | None = None) -> NDArray[Any]: ...
def copy(
    dst: object,
    src: object,
    *,
    queue: _QueueLike = None,
    casting: _Casting = "no",
    scale: _Factor = None,
    bias: _Factor = None,
    saturate: bool = False,
) -> None: ...
def copy_async(
    dst: object,
    src: object,
    *,
    queue: _QueueLike = None,
    depends: _Events = (),
    casting: _Casting = "no",
    scale: _Factor = None,
    bias: _Factor = None,
    saturate: bool = False,
) -> Event: ...
def to_device(
    tree: Any, queue: _QueueLike, *, dtype: _DTypeLike | None = None, library: _Library = None
) -> Any: ...
def to_host(tree: Any, *, dtype: _DTypeLike | None = None, library: _Library = "numpy") -> Any: ...

class _TreeMover:
    def __new__(cls, queue: _QueueLike, dtype: _DTypeLike | None, library: _Library) -> Self: ...
    def move(self, tree: Any) -> Any: ...

def _view_leaf(leaf: object) -> Array | None: ...
def _open_container(obj: object) -> tuple[list[Any] | None, list[Any]] | None: ...
def _rebuild_container(obj: object, values: list[Any]) -> Any: ...
def copy_many(
    dsts: Iterable[object],
    srcs: Iterable[object],
    *,
    queue: _QueueLike = None,
    casting: _Casting = "no",
    saturate: bool = False,
) -> None: ...
def copy_many_async(
    dsts: Iterable[object],
    srcs: Iterable[object],
    *,
    queue: _QueueLike = None,
    depends: _Events = (),
    casting: _Casting = "no",
    saturate: bool = False,
) -> Event: ...
def take(
    x: object,
    indices: _Indices,
    *,
    axis: SupportsIndex | None = 0,
    out: object = None,
    dtype: _DTypeLike | None = None,
    queue: _QueueLike = None,
    usm_type: str | None = None,
    library: _Library = None,
    scale: _Factor = None,
    bias: _Factor = None,
) -> Any: ...
def put(
    x: object, indices: _Indices, values: object, *, axis: SupportsIndex | None = 0
) -> None: ...
def stack(
    arrays: Iterable[object],
    axis: SupportsIndex = 0,
    *,
    out: object = None,
    dtype: _DTypeLike | None = None,
    queue: _QueueLike = None,
    usm_type: str | None = None,
    library: _Library = None,
    scale: _Factor = None,
    bias: _Factor = None,
) -> Any: ...
def concat(
    arrays: Iterable[object],
    axis: SupportsIndex | None = 0,
    *,
    out: object = None,
    dtype: _DTypeLike | None = None,
    queue: _QueueLike = None,
    usm_type: str | None = None,
    library: _Library = None,
    scale: _Factor = None,
    bias: _Factor = None,
) -> Any: ...

class Kernel:
    name: Final[str]
    num_args: Final[int]
    work_group_size: Final[int]
    preferred_work_group_size_multiple: Final[int]
    private_mem_size: Final[int]
    max_num_sub_groups: Final[int]
    max_sub_group_size: Final[int]
    compile_num_sub_groups: Final[int]
    compile_sub_group_size: Final[int]
    def get_function_name(self) -> str: ...
    def get_num_args(self) -> int: ...
    def addressof_ref(self) -> int: ...

class Program:
    def get_kernel(self, kernel_name: str) -> Kernel: ...
    def has_kernel(self, kernel_name: str) -> bool: ...
    def get_sycl_kernel(self, kernel_name: str) -> Kernel: ...
    def has_sycl_kernel(self, kernel_name: str) -> bool: ...
    def addressof_ref(self) -> int: ...

class LocalArgument:
    nbytes: Final[int]
    def __init__(self, nbytes: int) -> None: ...

class ValueArgument:
    def __init__(self, value: bytes) -> None: ...

def _empty_out(memory: Memory, /) -> None: ...
def _create_program_from_sycl_source(q: Queue, fields: str, /) -> Program: ...
def create_program_from_source(q: _QueueLike, src: str, copts: str = "") -> Program: ...
def create_program_from_spirv(q: _QueueLike, IL: Buffer | str, copts: str = "") -> Program: ...
def export_to_opencl(source: Array | Memory, /) -> tuple[Memory, int, int, int]: ...

class PoolStats:
    in_use: Final[int]
    reserved: Final[int]
    peak: Final[int]
    allocations: Final[int]
    driver_allocations: Final[int]

class Pool:
    device: Final[Device]
    context: Final[Context]
    usm_type: Final[str]
    limit: int | None
    budget: int
    def stats(self) -> PoolStats: ...
    def trim(self) -> int: ...

def as_usm_memory(obj: object) -> Memory: ...
def get_platforms() -> list[Platform]: ...
def pool(queue: _QueueLike = None, usm_type: str = "device") -> Pool: ...
def _all_devices(driver: str, /) -> list[Device]: ...
def _finish_queued_work() -> None: ...
def _set_plugin_path(backend: str, path: bytes) -> None: ...
def _cached_queue(key: _QueueLike) -> Queue: ...
def _unpickle(*fields: object) -> object: ...
def _backend_reports() -> list[tuple[str, bool, str, list[Device]]]: ...
def _staging_bytes(queue: _QueueLike) -> int: ...
def _runtime_directory() -> str: ...

_PROFILE_EVENTS: Final[int]

class _Recorder:
    def __init__(self, max_events: int) -> None: ...
    def stop(self) -> None: ...
    def summary(self) -> str: ...
    def html(self) -> str: ...
    def perfetto(self) -> str: ...
    def json(self) -> str: ...

def check_memory() -> int: ...

class _Loan:
    def __init__(self, queue: Queue, size: int, any_queue: bool) -> None: ...
    @property
    def pointer(self) -> int: ...

def _borrow_device_memory(
    allocate: Callable[[int, int, int], int],
    free: Callable[[int], None],
    out_of_memory: type[Exception],
) -> None: ...
def _cuda_default_queue(ordinal: int, /) -> Queue: ...
def _make_numpy_handler(queue: object, usm_type: str) -> object: ...
def _swap_numpy_handler(api: object, handler: object) -> object: ...

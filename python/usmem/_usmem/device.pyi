from collections.abc import Sequence
from typing import Any, Literal

from usmem import enum_types
from usmem._usmem.platforms import Platform
from usmem.typing import DeviceLike

class Device:
    """A GPU, a CPU or an accelerator.

    It has every property of dpctl's ``SyclDevice``, and `free_memory`. A property that the back end
    cannot answer, such as an image size on the built-in CPU, raises `UnavailablePropertyError`.
    That is an `AttributeError`, so ``getattr(device, name, None)`` works.

    Parameters
    ----------
    arg : DeviceLike, optional
        A filter string, or a device of PyTorch, PyOpenCL or dpctl. The default is the device that
        ``USMEM_DEVICE`` names; or else a GPU, an accelerator or a CPU, in that order.

        A filter string is ``backend:type:number``, as in ``"cuda:gpu:0"``. Each part is optional,
        commas separate alternatives, and case and surrounding spaces are ignored. The back ends are
        ``builtin``, ``cuda``, ``opencl``, and those of the SYCL plug-in. The types are ``cpu``,
        ``gpu`` and ``accelerator``. The filter ``"builtin"`` always matches, and loads no driver.

    Raises
    ------
    DeviceCreationError
        If no device matches.
    TypeError
        If `arg` is of another type.

    Examples
    --------
    >>> device = usmem.Device("gpu,cpu")  # a GPU if there is one
    >>> usmem.Device(device.filter_string) == device
    True
    >>> usmem.Device("builtin").is_cpu
    True
    """

    def __init__(self, arg: DeviceLike | None = None) -> None: ...

    # Identity
    @property
    def name(self) -> str:
        """The device's name, as its driver gives it."""
    @property
    def vendor(self) -> str:
        """The device's maker."""
    @property
    def vendor_id(self) -> int:
        """The number of the device's maker."""
    @property
    def version(self) -> str:
        """The device's version, as its driver words it."""
    @property
    def driver_version(self) -> str:
        """The driver's version."""
    @property
    def backend_version(self) -> str:
        """The version of the interface through which the back end drives it."""
    @property
    def backend(self) -> enum_types.backend_type:
        """The back end that serves the device."""
    @property
    def device_type(self) -> enum_types.device_type:
        """The sort of device that it is."""
    @property
    def platform(self) -> Platform:
        """The platform that lists the device."""
    @property
    def sycl_platform(self) -> Platform:
        """dpctl's name for `platform`."""
    @property
    def is_cpu(self) -> bool:
        """Whether it is a CPU."""
    @property
    def is_gpu(self) -> bool:
        """Whether it is a GPU."""
    @property
    def is_accelerator(self) -> bool:
        """Whether it is an accelerator that is no GPU."""
    @property
    def is_available(self) -> bool:
        """Whether the driver says that it can take work."""
    @property
    def default_selector_score(self) -> int:
        """Its rank in the choice of a default device, where the highest wins."""
    @property
    def filter_string(self) -> str:
        """The filter string that chooses this device.

        A sub-device has none, and raises `TypeError`.
        """
    def get_filter_string(
        self, include_backend: bool = True, include_device_type: bool = True
    ) -> str:
        """Return a filter string that chooses this device.

        Parameters
        ----------
        include_backend : bool, default True
            Whether the string names the back end.
        include_device_type : bool, default True
            Whether the string names the type.

        Raises
        ------
        TypeError
            If this is a sub-device.
        """
    def get_device_id(self) -> int:
        """Return the device's position in the list that `usmem.get_devices` gives.

        Raises
        ------
        ValueError
            If it is not in that list, as with a sub-device.
        """
    def print_device_info(self) -> None:
        """Print the device's name, driver version, vendor and filter string."""
    @property
    def int_ptr(self) -> int:
        """The OpenCL handle, which is valid while this object lives.

        It raises `UnavailablePropertyError` if there is none, as on another back end.
        """
    def to_pyopencl(self) -> Any:
        """Return the same object as a ``pyopencl.Device``.

        Raises
        ------
        UnavailablePropertyError
            If it has no OpenCL handle.
        """
    def addressof_ref(self) -> int:
        """Return the reference that dpctl's C interface takes for this object.

        It is the address of a ``sycl::`` object if there is one, and otherwise an opaque number.
        """

    # Memory
    @property
    def global_mem_size(self) -> int:
        """The bytes of memory that the device has."""
    @property
    def free_memory(self) -> int:
        """The bytes of that memory that are free now. What a `Pool` holds is not free."""
    @property
    def max_mem_alloc_size(self) -> int:
        """The bytes in the largest allocation that it allows."""
    @property
    def mem_base_addr_align(self) -> int:
        """The alignment that the start of a buffer needs, in bits."""
    @property
    def address_bits(self) -> int:
        """The width of its addresses, in bits."""
    @property
    def error_correction_support(self) -> bool:
        """Whether its memory corrects errors."""
    @property
    def global_mem_cache_size(self) -> int:
        """The bytes in the cache of its memory."""
    @property
    def global_mem_cache_line_size(self) -> int:
        """The bytes in one line of that cache."""
    @property
    def global_mem_cache_type(self) -> enum_types.global_mem_cache_type:
        """Whether that cache serves reads, reads and writes, or nothing."""
    @property
    def local_mem_size(self) -> int:
        """The bytes of local memory that one work group can use."""
    @property
    def local_mem_type(self) -> enum_types.local_mem_type:
        """Whether local memory is separate, or a part of global memory."""

    # Aspects
    @property
    def has_aspect_cpu(self) -> bool:
        """Whether it is a CPU."""
    @property
    def has_aspect_gpu(self) -> bool:
        """Whether it is a GPU."""
    @property
    def has_aspect_accelerator(self) -> bool:
        """Whether it is an accelerator that is no GPU."""
    @property
    def has_aspect_custom(self) -> bool:
        """Whether it is a fixed-function device."""
    @property
    def has_aspect_fp16(self) -> bool:
        """Whether its kernels can compute in float16."""
    @property
    def has_aspect_fp64(self) -> bool:
        """Whether its kernels can compute in float64."""
    @property
    def has_aspect_atomic64(self) -> bool:
        """Whether its kernels have 64-bit atomic operations."""
    @property
    def has_aspect_image(self) -> bool:
        """Whether its kernels can use images."""
    @property
    def has_aspect_online_compiler(self) -> bool:
        """Whether it can compile kernels while a program runs."""
    @property
    def has_aspect_online_linker(self) -> bool:
        """Whether it can link kernels while a program runs."""
    @property
    def has_aspect_queue_profiling(self) -> bool:
        """Whether its queues can time their work."""
    @property
    def has_aspect_usm_device_allocations(self) -> bool:
        """Whether it has "device" memory."""
    @property
    def has_aspect_usm_host_allocations(self) -> bool:
        """Whether it has "host" memory."""
    @property
    def has_aspect_usm_shared_allocations(self) -> bool:
        """Whether it has "shared" memory."""
    @property
    def has_aspect_usm_system_allocations(self) -> bool:
        """Whether its kernels can reach ordinary host memory."""
    @property
    def has_aspect_usm_atomic_host_allocations(self) -> bool:
        """Whether it and the host can update "host" memory atomically at the same time."""
    @property
    def has_aspect_usm_atomic_shared_allocations(self) -> bool:
        """Whether it and the host can update "shared" memory atomically at the same time."""
    @property
    def has_aspect_host_debuggable(self) -> bool:
        """Whether a debugger for the host can debug its kernels."""
    @property
    def has_aspect_emulated(self) -> bool:
        """Whether it is emulated in software."""
    @property
    def has_aspect_is_component(self) -> bool:
        """Whether it is part of a composite device."""
    @property
    def has_aspect_is_composite(self) -> bool:
        """Whether it is made of component devices."""
    @property
    def has_aspect_ext_oneapi_ipc_memory(self) -> bool:
        """Whether its "device" memory can be shared with another process."""

    # Kernels
    def can_compile(self, language: Literal["opencl", "ocl", "spirv", "spv", "sycl"]) -> bool:
        """Return whether ``usmem.program`` can build a language for this device.

        Parameters
        ----------
        language : {"opencl", "spirv", "sycl"}
            The language. "ocl" and "spv" are short for the first two.

        Raises
        ------
        ValueError
            If the language is unknown.
        """
    @property
    def max_compute_units(self) -> int:
        """The number of compute units, such as a CPU's threads or a CUDA card's multiprocessors."""
    @property
    def max_clock_frequency(self) -> int:
        """The highest clock rate, in MHz."""
    @property
    def profiling_timer_resolution(self) -> int:
        """The resolution of the clock that times events, in nanoseconds."""
    @property
    def max_parameter_size(self) -> int:
        """The most bytes of arguments that a kernel can take."""
    @property
    def max_work_item_dims(self) -> int:
        """The most axes that a kernel's range can have."""
    @property
    def max_work_group_size(self) -> int:
        """The most work items in one work group."""
    @property
    def max_work_item_sizes1d(self) -> tuple[int, ...]:
        """The most work items along each axis of a work group that has one axis."""
    @property
    def max_work_item_sizes2d(self) -> tuple[int, ...]:
        """The most work items along each axis of a work group that has two axes."""
    @property
    def max_work_item_sizes3d(self) -> tuple[int, ...]:
        """The most work items along each axis of a work group that has three axes."""
    @property
    def max_work_item_sizes(self) -> tuple[int, ...]:
        """A deprecated name for `max_work_item_sizes3d`, which warns."""
    @property
    def max_num_sub_groups(self) -> int:
        """The most sub-groups in one work group."""
    @property
    def sub_group_sizes(self) -> list[int]:
        """The numbers of work items that a sub-group can have."""
    @property
    def sub_group_independent_forward_progress(self) -> bool:
        """Whether the sub-groups of a work group make progress independently of each other."""
    @property
    def half_fp_config(self) -> tuple[enum_types.fp_config, ...]:
        """The rounding modes and special values of its float16 arithmetic."""
    @property
    def single_fp_config(self) -> tuple[enum_types.fp_config, ...]:
        """The rounding modes and special values of its float32 arithmetic."""
    @property
    def double_fp_config(self) -> tuple[enum_types.fp_config, ...]:
        """The rounding modes and special values of its float64 arithmetic."""
    @property
    def atomic_memory_order_capabilities(self) -> tuple[enum_types.memory_order, ...]:
        """The memory orders that atomic operations can have."""
    @property
    def atomic_memory_scope_capabilities(self) -> tuple[enum_types.memory_scope, ...]:
        """The memory scopes that atomic operations can have."""
    @property
    def atomic_fence_order_capabilities(self) -> tuple[enum_types.memory_order, ...]:
        """The memory orders that fences can have."""
    @property
    def atomic_fence_scope_capabilities(self) -> tuple[enum_types.memory_scope, ...]:
        """The memory scopes that fences can have."""
    @property
    def preferred_vector_width_char(self) -> int:
        """The number of 8-bit integers in the vectors that it prefers."""
    @property
    def preferred_vector_width_short(self) -> int:
        """The number of 16-bit integers in the vectors that it prefers."""
    @property
    def preferred_vector_width_int(self) -> int:
        """The number of 32-bit integers in the vectors that it prefers."""
    @property
    def preferred_vector_width_long(self) -> int:
        """The number of 64-bit integers in the vectors that it prefers."""
    @property
    def preferred_vector_width_half(self) -> int:
        """The number of float16 values in the vectors that it prefers."""
    @property
    def preferred_vector_width_float(self) -> int:
        """The number of float32 values in the vectors that it prefers."""
    @property
    def preferred_vector_width_double(self) -> int:
        """The number of float64 values in the vectors that it prefers."""
    @property
    def native_vector_width_char(self) -> int:
        """The number of 8-bit integers in its hardware's vectors."""
    @property
    def native_vector_width_short(self) -> int:
        """The number of 16-bit integers in its hardware's vectors."""
    @property
    def native_vector_width_int(self) -> int:
        """The number of 32-bit integers in its hardware's vectors."""
    @property
    def native_vector_width_long(self) -> int:
        """The number of 64-bit integers in its hardware's vectors."""
    @property
    def native_vector_width_half(self) -> int:
        """The number of float16 values in its hardware's vectors."""
    @property
    def native_vector_width_float(self) -> int:
        """The number of float32 values in its hardware's vectors."""
    @property
    def native_vector_width_double(self) -> int:
        """The number of float64 values in its hardware's vectors."""

    # Images
    @property
    def image_2d_max_width(self) -> int:
        """The greatest width of a 2-D image, in pixels."""
    @property
    def image_2d_max_height(self) -> int:
        """The greatest height of a 2-D image, in pixels."""
    @property
    def image_3d_max_width(self) -> int:
        """The greatest width of a 3-D image, in pixels."""
    @property
    def image_3d_max_height(self) -> int:
        """The greatest height of a 3-D image, in pixels."""
    @property
    def image_3d_max_depth(self) -> int:
        """The greatest depth of a 3-D image, in pixels."""
    @property
    def image_max_buffer_size(self) -> int:
        """The most pixels in a 1-D image over a buffer."""
    @property
    def max_read_image_args(self) -> int:
        """The most images that one kernel can read."""
    @property
    def max_write_image_args(self) -> int:
        """The most images that one kernel can write."""
    @property
    def max_samplers(self) -> int:
        """The most samplers that one kernel can use."""

    # Parts
    def create_sub_devices(self, *, partition: float | Sequence[float] | str) -> list[Device]:
        """Split the device into parts, each of which is a device.

        The parts of the built-in CPU have contexts of their own, but share its threads. It cannot
        be split by an affinity domain.

        Parameters
        ----------
        partition : int, sequence of int, or str
            The number of compute units in every part; or a list with the number for each part; or
            an affinity domain: "numa", "L1_cache" to "L4_cache", or "next_partitionable".

        Raises
        ------
        SubDeviceCreationError
            If the device cannot be split in that way.
        TypeError
            If a number is not positive, or the list is empty.
        ValueError
            If the affinity domain is unknown.
        """
    def get_unpartitioned_parent_device(self) -> Device:
        """Return the whole device that this is a part of, or this device if it is whole."""
    def component_devices(self) -> list[Device]:
        """List the components of a composite device. Any other device has none."""
    @property
    def parent_device(self) -> Device | None:
        """The device that this one was split from, or None."""
    @property
    def composite_device(self) -> Device | None:
        """The composite device that this one is a component of, or None."""
    @property
    def partition_max_sub_devices(self) -> int:
        """The most parts that it can be split into."""
    @property
    def partition_properties(self) -> tuple[enum_types.partition_property, ...]:
        """The ways in which it can be split."""
    @property
    def partition_affinity_domains(self) -> tuple[str, ...]:
        """The affinity domains along which it can be split."""
    @property
    def partition_type_property(self) -> enum_types.partition_property:
        """The way in which it was split from its parent, or ``no_partition``."""
    @property
    def partition_type_affinity_domain(self) -> str:
        """The affinity domain along which it was split from its parent, or "not_applicable"."""

    # Peers
    def can_access_peer(
        self,
        peer: Device,
        value: Literal["access_supported", "atomics_supported"] = "access_supported",
    ) -> bool:
        """Return whether this device can reach the memory of another directly.

        Parameters
        ----------
        peer : Device
            The other device. The answer is False for this one, and for one of another platform.
        value : {"access_supported", "atomics_supported"}, default "access_supported"
            Whether to ask about reads and writes, or about atomic operations.

        Raises
        ------
        ValueError
            If `value` is unknown.
        """
    def enable_peer_access(self, peer: Device) -> None:
        """Let this device reach the memory of another directly.

        Parameters
        ----------
        peer : Device
            Another device of the same platform.

        Raises
        ------
        ValueError
            If `can_access_peer` is False for it.
        """
    def disable_peer_access(self, peer: Device) -> None:
        """Undo `enable_peer_access`.

        Parameters
        ----------
        peer : Device
            Another device of the same platform.

        Raises
        ------
        ValueError
            If `can_access_peer` is False for it.
        """
    def _query(self, key: str) -> int | str:
        """Return the back end's text or number for any key of its table."""

from collections.abc import Sequence
from typing import Any

from typing_extensions import CapsuleType

from usmem import enum_types
from usmem._usmem.device import Device
from usmem.typing import ContextLike, DeviceLike, QueueLike

def get_platforms() -> list[Platform]:
    """List the platforms that have a device.

    It loads every back end, or those that ``USMEM_BACKENDS`` names, such as ``builtin,opencl``.

    Returns
    -------
    list of Platform

    Raises
    ------
    ValueError
        If ``USMEM_BACKENDS`` names an unknown back end.

    Examples
    --------
    >>> usmem.Platform("builtin") in usmem.get_platforms()
    True
    """

class Platform:
    """One driver, and the devices that it serves.

    Parameters
    ----------
    arg : Platform or DeviceLike, optional
        A device of the platform, or a filter string that chooses one. The default is the default
        device.

    Raises
    ------
    ValueError
        If no device matches the filter string.
    TypeError
        If `arg` is of another type.

    Examples
    --------
    >>> [device.filter_string for device in usmem.Platform("builtin").get_devices()]
    ['builtin:cpu:0']
    """

    def __init__(self, arg: Platform | DeviceLike | None = None) -> None: ...
    @property
    def name(self) -> str:
        """The platform's name."""
    @property
    def vendor(self) -> str:
        """The maker of the driver."""
    @property
    def version(self) -> str:
        """The platform's version, as the driver words it."""
    @property
    def backend(self) -> enum_types.backend_type:
        """The back end that serves the platform."""
    @property
    def default_context(self) -> Context:
        """The default context of the platform's first device.

        It raises `ContextCreationError` if the platform lists no device.
        """
    def get_devices(self, device_type: enum_types.device_type | str = "all") -> list[Device]:
        """List the platform's devices.

        Parameters
        ----------
        device_type : device_type or str, default "all"
            The type to list, such as "cpu", "gpu" or "accelerator".
        """
    def get_composite_devices(self) -> list[Device]:
        """List the composite devices of which this platform's devices are components."""
    def print_platform_info(self, verbosity: int = 0) -> None:
        """Print a description of the platform.

        Parameters
        ----------
        verbosity : int, default 0
            How much to print, from 0 for one line to 2 for every device.
        """

class Context:
    """Devices that share allocations. Each allocation belongs to one context.

    Most programs never make one, since every device has a default context. A new context has pools
    of its own.

    Parameters
    ----------
    arg : DeviceLike, list of DeviceLike, or another library's object, optional
        A device or a filter string gives that device's default context, and no argument gives the
        default device's. A list of devices makes a new context. A queue or a stream of any library
        gives the context that it runs in. A context of PyOpenCL or dpctl, its capsule, or a raw
        OpenCL handle is adopted.

    Raises
    ------
    ContextCreationError
        If no device matches the filter string, the list is empty, or its devices cannot share a
        context.
    TypeError
        If `arg` is of another type.

    Examples
    --------
    >>> device = usmem.Device()
    >>> usmem.Context(device) == usmem.Queue(device).context
    True
    >>> usmem.Context([device]) == usmem.Context(device)
    False
    """

    def __init__(
        self, arg: ContextLike | QueueLike | Sequence[DeviceLike] | CapsuleType | int | None = None
    ) -> None: ...
    @property
    def device_count(self) -> int:
        """The number of devices in the context."""
    @property
    def platform(self) -> Platform:
        """The platform of its devices."""
    @property
    def sycl_platform(self) -> Platform:
        """dpctl's name for `platform`."""
    @property
    def atomic_memory_order_capabilities(self) -> tuple[enum_types.memory_order, ...]:
        """The memory orders that atomic operations can have on all of its devices."""
    @property
    def atomic_memory_scope_capabilities(self) -> tuple[enum_types.memory_scope, ...]:
        """The memory scopes that atomic operations can have on all of its devices."""
    @property
    def atomic_fence_order_capabilities(self) -> tuple[enum_types.memory_order, ...]:
        """The memory orders that fences can have on all of its devices."""
    @property
    def atomic_fence_scope_capabilities(self) -> tuple[enum_types.memory_scope, ...]:
        """The memory scopes that fences can have on all of its devices."""
    def get_devices(self) -> list[Device]:
        """List the context's devices."""
    @property
    def int_ptr(self) -> int:
        """The OpenCL handle, which is valid while this object lives.

        It raises `UnavailablePropertyError` if there is none, as on another back end.
        """
    def to_pyopencl(self) -> Any:
        """Return the same object as a ``pyopencl.Context``.

        Raises
        ------
        UnavailablePropertyError
            If it has no OpenCL handle.
        """
    def addressof_ref(self) -> int:
        """Return the reference that dpctl's C interface takes for this object.

        It is the address of a ``sycl::`` object if there is one, and otherwise an opaque number.
        """
    def _get_capsule(self) -> Any:
        """Return a capsule that this class's constructor accepts once: see docs/dpctl.md."""

"""Lists and chooses devices."""

from collections.abc import Iterable
from enum import Enum

from usmem import _usmem, enum_types
from usmem._usmem import Context, Device, DeviceCreationError, Queue

_context_queues: dict[tuple[Context, Device], Queue] = {}


def _member_name(enumeration: type[Enum], value: object) -> str:
    if isinstance(value, enumeration):
        return value.name
    if not isinstance(value, str):
        raise TypeError(f"expected a {enumeration.__name__} or its name, not {value!r}")
    name = value.strip().lower()
    if name not in enumeration.__members__:
        known = ", ".join(enumeration.__members__)
        raise ValueError(f"{value!r} is not a {enumeration.__name__}; use one of {known}")
    return name


def of_type(devices: list[Device], device_type: enum_types.device_type | str) -> list[Device]:
    name = _member_name(enum_types.device_type, device_type)
    return [device for device in devices if name in ("all", device.device_type.name)]


def composites_of(devices: list[Device]) -> list[Device]:
    return list(dict.fromkeys(filter(None, (device.composite_device for device in devices))))


_LANGUAGE_KEYS = {
    **dict.fromkeys(["opencl", "ocl"], "compiles_opencl_c"),
    **dict.fromkeys(["spirv", "spv"], "compiles_spirv"),
    "sycl": "compiles_sycl",
}


def language_key(language: str) -> str:
    """The capability that Device.can_compile asks its back end for."""
    if language not in _LANGUAGE_KEYS:
        raise ValueError(f"unknown language {language!r}; use one of {', '.join(_LANGUAGE_KEYS)}")
    return _LANGUAGE_KEYS[language]


def get_devices(
    backend: enum_types.backend_type | str = enum_types.backend_type.all,
    device_type: enum_types.device_type | str = enum_types.device_type.all,
) -> list[Device]:
    """Lists the devices. Sub-devices are not listed.

    Parameters
    ----------
    backend : backend_type or str, default "all"
        List only this back end's devices, such as "builtin", "cuda" or "opencl".
    device_type : device_type or str, default "all"
        List only devices of this type, such as "cpu", "gpu" or "accelerator".

    Returns
    -------
    list of Device
        It is empty if none matches, as when the back end's driver is not installed.

    Raises
    ------
    ValueError
        If a string names no back end or type.
    TypeError
        If an argument is neither a string nor a member of its enumeration.

    Examples
    --------
    >>> [device.filter_string for device in usmem.get_devices(backend="builtin")]
    ['builtin:cpu:0']
    """
    name = _member_name(enum_types.backend_type, backend)
    return of_type(_usmem._all_devices("" if name == "all" else name), device_type)


def get_num_devices(
    backend: enum_types.backend_type | str = enum_types.backend_type.all,
    device_type: enum_types.device_type | str = enum_types.device_type.all,
) -> int:
    """Counts the devices that `get_devices` lists.

    Parameters
    ----------
    backend : backend_type or str, default "all"
        Count only this back end's devices, such as "builtin", "cuda" or "opencl".
    device_type : device_type or str, default "all"
        Count only devices of this type, such as "cpu", "gpu" or "accelerator".

    Returns
    -------
    int

    Raises
    ------
    ValueError
        If a string names no back end or type.
    TypeError
        If an argument is neither a string nor a member of its enumeration.

    Examples
    --------
    >>> usmem.get_num_devices("builtin", "cpu")
    1
    """
    return len(get_devices(backend, device_type))


def get_composite_devices() -> list[Device]:
    """Lists the devices that are made of several others, such as a GPU of two tiles.

    Returns
    -------
    list of Device
        On most machines it is empty.

    Examples
    --------
    >>> all(device.component_devices() for device in usmem.get_composite_devices())
    True
    """
    return composites_of(get_devices())


def has_cpu_devices() -> bool:
    """Returns whether any back end has a CPU device. The built-in CPU counts.

    Examples
    --------
    >>> usmem.has_cpu_devices()
    True
    """
    return bool(get_devices(device_type="cpu"))


def has_gpu_devices() -> bool:
    """Returns whether any back end has a GPU.

    Examples
    --------
    >>> queue = usmem.Queue("gpu" if usmem.has_gpu_devices() else "cpu")
    """
    return bool(get_devices(device_type="gpu"))


def has_accelerator_devices() -> bool:
    """Returns whether any back end has an accelerator: a device, such as an FPGA, of that type.

    Examples
    --------
    >>> queue = usmem.Queue("accelerator" if usmem.has_accelerator_devices() else "cpu")
    """
    return bool(get_devices(device_type="accelerator"))


def select_default_device() -> Device:
    """Returns the device that is used where a call names none.

    That is the one that the variable USMEM_DEVICE names, if it is set. Otherwise it is a GPU, an
    accelerator or a CPU, in that order of preference.

    Raises
    ------
    DeviceCreationError
        If no device matches USMEM_DEVICE.

    Examples
    --------
    >>> usmem.select_default_device() == usmem.Queue().device
    True
    """
    return Device()


def select_cpu_device() -> Device:
    """Returns the best CPU device, as `Device("cpu")` does.

    Raises
    ------
    DeviceCreationError
        If there is none.

    Examples
    --------
    >>> usmem.select_cpu_device().is_cpu
    True
    """
    return Device("cpu")


def select_gpu_device() -> Device:
    """Returns the best GPU, as `Device("gpu")` does.

    Raises
    ------
    DeviceCreationError
        If there is none.

    Examples
    --------
    >>> try:
    ...     device = usmem.select_gpu_device()
    ... except usmem.DeviceCreationError:
    ...     device = usmem.select_cpu_device()
    """
    return Device("gpu")


def select_accelerator_device() -> Device:
    """Returns the best accelerator, as `Device("accelerator")` does.

    Raises
    ------
    DeviceCreationError
        If there is none.

    Examples
    --------
    >>> try:
    ...     device = usmem.select_accelerator_device()
    ... except usmem.DeviceCreationError:
    ...     device = usmem.select_default_device()
    """
    return Device("accelerator")


def _aspects(given: str | Iterable[str] | None) -> list[str]:
    names = [given] if isinstance(given, str) else list(given or ())
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"an aspect is a string such as 'fp64', not {name!r}")
        if not hasattr(Device, f"has_aspect_{name}"):
            raise AttributeError(f"{name!r} is not an aspect; see Device's has_aspect_ properties")
    return names


def select_device_with_aspects(
    required_aspects: str | Iterable[str], excluded_aspects: str | Iterable[str] | None = None
) -> Device:
    """Returns the best device that has some abilities, and lacks others.

    An aspect is the end of the name of one of `Device`'s `has_aspect_` properties, such as "fp64".
    A device that cannot say whether it has an aspect is not chosen. The best device is the one with
    the highest `default_selector_score`.

    Parameters
    ----------
    required_aspects : str or iterable of str
        The device must have all of these.
    excluded_aspects : str or iterable of str, optional
        The device must have none of these.

    Raises
    ------
    DeviceCreationError
        If no device qualifies.
    AttributeError
        If a name is not an aspect.
    TypeError
        If an aspect is not a string.

    Examples
    --------
    >>> device = usmem.select_device_with_aspects(["usm_shared_allocations"], "gpu")
    >>> device.has_aspect_usm_shared_allocations, device.is_gpu
    (True, False)
    """
    required, excluded = _aspects(required_aspects), _aspects(excluded_aspects)
    devices = [
        device
        for device in get_devices()
        if all(getattr(device, f"has_aspect_{name}", False) for name in required)
        and not any(getattr(device, f"has_aspect_{name}", True) for name in excluded)
    ]
    if not devices:
        raise DeviceCreationError(
            f"no device has the aspects {required} and lacks {excluded}; "
            "`usmem devices` lists what there is"
        )
    return max(devices, key=lambda device: device.default_selector_score)


def get_device_cached_queue(key: Device | str | tuple[Context, Device]) -> Queue:
    """Returns the one queue that usmem keeps for a device, for the whole process.

    It is the queue that a call uses when its `queue` argument is a device or a filter string.

    Parameters
    ----------
    key : Device, str or (Context, Device)
        The device, or a filter string for it. A pair gives the queue that is kept for that device
        in that context.

    Raises
    ------
    DeviceCreationError
        If no device matches the filter string.
    QueueCreationError
        If the context does not hold the device.
    TypeError
        If `key` is anything else.

    Examples
    --------
    >>> usmem.get_device_cached_queue("builtin") == usmem.empty(4, queue="builtin").queue
    True
    """
    if isinstance(key, Device | str):
        return _usmem._cached_queue(key)
    match key:
        case (Context() as context, Device() as device):
            queue = _usmem._cached_queue(device)
            if queue.context == context:
                return queue
            if (context, device) not in _context_queues:
                _context_queues.setdefault((context, device), Queue(context, device))
            return _context_queues[context, device]
    raise TypeError(f"expected a device, a filter string or (context, device), not {key!r}")

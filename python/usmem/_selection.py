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
    """The root devices of this back end and type."""
    name = _member_name(enum_types.backend_type, backend)
    return of_type(_usmem._all_devices("" if name == "all" else name), device_type)


def get_num_devices(
    backend: enum_types.backend_type | str = enum_types.backend_type.all,
    device_type: enum_types.device_type | str = enum_types.device_type.all,
) -> int:
    return len(get_devices(backend, device_type))


def get_composite_devices() -> list[Device]:
    """Devices that are made of several root devices."""
    return composites_of(get_devices())


def has_cpu_devices() -> bool:
    return bool(get_devices(device_type="cpu"))


def has_gpu_devices() -> bool:
    return bool(get_devices(device_type="gpu"))


def has_accelerator_devices() -> bool:
    return bool(get_devices(device_type="accelerator"))


def select_default_device() -> Device:
    """USMEM_DEVICE if it is set; else a GPU, an accelerator or a CPU, in that order."""
    return Device()


def select_cpu_device() -> Device:
    return Device("cpu")


def select_gpu_device() -> Device:
    return Device("gpu")


def select_accelerator_device() -> Device:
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
    """The best device that is known to have each required aspect and to lack each excluded one."""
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
    """The one queue that is kept for a device, or for a device in a context."""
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

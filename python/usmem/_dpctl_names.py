"""dpctl's names for our classes and their members, so that `import usmem as dpctl` works."""

from usmem import _usmem

SyclContext = _usmem.Context
SyclDevice = _usmem.Device
SyclEvent = _usmem.Event
SyclPlatform = _usmem.Platform
SyclQueue = _usmem.Queue

SyclContextCreationError = _usmem.ContextCreationError
SyclDeviceCreationError = _usmem.DeviceCreationError
SyclKernelInvalidRangeError = _usmem.KernelInvalidRangeError
SyclKernelSubmitError = _usmem.KernelSubmitError
SyclQueueCreationError = _usmem.QueueCreationError
SyclSubDeviceCreationError = _usmem.SubDeviceCreationError

__all__ = [
    "SyclContext",
    "SyclContextCreationError",
    "SyclDevice",
    "SyclDeviceCreationError",
    "SyclEvent",
    "SyclKernelInvalidRangeError",
    "SyclKernelSubmitError",
    "SyclPlatform",
    "SyclQueue",
    "SyclQueueCreationError",
    "SyclSubDeviceCreationError",
]


def _alias_members(owner: type, prefix: str, *names: str) -> None:
    for name in names:
        setattr(owner, prefix + name, vars(owner)[name])


_alias_members(_usmem.Device, "sycl_", "platform")
_alias_members(_usmem.Context, "sycl_", "platform")
_alias_members(_usmem.Queue, "sycl_", "context", "device")
_alias_members(_usmem.Memory, "sycl_", "context", "device", "queue")
_alias_members(_usmem.Array, "sycl_", "context", "device", "queue")
_alias_members(_usmem.Memory, "_", "context", "queue")

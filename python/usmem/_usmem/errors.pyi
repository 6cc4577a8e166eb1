# A wrong argument is Python's own TypeError or ValueError, and changes no data.

class USMAllocationError(MemoryError):
    """Memory could not be allocated.

    The device is full, its `Pool` has reached its limit, or it has no memory of that kind.

    Examples
    --------
    >>> try:
    ...     usmem.empty(1 << 58, "uint8")
    ... except usmem.USMAllocationError:
    ...     print("too large")
    too large
    """

class CopyRequiredError(ValueError, BufferError):
    """``copy=False`` was given, but only a copy can do what was asked.

    It is both a `ValueError` and a `BufferError`, since other libraries expect one or the other.

    Examples
    --------
    >>> try:
    ...     usmem.asarray(np.arange(3), dtype="float32", copy=False)
    ... except usmem.CopyRequiredError:
    ...     print("a cast needs a copy")
    a cast needs a copy
    """

class FileFormatError(ValueError):
    """A file is cut short, contradicts itself, or is of a format that usmem does not read.

    The message gives the path and the cause. Errors of the system stay `OSError`.

    Examples
    --------
    >>> with open("model.safetensors", "w") as file:
    ...     print("<html>Not found</html>", file=file)
    >>> try:
    ...     usmem.load("model.safetensors")
    ... except usmem.FileFormatError:
    ...     print("download it again")
    download it again
    """

class UnsupportedError(NotImplementedError):
    """The device or its back end cannot do what was asked.

    Examples
    --------
    >>> try:
    ...     usmem.Queue("builtin").submit_barrier().profiling_info_start
    ... except usmem.UnsupportedError:
    ...     print("the queue has no profiling")
    the queue has no profiling
    """

class UnavailablePropertyError(UnsupportedError, AttributeError):
    """The back end has no value for a property.

    It is an `AttributeError` too, so ``hasattr``, and ``getattr`` with a default, work.

    Examples
    --------
    >>> try:
    ...     usmem.Device("builtin").image_2d_max_width
    ... except usmem.UnavailablePropertyError:
    ...     print("no images here")
    no images here
    """

class DriverError(RuntimeError):
    """A call to a driver failed, or work failed on the device.

    The failure of queued work is raised by a later wait for it.

    Examples
    --------
    >>> try:
    ...     usmem.Queue().wait()
    ... except usmem.DriverError as error:
    ...     print("the work failed:", error)
    """

class DeviceLostError(DriverError):
    """The device has failed, and this process cannot use it again.

    Examples
    --------
    >>> try:
    ...     usmem.Queue().wait()
    ... except usmem.DeviceLostError:
    ...     raise SystemExit("the device is lost; start again from the last checkpoint")
    """

class DeviceCreationError(Exception):
    """No device matches a filter string or another request.

    Examples
    --------
    >>> try:
    ...     usmem.Device("builtin:gpu")
    ... except usmem.DeviceCreationError:
    ...     print("no such device")
    no such device
    """

class SubDeviceCreationError(Exception):
    """`Device.create_sub_devices` cannot split the device in that way.

    Examples
    --------
    >>> try:
    ...     usmem.Device("builtin").create_sub_devices(partition="numa")
    ... except usmem.SubDeviceCreationError:
    ...     print("it stays whole")
    it stays whole
    """

class ContextCreationError(Exception):
    """A `Context` could not be made: no device matches, or the devices cannot share one.

    Examples
    --------
    >>> try:
    ...     usmem.Context([])
    ... except usmem.ContextCreationError:
    ...     print("a context needs a device")
    a context needs a device
    """

class QueueCreationError(Exception):
    """A `Queue` could not be made: no device matches, or it is not in the context.

    Examples
    --------
    >>> try:
    ...     usmem.Queue("builtin:gpu")
    ... except usmem.QueueCreationError:
    ...     print("no such device")
    no such device
    """

class ProgramCompilationError(Exception):
    """A program did not build, or the device has no compiler.

    If a compiler ran, the message holds its log.

    Examples
    --------
    >>> try:
    ...     usmem.program.create_program_from_source("builtin", "kernel void f() {}")
    ... except usmem.ProgramCompilationError:
    ...     print("the built-in CPU runs no kernels")
    the built-in CPU runs no kernels
    """

class KernelInvalidRangeError(Exception):
    """A kernel cannot run over the range that it was given.

    The range has no axes or more than three, a size is negative, or the work group is too large or
    does not divide the range. Nothing has run.

    Examples
    --------
    >>> source = "kernel void twice(global int* x) { x[get_global_id(0)] *= 2; }"
    >>> queue = usmem.Queue("opencl")  # needs: opencl
    >>> program = usmem.program.create_program_from_source(queue, source)
    >>> x = usmem.zeros(8, "int32", queue=queue)
    >>> try:
    ...     queue.submit(program.get_kernel("twice"), [x], [8], [3])
    ... except usmem.KernelInvalidRangeError:
    ...     print("3 does not divide 8")
    3 does not divide 8
    """

class KernelSubmitError(Exception):
    """A kernel could not be submitted.

    Its arguments are wrong in number, sort or size, it asks for too much local memory, or it was
    built for another context. Nothing has run.

    Examples
    --------
    >>> source = "kernel void twice(global int* x) { x[get_global_id(0)] *= 2; }"
    >>> queue = usmem.Queue("opencl")  # needs: opencl
    >>> program = usmem.program.create_program_from_source(queue, source)
    >>> x = usmem.zeros(8, "int32", queue=queue)
    >>> try:
    ...     queue.submit(program.get_kernel("twice"), [x, x], [8])
    ... except usmem.KernelSubmitError:
    ...     print("it takes one argument")
    it takes one argument
    """

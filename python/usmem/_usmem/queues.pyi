from collections.abc import Callable, Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

from typing_extensions import CapsuleType

from usmem import enum_types
from usmem._usmem.device import Device
from usmem._usmem.memory import Memory, _Bytes
from usmem._usmem.platforms import Context
from usmem._usmem.programs import Kernel
from usmem.typing import ContextLike, DTypeLike, EventLike, Events, QueueLike, ShapeLike

_QueueProperty: TypeAlias = Literal["default", "in_order", "enable_profiling"] | int

class Queue:
    """Runs work on one device, in the order in which it was submitted.

    Work on different queues can run at the same time. Where it touches the same allocation, usmem
    orders it for you: see docs/concepts.md.

    You seldom need to make a queue. Every ``queue`` argument also takes a device or a filter
    string, which stands for the one queue that usmem keeps for that device.

    Parameters
    ----------
    *args : QueueLike, or Context and Device
        With no argument, a `Device` or a filter string, a new queue is made in the device's default
        context. With a `Context` and a `Device`, it is made in that context.

        Another library's queue is adopted, so that both libraries use the same one: a stream of
        PyTorch or CuPy, anything with ``__cuda_stream__``, a ``pyopencl.CommandQueue`` or its raw
        handle, or a ``dpctl.SyclQueue`` or its capsule.
    property : {"default", "in_order", "enable_profiling"} or a list of them, default "default"
        With "enable_profiling", events record their times. "in_order" changes only `is_in_order`.

    Raises
    ------
    QueueCreationError
        If no device matches, or the device is not in the context.
    ValueError
        If `property` is unknown, or asks for something that an adopted queue lacks.
    TypeError
        If the arguments are of other types.

    Examples
    --------
    >>> queue = usmem.Queue("gpu,cpu")
    >>> x = usmem.empty(3, "int32", queue=queue)
    >>> event = usmem.copy_async(x, [1, 2, 3])
    >>> queue.wait()
    >>> event.is_complete, x.tolist()
    (True, [1, 2, 3])
    """

    def __init__(
        self,
        *args: QueueLike | ContextLike | CapsuleType | int | None,
        property: _QueueProperty | Sequence[_QueueProperty] = "default",
    ) -> None: ...
    @property
    def device(self) -> Device:
        """The device that runs the work."""
    @property
    def context(self) -> Context:
        """The context whose memory the work uses."""
    @property
    def sycl_device(self) -> Device:
        """dpctl's name for `device`."""
    @property
    def sycl_context(self) -> Context:
        """dpctl's name for `context`."""
    @property
    def backend(self) -> enum_types.backend_type:
        """The back end of its device."""
    @property
    def name(self) -> str:
        """The name of its device."""
    @property
    def driver_version(self) -> str:
        """The version of its device's driver."""
    @property
    def is_in_order(self) -> bool:
        """Whether "in_order" was asked for. usmem runs its work in order either way."""
    @property
    def has_enable_profiling(self) -> bool:
        """Whether its events record their times."""
    @property
    def __cuda_stream__(self) -> Callable[[], tuple[int, int]]:
        """The method of the CUDA stream protocol. Only a CUDA queue has it."""
    def get_sycl_device(self) -> Device:
        """Return `device`, as dpctl's method of this name does."""
    def get_sycl_context(self) -> Context:
        """Return `context`, as dpctl's method of this name does."""
    def print_device_info(self) -> None:
        """Print a description of its device."""
    def wait(self) -> None:
        """Wait until everything that was submitted so far is complete. Ctrl-C ends the wait.

        Raises
        ------
        DriverError
            If some of that work failed.
        """
    def submit_barrier(self, dependent_events: Events | None = None) -> Event:
        """Return an event that completes after all earlier work. Later work waits for it.

        Parameters
        ----------
        dependent_events : Event or sequence of Event, optional
            Other work to wait for as well, from any queue.
        """
    def memcpy(self, dest: _Bytes, src: _Bytes, count: SupportsIndex) -> None:
        """Copy bytes, and wait. For typed or strided data, use `usmem.copy`.

        Parameters
        ----------
        dest, src : Memory or buffer
            The destination and the source: memory objects, or contiguous arrays or buffers.
        count : int
            The number of bytes.

        Raises
        ------
        ValueError
            If `count` is negative or exceeds either operand, or `dest` is read-only.

        Examples
        --------
        >>> queue = usmem.Queue()
        >>> memory = usmem.memory.MemoryUSMDevice(5, queue=queue)
        >>> queue.memcpy(memory, b"hello, world", 5)
        >>> memory.tobytes()
        b'hello'
        """
    def memcpy_async(
        self, dest: _Bytes, src: _Bytes, count: SupportsIndex, dEvents: Events | None = None
    ) -> Event:
        """Start a `memcpy`, and return its event. The operands stay alive until it is complete.

        Parameters
        ----------
        dest, src : Memory or buffer
            The destination and the source: memory objects, or contiguous arrays or buffers.
        count : int
            The number of bytes.
        dEvents : Event or sequence of Event, optional
            Work that must be complete first.

        Raises
        ------
        ValueError
            If `count` is negative or exceeds either operand, or `dest` is read-only.
        """
    def copy(
        self, dest: _Bytes, src: _Bytes, count: SupportsIndex, dtype: DTypeLike = "u1"
    ) -> None:
        """Do a `memcpy` whose size is given in elements, and wait.

        Parameters
        ----------
        dest, src : Memory or buffer
            The destination and the source: memory objects, or contiguous arrays or buffers.
        count : int
            The number of elements.
        dtype : DTypeLike, default "u1"
            A NumPy type, which gives the size of an element. Nothing is converted.

        Raises
        ------
        ValueError
            If `count` is negative or exceeds either operand, or `dest` is read-only.
        """
    def copy_async(
        self,
        dest: _Bytes,
        src: _Bytes,
        count: SupportsIndex,
        dEvents: Events | None = None,
        dtype: DTypeLike = "u1",
    ) -> Event:
        """Start a `memcpy_async` whose size is given in elements, and return its event.

        Parameters
        ----------
        dest, src : Memory or buffer
            The destination and the source: memory objects, or contiguous arrays or buffers.
        count : int
            The number of elements.
        dEvents : Event or sequence of Event, optional
            Work that must be complete first.
        dtype : DTypeLike, default "u1"
            A NumPy type, which gives the size of an element. Nothing is converted.

        Raises
        ------
        ValueError
            If `count` is negative or exceeds either operand, or `dest` is read-only.
        """
    def memset(self, mem: Memory, val: SupportsIndex, count: SupportsIndex = 0) -> None:
        """Set bytes to one value, and wait.

        Parameters
        ----------
        mem : Memory
            The memory to write.
        val : int
            The value. Only its lowest byte is used.
        count : int, default 0
            The number of bytes to set, from the start. 0 stands for all of them.

        Raises
        ------
        ValueError
            If `count` is negative or exceeds the memory, or the memory is read-only.
        """
    def memset_async(
        self,
        mem: Memory,
        val: SupportsIndex,
        count: SupportsIndex = 0,
        dEvents: Events | None = None,
    ) -> Event:
        """Start a `memset`, and return its event. The memory stays alive until it is complete.

        Parameters
        ----------
        mem : Memory
            The memory to write.
        val : int
            The value. Only its lowest byte is used.
        count : int, default 0
            The number of bytes to set, from the start. 0 stands for all of them.
        dEvents : Event or sequence of Event, optional
            Work that must be complete first.

        Raises
        ------
        ValueError
            If `count` is negative or exceeds the memory, or the memory is read-only.
        """
    def prefetch(self, mem: Memory, count: SupportsIndex = 0) -> None:
        """Move shared memory to this queue's device ahead of its use, and wait. It is only a hint.

        Parameters
        ----------
        mem : Memory
            Shared memory.
        count : int, default 0
            The number of bytes, from the start. 0, or too many, stands for all of them.

        Raises
        ------
        TypeError
            If `mem` is not a memory object.
        """
    def mem_advise(self, mem: Memory, count: SupportsIndex, advice: int) -> None:
        """Give the driver a hint about how shared memory will be used.

        Parameters
        ----------
        mem : Memory
            Shared memory.
        count : int
            The number of bytes, from the start. 0, or too many, stands for all of them.
        advice : int
            The driver's own number for the hint.

        Raises
        ------
        TypeError
            If `mem` is not a memory object.
        """
    def submit(
        self,
        kernel: Kernel,
        args: Sequence[object],
        gS: ShapeLike,
        lS: ShapeLike | None = None,
        dEvents: Events | None = None,
    ) -> Event:
        """Run a kernel, wait for it, and return its event.

        Parameters
        ----------
        kernel : Kernel
            A kernel that was built for this queue's context and device.
        args : list or tuple
            Its arguments: arrays with no gaps, memory objects, NumPy or ctypes scalars, or a
            `LocalAccessor`, `WorkGroupMemory` or `RawKernelArg`. See docs/kernels.md.
        gS : int or sequence of int
            The number of work items along each of one to three axes. The last axis is the fastest.
        lS : int or sequence of int, optional
            The shape of a work group, which must divide `gS`. By default the back end chooses.
        dEvents : Event or sequence of Event, optional
            Work that must be complete first.

        Raises
        ------
        KernelSubmitError
            If the arguments do not suit the kernel, or it was built for another context.
        KernelInvalidRangeError
            If the kernel cannot run over `gS` in groups of `lS`.
        TypeError
            If an argument is a Python number, which has no width. Write ``numpy.int32(1)``.
        ValueError
            If an array has gaps, or belongs to another context.
        """
    def submit_async(
        self,
        kernel: Kernel,
        args: Sequence[object],
        gS: ShapeLike,
        lS: ShapeLike | None = None,
        dEvents: Events | None = None,
    ) -> Event:
        """Start a kernel, and return its event. The arguments stay alive until it ends.

        Parameters
        ----------
        kernel : Kernel
            A kernel that was built for this queue's context and device.
        args : list or tuple
            Its arguments: arrays with no gaps, memory objects, NumPy or ctypes scalars, or a
            `LocalAccessor`, `WorkGroupMemory` or `RawKernelArg`. See docs/kernels.md.
        gS : int or sequence of int
            The number of work items along each of one to three axes. The last axis is the fastest.
        lS : int or sequence of int, optional
            The shape of a work group, which must divide `gS`. By default the back end chooses.
        dEvents : Event or sequence of Event, optional
            Work that must be complete first.

        Raises
        ------
        KernelSubmitError
            If the arguments do not suit the kernel, or it was built for another context.
        KernelInvalidRangeError
            If the kernel cannot run over `gS` in groups of `lS`.
        TypeError
            If an argument is a Python number, which has no width. Write ``numpy.int32(1)``.
        ValueError
            If an array has gaps, or belongs to another context.
        """
    @property
    def int_ptr(self) -> int:
        """The OpenCL handle, which is valid while this object lives.

        It raises `UnavailablePropertyError` if there is none, as on another back end.
        """
    def to_pyopencl(self) -> Any:
        """Return the same object as a ``pyopencl.CommandQueue``.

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
    def _submit_keep_args_alive(self, args: object, dEvents: Events | None) -> Event: ...

class Event:
    """The completion of some work, as the functions whose names end in ``_async`` return it.

    Parameters
    ----------
    arg : EventLike, optional
        An event of PyOpenCL or dpctl to adopt, its capsule, or a raw OpenCL handle. With no
        argument, the event is already complete.

    Raises
    ------
    TypeError
        If `arg` is of another type.

    Examples
    --------
    Chain two queues, and time the second one's work:

    >>> first, second = usmem.Queue(), usmem.Queue(property="enable_profiling")
    >>> memory, result = usmem.memory.MemoryUSMDevice(4, queue=first), bytearray(4)
    >>> filled = first.memset_async(memory, 7)
    >>> copied = second.memcpy_async(result, memory, 4, [filled])
    >>> copied.wait()
    >>> list(result), copied.profiling_info_end >= copied.profiling_info_start
    ([7, 7, 7, 7], True)
    """

    def __init__(self, arg: EventLike | CapsuleType | int | None = None) -> None: ...
    @property
    def is_complete(self) -> bool:
        """Whether the work is complete. Asking does not wait."""
    @property
    def execution_status(self) -> enum_types.event_status_type:
        """``submitted`` until the work is complete, and then ``complete``."""
    @property
    def backend(self) -> enum_types.backend_type:
        """The back end that runs the work."""
    @property
    def profiling_info_submit(self) -> int:
        """When the work was submitted, in nanoseconds.

        It waits for the work, and raises `UnsupportedError` if the queue lacks "enable_profiling".
        """
    @property
    def profiling_info_start(self) -> int:
        """When the work started, in nanoseconds.

        It waits for the work, and raises `UnsupportedError` if the queue lacks "enable_profiling".
        """
    @property
    def profiling_info_end(self) -> int:
        """When the work ended, in nanoseconds.

        It waits for the work, and raises `UnsupportedError` if the queue lacks "enable_profiling".
        """
    def wait(self) -> None:
        """Wait until the work is complete. Ctrl-C ends the wait.

        Raises
        ------
        DriverError
            If the work failed.
        """
    @staticmethod
    def wait_for(event: Events) -> None:
        """Wait for one event, or for each of several.

        Parameters
        ----------
        event : Event or sequence of Event
            What to wait for.

        Raises
        ------
        DriverError
            If some of the work failed.
        TypeError
            If an item is not an event.
        """
    def get_wait_list(self) -> list[Event]:
        """List the events that this work was told to wait for."""
    @property
    def int_ptr(self) -> int:
        """The OpenCL handle, which is valid while this object lives.

        It raises `UnavailablePropertyError` if there is none, as on another back end.
        """
    def to_pyopencl(self) -> Any:
        """Return the same object as a ``pyopencl.Event``.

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

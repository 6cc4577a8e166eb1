from usmem._usmem.device import Device
from usmem._usmem.platforms import Context
from usmem.typing import QueueLike, UsmType

def pool(queue: QueueLike | None = None, usm_type: UsmType = "device") -> Pool:
    """Return the pool that serves one kind of memory on a queue's context and device.

    Parameters
    ----------
    queue : QueueLike, optional
        A `Queue`, a `Device` or a filter string. The default is the default device.
    usm_type : {"device", "shared", "host"}, default "device"
        The kind of memory.

    Returns
    -------
    Pool

    Raises
    ------
    DeviceCreationError
        If no device matches `queue`.
    ValueError
        If `usm_type` is unknown.

    Examples
    --------
    >>> pinned = usmem.pool(usmem.Queue(), "host")
    >>> pinned.usm_type, pinned.limit
    ('host', None)
    """

class Pool:
    """The allocator of one kind of memory on one context and device, as `pool` gives it.

    A pool takes large slabs from the driver and hands out parts of them, so most allocations make
    no driver call. ``USMEM_POOL=off`` sends each allocation to the driver instead. See
    docs/concepts.md.

    Examples
    --------
    Limit the memory of a context of your own:

    >>> device = usmem.Device()
    >>> queue = usmem.Queue(usmem.Context([device]), device)
    >>> usmem.pool(queue).limit = 64 << 20
    >>> try:
    ...     usmem.empty(128 << 20, "uint8", queue=queue)
    ... except usmem.USMAllocationError:
    ...     print("over the limit")
    over the limit
    """

    @property
    def device(self) -> Device:
        """The device that it allocates on."""
    @property
    def context(self) -> Context:
        """The context that owns its memory."""
    @property
    def usm_type(self) -> UsmType:
        """The kind of memory that it allocates."""
    @property
    def limit(self) -> int | None:
        """The most bytes to take from the driver, or None for no limit. It can be set.

        An allocation that needs more raises `USMAllocationError`. A negative limit raises
        `ValueError`.
        """
    @limit.setter
    def limit(self, value: int | None) -> None: ...
    @property
    def budget(self) -> int:
        """The bytes of free slabs to keep for later allocations. It can be set.

        Free slabs beyond it go back to the driver after about a second without use. The default is
        a sixteenth of the device's memory, and at most 2 GiB. A negative budget raises
        `ValueError`.
        """
    @budget.setter
    def budget(self, value: int) -> None: ...
    def stats(self) -> PoolStats:
        """Return the pool's figures at this moment."""
    def trim(self) -> int:
        """Give every slab that is wholly free back to the driver, and return their bytes.

        It first waits for the work that still uses dropped memory.
        """

class PoolStats:
    """The figures of a pool at one moment, as `Pool.stats` gives them.

    Examples
    --------
    >>> device = usmem.Device()
    >>> queue = usmem.Queue(usmem.Context([device]), device)
    >>> x = usmem.empty(1 << 20, "uint8", queue=queue)
    >>> stats = usmem.pool(queue).stats()
    >>> stats.in_use, stats.allocations
    (1048576, 1)
    """

    @property
    def in_use(self) -> int:
        """The bytes in live allocations, each rounded up to the size that the pool gave it."""
    @property
    def reserved(self) -> int:
        """The bytes that the pool holds from the driver, whether in use or free."""
    @property
    def peak(self) -> int:
        """The highest `in_use` so far."""
    @property
    def allocations(self) -> int:
        """The number of allocations made so far."""
    @property
    def driver_allocations(self) -> int:
        """The number of times that the pool has asked the driver for memory."""

def check_memory() -> int:
    """Look now for writes outside an allocation, and for writes to freed memory.

    The process must have started with ``USMEM_CHECK=1``: see docs/profiling.md. Each fault is
    printed on stderr.

    Returns
    -------
    int
        The number of faults since the process began.

    Raises
    ------
    UnsupportedError
        If ``USMEM_CHECK`` was not set.

    Examples
    --------
    Run a program that writes one byte past the end of its memory:

    >>> import os, subprocess, sys
    >>> program = (
    ...     "import ctypes, usmem;"
    ...     "memory = usmem.memory.MemoryUSMHost(64);"
    ...     "ctypes.memset(memory._pointer, 0, 65);"
    ...     "print(usmem.check_memory())"
    ... )
    >>> checked = os.environ | {"USMEM_CHECK": "1"}
    >>> done = subprocess.run([sys.executable, "-c", program], env=checked, capture_output=True)
    >>> int(done.stdout)
    1
    """

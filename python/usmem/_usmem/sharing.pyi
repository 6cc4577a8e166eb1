from typing import Any

from typing_extensions import Buffer

def share(x: object) -> bytes:
    """Make a handle with which another process can open the same memory.

    It first waits for the work that is pending on `x`. The handle opens only while this process
    holds the memory, so keep `x` until the receiver has opened it. See docs/processes.md.

    Parameters
    ----------
    x : Array or Memory
        Memory that was allocated with ``shareable=True``, or any view of it.

    Returns
    -------
    bytes
        About 100 bytes for `open_shared`. Send them through any pipe or queue.

    Raises
    ------
    ValueError
        If `x` was not allocated with ``shareable=True``. It is never copied instead.
    TypeError
        If `x` is not an array or a memory object.

    Examples
    --------
    >>> import subprocess, sys
    >>> x = usmem.zeros(3, "int32", shareable=True)
    >>> worker = "import sys, usmem; usmem.open_shared(sys.stdin.buffer.read()).fill(7)"
    >>> _ = subprocess.run([sys.executable, "-c", worker], input=usmem.share(x), check=True)
    >>> x.tolist()
    [7, 7, 7]
    """

def open_shared(handle: Buffer) -> Any:
    """Open memory that a process on this machine has shared, without a copy.

    The result stays valid until it is dropped, even if the other process frees it or is killed.

    Parameters
    ----------
    handle : bytes
        What `share` returned, in this process or in another of the same user. It can be opened any
        number of times.

    Returns
    -------
    Array or Memory
        Whichever was shared, with the same kind, shape, type, strides and read-only flag.

    Raises
    ------
    ValueError
        If the handle is cut short or altered, or the process that made it no longer has the memory.
    DriverError
        If that process does not answer within 30 seconds.
    TypeError
        If `handle` is not bytes.

    Examples
    --------
    >>> x = usmem.zeros(3, "int32", shareable=True)
    >>> handle = usmem.share(x[1:])
    >>> usmem.open_shared(handle).fill(7)
    >>> x.tolist()
    [0, 7, 7]
    """

from typing import Any, ClassVar

from numpy.typing import NDArray

from usmem.typing import DTypeLike, QueueLike

# What arrays and memory objects have in common. It is no class at run time.
class _Exporter:
    __dlpack_c_exchange_api__: ClassVar[object]
    @property
    def __array_interface__(self) -> dict[str, Any]:
        """Version 3 of NumPy's interface, for host and shared memory. It waits for pending work."""
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """Version 3 of the interface, for CUDA memory. Its stream covers the pending work."""
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """View host or shared memory as a NumPy array, once pending work is complete.

        Parameters
        ----------
        dtype : DTypeLike, optional
            The type to cast to.
        copy : bool, optional
            True always copies, and False never does.

        Raises
        ------
        TypeError
            For device memory. Copy that with `asnumpy`.
        """
    def __dlpack__(
        self,
        *,
        stream: int | QueueLike | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Export a DLPack capsule, as another library's ``from_dlpack`` asks: see docs/interop.md.

        Parameters
        ----------
        stream : int or QueueLike, optional
            The consumer's stream or queue, which is made to wait for the pending work.
        max_version : tuple of int, optional
            The latest version of DLPack that the consumer reads.
        dl_device : tuple of int, optional
            The type and the number of the device that the consumer wants the data on.
        copy : bool, optional
            True always copies, and False never does.

        Raises
        ------
        BufferError
            If DLPack cannot describe the data as asked.
        """
    def __dlpack_device__(self) -> tuple[int, int]:
        """Return DLPack's type and number for the device."""

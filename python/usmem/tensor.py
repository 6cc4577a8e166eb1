"""Arrays under the names that dpctl.tensor gave them."""

from usmem._usmem import Array, asarray, asnumpy, empty, from_dlpack, full, zeros

usm_ndarray = Array
to_numpy = asnumpy

__all__ = ["asarray", "asnumpy", "empty", "from_dlpack", "full", "to_numpy", "usm_ndarray", "zeros"]

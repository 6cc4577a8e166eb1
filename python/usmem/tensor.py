"""Arrays under the names that dpctl.tensor gave them.

`usm_ndarray` is `usmem.Array`, and `to_numpy` is `usmem.asnumpy`. The rest are usmem's functions of
the same names. There is no arithmetic here: for that, pass an array to NumPy, PyTorch or dpnp.
"""

from usmem._usmem import Array, asarray, asnumpy, empty, from_dlpack, full, zeros

usm_ndarray = Array
to_numpy = asnumpy

__all__ = ["asarray", "asnumpy", "empty", "from_dlpack", "full", "to_numpy", "usm_ndarray", "zeros"]


def __dir__() -> list[str]:
    return __all__

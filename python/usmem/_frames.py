"""What pandas, and the libraries that imitate it, mean by a missing value."""

from __future__ import annotations

from typing import Any

import numpy as np


def _can_be_missing(dtype: Any) -> bool:
    """`isna` also reports NaN, which is a value wherever plain floats are what is stored."""
    if dtype is None or isinstance(dtype, np.dtype):
        return False
    marks_with_nan = isinstance(getattr(dtype, "na_value", None), float)
    return not (marks_with_nan and dtype.kind in "fc")


def _is_table(frame: Any) -> bool:
    return hasattr(type(frame), "dtypes") and getattr(frame, "ndim", 1) == 2


def _dtypes(frame: Any) -> list[Any]:
    return list(frame.dtypes) if _is_table(frame) else [getattr(frame, "dtype", None)]


def arrow_columns(frame: Any) -> list[Any]:
    """The chunked arrays behind the columns that PyArrow stores."""
    columns = [
        frame.iloc[:, index] if _is_table(frame) else frame
        for index, dtype in enumerate(_dtypes(frame))
        if hasattr(dtype, "pyarrow_dtype")
    ]
    return [getattr(column, "array", column).__arrow_array__() for column in columns]


def has_missing_values(frame: Any) -> bool:
    """Whether a DataFrame, a Series, an Index or an extension array has any."""
    dtypes = _dtypes(frame)
    columns = [index for index, dtype in enumerate(dtypes) if _can_be_missing(dtype)]
    if not columns:
        return False
    return bool(np.asarray(frame.isna()).reshape(-1, len(dtypes))[:, columns].any())

"""The `flags` of an array."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._usmem import Array

_ATTRIBUTES = {
    "C": "c_contiguous",
    "F": "f_contiguous",
    "W": "writable",
    **{
        name.upper(): name
        for name in [
            "c_contiguous",
            "f_contiguous",
            "contiguous",
            "fc",
            "forc",
            "fnc",
            "writable",
            "writeable",
        ]
    },
}


class Flags:
    """An array's `flags`: whether it is contiguous, and whether it may be written.

    Each flag is an attribute, and also a key in capitals, such as "C_CONTIGUOUS". "C", "F" and "W"
    are short keys. Only `writable` can be set. An unknown key raises KeyError.

    Examples
    --------
    >>> x = usmem.zeros((2, 3))
    >>> x.flags.c_contiguous, x.T.flags["C"], x.T.flags["F"]
    (True, False, True)
    >>> x.flags.writable = False
    >>> x[0].flags.writable
    False
    """

    __slots__ = ("_array",)

    def __init__(self, array: Array) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        """Whether the elements have no gaps, and the last axis is the fastest."""
        return self._array._get_flags()[0]

    @property
    def f_contiguous(self) -> bool:
        """Whether the elements have no gaps, and the first axis is the fastest."""
        return self._array._get_flags()[1]

    @property
    def fc(self) -> bool:
        """Whether the array is contiguous in both C and Fortran order."""
        return self.c_contiguous and self.f_contiguous

    @property
    def forc(self) -> bool:
        """Whether the array is contiguous in C or Fortran order. `contiguous` is the same."""
        return self.c_contiguous or self.f_contiguous

    @property
    def fnc(self) -> bool:
        """Whether the array is contiguous in Fortran order, and not in C order."""
        return self.f_contiguous and not self.c_contiguous

    @property
    def writable(self) -> bool:
        """Whether the array may be written. `writeable` is the same.

        Set it to False to protect this array, and the views and exports made from it later.
        """
        return self._array._get_flags()[2]

    @writable.setter
    def writable(self, value: bool) -> None:
        self._array._set_writable(bool(value))

    contiguous = forc
    writeable = writable

    def __getitem__(self, key: str) -> bool:
        if key not in _ATTRIBUTES:
            raise KeyError(f"{key!r} is not a flag; the flags are {', '.join(_ATTRIBUTES)}")
        return bool(getattr(self, _ATTRIBUTES[key]))

    def __setitem__(self, key: str, value: bool) -> None:
        if key not in ("W", "WRITABLE", "WRITEABLE"):
            raise KeyError(f"{key!r} cannot be set; only 'WRITABLE' can")
        self.writable = value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Flags):
            return NotImplemented
        return self._array._get_flags() == other._array._get_flags()

    def __repr__(self) -> str:
        keys = ("C_CONTIGUOUS", "F_CONTIGUOUS", "WRITABLE")
        return "\n".join(f"  {key} : {self[key]}" for key in keys)

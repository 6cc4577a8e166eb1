"""How a file is refused, and the limits past which it is. docs/files.md states them."""

import math
import reprlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from usmem._usmem import FileFormatError

# Of a safetensors header, which that format sets; we hold an index and a ZIP directory to it too.
MAX_HEADER_BYTES = 100_000_000
# NumPy's own limit. A header of numbers needs under 2,000.
MAX_NPY_HEADER_BYTES = 10_000
MAX_RANK = 64
MAX_NESTING = 32
# Deflate cannot do better, so a member that claims more is false.
MAX_EXPANSION = 1032


class Malformed(Exception):
    """The cause of a refusal. `reading` adds the path."""


def printable(text: str) -> str:
    """The text, with escapes for whatever a terminal would act on or could not encode."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 200
_SHORT.maxlevel = 2
# Quotes a value from a file, which may be of any length.
quoted = _SHORT.repr


def format_error(path: str, cause: str) -> FileFormatError:
    return FileFormatError(printable(f"cannot read {path}: {cause}"))


@contextmanager
def reading(path: str) -> Iterator[None]:
    try:
        yield
    except Malformed as error:
        raise format_error(path, str(error)) from error.__cause__


def element_count(shape: Sequence[int]) -> int:
    """Checks a shape that a file gave."""
    if len(shape) > MAX_RANK:
        raise Malformed(f"its shape has {len(shape):,} axes, and the limit is {MAX_RANK}")
    for extent in shape:
        if type(extent) is not int or extent < 0:
            raise Malformed(f"its shape {quoted(shape)} must hold whole numbers, 0 or more")
    count = math.prod(shape)
    # An empty array has strides too, and they must fit 63 bits with the widest element.
    if (count or math.prod(filter(None, shape))) >= 1 << 59:
        raise Malformed(f"its shape {quoted(shape)} is too large for any array")
    return count


def wrong_size(needed: int, found: int) -> Malformed:
    advice = "it is truncated, so copy it again" if found < needed else "the rest is unexplained"
    return Malformed(f"its header describes {needed} bytes, but it has {found}; {advice}")

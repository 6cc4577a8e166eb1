"""The rules of conversion, one element at a time, in fractions.

An element is its bits, as an integer. A value is a Fraction, or one of the floats that no fraction
can be: an infinity, NaN or -0.0.
"""

import functools
import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

TWO = Fraction(2)
PARTS = {"complex64": "float32", "complex128": "float64"}


@dataclass(frozen=True)
class Format:
    exponent_bits: int
    fraction_bits: int
    bias: int
    style: str = "ieee"  # or the suffix of the type's name

    @property
    def sign(self):
        return 1 << (self.exponent_bits + self.fraction_bits)

    @property
    def largest(self):
        """The code of the largest finite value."""
        lost = {"ieee": 1 << self.fraction_bits, "fnuz": 0}.get(self.style, 1)
        return self.sign - 1 - lost

    @property
    def nan(self):
        return self.sign if self.style == "fnuz" else self.sign - 1

    def magnitude(self, code):
        exponent, fraction = divmod(code, 1 << self.fraction_bits)
        if exponent or self.style == "fnu":
            fraction += 1 << self.fraction_bits
        else:
            exponent = 1
        return fraction * TWO ** (exponent - self.bias - self.fraction_bits)

    def decode(self, bits):
        negative, code = divmod(bits, self.sign)
        if self.style == "ieee" and code == self.largest + 1:
            return -math.inf if negative else math.inf
        if code > self.largest or bits == self.nan:
            return math.nan
        value = self.magnitude(code)
        return (-value or -0.0) if negative else value

    def nearest_code(self, magnitude):
        """Beyond `largest` for an overflow."""
        least = (0 if self.style == "fnu" else 1) - self.bias
        exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
        exponent = max(exponent - (magnitude < TWO**exponent), least)
        steps = round(magnitude / TWO ** (exponent - self.fraction_bits))
        return max(((exponent + self.bias - 1) << self.fraction_bits) + steps, 0)

    def encode(self, value, saturate=False):
        negative = is_negative(value)
        if value != value or (self.style == "fnu" and (negative or value == 0)):
            return self.nan
        if abs(value) == math.inf:
            code = self.sign
        else:
            code = self.nearest_code(abs(value)) if value else 0
        if code > self.largest and not saturate and self.style != "ieee":
            return self.nan
        code = min(code, self.largest + (not saturate))
        return code + self.sign * (negative and (code != 0 or self.style != "fnuz"))


FORMATS = {
    "float16": Format(5, 10, 15),
    "float32": Format(8, 23, 127),
    "float64": Format(11, 52, 1023),
    "bfloat16": Format(8, 7, 127),
    "float8_e3m4": Format(3, 4, 3),
    "float8_e4m3": Format(4, 3, 7),
    "float8_e4m3b11fnuz": Format(4, 3, 11, "fnuz"),
    "float8_e4m3fn": Format(4, 3, 7, "fn"),
    "float8_e4m3fnuz": Format(4, 3, 8, "fnuz"),
    "float8_e5m2": Format(5, 2, 15),
    "float8_e5m2fnuz": Format(5, 2, 16, "fnuz"),
    "float8_e8m0fnu": Format(8, 0, 127, "fnu"),
}


def is_negative(value):
    return math.copysign(1, value) < 0 if isinstance(value, float) else value < 0


@functools.cache
def itemsize(name):
    return 1 if "float8" in name else 2 if name == "bfloat16" else np.dtype(name).itemsize


@functools.cache
def integer_range(name):
    return int(np.iinfo(name).min), int(np.iinfo(name).max)


def decode(name, bits):
    if name in FORMATS:
        return FORMATS[name].decode(bits)
    if name == "bool":
        return Fraction(bits != 0)
    return Fraction(bits - (bits > integer_range(name)[1]) * 256 ** itemsize(name))


def exactly(number):
    """The value of a Python number."""
    is_special = not math.isfinite(number) or (number == 0 and is_negative(number))
    return number if is_special else Fraction(number)


def scaled(value, scale, bias, working):
    def rounded(number):
        return working.decode(working.encode(number))

    def apply(operation, left, right):
        # Python's floats have the right infinities, NaNs and signs of zero, and those are exact.
        if isinstance(left, float) or isinstance(right, float) or operation(left, right) == 0:
            return exactly(operation(float(left), float(right)))
        return rounded(operation(left, right))

    value = rounded(value)
    if scale is not None:
        value = apply(lambda a, b: a * b, value, rounded(exactly(scale)))
    if bias is not None:
        value = apply(lambda a, b: a + b, value, rounded(exactly(bias)))
    return value


@functools.cache
def convert(to, source, bits, *, scale=None, bias=None, saturate=False):
    """The bits of one real element, or of one part of a complex one."""
    value = decode(source, bits)
    scales = scale is not None or bias is not None
    if scales:
        wide = {"float64", "int32", "uint32", "int64", "uint64"} & {to, source}
        value = scaled(value, scale, bias, FORMATS["float64" if wide else "float32"])
    if to in FORMATS:
        return FORMATS[to].encode(value, saturate)
    if to == "bool":
        return int(value != 0)
    if value != value:
        return 0
    if scales or saturate or source in FORMATS:
        least, most = integer_range(to)
        value = min(max(value, least), most)
    return (round(value) if scales else int(value)) % 256 ** itemsize(to)


def canonical(name, bits):
    """With every NaN alike, since a payload is not promised."""
    is_nan = name in FORMATS and (value := FORMATS[name].decode(bits)) != value
    return FORMATS[name].nan if is_nan else bits


@functools.cache
def hard_bits(name):
    """Every 8-bit element; of wider ones, those at and beside ties, subnormals and limits."""
    count = 256 ** itemsize(name)
    if count == 256:
        return list(range(256))
    points = [Fraction(halves, 2) for halves in (0, 1, 2, 3, 5, 255, 511, 65535, 131071)]
    points += [TWO**power for power in (31, 32, 63, 64)]
    # Rounded through a wider float, the neighbours of these would fall on a tie.
    points += [TWO**top + TWO ** (top - digits) for top in (30, 62) for digits in (8, 24)]
    for kind in FORMATS.values():
        for code in (0, kind.bias << kind.fraction_bits, kind.largest):
            points.append((kind.magnitude(code) + kind.magnitude(code + 1)) / 2)
    values = [sign * point for point in points for sign in (1, -1)]
    if name in FORMATS:
        middles = [FORMATS[name].encode(value) for value in values]
    else:
        middles = [int(value) for value in values if abs(value) <= count]
    return sorted({(middle + step) % count for middle in middles for step in (-1, 0, 1)})

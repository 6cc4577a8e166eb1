"""Converted values are exact: for every pair of types, in any layout, on every device."""

import math

import exact_conversion as exact
import numpy as np
import pytest
from array_samples import MINIFLOATS, NUMPY_TYPES, assert_same
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from late_work import on_device, pending, queue_beside, write_late

import usmem

TYPES = NUMPY_TYPES + MINIFLOATS
REAL = [name for name in TYPES if name not in exact.PARTS]


def unsigned(name):
    return f"u{exact.itemsize(exact.PARTS.get(name, name))}"


def holding(name, bits, queue):
    return on_device(np.array(bits, unsigned(name)), queue).view(name)


def assert_bits(name, found, expected, context):
    wrong = [
        (index, hex(ours), hex(theirs))
        for index, (ours, theirs) in enumerate(zip(found, expected, strict=True))
        if ours != theirs and exact.canonical(name, ours) != exact.canonical(name, theirs)
    ]
    assert not wrong, f"{context}: (index, found, expected) {wrong[:5]}"


def check_cast(queue, to, source, **options):
    to_part, source_part = (exact.PARTS.get(name, name) for name in (to, source))
    bits = exact.hard_bits(source_part) * (2 if source in exact.PARTS else 1)
    expected = [exact.convert(to_part, source_part, one, **options) for one in bits]
    if to in exact.PARTS and source not in exact.PARTS:
        expected = [part for real in expected for part in (real, 0)]
    found = holding(source, bits, queue).astype(to, **options).view(unsigned(to)).tolist()
    assert_bits(to_part, found, expected, f"{source} to {to} with {options}")


def test_the_reference_agrees_with_numpy_where_that_rounds_once():
    for source, to in [("float64", "float32"), ("float32", "float16"), ("int64", "float64")]:
        bits = exact.hard_bits(source)
        with np.errstate(all="ignore"):
            cast = np.array(bits, unsigned(source)).view(source).astype(to)
        expected = [exact.convert(to, source, one) for one in bits]
        assert_bits(to, cast.view(unsigned(to)).tolist(), expected, source)


@pytest.mark.parametrize("source", TYPES)
def test_every_pair(queue, source):
    for to in exact.PARTS if source in exact.PARTS else TYPES:
        check_cast(queue, to, source)


@pytest.mark.parametrize("source", ["<c8", ">c8", "<c16", ">c16"])
def test_a_complex_number_is_true_if_either_part_is(queue, source):
    parts = [0.0, -0.0, 1.0, 1e-45, -1e-45, float("nan")]
    values = np.array(
        [complex(real, imaginary) for real in parts for imaginary in parts] * 5, source
    )
    expected = [real != 0 or imaginary != 0 for real in parts for imaginary in parts] * 5
    stored = holding(values.dtype.name, values.view(unsigned(values.dtype.name)), queue)
    assert stored.view(source).astype("bool").tolist() == expected
    assert usmem.asarray(values, dtype="bool", queue=queue).tolist() == expected


@pytest.mark.parametrize("to", TYPES)
def test_saturation(queue, to):
    for source in {"float64", "int64", to}:
        check_cast(queue, to, source, saturate=True)


@pytest.mark.parametrize("name", REAL)
def test_scale_and_bias(queue, name):
    check_cast(queue, name, "uint8", scale=1 / 3, bias=-40.5)
    check_cast(queue, "float16", name, scale=-0.1)
    check_cast(queue, name, "float32", bias=0.5, saturate=True)


def test_the_product_is_rounded_before_the_sum(queue):
    x = on_device(np.float32([1 + 2**-12]), queue)
    assert x.astype("float32", scale=1 + 2**-12, bias=-(1 + 2**-11)).tolist() == [0.0]
    assert x.astype("float64", scale=1 + 2**-12, bias=-(1 + 2**-11)).tolist() == [2**-24]


@st.composite
def layouts(draw, shape):
    """The shape of a base array, and a function that takes a view of `shape` from it."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, -1, 2, -3])) for _ in shape]
    base = [shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    index = (*(slice(None, None, step) for step in steps), ...)
    return base, lambda array: array[index].transpose(np.argsort(order).tolist())


@settings(
    max_examples=40,
    deadline=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data())
def test_any_layout_in_any_direction(queue, data):
    draw = data.draw
    to, source = draw(st.sampled_from(REAL)), draw(st.sampled_from(REAL))
    shape = draw(st.lists(st.sampled_from([1, 2, 3, 7]), max_size=3))
    random = np.random.default_rng(draw(st.integers(0, 99)))

    def operand(name, shape):
        base, view = draw(layouts(shape))
        bits = np.asarray(random.choice(np.array(exact.hard_bits(name), unsigned(name)), base))
        swaps = name in NUMPY_TYPES and draw(st.booleans())
        stored = bits.byteswap() if swaps else bits.copy()
        held = on_device(stored, queue) if draw(st.booleans()) else usmem.asarray(stored)
        typed = held.view(np.dtype(name).newbyteorder() if swaps else name)
        return bits, view, view(typed), lambda: usmem.asnumpy(held), swaps

    expected, written, dst, read_back, swapped = operand(to, shape)
    bits, read, src, _, _ = operand(source, [draw(st.sampled_from([n, n, 1])) for n in shape])
    axis = draw(st.sampled_from([None, *range(len(shape))]))
    along = [n if index == axis else 1 for index, n in enumerate(shape)]
    factors = {
        name: random.normal(0, 3, draw(st.sampled_from([(), along])))
        for name in draw(st.sets(st.sampled_from(["scale", "bias"])))
    }
    options = {"casting": "unsafe", "saturate": draw(st.booleans()), **factors}
    if draw(st.booleans()):
        usmem.copy(dst, src, **options)
    else:
        usmem.copy_async(dst, src, **options).wait()

    for index in np.ndindex(*shape):
        own = {name: float(np.broadcast_to(all_, shape)[index]) for name, all_ in factors.items()}
        one = int(np.broadcast_to(read(bits), shape)[index])
        written(expected)[index] = exact.convert(
            to, source, one, saturate=options["saturate"], **own
        )
    found = read_back().byteswap() if swapped else read_back()
    assert_bits(to, found.ravel().tolist(), expected.ravel().tolist(), options)


def test_images_become_a_normalised_batch(queue, kind):
    images = np.random.default_rng(0).integers(0, 256, (3, 211, 307, 3), np.uint8)
    scale, bias = np.float32([0.017, 0.018, 0.019]), np.float32([-2.1, -2.0, -1.8])
    expected = (images * scale + bias).astype("float16").transpose(0, 3, 1, 2)
    for source in (images, usmem.asarray(images, queue=queue, usm_type=kind)):
        batch = usmem.zeros(expected.shape, "float16", queue=queue)
        usmem.copy(batch.transpose(0, 2, 3, 1), source, scale=scale, bias=bias)
        assert_same(usmem.asnumpy(batch), expected)


@pytest.mark.parametrize(("to", "source"), [("float32", "float64"), ("int64", "int16")])
def test_a_large_cast_up_and_down(queue, to, source):
    values = np.random.default_rng(1).normal(0, 1000, (701, 499)).astype(source)
    assert_same(usmem.asnumpy(usmem.asarray(values, dtype=to, queue=queue)), values.astype(to))
    out = np.zeros(values.T.shape, to)
    usmem.copy(out, on_device(values, queue).T, casting="same_kind")
    assert_same(out, values.T.astype(to))


def test_overlapping_operands(queue):
    values = np.arange(1, 65, dtype="int32")
    x = on_device(values, queue)
    usmem.copy(x[::-1], x, scale=np.arange(64))
    assert x.tolist() == (values * np.arange(64))[::-1].tolist()
    x[...] = values
    usmem.copy(x.view("int16")[:64], x, casting="same_kind")
    usmem.copy(x, x.view("int16")[:64], casting="safe")
    usmem.copy(x.view("float32"), x, casting="same_kind")
    assert x.view("float32").tolist() == values.tolist()


def test_a_conversion_in_place_sets_aside_only_a_part(device):
    if device.global_mem_size <= 256 << 20:
        pytest.skip(f"{device.filter_string} is small or slow")
    queue = usmem.Queue(usmem.Context([device]), device)
    x = usmem.full((5, 1 << 20), 3, "float64", queue=queue)
    with usmem.profile() as recorded:
        usmem.copy(x, x, scale=np.arange(5).reshape(5, 1))
    assert x[:, :: 1 << 18].tolist() == [[3 * row] * 4 for row in range(5)]
    assert x[:, -1].tolist() == [0, 3, 6, 9, 12]
    assert x.nbytes < recorded.peak < 1.5 * x.nbytes


def test_a_conversion_follows_pending_work(queue):
    x = usmem.empty(4, "int32", queue=queue)
    write_late(x, np.int32([1, 2, 3, 4]))
    assert x.astype("float16", scale=0.5).tolist() == [0.5, 1, 1.5, 2]

    out = np.zeros(4, "float32")
    before = pending(write_late(x, np.int32([5, 6, 7, 8])), queue)
    usmem.copy_async(out, x, queue=queue_beside(queue), depends=[before], bias=1).wait()
    assert before.is_complete
    assert out.tolist() == [6, 7, 8, 9]


def test_the_factors_are_read_during_the_call(queue):
    scale = usmem.empty(2, "float32", usm_type="host", queue=queue)
    write_late(scale, np.float32([2, 3]))
    bias = np.float32([10, 20])
    out = usmem.zeros(2, "float32", queue=queue)
    usmem.copy_async(out, on_device(np.uint8([1, 1]), queue), scale=scale, bias=bias)
    bias[:] = math.nan
    assert out.tolist() == [12, 23]

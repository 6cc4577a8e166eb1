"""A file as the source and the destination of copies, against NumPy."""

import os
import random

import numpy as np
import pytest
from array_samples import assert_same
from file_samples import opened, random_values, stored
from soaking import SCALE, SEED

import usmem
from usmem import _usmem

TYPES = ("u1", "i2", ">i2", "f2", "f4", ">f4", "u8", ">f8")
# Gaps below a page and above, runs that go in place and through scratch, and several pieces.
SMALL_SHAPES = [(), (1,), (0, 3), (77,), (5, 7), (3, 4, 5), (9, 1500), (2, 3, 2, 5, 3), (4, 3, 700)]
LARGE_SHAPES = [(1_300_001,), (700, 1100), (90, 9001), (60_000, 9), (33, 170, 150)]


def draw_view(rng, shape):
    """A function that takes the same view of a NumPy array, a usmem array or a FileArray."""
    key = []
    for extent in shape:
        start, stop = sorted(rng.randint(0, extent) for _ in range(2))
        choices = [slice(None)] * 4 + [slice(start, stop + 1), slice(None, None, -1)]
        choices += [slice(start // 4, None, rng.choice([2, 3, 1200])), slice(stop, None, -2)]
        key.append(rng.choice([*choices, min(start, extent - 1)] if extent else choices))
    axes = list(range(sum(isinstance(item, slice) for item in key)))
    if rng.random() < 0.5:
        rng.shuffle(axes)
    return lambda array: array[(*key, ...)].transpose(axes)


def draw_room(rng, shape):
    """The shape of a larger array, and a function that takes a view of this shape from it."""
    axes = list(range(len(shape)))
    if rng.random() < 0.5:
        rng.shuffle(axes)
    steps = [rng.choice([1, 1, 1, -1, 2]) for _ in shape]
    room = [shape[axis] * abs(steps[axis]) + rng.choice([0, 0, 3]) for axis in axes]
    key = [slice(None, None, steps[axis]) for axis in axes]
    cut = [slice(extent) for extent in shape]
    back = [axes.index(axis) for axis in range(len(shape))]
    return room, lambda array: array[(*key, ...)].transpose(back)[(*cut, ...)]


def draw_cases(size):
    rng = random.Random(SEED)
    shapes, count = (SMALL_SHAPES, 120) if size == "small" else (LARGE_SHAPES, 10)
    for number in range(count * SCALE):
        one = rng.choice(TYPES)
        other = rng.choice([one, one, one.lstrip(">"), rng.choice(TYPES)])
        yield rng, random_values(shapes[number % len(shapes)], one, number), other


def uploaded(values, queue):
    return usmem.asarray(values, dtype=values.dtype, queue=queue, usm_type="device", copy=True)


@pytest.mark.parametrize("size", ["small", "large"])
def test_any_view_of_a_file_reaches_any_view_of_an_array(queue, tmp_path, size):
    for rng, values, dtype in draw_cases(size):
        view = draw_view(rng, values.shape)
        source = view(stored(tmp_path / "data", values, offset=rng.choice([0, 1, 69, 4096])))
        room, inner = draw_room(rng, source.shape)
        expected = np.full(room, 127, dtype)
        target = uploaded(expected, queue)
        inner(expected)[...] = view(values)
        usmem.copy(inner(target), source, casting="unsafe")
        assert_same(usmem.asnumpy(target), expected)


@pytest.mark.parametrize("size", ["small", "large"])
def test_writing_a_view_of_a_file_leaves_the_bytes_between_its_elements(queue, tmp_path, size):
    path = tmp_path / "data"
    for rng, values, dtype in draw_cases(size):
        view = draw_view(rng, values.shape)
        room, inner = draw_room(rng, view(values).shape)
        if size == "large" and rng.random() < 0.8:
            room, inner = view(values).shape, lambda array: array
        expected = np.full(room, 127, dtype)
        region = stored(path, expected, offset=3, flags=os.O_RDWR)
        inner(expected)[...] = view(values)
        if rng.random() < 0.3:
            source = stored(tmp_path / "other", values, offset=5)
        else:
            source = uploaded(values, queue)
        _usmem.write_arrays([inner(region)], [view(source)])
        assert path.read_bytes() == b"\xa5" * 3 + expected.tobytes()


def test_a_long_read_whose_loads_wait_for_later_ones_arrives_whole(queue, tmp_path):
    values = np.arange((35 << 20) // 8 + 3)
    found = usmem.asarray(stored(tmp_path / "data", values, offset=69), queue=queue)
    assert np.array_equal(usmem.asnumpy(found), values)


@pytest.mark.parametrize("shape", [(4, 5, 3), (300, 700, 3)])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_scale_and_bias_follow_their_axis_through_every_cut(queue, tmp_path, shape, axis):
    values = random_values(shape, "f4")
    factors = np.arange(shape[axis], dtype="f4").reshape([-1] + [1] * (2 - axis))
    target = usmem.empty(shape, "f4", queue=queue)
    usmem.copy(target, stored(tmp_path / "data", values)[::-1], scale=factors, bias=-factors)
    assert_same(usmem.asnumpy(target), values[::-1] * factors - factors)


@pytest.mark.parametrize("columns", [3, 70_000])
def test_a_file_broadcasts(queue, tmp_path, columns):
    values = random_values((columns,), "i4")
    source = stored(tmp_path / "data", values)
    target = usmem.empty((9, columns), "i4", queue=queue)
    target[...] = source
    assert_same(usmem.asnumpy(target), np.broadcast_to(values, (9, columns)))
    target.T[...] = source[:, None][::-1]
    assert_same(usmem.asnumpy(target), np.broadcast_to(values[::-1], (9, columns)))


def test_strides_that_overlap_in_the_file_are_read(queue, tmp_path):
    values = random_values((400_000,), "u2")
    stored(tmp_path / "data", values)
    shape, strides = (3000, 500), (201, 2)
    windows = opened(tmp_path / "data").array(1, shape, "u2", strides)
    expected = np.ndarray(shape, "u2", values, 1, strides)
    assert_same(usmem.asnumpy(usmem.asarray(windows, queue=queue)), expected)


@pytest.mark.parametrize("padding", [0, 77, 5000])
def test_many_small_arrays_arrive_in_any_order_and_type(queue, tmp_path, padding):
    rng = random.Random(SEED)
    arrays = [random_values(rng.choice([0, 1, 9, 300]), rng.choice(TYPES), n) for n in range(2100)]
    path = tmp_path / "data"
    path.write_bytes(b"")
    file, offset, regions = opened(path, os.O_RDWR), 0, []
    for values in arrays:
        regions.append(file.array(offset, values.shape, values.dtype))
        offset += values.nbytes + padding
    pairs = list(zip(regions, arrays, strict=True))
    rng.shuffle(pairs)
    regions, arrays = zip(*pairs, strict=True)
    _usmem.write_arrays(regions, [uploaded(values, queue) for values in arrays])
    types = [rng.choice([None, "f4"]) for _ in arrays]
    read = _usmem.read_arrays(regions, types, queue=queue)
    for found, values, dtype in zip(read, arrays, types, strict=True):
        assert_same(usmem.asnumpy(found), values.astype(dtype or values.dtype))


@pytest.mark.parametrize("count", [10, 1_000_000])
def test_regions_of_one_file_may_overlap_even_through_two_descriptors(tmp_path, count):
    path = tmp_path / "data"
    values = random_values((count,), "i4")
    region = stored(path, values, flags=os.O_RDWR)
    again = opened(path).array(0, values.shape, values.dtype)
    _usmem.write_arrays([region[1:]], [again[-2::-1]])
    values[1:] = values[-2::-1].copy()
    assert path.read_bytes() == values.tobytes()
    with pytest.raises(ValueError, match="shares bytes"):
        _usmem.write_arrays([region[:6], region[5:]], [values[:6], values[5:]])

"""take, put and indexing by an array of integers agree with NumPy, wherever each operand lies."""

import itertools

import numpy as np
import pytest
from array_samples import assert_same, counting
from late_work import on_device, queue_beside, write_late
from soaking import SCALE, SEED

import usmem

INDEX_TYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", ">i2", ">i8", ">u4"]


def stored(values, place):
    """The same elements and strides as a NumPy view of a whole array, on a queue or not."""
    base = values if values.base is None else values.base
    memory = np.frombuffer(base.tobytes(), np.uint8).copy()
    offset = values.ctypes.data - base.ctypes.data if values.size else 0
    if place is None:
        return np.ndarray(values.shape, values.dtype, memory, offset, values.strides)
    if not values.size:
        return usmem.empty(values.shape, values.dtype, queue=place)
    elements = on_device(memory, place).view(values.dtype)
    return usmem.Array(
        values.shape,
        values.dtype,
        buffer=elements.usm_data,
        offset=offset // values.itemsize,
        strides=[stride // values.itemsize for stride in values.strides],
    )


def scrambled(rng, values):
    """The same values with other strides: axes in any order, stepped or reversed."""
    if values.ndim == 0 or rng.random() < 0.4:
        return values.copy()
    order = rng.permutation(values.ndim)
    steps = rng.choice([1, 1, 1, -1, 2], values.ndim)
    whole = np.zeros([values.shape[axis] * abs(steps[axis]) for axis in order], values.dtype)
    view = whole.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    view[...] = values
    return view


def numbers(rng, shape, dtype):
    return rng.integers(0, 120, shape).astype(dtype)


def random_case(rng, large):
    """A table's shape, an axis, and indices of any type and shape, with repeats."""
    shape = [int(rng.choice([1, 2, 3, 5, 8, 20])) for _ in range(rng.integers(1, 4))]
    axis = int(rng.integers(-len(shape), len(shape)))
    index_shape = [int(rng.choice([1, 2, 3, 17])) for _ in range(rng.integers(0, 3))]
    if large:
        shape[-1] = int(rng.choice([33, 128, 1100]))
        row = np.prod(shape) // shape[axis]
        index_shape = [int(min(max(200_000 // row, 2), 700)), *index_shape[:1]][::-1]
        index_shape[0] = min(index_shape[0], 3) if len(index_shape) > 1 else index_shape[0]
    dtype = np.dtype(rng.choice(INDEX_TYPES))
    limits = np.iinfo(dtype)
    low, high = max(-shape[axis], limits.min), min(shape[axis], limits.max)
    return shape, axis, np.asarray(rng.integers(low, high, index_shape)).astype(dtype)


def cases(queue, count, large):
    """Every way to place three operands, in turn."""
    rng = np.random.default_rng([SEED, large])
    places = itertools.cycle(itertools.product([queue, None], repeat=3))
    for _ in range(count * SCALE):
        yield rng, next(places), *random_case(rng, large)


@pytest.mark.parametrize(("count", "large"), [(160, False), (32, True)])
def test_take_agrees_with_numpy(queue, count, large):
    for rng, (home, index_home, out_home), shape, axis, indices in cases(queue, count, large):
        table = scrambled(rng, numbers(rng, shape, rng.choice(["u1", "f4", ">f4", "c16"])))
        expected = np.asarray(np.take(table, indices.astype(int), axis))
        given = stored(scrambled(rng, indices), index_home)
        native = table.dtype.newbyteorder("=")
        out = stored(scrambled(rng, np.full(expected.shape, 255, native)), out_home)
        assert usmem.take(stored(table, home), given, axis=axis, out=out) is out
        assert_same(usmem.asnumpy(out), expected)
        assert_same(usmem.asnumpy(given), indices)


@pytest.mark.parametrize(("count", "large"), [(160, False), (32, True)])
def test_put_agrees_with_a_loop(queue, count, large):
    for rng, (home, index_home, values_home), shape, axis, indices in cases(queue, count, large):
        dtype = np.dtype(rng.choice(["u1", "f4", ">f4", "c16"]))
        expected = scrambled(rng, numbers(rng, shape, dtype))
        table, given = stored(expected, home), stored(scrambled(rng, indices), index_home)
        full = np.take(expected, indices.astype(int), axis).shape
        some = [1 if rng.random() < 0.2 else extent for extent in full][rng.integers(0, 2) :]
        values = scrambled(rng, np.asarray(numbers(rng, some, dtype.newbyteorder("="))))
        usmem.put(table, given, stored(values, values_home), axis=axis)
        before = (slice(None),) * (axis % len(shape))
        for position in np.ndindex(indices.shape):
            row = np.broadcast_to(values, full)[(*before, *position)]
            expected[(*before, int(indices[position]))] = row
        assert_same(usmem.asnumpy(table), expected)
        assert_same(usmem.asnumpy(given), indices)


@pytest.mark.parametrize("home", ["device", "host"])
@pytest.mark.parametrize("out_home", ["device", "host"])
@pytest.mark.parametrize(
    ("shape", "axis", "index_shape", "varying"),
    [
        ((50, 16, 4), 0, (7,), -1),
        ((50, 16, 4), 0, (3, 1500), -1),
        ((50, 16, 4), 0, (3, 1500), 1),
        ((9, 1500, 4), 0, (40,), 0),
        ((60, 90), 1, (3000,), 0),
    ],
    ids=str,
)
@pytest.mark.parametrize(("source", "to"), [("u1", "f4"), ("f4", "f2")])
def test_take_converts_on_the_way(
    queue, home, out_home, shape, axis, index_shape, varying, source, to
):
    rng = np.random.default_rng(SEED)
    table, indices = numbers(rng, shape, source), rng.integers(0, shape[axis], index_shape)
    rows = np.take(table, indices, axis)
    along = [extent if at == varying % rows.ndim else 1 for at, extent in enumerate(rows.shape)]
    scale, bias = rng.random((2, *along), np.float32)
    x = on_device(table, queue) if home == "device" else table
    place = queue if out_home == "device" else "builtin"
    found = usmem.take(x, indices, axis=axis, dtype=to, queue=place, scale=scale, bias=bias)
    assert_same(usmem.asnumpy(found), (rows.astype("f4") * scale + bias).astype(to))
    assert_same(
        usmem.asnumpy(usmem.take(x, indices, axis=axis, dtype=to, queue=place)), rows.astype(to)
    )


def test_many_rows_between_any_two_devices(queue, kind):
    rng = np.random.default_rng(SEED)
    table = rng.random((3000, 130), np.float32)
    indices = rng.integers(-3000, 3000, 12_000)
    x = usmem.asarray(table, queue=queue, usm_type=kind, copy=True)
    for other in usmem.get_devices():
        if not other.has_aspect_usm_device_allocations:
            continue
        rows = usmem.take(x, usmem.asarray(indices, queue=other), queue=other)
        assert (rows.device, rows.usm_type) == (other, "device")
        assert_same(usmem.asnumpy(rows), table[indices])
        x.fill(0)
        usmem.put(x, np.arange(3000)[::-1], usmem.asarray(table[::-1], queue=other))
        assert_same(usmem.asnumpy(x), table)


@pytest.mark.parametrize(
    ("width", "skew"), [(64, 0), (448, 0), (512, 16), (528, 48), (515, 0), (512, 3)]
)
def test_results_too_large_for_the_cache(width, skew):
    rng, count = np.random.default_rng(SEED), (9 << 20) // width
    table, order = rng.integers(1, 256, (count, width), np.uint8), rng.permutation(count)
    memory = np.zeros(table.size + 256, np.uint8)
    start = 64 + (skew - memory.ctypes.data) % 64
    out = memory[start : start + table.size].reshape(table.shape)
    usmem.take(table, order, out=out)
    assert np.array_equal(out, table[order])
    usmem.put(out, order[::-1], table)
    assert np.array_equal(out[order[::-1]], table)
    assert np.count_nonzero(memory) == table.size


def test_long_rows_of_each_kind_of_memory(queue, kind):
    table = counting((40, 3000), "float32")
    x = usmem.asarray(table, queue=queue, usm_type=kind, copy=True)
    indices = [39, 0, -1, 7, 7, 20]
    assert_same(usmem.asnumpy(usmem.take(x[:, 8:], indices, queue=queue)), table[indices, 8:])
    found = usmem.take(x, indices, queue=queue, dtype="float16", scale=0.25)
    assert_same(usmem.asnumpy(found), (table[indices] / 4).astype("float16"))


def test_where_the_result_goes(queue):
    table = counting((5, 3))
    x = on_device(table, queue)
    for found in (usmem.take(x, [1]), x[[1]], usmem.take(table, [1], queue=queue)):
        assert (found.queue, found.usm_type) == (queue, "device")
    assert usmem.take(table, on_device(np.array([1]), queue)).usm_type == "host"
    assert_same(usmem.take(table, [4, 0], library="numpy"), table[[4, 0]])
    assert_same(usmem.take(table.tolist(), (4, 0), library="numpy"), table[[4, 0]].astype(int))
    rows = x[[0, 1]]
    rows.fill(-1)
    assert_same(usmem.asnumpy(x), table)


@pytest.mark.parametrize(
    "key",
    [
        [2, 0, -1, 2],
        [[0, 1], [2, 0]],
        [],
        range(2, 0, -1),
        np.array([1], "u1"),
        ([1, 0],),
        (slice(None), [3, 1]),
        (..., [[4], [0]]),
        (None, [1, 2], ..., slice(None, None, -2)),
        (..., (1, 2), None, slice(1, 3)),
        (1, [3, 0]),
        (1, slice(None), [3, 0]),
        ([2, 0], ..., 1),
        (slice(None), 1, None, [3, 0]),
        (slice(None), [3, 0], ..., 1),
    ],
    ids=str,
)
def test_subscripts_follow_numpy(queue, key):
    expected = counting((3, 4, 5))
    x = on_device(expected, queue)
    assert_same(usmem.asnumpy(x[key]), expected[key])
    for value in (-1, 2.75, -expected[key], np.float64(expected[key])):
        x[key] = expected[key] = value
        assert_same(usmem.asnumpy(x), expected)


def test_an_array_without_axes_is_an_integer(queue):
    x = on_device(counting((3, 4)), queue)
    for index in (np.array(1), np.int8(1), on_device(np.array(1), queue)):
        x.fill(0)
        x[index].fill(7)
        assert x.tolist() == [[0] * 4, [7] * 4, [0] * 4]
        assert usmem.take(x, index).tolist() == [7] * 4


@pytest.mark.parametrize(
    ("indices", "value"),
    [
        ([0, 5], 5),
        ([[0, 1], [-6, 9]], -6),
        (5, 5),
        (np.array([1, 255], "u1"), 255),
        (np.array([1, -128], "i1"), -128),
        (np.array([0, 2**32 - 1], "u4"), 2**32 - 1),
        (np.array([0, 2**64 - 1], "u8"), 2**64 - 1),
        (np.array([2**63], "u8"), 2**63),
        (np.array([2**63 - 1, 0]), 2**63 - 1),
        (np.array([-(2**63), 0]), -(2**63)),
        (np.array([1, 256], ">i2"), 256),
        (np.r_[np.zeros(200_000, int), 5], 5),
        (np.r_[np.full(70_000, -5), -6, 0].astype("i2"), -6),
        (np.r_[np.zeros(70_000, "u4"), np.uint32(2**32 - 1)], 2**32 - 1),
        ([0, 2**70], 2**70),
        ([-1, 2**63], 2**63),
        (-(2**70), -(2**70)),
    ],
    ids=lambda value: str(value)[:24],
)
def test_an_index_out_of_range_writes_nothing(queue, indices, value):
    table = counting((5, 2))
    forms = [indices, on_device(indices, queue)] if isinstance(indices, np.ndarray) else [indices]
    for x, given in itertools.product([table.copy(), on_device(table, queue)], forms):
        out = usmem.zeros((*np.shape(np.array(indices, object)), 2), "int32", queue=queue)
        with pytest.raises(IndexError, match=f"index {value} is out of bounds"):
            usmem.take(x, given, out=out)
        with pytest.raises(IndexError, match=f"index {value} is out of bounds"):
            usmem.put(x, given, -1)
        assert not usmem.asnumpy(out).any()
        assert_same(usmem.asnumpy(x), table)


def test_the_error_says_where_the_index_is():
    with pytest.raises(IndexError, match=r"7 .* axis 1 with size 3; it is indices\[1, 0\]"):
        usmem.take(counting((9, 3)), [[0, 1], [7, 8]], axis=-1)


@pytest.mark.parametrize(
    "indices",
    [[True, False, True], np.ones(3, bool), [0.0], np.zeros(0), ["a"], [None], np.array([1j])],
    ids=str,
)
def test_masks_and_other_numbers_are_not_indices(queue, indices):
    x = usmem.zeros((3, 2), queue=queue)
    with pytest.raises(TypeError):
        usmem.take(x, indices)
    with pytest.raises(TypeError):
        usmem.put(x, indices, 1)
    with pytest.raises(IndexError, match="cannot index"):
        x[indices]
    with pytest.raises(IndexError, match="cannot index"):
        x[indices] = 1
    assert not usmem.asnumpy(x).any()


def test_other_arguments_are_checked_first(queue):
    x = usmem.zeros((3, 2), "int8", queue=queue)
    frozen = np.zeros((3, 2))
    frozen.flags.writeable = False
    repeating = np.lib.stride_tricks.as_strided(np.zeros(2), (3, 2), (0, 8))
    for error, words, call in [
        (IndexError, "axis 2", lambda: usmem.take(x, [0], axis=2)),
        (ValueError, "axis -3", lambda: usmem.put(x, [0], 1, axis=-3)),
        (ValueError, "axis 0", lambda: usmem.take(x[0, 0], [0])),
        (IndexError, "too many", lambda: x[0, 0][[0]]),
        (IndexError, "more than one array", lambda: x[[0], [1]]),
        (ValueError, r"\(1, 2\).*\(2, 2\)", lambda: usmem.take(frozen, [0], out=x[:2])),
        (ValueError, "read-only", lambda: usmem.take(x, [0, 1, 2], out=frozen)),
        (ValueError, "read-only", lambda: usmem.put(frozen, [0], 1)),
        (ValueError, "overlaps itself", lambda: usmem.put(repeating, [0], 1)),
        (ValueError, "broadcast", lambda: usmem.put(x, [0, 1], [1, 2, 3])),
        (ValueError, "scale", lambda: usmem.take(frozen, [0], out=x[:1], scale=[1, 2, 3])),
        (TypeError, "complex", lambda: usmem.take(np.ones((3, 2), "c8"), [0], out=x[:1])),
        (TypeError, "cast it first", lambda: usmem.put(x, [0], usmem.zeros(2, "f4", queue=queue))),
        (TypeError, "list", lambda: usmem.put([1, 2], [0], 1)),
        (TypeError, "indices must be .* not slice", lambda: usmem.take(x, slice(2))),
        (TypeError, "indices must be .* not set", lambda: usmem.put(x, {0}, 1)),
        (TypeError, "bytes", lambda: usmem.take(x, b"\0")),
        (TypeError, "mask", lambda: usmem.take(x, np.ma.array([0, 1], mask=[0, 1]))),
        (ValueError, "no flat view", lambda: usmem.put(x.T, [0], 1, axis=None)),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert not usmem.asnumpy(x).any()


def test_no_axis_means_the_flat_array(queue):
    expected = counting((3, 4))
    x = on_device(expected, queue)
    assert_same(usmem.asnumpy(usmem.take(x.T, [1, -2], axis=None)), np.take(expected.T, [1, -2]))
    usmem.put(x, [5, -1], [-5, -6], axis=None)
    np.put(expected, [5, -1], [-5, -6])
    assert_same(usmem.asnumpy(x), expected)


@pytest.mark.parametrize(
    ("shape", "axis", "index_shape"),
    [((0, 3), 0, (0,)), ((4, 3), 1, (2, 0)), ((4, 0), 0, (2,)), ((0, 3), 1, (2, 2))],
)
def test_empty_cases(queue, shape, axis, index_shape):
    table, indices = counting(shape), np.ones(index_shape, int)
    x = on_device(table, queue)
    assert_same(usmem.asnumpy(usmem.take(x, indices, axis=axis)), np.take(table, indices, axis))
    usmem.put(x, indices, 7, axis=axis)
    assert_same(usmem.asnumpy(x), table)
    with pytest.raises(IndexError, match=f"index {shape[axis]} "):
        usmem.take(x, [shape[axis]], axis=axis)


@pytest.mark.parametrize("rows", [3, 1000, 30_000_000])
def test_the_last_repeat_wins(queue, rows):
    rng = np.random.default_rng(SEED)
    named = rng.choice(rows, min(rows, 1000), replace=False)
    indices = rng.choice(named, 60_000) - rows * rng.integers(0, 2, 60_000)
    values = rng.integers(1, 256, 60_000).astype("u1")
    last = dict(zip((indices % rows).tolist(), values.tolist(), strict=True))
    for given in (indices, on_device(indices, queue)):
        x = usmem.zeros(rows, "u1", queue=queue)
        x[given] = on_device(values, queue)
        assert x[list(last)].tolist() == list(last.values())
        assert np.count_nonzero(usmem.asnumpy(x)) == len(last)


@pytest.mark.parametrize("rows", [6, 5000])
def test_operands_may_share_memory(queue, rows):
    order = np.random.default_rng(SEED).permutation(rows)
    for place in (np.copy, lambda values: on_device(values, queue)):
        table = counting((rows, 40), "int64")
        x = place(table)
        usmem.take(x, order, out=x)
        assert_same(usmem.asnumpy(x), table[order])
        usmem.put(x, order, x)
        assert_same(usmem.asnumpy(x), table)

        indices = place(order)
        usmem.take(place(table[:, 3]), indices, out=indices[::-1])
        assert_same(usmem.asnumpy(indices), table[order, 3][::-1])

        x, expected = place(order), order.copy()
        expected[order] = order[::-1]
        usmem.put(x, x, x[::-1])
        assert_same(usmem.asnumpy(x), expected)


def test_they_follow_pending_work(queue):
    table, order = counting((6, 4)), np.array([5, 0, 3])
    x, indices = on_device(table, queue), on_device(order, queue)
    write_late(x, table)
    write_late(indices, order)
    assert_same(usmem.asnumpy(usmem.take(x, indices, queue=queue_beside(queue))), table[order])

    values, before = on_device(table[:3], queue), usmem.zeros((6, 4), "int32", queue=queue)
    write_late(values, -table[:3])
    write_late(indices, order)
    usmem.copy_async(before, x, queue=queue_beside(queue))
    x[indices] = values
    assert_same(usmem.asnumpy(before), table)
    table[order] = -table[:3]
    assert_same(usmem.asnumpy(x), table)

    on_host = usmem.zeros(3, "int64", queue=queue, usm_type="host")
    write_late(on_host, order)
    assert_same(usmem.take(table, on_host, library="numpy"), table[order])


def test_rows_whose_halves_lie_terabytes_apart():
    """Such a span leaves room for few positions at a time, so the indices are taken in parts."""
    halves = [counting(50, "int64"), np.empty(1 << 23, "int64")[:50]]
    halves[1][:] = -halves[0]
    apart = halves[1].ctypes.data - halves[0].ctypes.data
    if abs(apart) < 1 << 43:
        pytest.skip("this allocator keeps small and large arrays near each other")
    table = np.lib.stride_tricks.as_strided(halves[0], (2, 50), (apart, 8))
    indices = np.random.default_rng(SEED).integers(-50, 50, (3, 40_000))
    scale = np.arange(40_000.0)
    found = usmem.take(table, indices, axis=1, scale=scale, dtype="f8", library="numpy")
    assert_same(found, np.stack(halves)[:, indices] * scale)
    usmem.put(table, indices, np.arange(120_000).reshape(3, -1), axis=1)
    last = {row: place for place, row in enumerate((indices % 50).ravel().tolist())}
    assert halves[0].tolist() == halves[1].tolist() == [last[row] for row in range(50)]


def test_a_profile_records_the_rows_and_not_the_table(queue):
    table, rows = counting((1000, 16)), usmem.empty((3, 16), "int32", queue=queue)
    with usmem.profile() as profile:
        usmem.take(table, [5, 9, 5], out=rows)
        usmem.put(table, [1, 2], rows[:2])
    assert sorted(one["bytes"] for one in profile.report["transfers"]) == [128, 192]

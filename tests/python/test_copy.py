"""usmem.copy and copy_async against numpy.copyto."""

import gc
import mmap
import random
import weakref
from dataclasses import dataclass

import numpy as np
import pytest
from array_samples import assert_same, counting
from late_work import is_late, on_device, queue_beside

import usmem
import usmem.memory

GUARD = 64
TYPES = ("u1", "i2", "f4", "u8", "c8", "c16")
CASES_PER_SEED = 40


@dataclass
class Operand:
    """A strided view of raw bytes, as a recipe that NumPy and usmem both follow."""

    dtype: np.dtype
    shape: tuple
    strides: tuple  # in elements
    start: int  # bytes to the lowest element
    offset: int  # elements from there to index zero
    end: int

    def in_numpy(self, raw):
        size = self.dtype.itemsize
        strides = [stride * size for stride in self.strides]
        return np.ndarray(self.shape, self.dtype, raw, self.start + self.offset * size, strides)

    def in_same_library(self, raw):
        if isinstance(raw, np.ndarray):
            return self.in_numpy(raw)
        memory = raw.usm_data[self.start :]
        return usmem.Array(self.shape, self.dtype, self.strides, memory, self.offset)


def draw_shape(rng):
    rank = rng.randint(0, 5)
    extents = [1, 2, 3, 3, 4, 5, 8] if rank > 3 else [1, 2, 3, 7, 16, 33, 65]
    shape = [rng.choice(extents) for _ in range(rank)]
    if shape and rng.random() < 0.04:
        shape[rng.randrange(rank)] = 0
    return tuple(shape)


def draw_operand(rng, shape, dtype):
    axes = list(reversed(range(len(shape))))
    if rng.random() < 0.6:
        rng.shuffle(axes)
    plain = rng.random() < 0.35
    strides, span, offset = [0] * len(shape), 1, 0
    for axis in axes:
        step = 1 if plain else rng.choice([1, 1, 1, 2, -1, -2])
        strides[axis] = span * step
        if step < 0:
            offset -= strides[axis] * max(shape[axis] - 1, 0)
        span = span * abs(step) * max(shape[axis], 1) + (0 if plain else rng.choice([0, 0, 1, 4]))
    start = GUARD + rng.choice([0, 0, dtype.itemsize, rng.randrange(16)])
    if rng.random() < 0.2:
        dtype = dtype.newbyteorder()
    return Operand(dtype, shape, tuple(strides), start, offset, start + span * dtype.itemsize)


def draw_source_shape(rng, shape):
    if rng.random() < 0.7:
        return shape
    return tuple(1 if rng.random() < 0.4 else n for n in shape[rng.randint(0, len(shape)) :])


def places_of(device):
    """Ordinary host memory; each kind on two queues; another context; another device."""
    kinds = [
        kind
        for kind in ("device", "device", "shared", "host")
        if getattr(device, f"has_aspect_usm_{kind}_allocations")
    ]
    queues = [usmem.Queue(device), usmem.Queue(device)]
    others = [other for other in usmem.get_devices(device.backend) if other != device]
    elsewhere = [usmem.Queue(usmem.Context([device]), device), usmem.Queue("builtin")]
    elsewhere += [usmem.Queue(other) for other in others[:1]]
    return (
        [None] * 3
        + [(queue, kind) for queue in queues for kind in kinds]
        + [(queue, "device") for queue in elsewhere]
    )


def store(raw, place):
    if place is None:
        return raw.copy()
    return usmem.asarray(raw, queue=place[0], usm_type=place[1], copy=True)


@pytest.mark.parametrize("seed", range(4))
def test_copy_agrees_with_numpy_and_touches_nothing_else(device, seed):
    rng = random.Random(seed)
    places = places_of(device)
    for case in range(CASES_PER_SEED):
        shape, dtype = draw_shape(rng), np.dtype(rng.choice(TYPES))
        dst = draw_operand(rng, shape, dtype)
        src = draw_operand(rng, draw_source_shape(rng, shape), dtype)
        size = max(dst.end, src.end) + GUARD
        dst_raw = np.frombuffer(bytearray(rng.randbytes(size)), "u1")
        dst_place, src_place = rng.choice(places), rng.choice(places)
        overlap = rng.random() < 0.25
        src_raw = dst_raw if overlap else np.frombuffer(rng.randbytes(size), "u1")
        dst_stored = store(dst_raw, dst_place)
        src_stored = dst_stored if overlap else store(src_raw, src_place)

        operands = dst.in_same_library(dst_stored), src.in_same_library(src_stored)
        if rng.random() < 0.3:
            usmem.copy_async(*operands).wait()
        else:
            usmem.copy(*operands)

        np.copyto(dst.in_numpy(dst_raw), src.in_numpy(src_raw).copy())
        story = f"case {case}: {dst} in {dst_place} from {src} in {src_place}, overlap {overlap}"
        assert np.array_equal(usmem.asnumpy(dst_stored), dst_raw), story
        assert np.array_equal(usmem.asnumpy(src_stored), src_raw), story


@pytest.mark.parametrize("make", [np.copy, lambda a: usmem.asarray(a, copy=True)])
def test_small_contiguous_copies_respect_offsets_and_overlap(make):
    x = make(counting(12))
    usmem.copy(x[1:9], x[3:11])
    usmem.copy(x[2:], x[:10])
    assert x.tolist() == [0, 3, 0, 3, 4, 5, 6, 7, 8, 9, 10, 9]


def test_a_step_2_view_reaches_another_context(queue):
    values = counting((6, 8))
    other = usmem.Queue(usmem.Context([queue.device]), queue.device)
    x = usmem.asarray(values, queue=queue, usm_type="device")[::2, ::2]
    assert_same(usmem.asnumpy(x.to_device(other)), values[::2, ::2])


def test_bad_copies_change_nothing(queue):
    x = usmem.full((2, 3), 1, "i4", queue=queue)
    repeated = usmem.Array((2, 3), "i4", strides=(1, 1), buffer=x)
    frozen = np.ones((2, 3), "i4")
    frozen.flags.writeable = False
    for copy in (usmem.copy, usmem.copy_async):
        for dst, src, error, named in [
            (x, np.zeros((3, 2), "i4"), ValueError, r"\(3, 2\).*\(2, 3\)"),
            (x[0], np.zeros((2, 3), "i4"), ValueError, "broadcast"),
            (x, np.zeros((2, 3), "u4"), TypeError, "uint32"),
            (x, 0.5, TypeError, "float64"),
            (repeated, np.zeros((2, 3), "i4"), ValueError, "overlap"),
            (frozen, np.zeros((2, 3), "i4"), ValueError, "read-only"),
            (b"abc", b"xyz", ValueError, "read-only"),
            ([1, 2, 3], x[0], TypeError, "list"),
        ]:
            with pytest.raises(error, match=named):
                copy(dst, src)
    assert x.tolist() == frozen.tolist() == [[1] * 3] * 2


def test_python_values_take_the_destinations_type(queue):
    x = usmem.empty((2, 2), "f4", queue=queue)
    usmem.copy(x, [0.5, 2])
    usmem.copy(x[0], 3)
    assert x.tolist() == [[3, 3], [0.5, 2]]


# The device copies the small one itself, and a host thread the large one.
@pytest.mark.parametrize("size", [64, 1 << 20])
def test_copy_async_holds_its_operands_until_it_completes(queue, size):
    x = usmem.zeros(size, "i4", queue=queue)
    source = np.arange(size, dtype="i4")
    reference = weakref.ref(source)
    event = usmem.copy_async(x, source)
    del source
    gc.collect()
    if is_late(queue.device) and size == 64:
        assert reference() is not None
    np.full(size, -1, "i4")
    assert isinstance(event, usmem.Event)
    event.wait()
    assert reference() is None
    assert_same(usmem.asnumpy(x), counting(size))


@pytest.mark.parametrize("size", [64, 1 << 20])
def test_copy_async_waits_for_what_it_depends_on(queue, size):
    values, result = counting(size), usmem.zeros(size, "i4", queue=queue)
    middle, x = np.zeros_like(values), on_device(values, queue)
    first = usmem.copy_async(middle, x)
    usmem.copy_async(result, middle, queue=queue_beside(queue), depends=[first]).wait()
    assert_same(usmem.asnumpy(result), values)


@pytest.fixture
def sparse():
    """Bytes past 4 GiB, of which only the pages that are touched take memory."""
    no_reserve = getattr(mmap, "MAP_NORESERVE", 0x4000)
    pages = mmap.mmap(-1, 5 << 30, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | no_reserve)
    return np.frombuffer(pages, "u1")


@pytest.mark.parametrize("row_step", [1, -1])
@pytest.mark.parametrize("column_step", [1, 3])
def test_spans_past_4_gib(queue, sparse, row_step, column_step):
    pitch = (1 << 30) + (1 << 20) + 4
    rows = np.ndarray((5, 96), "u4", sparse, 8, (pitch, 4))
    view = rows[::row_step, 1 : 1 + 30 * column_step : column_step]
    values = counting((5, 30), "u4") + 1
    usmem.copy(view, usmem.asarray(values.T, queue=queue, usm_type="device", order="C").T)
    assert_same(view.copy(), values)
    assert rows.sum() == values.sum()
    assert_same(usmem.asnumpy(usmem.asarray(view, queue=queue, usm_type="device")), values)

    whole = usmem.asarray(sparse)
    whole[(1 << 32) + 1 : (1 << 32) + 4].fill(9)
    assert sparse[1 << 32 : (1 << 32) + 5].tolist() == [0, 9, 9, 9, 0]
    assert whole[(1 << 32) + 2] == 9 and whole[2] == 0

"""copy_many, compared with NumPy on every device."""

import collections
import gc
import weakref

import numpy as np
import pytest
from batch_samples import TYPES, Sample, pick, places_beside, random_shape, random_values
from late_work import on_device, write_late
from numpy.lib.stride_tricks import as_strided
from soaking import SCALE, SEED

import usmem


def copy_many_later(*arguments, **keywords):
    usmem.copy_many_async(*arguments, **keywords).wait()


either_call = pytest.mark.parametrize("copy_many", [usmem.copy_many, copy_many_later])


@either_call
def test_random_pairs_between_any_places(queue, copy_many):
    rng, places = np.random.default_rng(SEED), places_beside(queue)
    for turn in range(4 * SCALE):
        # Every other batch keeps to two places, so that its items share buffers and launches.
        ends = [places] * 2 if turn % 2 else [[pick(rng, places[:2])] for _ in range(2)]
        dsts, srcs = [], []
        for _ in range(30):
            shape = random_shape(rng)
            to, source = pick(rng, [(t, t) for t in TYPES] + [("float32", "uint8"), ("i2", ">i2")])
            repeated = tuple(1 if rng.random() < 0.1 else extent for extent in shape)
            place = np.copy if source == ">i2" else pick(rng, ends[1])
            dsts.append(Sample(rng, shape, to, pick(rng, ends[0])))
            srcs.append(Sample(rng, repeated, source, place))
            dsts[-1].mirror[...] = srcs[-1].mirror
        copy_many([d.array for d in dsts], [s.array for s in srcs], casting="safe")
        assert [n for n, one in enumerate(dsts + srcs) if not one.is_as_expected()] == []


@either_call
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_model_goes_up_across_and_down(queue, copy_many, dtype):
    rng = np.random.default_rng(1)
    lengths = [*rng.integers(1, 3000, 400), 700_001, *rng.integers(1, 90_000, 12)]
    values = [random_values(rng, length, "float32") for length in lengths]
    first, second = ([usmem.empty(n, t, queue=queue) for n in lengths] for t in ("f4", dtype))
    back = [np.zeros(length, "float32") for length in lengths]
    for dsts, srcs in ((first, values), (second, first), (back, second)):
        copy_many(dsts, srcs, casting="same_kind")
    assert np.array_equal(np.concatenate(back), np.concatenate(values))


@either_call
@pytest.mark.parametrize("last", ["f2", "f4", "f8", ">f4"])
def test_dense_casts_within_a_device_beside_one_that_differs(queue, copy_many, last):
    values = [np.arange(n, dtype="f4") / 4 for n in (5, 0, 1, 1025, 2000, 77, 300)]
    srcs = [on_device(some, queue) for some in values]
    dsts = [usmem.zeros(len(some), "f2", queue=queue) for some in values[:-1]]
    dsts.append(usmem.zeros(300, last, queue=queue))
    with pytest.raises(TypeError, match="pair 0: cannot copy float32 into float16"):
        copy_many(dsts, srcs, casting="safe")
    assert not usmem.asnumpy(dsts[3]).any()
    copy_many(dsts, srcs, casting="same_kind")
    assert [dst.tolist() for dst in dsts] == [some.tolist() for some in values]


@either_call
def test_a_widened_array_may_cover_the_source_of_another(queue, copy_many):
    flat = on_device(np.arange(2048, dtype="int16"), queue)
    srcs = [flat[1024 + 256 * n :][:256] for n in range(4)]
    copy_many(list(flat.view("int32").reshape(4, 256)), srcs, casting="safe")
    assert flat.view("int32").tolist() == list(range(1024, 2048))


def random_window(rng, side):
    """An index into a square matrix: a row, a column, a tile or a lattice."""

    def along_axis():
        start, step = int(rng.integers(side)), int(rng.choice([1, 1, 2, 3, 4, -1, -2]))
        stop = start + step * int(rng.choice([1, 2, 3, side]))
        return slice(start, stop if stop >= 0 else None, step)

    return along_axis(), along_axis()


def test_destinations_are_refused_exactly_when_they_share_bytes():
    rng = np.random.default_rng(SEED)
    outcomes = set()
    for _ in range(1500 * SCALE):
        memory, writers = np.zeros(1200, "uint8"), np.zeros(1200, int)
        cells = np.arange(1200)
        dsts = []
        for _ in range(rng.integers(2, 7)):
            # Matrices of several widths, element sizes and origins lie over the same bytes.
            side, size = pick(rng, [(12, 1), (12, 1), (12, 2), (11, 1), (12, 4)])
            start, window = int(pick(rng, [0, 0, 0, 1, 5])), random_window(rng, side)
            span = slice(start, start + side * side * size)
            dsts.append(memory[span].view(f"u{size}").reshape(side, side)[window])
            writers[cells[span].reshape(side, side, size)[window]] += 1
        srcs = [np.full(dst.shape, np.iinfo(dst.dtype).max, dst.dtype) for dst in dsts]
        outcomes.add(shares := writers.max() > 1)
        if shares:
            with pytest.raises(
                ValueError, match=r"pair (\d): .* shares bytes .* pair \d"
            ) as caught:
                usmem.copy_many(dsts, srcs)
            one, other = (int(c) for c in str(caught.value) if c.isdigit())
            assert np.shares_memory(dsts[one], dsts[other])
        else:
            usmem.copy_many(dsts, srcs)
        assert np.array_equal(memory != 0, (writers == 1) & (not shares))
    assert outcomes == {False, True}


def test_destinations_whose_own_axes_interleave_are_told_apart():
    memory = np.zeros(200, "uint8")
    views = [as_strided(memory[start:], (3, 4), (7, 5)) for start in range(40)]
    for view in views[1:]:
        if np.shares_memory(views[0], view):
            with pytest.raises(ValueError, match="shares bytes"):
                usmem.copy_many([views[0], view], [1, 2])
        else:
            usmem.copy_many([views[0], view], [1, 2])
            assert (views[0] == 1).all() and (view == 2).all()


@either_call
def test_every_source_is_read_before_anything_is_written(queue, kind, copy_many):
    rng, side = np.random.default_rng(SEED), 12
    for _ in range(15 * SCALE):
        before = np.arange(side * side, dtype="int32").reshape(side, side)
        matrix = usmem.asarray(before, queue=queue, usm_type=kind, copy=True)
        expected, dsts, srcs = before.copy(), [], []
        turned = rng.random() < 0.5
        for column in rng.permutation(side)[: rng.integers(1, side + 1)].tolist():
            line, flip = int(rng.integers(side)), int(rng.choice([1, -1]))
            index = (line, slice(None, None, flip))[:: 1 if turned else -1]
            expected[:, column] = before[index]
            dsts.append(matrix[:, column])
            srcs.append(matrix[index])
        copy_many(dsts, srcs)
        assert np.array_equal(usmem.asnumpy(matrix), expected)


@either_call
def test_a_ring_of_arrays_in_different_places_turns(queue, copy_many):
    places = places_beside(queue)
    ring = [place(np.full(70_000, n, "int32")) for n, place in enumerate(places)]
    copy_many(ring, ring[1:] + ring[:1])
    found = [np.unique(usmem.asnumpy(array)).tolist() for array in ring]
    assert found == [[(n + 1) % len(ring)] for n in range(len(ring))]


def test_arrays_copied_onto_themselves_take_no_memory(queue):
    arrays = [on_device(np.arange(100_000) + n, queue) for n in range(5)]
    with usmem.profile() as recording:
        usmem.copy_many(arrays, arrays)
    assert recording.report["transfers"] == []
    assert [int(array[7]) for array in arrays] == [7, 8, 9, 10, 11]


def test_thousands_of_columns_of_one_matrix(queue):
    values = np.arange(20_000 * 3, dtype="int32").reshape(20_000, 3)
    matrix = usmem.zeros((3, 20_000), "int32", queue=queue)
    columns = list(matrix.T)
    usmem.copy_many(columns, values)
    assert np.array_equal(usmem.asnumpy(matrix).T, values)
    with pytest.raises(ValueError, match="pair 20000: .* pair 777;"):
        usmem.copy_many([*columns, matrix[2, 777:778]], [*values, 0])


def test_a_batch_follows_pending_work_and_is_followed(queue):
    srcs = [on_device(np.zeros(50, "int32"), queue) for _ in range(6)]
    for number, src in enumerate(srcs):
        write_late(src, np.full(50, number, "int32"))
    dsts = [usmem.zeros(50, "int32", queue=usmem.Queue(queue.device)) for _ in srcs]
    usmem.copy_many_async(dsts, srcs)
    for src in srcs:
        src.fill(-1)
    assert [dst.tolist() for dst in dsts] == [[number] * 50 for number in range(6)]


def test_the_event_stands_for_every_queue_and_for_depends(queue):
    srcs = [on_device(np.full(9, n), usmem.Queue(queue.device)) for n in range(5)]
    dsts = [np.zeros(9, int) for _ in srcs]
    earlier = np.zeros(9, int)
    first = usmem.copy_async(earlier, srcs[3])
    usmem.copy_many_async(dsts, [*srcs[:4], earlier], depends=[first]).wait()
    assert [dst[8] for dst in dsts] == [0, 1, 2, 3, 3]


def test_operands_live_until_the_work_is_done_and_no_longer(queue):
    srcs = [np.full(1000, n) for n in range(8)]
    dsts = [usmem.empty(1000, int, queue=queue) for _ in srcs]
    event = usmem.copy_many_async(dsts, srcs)
    watched = weakref.ref(srcs[5])
    srcs.clear()
    litter = [np.full(1000, -1) for _ in range(20)]
    event.wait()
    assert [int(dst[999]) for dst in dsts] == list(range(8)) and litter
    queue.wait()
    gc.collect()
    assert watched() is None


@either_call
def test_any_iterables_of_arrays_buffers_and_numbers(queue, copy_many):
    dsts = {"a": bytearray(2), "b": usmem.zeros(2, "int8", queue=queue), "c": np.zeros(2, "f2")}
    copy_many(dsts.values(), (source for source in (b"hi", -3, [0.5, 2])))
    assert [list(usmem.asnumpy(dst)) for dst in dsts.values()] == [[104, 105], [-3, -3], [0.5, 2]]
    copy_many([dsts["b"]], [[300, -300]], saturate=True)
    assert dsts["b"].tolist() == [127, -128]
    copy_many([], [])
    copy_many((), (), queue=queue)


def read_only(array):
    array.flags.writeable = False
    return array


@either_call
@pytest.mark.parametrize(
    ("dst", "src", "error", "words"),
    [
        (np.zeros(3), np.zeros(4), ValueError, r"shape \(4,\) to shape \(3,\)"),
        (np.zeros(3, "f4"), np.zeros(3), TypeError, "float64 into float32"),
        (read_only(np.zeros(3)), np.zeros(3), ValueError, "read-only"),
        (as_strided(np.zeros(3), (3,), (0,)), np.zeros(3), ValueError, "overlaps itself"),
        ([1.0], np.zeros(1), TypeError, "cannot copy into a list"),
        (None, np.zeros(1), TypeError, "NoneType"),
        (np.zeros(1), np.array(["a"]), TypeError, "strings"),
        (np.zeros(2), [[1], [2, 3]], ValueError, "inhomogeneous"),
        (np.zeros(1, "i1"), 300, OverflowError, "300"),
        (np.zeros(1, "i1"), 0.5, TypeError, "losing"),
    ],
)
def test_a_bad_pair_is_named_and_nothing_is_written(copy_many, dst, src, error, words):
    good = [np.zeros(3) for _ in range(3)]
    with pytest.raises(error, match=f"^pair 2: .*{words}"):
        copy_many([*good[:2], dst, good[2]], [1, 1, src, 1])
    assert not np.any(good)


def test_bad_lists_are_refused():
    x = np.zeros(3)
    with pytest.raises(ValueError, match="2 destinations with 1 sources"):
        usmem.copy_many([x, x], [x])
    with pytest.raises(TypeError, match=r"'srcs' must be a sequence .* values\(\)"):
        usmem.copy_many([x], {"x": x})
    with pytest.raises(TypeError, match=r"'arrays' must be a sequence .* values\(\)"):
        usmem.stack(collections.ChainMap({"x": x}))
    with pytest.raises(TypeError, match="'dsts' must be a sequence of arrays, not NoneType"):
        usmem.copy_many(None, [x])
    with pytest.raises(ValueError, match="casting"):
        usmem.copy_many([x], [x], casting="any")


def test_a_profile_has_one_transfer_for_each_direction(queue):
    device = [usmem.zeros(100, "uint8", queue=queue) for _ in range(30)]
    host = [np.ones(100, "uint8") for _ in device]
    with usmem.profile() as recording:
        usmem.copy_many(device[:20] + host[20:], host[:20] + device[20:])
    assert sorted(one["bytes"] for one in recording.report["largest_transfers"]) == [1000, 2000]


@pytest.mark.parametrize("place", [np.copy, lambda x: usmem.asarray(x, queue="builtin", copy=True)])
@pytest.mark.parametrize("length", [0, 8, 3000])
def test_short_runs_on_the_host_keep_every_rule(place, length):
    values = random_values(np.random.default_rng(0), 300 * length, "int16").reshape(300, length)
    srcs, dsts = [place(row) for row in values], [place(row * 0) for row in values]
    usmem.copy_many(dsts, srcs)
    assert np.array_equal(usmem.stack(dsts, usm_type="host"), values)
    usmem.copy_many(dsts, dsts[1:] + dsts[:1])
    assert np.array_equal(usmem.stack(dsts, usm_type="host"), np.roll(values, -1, 0))
    if length:
        with pytest.raises(ValueError, match=r"pair 300: .* pair 7;"):
            usmem.copy_many([*dsts, dsts[7][3:4]], [*srcs, srcs[0][:1]])
    truths, limits = place(np.zeros(1, bool)), place(np.zeros(1, "f4"))
    usmem.copy_many([truths], [place(np.uint8([7]).view(bool))], casting="safe")
    usmem.copy_many([limits], [place(np.float32([np.inf]))], saturate=True)
    assert usmem.asnumpy(truths).view("u1") == 1 and np.isfinite(usmem.asnumpy(limits))


def test_a_numpy_view_of_memory_with_work_pending_is_waited_for(queue):
    if not queue.device.has_aspect_usm_host_allocations:
        pytest.skip("the device has no host memory")
    ours = usmem.zeros(8, "int32", queue=queue, usm_type="host")
    view, found = np.asarray(ours), np.zeros(8, "int32")
    usmem.copy_async(ours, on_device(np.full(8, 5, "int32"), queue))
    usmem.copy_many([found], [view])
    assert (found == 5).all()


def test_a_long_batch_is_checked_whole_and_reads_first(queue):
    count = 2500
    flat = on_device(np.arange(count, dtype="int32"), queue)
    cells = [flat[n : n + 1] for n in range(count)]
    with pytest.raises(TypeError, match=f"^pair {count - 1}: "):
        usmem.copy_many(cells, [np.int32([-1])] * (count - 1) + [np.zeros(1)])
    usmem.copy_many(cells, cells[::-1])
    assert flat.tolist() == list(range(count))[::-1]

"""stack and concat, compared with NumPy on every device."""

import numpy as np
import pytest
from array_samples import assert_same, counting
from batch_samples import Sample, pick, places_beside, random_shape, random_values
from late_work import on_device
from soaking import SCALE, SEED

import usmem

either_join = pytest.mark.parametrize("join", [usmem.stack, usmem.concat])
AS_NUMPY = {usmem.stack: np.stack, usmem.concat: np.concatenate}


def random_inputs(rng, join, dtypes, places):
    shape = random_shape(rng, least_rank=int(join is usmem.concat))
    rank = len(shape) + (join is usmem.stack)
    axis = int(rng.integers(-rank, rank))
    samples = []
    for _ in range(pick(rng, [1, 2, 3, 12])):
        own = list(shape)
        if join is usmem.concat:
            own[axis] = int(rng.integers(4))
        samples.append(Sample(rng, own, pick(rng, dtypes), pick(rng, places)))
    return samples, None if join is usmem.concat and rng.random() < 0.2 else axis


@either_join
def test_random_inputs_from_any_places(queue, join):
    rng, places = np.random.default_rng(SEED), places_beside(queue)
    for _ in range(25 * SCALE):
        samples, axis = random_inputs(rng, join, [pick(rng, ["uint8", "int64"])], places)
        expected = AS_NUMPY[join]([sample.mirror for sample in samples], axis)
        arrays = [sample.array for sample in samples]
        assert_same(usmem.asnumpy(join(arrays, axis, queue=queue)), expected)
        out = Sample(rng, expected.shape, expected.dtype, pick(rng, places))
        out.mirror[...] = expected
        assert join(arrays, axis, out=out.array) is out.array
        assert out.is_as_expected()


@either_join
def test_a_scale_and_bias_follow_any_axis_of_the_result(queue, join):
    rng, places = np.random.default_rng(SEED), places_beside(queue)[:2]
    for _ in range(25 * SCALE):
        # The two types have different working types.
        samples, axis = random_inputs(rng, join, ["uint8", "int32"], places)
        values = AS_NUMPY[join]([sample.mirror for sample in samples], axis)
        is_wide = AS_NUMPY[join](
            [np.full(s.mirror.shape, s.mirror.itemsize > 1) for s in samples], axis
        )
        varying = int(rng.integers(values.ndim))
        shape = (values.shape[varying],) + (1,) * (values.ndim - 1 - varying)
        scale, bias = rng.random(shape), rng.random(shape)
        narrow = values.astype("f4") * scale.astype("f4") + bias.astype("f4")
        out = Sample(rng, values.shape, "float32", pick(rng, places))
        out.mirror[...] = np.where(is_wide, values * scale + bias, narrow)
        join([sample.array for sample in samples], axis, out=out.array, scale=scale, bias=bias)
        assert out.is_as_expected()


@pytest.mark.parametrize(("count", "side"), [(40, 150), (700, 9)])
@pytest.mark.parametrize("inputs_on_device", [False, True])
def test_images_become_a_normalised_batch(queue, count, side, inputs_on_device):
    pixels = np.random.default_rng(0).integers(0, 256, (count, side, side, 3), "uint8")
    images = [on_device(image, queue) if inputs_on_device else image.copy() for image in pixels]
    scale, bias = np.float32([0.017, 0.018, 0.019]), np.float32([-2.1, -2, -1.8])
    batch = usmem.empty((count, 3, side, side), "float16", queue=queue)
    usmem.stack(images, out=batch.transpose((0, 2, 3, 1)), scale=scale, bias=bias)
    assert_same(usmem.asnumpy(batch), (pixels * scale + bias).astype("f2").transpose(0, 3, 1, 2))


@pytest.mark.parametrize(("count", "length"), [(3000, 70), (5, 300_000), (300, 4096)])
@pytest.mark.parametrize("axis", [0, -1])
def test_many_or_long_vectors_up_and_down(queue, count, length, axis):
    rows = random_values(np.random.default_rng(0), count * length, "int16").reshape(count, length)
    expected = np.stack(rows, axis)
    stacked = usmem.stack([row.copy() for row in rows], axis, queue=queue)
    assert_same(usmem.asnumpy(stacked), expected)
    views = list(stacked if axis == 0 else stacked.T)
    assert_same(usmem.stack(views, axis, out=np.zeros_like(expected)), expected)


def test_inputs_that_lie_in_out_are_read_first(queue):
    matrix = on_device(counting((6, 6)), queue)
    usmem.stack(list(matrix), -1, out=matrix)
    assert_same(usmem.asnumpy(matrix), counting((6, 6)).T)
    usmem.concat([matrix[4:], matrix[:4]], out=matrix)
    assert_same(usmem.asnumpy(matrix), np.roll(counting((6, 6)).T, 2, 0))


@either_join
def test_the_result_is_new_and_goes_where_the_first_input_is(queue, join):
    here, host = on_device(counting(4), queue), counting(4)
    result = join([here, host])
    assert (result.queue, result.usm_type) == (queue, "device")
    assert join([host, here]).usm_type == "host"
    assert join([host], queue=queue).usm_type == "device"
    assert join([here], usm_type="host").usm_type == "host"
    alone = join([host], library="numpy")
    assert isinstance(alone, np.ndarray) and not np.shares_memory(alone, host)


@either_join
def test_different_types_need_dtype_or_out(join):
    arrays = [np.array([1, 2], "i4"), np.array([1, 2], ">i4"), np.array([0.5, -1.5])]
    assert join(arrays[1::-1]).dtype == "int32"
    with pytest.raises(TypeError, match=r"^array 2: .*float64 .* int32.*'dtype' or 'out'"):
        join(arrays)
    expected = AS_NUMPY[join](arrays).astype("int8")
    assert_same(usmem.asnumpy(join(arrays, dtype="int8")), expected)
    assert_same(join(arrays, out=np.zeros_like(expected)), expected)
    with pytest.raises(TypeError, match=r"^array 3: .*complex128"):
        join([*arrays, np.array([1j, 2j])], dtype="float32")


def test_numbers_lists_and_iterables():
    assert usmem.stack([1.5, np.float64(2)]).tolist() == [1.5, 2]
    assert usmem.concat([n, n] for n in range(2)).tolist() == [0, 0, 1, 1]
    assert usmem.concat([[[1, 2]], 3], None).tolist() == [1, 2, 3]
    assert usmem.stack(counting((2, 3)), axis=np.int64(1)).tolist() == [[0, 3], [1, 4], [2, 5]]


@either_join
def test_bad_arguments_are_named_and_nothing_is_written(join):
    x = np.ones((2, 3))
    out = AS_NUMPY[join]([x] * 3) * 0

    def refused(error, words, arrays, *axis, **keywords):
        with pytest.raises(error, match=words):
            join(arrays, *axis, out=out, **keywords)
        assert not out.any()

    refused(ValueError, "no arrays", [])
    refused(ValueError, r"^array 2: .*\(2, 4\).*\(2, 3\)", [x, x, np.ones((2, 4))])
    refused(ValueError, r"^array 1: .*\(3,\)", [x, x[0], x])
    refused(TypeError, "^array 1: .*Python objects", [x, None, x])
    refused(ValueError, "'out' has", [x, x])
    refused(ValueError, "'scale' has shape", [x] * 3, scale=np.ones(5))
    refused(TypeError, "'axis'", [x] * 3, 0.5)
    refused(TypeError, "'arrays' must be a sequence", 3)
    for error in (ValueError, IndexError):
        refused(error, "axis -4", [x] * 3, -4)


def test_results_that_cannot_exist_are_refused():
    with pytest.raises(ValueError, match=r"^array 0: .*no axes"):
        usmem.concat([np.array(1), np.array(2)])
    with pytest.raises(ValueError, match="64"):
        usmem.stack([usmem.zeros((1,) * 64)])
    with pytest.raises(ValueError, match="63 bits"):
        usmem.concat([np.broadcast_to(np.uint8(1), 1 << 62)] * 2)

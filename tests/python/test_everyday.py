"""empty_like and its kin, ravel, tobytes, asnumpy's order and format(), beside NumPy's."""

import pickle

import numpy as np
import pytest

import usmem

VIEWS = {
    "dense": lambda x: x,
    "reversed axes": lambda x: x.T,
    "permuted": lambda x: x.transpose(1, 2, 0),
    "stepped and flipped": lambda x: x[::-1, :, ::2].transpose(2, 0, 1),
    "one row": lambda x: x[1, 2, ::2],
    "one element": lambda x: x[1, 2, 3, ...],
    "empty": lambda x: x[:, :0],
}
each_order = pytest.mark.parametrize("order", "CFAK")


@pytest.fixture(params=VIEWS)
def pair(request, queue):
    values = np.arange(60, dtype="int16").reshape(3, 4, 5)
    view = VIEWS[request.param]
    return view(usmem.asarray(values, queue=queue, usm_type="device", copy=True)), view(values)


def assert_alike(ours, theirs):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    strides = ours.byte_strides if isinstance(ours, usmem.Array) else ours.strides
    assert theirs.size == 0 or strides == theirs.strides


@each_order
def test_new_arrays_follow_their_model(pair, order):
    x, model = pair
    for options in ({}, {"dtype": "float32"}, {"shape": (2, 6, 7)}, {"shape": (2, 3)}):
        expected = np.full_like(model, -2.7, order=order, **options)
        made = [
            usmem.empty_like(x, order=order, **options),
            usmem.zeros_like(x, order=order, **options),
            usmem.full_like(x, -2.7, order=order, **options),
        ]
        for array in made:
            assert_alike(array, expected)
            assert (array.queue, array.usm_type) == (x.queue, "device")
        assert not usmem.asnumpy(made[1]).any()
        assert np.array_equal(usmem.asnumpy(made[2]), expected)


def test_a_model_may_be_of_any_library_and_place(queue):
    swapped = np.ones((2, 3), ">f4")
    assert usmem.empty_like(swapped).usm_type == "host"
    assert usmem.full_like(swapped, [1, 2, 3]).tobytes() == np.array([1, 2, 3] * 2, ">f4").tobytes()
    moved = usmem.zeros_like([[1, 2]], "int8", queue=queue)
    assert (moved.queue, moved.usm_type, moved.tolist()) == (queue, "device", [[0, 0]])
    assert type(usmem.zeros_like(swapped, library="numpy")) is np.ndarray
    with pytest.raises(ValueError, match="broadcast"):
        usmem.full_like(swapped, [1, 2])
    with pytest.raises(ValueError, match="order"):
        usmem.empty_like(swapped, order="Z")


@each_order
def test_elements_come_in_numpys_order(pair, order):
    x, model = pair
    assert x.tobytes(order) == model.tobytes(order)
    assert x.ravel(order).tolist() == model.ravel(order).tolist()
    assert x.ravel(order).flags.c_contiguous
    fetched = usmem.asnumpy(x, order=order)
    assert_alike(fetched, model.copy(order))
    assert np.array_equal(fetched, model)


@each_order
def test_ravel_gives_a_view_where_numpy_does(pair, order):
    x, model = pair
    x.ravel(order).fill(-1)
    model.ravel(order).fill(-1)
    assert np.array_equal(usmem.asnumpy(x), model)


def test_one_element_formats_as_its_number(queue):
    x = usmem.asarray(np.array([3.25, 255], "float32"), queue=queue, copy=True)
    assert f"{x[0]:8.3f}|{x.astype('uint8')[1]:#x}|{x.astype('bfloat16')[0]:e}|{x[0]}" == (
        "   3.250|0xff|3.250000e+00|3.25"
    )
    assert f"{x}" == str(x)
    with pytest.raises(TypeError, match=r"shape \(2,\)"):
        format(x, ".2f")


def test_every_function_pickles_by_name():
    functions = [getattr(usmem, name) for name in usmem.__all__ if name.islower()]
    functions = [function for function in functions if callable(function)]
    assert usmem.asarray in functions and usmem.stack in functions
    assert pickle.loads(pickle.dumps(functions)) == functions

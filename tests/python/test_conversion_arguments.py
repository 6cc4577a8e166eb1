"""What `casting`, `scale`, `bias`, `saturate` and `dtype` allow, and what they refuse."""

import inspect
import math

import exact_conversion as exact
import numpy as np
import pytest
from array_samples import MINIFLOATS, NUMPY_TYPES, address, counting
from late_work import on_device

import usmem

CASTINGS = ["no", "safe", "same_kind", "unsafe"]


def least_casting(to, source):
    """Also checks that each refusal names both types, and the casting that works."""
    dst, src = (usmem.zeros(1, name, queue="builtin") for name in (to, source))
    refusals = []
    for casting in CASTINGS:
        try:
            usmem.copy(dst, src, casting=casting)
        except TypeError as error:
            refusals.append(str(error))
        else:
            for text in refusals:
                assert f"{source} into {to}" in text
                assert text.endswith(f"pass casting='{casting}'")
            return casting
    assert "imaginary" in refusals[-1]
    return None


@pytest.mark.parametrize("source", NUMPY_TYPES)
def test_casting_is_numpys(source):
    for to in NUMPY_TYPES:
        expected = next(casting for casting in CASTINGS if np.can_cast(source, to, casting))
        drops_a_part = "complex" in source and "complex" not in to and to != "bool"
        assert least_casting(to, source) == (None if drops_a_part else expected), to


@pytest.mark.parametrize("minifloat", MINIFLOATS)
def test_a_minifloat_cast_is_safe_if_it_keeps_every_value(minifloat):
    def keeps_values(to, source):
        values = (exact.decode(source, bits) for bits in exact.hard_bits(source))
        kind = exact.FORMATS[exact.PARTS.get(to, to)]
        return all(kind.decode(kind.encode(value)) == value for value in values if value == value)

    for other in set(NUMPY_TYPES + MINIFLOATS) - {minifloat}:
        pairs = [(other, minifloat)] + [(minifloat, other)] * (other not in exact.PARTS)
        for to, source in pairs:
            if "int" in to or to == "bool":
                expected = "unsafe"
            else:
                expected = "safe" if keeps_values(to, source) else "same_kind"
            assert least_casting(to, source) == expected, (to, source)


@pytest.mark.parametrize("function", [usmem.copy, usmem.copy_async])
@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({}, TypeError, "float64 into float32.*casting='same_kind'"),
        ({"saturate": True}, TypeError, "casting='same_kind'"),
        ({"casting": "safely"}, ValueError, "'casting' is 'safely'"),
        ({"casting": None}, TypeError, "'casting' must be"),
        ({"scale": 1, "casting": ""}, ValueError, "'casting'"),
        ({"scale": 1, "saturate": "no"}, TypeError, "'saturate'"),
        ({"scale": [1, 2]}, ValueError, r"'scale' has shape \(2,\).*\(2, 3\)"),
        ({"bias": []}, ValueError, r"'bias' has shape \(0,\)"),
        ({"bias": np.ones((4, 1, 1))}, ValueError, "'bias' has shape"),
        ({"scale": np.ones((2, 3))}, ValueError, "at most one axis"),
        ({"scale": [1, 2, 3], "bias": [[1], [2]]}, ValueError, "same axis"),
        ({"scale": 1j}, TypeError, "'scale' must be real"),
        ({"bias": "1"}, TypeError, "'bias' must be a number"),
        ({"scale": [1, None, 3]}, TypeError, "'scale' must be a number"),
        ({"scale": np.ma.array([1, 2, 3])}, TypeError, "'scale'.*masked"),
    ],
)
def test_a_refusal_writes_nothing(queue, function, options, error, words):
    dst = on_device(counting((2, 3), "float32"), queue)
    with pytest.raises(error, match=words):
        function(dst, np.full((2, 3), 9.0), **options)
    assert dst.tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("function", [usmem.copy, usmem.copy_async])
def test_arguments_by_position_and_by_name(function):
    out = usmem.zeros(2, "int16", queue="builtin")
    function(src=np.uint8([1, 2]), dst=out, queue=None, bias=None, **{"SCALE".lower(): 3})
    for args, keywords, words in [
        ((out,), {}, "needs the argument 'src'"),
        ((out, 0, None), {}, "2 positional arguments, not 3"),
        ((out, 0), {"dst": out}, "repeated argument 'dst'"),
        ((out, 0), {"scales": 1}, "'scales'"),
    ]:
        with pytest.raises(TypeError, match=words):
            function(*args, **keywords)
    assert out.tolist() == [3, 6]
    assert inspect.signature(function).parameters["casting"].default == "no"


def test_the_refusals_of_a_plain_copy_hold_too():
    frozen = np.broadcast_to(np.float32(0), 3)
    with pytest.raises(ValueError, match="read-only"):
        usmem.copy(frozen, np.ones(3), scale=2)
    with pytest.raises(ValueError, match=r"\(4,\)"):
        usmem.copy(np.zeros(3), np.ones(4, "int8"), casting="safe")
    with pytest.raises(TypeError, match="real types"):
        usmem.copy(np.zeros(3, "complex64"), np.ones(3), scale=2)


def test_an_empty_copy_is_checked_and_does_nothing(queue):
    x = usmem.empty((0, 3), "uint8", queue=queue)
    assert x.astype("float16", scale=[1, 2, 3]).shape == (0, 3)
    assert x.astype("float16", bias=np.ones((0, 1))).shape == (0, 3)
    with pytest.raises(ValueError, match="'scale'"):
        x.astype("float16", scale=[1, 2])


def test_a_factor_in_device_memory_is_refused(queue):
    if queue.device.filter_string.startswith("builtin"):
        pytest.skip("the host reads every kind of the built-in CPU's memory")
    x = usmem.zeros(2, "float32", queue=queue)
    with pytest.raises(ValueError, match="'scale' is in device memory"):
        x.astype("float32", scale=x)


@pytest.mark.parametrize(
    "scale",
    [
        [1, 2, 3],
        np.array([[1, 2, 3]], ">f2"),
        np.arange(6, 0, -1)[:2:-1].reshape(1, 1, 3),
        np.broadcast_to(np.uint8([1, 2, 3]), (2, 3)),
        usmem.asarray([1, 2, 3], dtype="bfloat16"),
    ],
    ids=["list", "swapped", "reversed", "broadcast", "bfloat16"],
)
def test_a_factor_is_any_host_array(scale):
    out = np.zeros((2, 3), "int16")
    usmem.copy(out, np.uint8([[1], [10]]), scale=scale, bias=np.float32(1))
    assert out.tolist() == [[2, 3, 4], [11, 21, 31]]


def test_small_copies_of_one_type_convert_too():
    out = np.zeros(2, "float32")
    usmem.copy(out, np.float32([1, -0.0]), scale=2)
    assert out.tobytes() == np.float32([2, -0.0]).tobytes()
    usmem.copy(out, np.float32([1, math.inf]), saturate=True)
    assert out[1] == np.finfo("float32").max


def test_only_a_cast_changes_a_true_byte():
    out, truths = np.zeros(2, bool), np.uint8([0, 7]).view(bool)
    usmem.copy(out, truths)
    assert out.tobytes() == b"\0\7"
    usmem.copy(out, truths, casting="safe")
    assert out.tobytes() == b"\0\1"


def test_pythons_numbers_take_the_destinations_type():
    out = np.zeros(2, "uint8")
    for source, options, expected in [
        ([1, 2], {"casting": "safe"}, [1, 2]),
        ([1.9, 2.9], {"casting": "unsafe"}, [1, 2]),
        ([0.5, 0.25], {"scale": 255}, [128, 64]),
        ([-1, 300], {"saturate": True}, [0, 255]),
    ]:
        usmem.copy(out, source, **options)
        assert out.tolist() == expected
    for options in ({}, {"saturate": True}):
        with pytest.raises(TypeError, match="casting='unsafe'"):
            usmem.copy(out, [1.5, 2], **options)
    with pytest.raises(OverflowError):
        usmem.copy(out, [1, 300], casting="unsafe")
    assert out.tolist() == [0, 255]


def test_astype_gives_new_memory_beside_the_array(queue, kind):
    x = usmem.asarray(counting((2, 3)), queue=queue, usm_type=kind, copy=True)
    for dtype in ("int32", np.float16, float, ">i8"):
        y = x.T.astype(dtype)
        assert (y.dtype, y.usm_type, y.queue, y.strides) == (np.dtype(dtype), kind, queue, (1, 3))
        assert y.tolist() == x.T.tolist()
        y.fill(9)
    assert x.T.astype("int8", order="C").strides == (2, 1)
    assert x.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_astype_moves_as_it_converts(queue, kind):
    x = usmem.asarray(counting(3))
    moved = x.astype("float32", queue=queue)
    assert (moved.queue, moved.usm_type, moved.tolist()) == (queue, "device", [0, 1, 2])
    assert x.astype("float32", queue=queue, usm_type=kind).usm_type == kind


def test_astype_refuses_before_it_allocates():
    huge = usmem.asarray(np.broadcast_to(np.complex64(1), 1 << 58))
    with pytest.raises(TypeError, match="complex64 into float32"):
        huge.astype("float32")
    with pytest.raises(ValueError, match="shape"):
        usmem.asarray(np.broadcast_to(np.uint8(1), 1 << 62)).astype("float64")
    with pytest.raises(TypeError, match="'dtype'"):
        huge.astype(None)


def test_asarray_casts_any_source(queue, kind):
    x = usmem.asarray(np.float32([-1.5, 300, math.nan]), queue=queue, usm_type=kind, copy=True)
    y = usmem.asarray(x, dtype="uint8")
    assert (y.queue, y.usm_type, y.tolist()) == (queue, kind, [0, 255, 0])
    assert usmem.asarray(b"\1\2", dtype="bfloat16", queue=queue).tolist() == [1, 2]
    with pytest.raises(usmem.CopyRequiredError):
        usmem.asarray(x, dtype="uint8", copy=False)


def test_numpys_arrays_are_cast_by_the_same_rules(queue):
    values = np.array([-1.5, 300, math.nan])
    assert usmem.asarray(values, dtype="uint8", queue=queue).tolist() == [0, 255, 0]
    x = usmem.full(3, 9, "uint8", queue=queue)
    x[...] = values
    assert x.tolist() == [0, 255, 0]
    # Through float64, this would fall on a tie.
    above_a_tie = np.int64([2**62 + 2**54 + 1])
    assert usmem.asarray(above_a_tie, dtype="bfloat16").tolist() == [2**62 + 2**55]


def test_a_cast_of_ordinary_memory_is_ordinary_memory(queue):
    values = counting((2, 3))
    x = usmem.asarray(values, dtype="float32", order="F")
    assert (x.usm_type, x.strides) == ("host", (1, 2))
    assert address(np.asarray(x)) != address(values)
    assert x.to_device(queue).usm_type == usmem.asarray(values).to_device(queue).usm_type


def test_a_0d_array_is_cast_as_any_other_but_a_python_number_must_fit(queue):
    for value, cast, error in [(300, 44, OverflowError), (math.nan, 0, ValueError)]:
        for source in (np.array(value), on_device(np.array(value), queue)):
            assert usmem.asarray(source, dtype="uint8").tolist() == cast
        for source in (value, [value]):
            with pytest.raises(error):
                usmem.asarray(source, dtype="uint8")


def test_a_single_python_integer_is_rounded_once():
    just_above_a_tie, out = 2**60 + 2**36 + 1, np.zeros(1, "f4")
    usmem.copy(out, just_above_a_tie)
    assert out.tolist() == usmem.full(1, just_above_a_tie, "f4").tolist() == [2**60 + 2**37]


def test_an_integer_beyond_64_bits_can_be_clamped_or_be_a_scale():
    floats, small = np.zeros(1, "f4"), np.zeros(1, "u1")
    usmem.copy(floats, 1, scale=2**70)
    usmem.copy(small, 2**70, saturate=True)
    assert (floats.tolist(), small.tolist()) == ([2.0**70], [255])

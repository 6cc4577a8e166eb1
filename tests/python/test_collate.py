"""collate in one process. tests/interop/test_data_loader.py has the workers."""

import collections

import numpy as np
import pytest
from array_samples import assert_same, counting
from file_samples import stored
from late_work import on_device

import usmem

Pair = collections.namedtuple("Pair", "left right")


def test_a_batch_has_the_first_samples_structure(queue):
    def sample(index):
        image = (counting((4, 3)) + index).astype(">i4" if index == 1 else "<i4").T
        fields = {
            "image": image,
            "numbers": (index, index / 2, index > 0, np.float16(index), index or 0.5),
            "pair": Pair(on_device(counting(2) * index, queue), [np.empty((0, 2))]),
            "name": f"n{index}",
            "nothing": None,
        }
        return dict(reversed(fields.items())) if index else fields

    batch = usmem.collate(sample(index) for index in range(3))
    assert list(batch) == ["image", "numbers", "pair", "name", "nothing"]
    assert_same(np.asarray(batch["image"]), [counting((4, 3)).T + index for index in range(3)])
    assert np.asarray(batch["image"]).flags.c_contiguous
    assert type(batch["numbers"]) is tuple
    expected = [0, 1, 2], [0, 0.5, 1], [False, True, True], np.arange(3, dtype="e"), [0.5, 1, 2]
    for found, numbers in zip(batch["numbers"], expected, strict=True):
        assert_same(np.asarray(found), numbers)
    assert batch["pair"].left.tolist() == [[0, 0], [0, 1], [0, 2]]
    assert batch["pair"].right[0].shape == (3, 0, 2)
    assert (batch["name"], batch["nothing"]) == (["n0", "n1", "n2"], [None] * 3)


def test_samples_may_lie_in_a_file(tmp_path):
    table = stored(tmp_path / "table", counting((5, 2)))
    assert usmem.collate([table[3], table[0]]).tolist() == [[6, 7], [0, 1]]


def test_integers_of_mixed_types_keep_every_bit():
    for column in ([np.uint64(2**63 + 1), 0], [np.uint64(2**53 + 1), np.int8(-1)]):
        assert usmem.collate(column).tolist() == list(map(int, column))


def test_one_sample_is_copied_too():
    sample = counting(3)
    batch = usmem.collate([sample])
    sample[:] = 9
    assert batch.tolist() == [[0, 1, 2]]


def test_it_gives_numpy_arrays_and_does_not_import_pytorch(run_python):
    result = run_python(
        "import sys, usmem; print(repr(usmem.collate([1, 2])), 'torch' in sys.modules)"
    )
    assert result.stdout == "array([1, 2]) False\n"


@pytest.mark.parametrize(
    ("first", "second", "error", "message"),
    [
        (counting(2), counting(3), ValueError, r"has shape \(3,\), but .* has \(2,\)"),
        (counting(2), counting(2, "int8"), TypeError, "holds int8, but .* holds int32"),
        (counting(2), None, TypeError, "is a NoneType, but .* is a ndarray"),
        (None, 1, TypeError, "is a int, but .* is a NoneType"),
        (counting(2), np.array(["a"]), TypeError, "strings"),
        ([1], [1, 2], ValueError, "has 2 items, but .* has 1"),
        ([1], {0: 1}, TypeError, "is a dict, but .* is a list"),
        ([1], counting(1), TypeError, "is a ndarray, but .* is a list"),
        ({"a": 1}, {}, ValueError, "lacks the key 'a'"),
        ({}, {"b": 1}, ValueError, "has the key 'b'"),
    ],
)
def test_an_error_names_the_sample_and_the_path(first, second, error, message):
    with pytest.raises(error, match=rf"^samples\[2\]\['x'\]\[0\].*{message}"):
        usmem.collate([{"x": [first]}, {"x": [first]}, {"x": [second]}])


def test_what_cannot_be_a_batch_is_refused():
    endless, deep = [], []
    endless.append(endless)
    for _ in range(10_000):
        deep = [deep]
    for samples, error, message in (
        ([], ValueError, "empty"),
        ({"x": [1]}, TypeError, "list of samples"),
        ([2**63, -1], OverflowError, "64 bits"),
        ([np.uint64(2**63), -1], OverflowError, "64 bits"),
        ([{"t": np.timedelta64(1, "s")}], TypeError, r"^samples\[...\]\['t'\]: .*times"),
        ([endless], ValueError, r"samples\[0\]\[0\] contains itself"),
        ([deep], ValueError, "more than 200 containers"),
    ):
        with pytest.raises(error, match=message):
            usmem.collate(samples)


def test_shared_parts_are_stacked_once():
    sample = counting(2)
    for _ in range(100):
        sample = [sample, sample]
    batch = usmem.collate([sample, sample])
    for _ in range(100):
        assert batch[0] is batch[1]
        batch = batch[0]
    assert batch.tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn"])
def test_the_scalars_of_ml_dtypes_are_numbers(name):
    scalar = getattr(pytest.importorskip("ml_dtypes"), name)
    for second in (scalar(-2), np.array(-2, scalar)):
        batch = usmem.asarray(usmem.collate([scalar(1.5), second]))
        assert (batch.dtype_name, batch.astype("float32").tolist()) == (name, [1.5, -2])

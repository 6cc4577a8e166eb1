"""A pickle of an open file's array or mapping names the file, and refuses one that has changed."""

import copy
import os
import pickle

import ml_dtypes
import numpy as np
import pytest
from array_samples import assert_same, counting

import usmem

VALUES = counting((40, 50, 6))
STATE = {"a": VALUES, "b": VALUES.astype("f2")}
WRITERS = {
    "one.safetensors": usmem.save,
    "stored.npz": usmem.save,
    "deflated.npz": lambda path, state: np.savez_compressed(path, **state),
    "shards": lambda path, state: usmem.save(path, state, max_shard_bytes=1),
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "view",
    [lambda x: x, lambda x: x.T[::-2, 3:, None], lambda x: x[1, 2, 3], lambda x: x[:0][::-1]],
)
def test_a_view_is_read_in_another_folder_after_the_original_has_closed(view):
    values = np.asfortranarray(VALUES.astype(">i4"))
    np.save("x.npy", values)
    with usmem.open_file("x.npy") as array:
        pickled = pickle.dumps(view(array))
    assert len(pickled) < 1000
    os.chdir("/")
    again = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    assert np.array_equal(again, view(values))


def test_a_new_process_reads_a_type_that_numpy_lacks(run_python):
    usmem.save("x.safetensors", {"x": np.array([1.5, 3], ml_dtypes.bfloat16)})
    pickled = pickle.dumps(usmem.open_file("x.safetensors")["x"])
    result = run_python(
        f"import pickle; x = pickle.loads({pickled}); print(x.__array__(), x.dtype)"
    )
    assert result.stdout == "[1.5 3] bfloat16\n", result.stderr


def test_the_arrays_of_one_file_share_a_descriptor():
    usmem.save("x.npy", VALUES)
    pickled = pickle.dumps(list(usmem.open_file("x.npy")))
    rows = pickle.loads(pickled)
    links = [os.path.realpath(f"/proc/self/fd/{n}") for n in os.listdir("/proc/self/fd")]
    assert links.count(os.path.realpath("x.npy")) == 1
    assert_same(usmem.stack(rows, library="numpy"), VALUES)


@pytest.mark.parametrize("name", WRITERS)
def test_a_mapping_is_opened_again_until_it_is_replaced(name):
    WRITERS[name](name, STATE)
    with usmem.open_file(name) as file:
        pickled = pickle.dumps(file)
        with pickle.loads(pickled) as again:
            assert list(again) == list(file)
            for key, values in STATE.items():
                assert_same(usmem.asnumpy(again[key]), values)
        WRITERS[name](name, {**STATE, "c": VALUES})
        with pytest.raises(usmem.FileFormatError, match=f"{name}.*changed or replaced"):
            pickle.loads(pickled)
    with pytest.raises(ValueError, match="closed"):
        pickle.dumps(file)


def test_an_array_of_a_replaced_file_is_copied_but_not_unpickled():
    usmem.save("x.npy", VALUES)
    with usmem.open_file("x.npy") as array:
        usmem.save("x.npy", VALUES + 1)
        assert_same(usmem.asnumpy(copy.copy(array)), VALUES)
        with pytest.raises(usmem.FileFormatError, match=r"x\.npy.*changed or replaced"):
            pickle.loads(pickle.dumps(array))
    with pytest.raises(ValueError, match="closed"):
        pickle.dumps(array)


def test_a_compressed_member_is_refused_with_the_way_out():
    np.savez_compressed("x.npz", x=VALUES)
    with usmem.open_file("x.npz") as file, pytest.raises(TypeError, match="pickle the mapping"):
        pickle.dumps(file["x"])


def test_a_mapping_equals_itself_and_its_copy_only():
    usmem.save("one.safetensors", STATE)
    with usmem.open_file("one.safetensors") as file, usmem.open_file("one.safetensors") as again:
        assert file == copy.copy(file)
        assert file != again
        assert file != {}

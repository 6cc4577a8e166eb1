"""save, as NumPy and a plain reader see its files."""

import errno
import json
import os
import stat
import threading

import numpy as np
import pytest
from array_samples import MINIFLOATS, NUMPY_TYPES, assert_same, counting
from format_samples import fingerprint, read_plainly, small_model, split_safetensors, write_shards

import usmem

INDEX = "model.safetensors.index.json"
ONES = np.ones(2, "f4")


class Target:
    """A place to save a mapping in."""

    def __init__(self, folder, name):
        self.path = folder / name
        self.options = {} if "." in name else {"max_shard_bytes": 130}

    def save(self, data, **options):
        usmem.save(self.path, data, **self.options, **options)

    def modes(self):
        files = self.path.iterdir() if self.options else [self.path]
        return {stat.S_IMODE(file.stat().st_mode) for file in files}


@pytest.fixture(params=["model.safetensors", "model.npz", "shards"])
def target(request, tmp_path):
    return Target(tmp_path, request.param)


def test_a_model_on_any_device(target, queue, kind):
    target.save({k: usmem.asarray(x, queue=queue, usm_type=kind) for k, x in small_model().items()})
    assert fingerprint(read_plainly(target.path)) == fingerprint(small_model())
    assert list(usmem.load(target.path)) == list(small_model())
    assert os.listdir(target.path.parent) == [target.path.name]


@pytest.mark.parametrize("progress", [False, True])
def test_views_of_every_kind_are_cast_on_the_way(target, queue, progress, capsys, monkeypatch):
    monkeypatch.setattr("usmem._files.moving.STEP_BYTES", 16)
    monkeypatch.setattr("usmem._files.writers.PIECE_BYTES", 16)
    values = counting((4, 5, 6), "f8")
    views = {
        "transposed": lambda x: x.T,
        "stepped": lambda x: x[::-1, 1::2].transpose(1, 2, 0),
        "one": lambda x: x[1, 2, 3, ...],
    }
    others = {
        "broadcast": np.broadcast_to(np.arange(3), (2, 3)),
        "swapped": np.arange(3, dtype=">i4"),
    }
    on_device = usmem.asarray(values, queue=queue)
    data = {name: view(on_device) for name, view in views.items()}
    target.save(data | others, dtype="float16", progress=progress)
    expected = {name: view(values).astype("f2") for name, view in views.items()}
    assert fingerprint(read_plainly(target.path)) == fingerprint(expected | others)
    assert ("100%" in capsys.readouterr().err) == progress


@pytest.mark.parametrize("dtype", [*NUMPY_TYPES, ">f8", ">c8"])
@pytest.mark.parametrize("order", "CF")
def test_numpy_reads_every_type_as_if_it_had_written_it(tmp_path, dtype, order):
    values = counting((3, 4), dtype).copy(order)
    usmem.save(tmp_path / "a.NPY", values)
    usmem.save(str(tmp_path / "a.Npz"), {"a": values})
    np.save(tmp_path / "numpy.npy", values)
    assert (tmp_path / "a.NPY").read_bytes() == (tmp_path / "numpy.npy").read_bytes()
    with np.load(tmp_path / "a.Npz") as archive:
        assert archive.zip.read("a.npy") == (tmp_path / "numpy.npy").read_bytes()


def test_dtype_casts_a_single_array_of_any_type(tmp_path):
    usmem.save(tmp_path / "a.npy", counting(5), dtype="float32")
    assert_same(np.load(tmp_path / "a.npy"), counting(5, "f4"))


def test_safetensors_holds_c_order_and_a_range_for_each_name(tmp_path):
    values = np.asfortranarray(counting((2, 3), "u1"))
    usmem.save(tmp_path / "a.safetensors", {"a": values, "tied": values})
    header, data = split_safetensors(tmp_path / "a.safetensors")
    assert list(data) == [0, 1, 2, 3, 4, 5] * 2
    assert [x["data_offsets"] for x in header.values()] == [[0, 6], [6, 12]]


def test_every_tensor_is_aligned_in_the_file(tmp_path):
    path = tmp_path / "a.safetensors"
    usmem.save(path, small_model())
    header, data = split_safetensors(path)
    start = path.stat().st_size - len(data)
    for name, values in small_model().items():
        assert (start + header[name]["data_offsets"][0]) % values.itemsize == 0


def test_numbers_and_lists_are_arrays(target):
    target.save({"epoch": 3, "losses": [0.5, 0.25], "rate": np.float32(2)})
    expected = {"epoch": np.array(3), "losses": np.array([0.5, 0.25]), "rate": np.array(2, "f4")}
    assert fingerprint(read_plainly(target.path)) == fingerprint(expected)


def test_bfloat16_needs_no_ml_dtypes(tmp_path, run_python):
    done = run_python(f"""
        import sys
        sys.modules["ml_dtypes"] = None
        import usmem
        path = {str(tmp_path / "a.safetensors")!r}
        usmem.save(path, {{"a": [1.5, 257.0]}}, dtype="bfloat16")
        usmem.save(path, usmem.open_file(path))
        assert usmem.load(path)["a"].dtype_name == "bfloat16"
        print(usmem.load(path, dtype="float32")["a"].tolist())
    """)
    assert (done.stdout, done.stderr) == ("[1.5, 256.0]\n", "")


def test_any_text_is_a_name(target):
    names = [
        '"quoted"',
        "a\\b",
        "\n\x1b[2J\t",
        "<b>[red]",
        "poids é 重 😀",
        "",
        "../a/",
        "a.npy",
        "a",
    ]
    data = {name: ONES * number for number, name in enumerate(names)}
    target.save(data)
    assert fingerprint(usmem.load(target.path)) == fingerprint(data)


def test_an_empty_mapping(target):
    target.save({})
    assert usmem.load(target.path) == read_plainly(target.path) == {}


@pytest.mark.parametrize("name", ["a.safetensors", "shards"])
@pytest.mark.parametrize("data", [{}, small_model()], ids=["empty", "model"])
def test_metadata_comes_back(tmp_path, name, data):
    metadata = {"format": "pt", "é\n": '"\0'}
    Target(tmp_path, name).save(data, metadata=metadata)
    with usmem.open_file(tmp_path / name) as file:
        assert file.metadata == metadata


def test_shards_have_the_usual_names_and_sizes(tmp_path):
    sizes = {"a": 60, "b": 40, "c": 1, "large": 250, "d": 100}
    usmem.save(
        tmp_path / "new/er", {k: np.ones(n, "u1") for k, n in sizes.items()}, max_shard_bytes=100
    )
    names = [f"model-0000{n}-of-00004.safetensors" for n in (1, 1, 2, 3, 4)]
    assert json.loads((tmp_path / "new/er" / INDEX).read_text()) == {
        "metadata": {"total_size": 451},
        "weight_map": dict(zip(sizes, names, strict=True)),
    }
    assert set(os.listdir(tmp_path / "new/er")) == {INDEX, *names}


def test_an_index_is_known_by_its_suffix_in_any_case(tmp_path):
    index = tmp_path / "Net.SafeTensors.Index.JSON"
    for limit in (130, 10**6):
        usmem.save(index, small_model(), max_shard_bytes=limit)
    assert set(os.listdir(tmp_path)) == {index.name, "Net-00001-of-00001.safetensors"}
    assert fingerprint(usmem.load(tmp_path)) == fingerprint(small_model())


def test_an_index_as_the_path_gives_the_stem_and_other_stems_stay(tmp_path):
    other = write_shards(tmp_path, [small_model(1)])
    usmem.save(tmp_path / "unet.safetensors.index.json", small_model(), max_shard_bytes=10**6)
    assert fingerprint(read_plainly(tmp_path / "unet-00001-of-00001.safetensors")) == fingerprint(
        small_model()
    )
    assert fingerprint(usmem.load(other)) == fingerprint(small_model(1))


def minifloat(name):
    return usmem.zeros(2, name)


REFUSED = {
    "reserved name": ("a.safetensors", {"__metadata__": ONES}, {}, ValueError, "__metadata__"),
    "number as a name": ("a.npz", {1: ONES}, {}, TypeError, "must be a string"),
    "surrogate": ("a.safetensors", {"\ud800": ONES}, {}, ValueError, "lone surrogate"),
    "NUL in a ZIP": ("a.npz", {"a\0b": ONES}, {}, ValueError, "NUL"),
    "long in a ZIP": ("a.npz", {"a" * 70_000: ONES}, {}, ValueError, "65,535"),
    "metadata value": ("a.safetensors", {}, {"metadata": {"epoch": 3}}, TypeError, "'epoch'"),
    "metadata key": ("a.safetensors", {}, {"metadata": {3: "a"}}, TypeError, "key"),
    "metadata is text": ("a.safetensors", {}, {"metadata": "a"}, TypeError, "strings to strings"),
    "metadata in npz": ("a.npz", {}, {"metadata": {"a": "b"}}, ValueError, "no metadata"),
    "complex128": ("a.safetensors", {"z": np.ones(1, "c16")}, {}, TypeError, "'z'.*complex128"),
    "complex to real": ("a.npy", np.ones(1, "c8"), {"dtype": "f4"}, TypeError, "real"),
    "to bfloat16": ("a.npy", ONES, {"dtype": "bfloat16"}, TypeError, "bfloat16.*safetensors"),
    "no such type": ("a.npz", {}, {"dtype": "float17"}, TypeError, "float17"),
    "objects": ("a.npz", {"a": ONES, "b": np.array([None])}, {}, TypeError, "'b'.*objects"),
    "nested": ("a.safetensors", {"state": {"a": ONES}}, {}, TypeError, "'state'.*dict"),
    "masked": ("a.npz", {"m": np.ma.array([1], mask=[1])}, {}, (TypeError, ValueError), "'m'"),
    "mapping as npy": ("a.npy", {"a": ONES}, {}, TypeError, "one array"),
    "array as a mapping": ("a.safetensors", ONES, {}, TypeError, "mapping"),
    "unknown suffix": ("a.pt", {"a": ONES}, {}, ValueError, "a.pt.*.safetensors"),
    "shards in a file": ("a.npz", {}, {"max_shard_bytes": 9}, ValueError, "folder"),
    "shards of 0": ("a", {}, {"max_shard_bytes": 0}, ValueError, "at least 1"),
    "shards of text": ("a", {}, {"max_shard_bytes": "5GB"}, TypeError, "whole number"),
    "a later shard": ("a", {"a": ONES, "b": None}, {"max_shard_bytes": 1}, TypeError, "'b'"),
    "no folder": ("absent/a.npy", ONES, {}, FileNotFoundError, "absent/a.npy"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_saved_is_refused_before_anything_is_written(tmp_path, case):
    name, data, options, error, words = REFUSED[case]
    with pytest.raises(error, match=words):
        usmem.save(tmp_path / name, data, **options)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("name", MINIFLOATS)
def test_small_floats_go_only_where_their_type_is_recorded(tmp_path, name):
    bits = np.arange(256, dtype="u1")
    values = usmem.asarray(bits).view(name)
    for path, data in (("a.npy", values), ("a.npz", {"a": values})):
        with pytest.raises(TypeError, match=f"{name}.*safetensors"):
            usmem.save(tmp_path / path, data)
    if name in ("float8_e3m4", "float8_e4m3", "float8_e4m3b11fnuz"):
        with pytest.raises(TypeError, match=f"no type for {name}"):
            usmem.save(tmp_path / "a.safetensors", {"a": values})
        return
    usmem.save(tmp_path / "a.safetensors", {"a": values})
    loaded = usmem.load(tmp_path / "a.safetensors")["a"]
    assert (loaded.dtype_name, loaded.view("u1").tolist()) == (name, bits.tolist())


def test_saving_over_the_file_that_the_data_came_from(target):
    target.save(small_model())
    loaded = usmem.load(target.path)
    with usmem.open_file(target.path) as file:
        target.save({name: x.T for name, x in file.items()})
        assert fingerprint(file) == fingerprint(loaded) == fingerprint(small_model())
    transposed = {name: x.T for name, x in small_model().items()}
    assert fingerprint(read_plainly(target.path)) == fingerprint(transposed)


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o077, 0o600), (0o002, 0o664)])
def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode(target, umask, mode):
    before = os.umask(umask)
    try:
        target.save(small_model())
        assert target.modes() == {mode}
        for file in target.path.iterdir() if target.options else [target.path]:
            file.chmod(0o640)
        for data in (small_model(1), {"a": ONES}):
            target.save(data)
            assert target.modes() == {0o640}
    finally:
        os.umask(before)


def test_a_symbolic_link_stays_and_what_it_points_to_is_replaced(target):
    real = target.path.parent / "elsewhere" / target.path.name
    real.parent.mkdir()
    target.path.symlink_to(real.relative_to(target.path.parent))
    for seed in (0, 1):
        target.save(small_model(seed))
        assert target.path.is_symlink()
        assert fingerprint(read_plainly(real)) == fingerprint(small_model(seed))


def test_the_links_of_a_hubs_cache_are_replaced_and_its_blobs_stay(tmp_path):
    write_shards(tmp_path / "blobs", [{"a": ONES}, {"b": ONES}])
    (tmp_path / "snapshot").mkdir()
    for blob in (tmp_path / "blobs").iterdir():
        (tmp_path / "snapshot" / blob.name).symlink_to(blob)
    usmem.save(tmp_path / "snapshot", {"a": ONES * 2, "b": ONES * 2}, max_shard_bytes=8)
    assert usmem.load(tmp_path / "snapshot")["b"].tolist() == [2, 2]
    assert fingerprint(read_plainly(tmp_path / "blobs")) == fingerprint({"a": ONES, "b": ONES})


def test_what_is_not_a_writable_file_is_left_alone(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "pipe.npy")
    (tmp_path / "folder.npy").mkdir()
    (tmp_path / "file").write_text("mine")
    for name, words in (("pipe.npy", "not a regular file"), ("folder.npy", "is a folder")):
        with pytest.raises(OSError, match=words):
            usmem.save(tmp_path / name, ONES)
    with pytest.raises(NotADirectoryError):
        usmem.save(tmp_path / "file", {"a": ONES}, max_shard_bytes=8)
    (tmp_path / "file").rename(tmp_path / "kept.npy").chmod(0o444)
    if os.geteuid() == 0:
        monkeypatch.setattr(os, "access", lambda *_, **__: False)  # Root may write anything.
    with pytest.raises(PermissionError, match="read-only"):
        usmem.save(tmp_path / "kept.npy", ONES)
    assert (tmp_path / "kept.npy").read_text() == "mine"
    assert sorted(os.listdir(tmp_path)) == ["folder.npy", "kept.npy", "pipe.npy"]


def test_the_longest_name(tmp_path):
    path = tmp_path / ("a" * 251 + ".npy")
    usmem.save(path, ONES)
    assert_same(np.load(path), ONES)


@pytest.mark.parametrize("has_nameless_files", [False, True])
def test_a_file_system_without_hard_links(target, monkeypatch, has_nameless_files):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    if not has_nameless_files:
        # This is what the flag means to a kernel that does not know it.
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY)
    for seed in (0, 1):
        target.save(small_model(seed))
        assert fingerprint(read_plainly(target.path)) == fingerprint(small_model(seed))
    assert not list(target.path.parent.rglob(".*"))


def test_saves_that_race_leave_one_of_them_whole(target):
    threads = [threading.Thread(target=target.save, args=(small_model(n),)) for n in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert fingerprint(read_plainly(target.path)) in [fingerprint(small_model(n)) for n in range(6)]
    assert not list(target.path.parent.rglob(".*"))


def test_arguments_in_pytorchs_order_are_explained(tmp_path):
    with pytest.raises(TypeError, match=r"not a dict; the order is save\(path, data\)"):
        usmem.save({"x": np.ones(2)}, tmp_path / "x.safetensors")

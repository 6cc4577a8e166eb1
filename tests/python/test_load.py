"""load and open_file, on files that we did not write."""

import gc
import json
import os
import threading
import zipfile
from collections.abc import Mapping

import numpy as np
import pytest
from array_samples import NUMPY_TYPES, assert_same, counting
from format_samples import (
    fingerprint,
    npy_bytes,
    safetensors_bytes,
    safetensors_of,
    small_model,
    tensor,
    write_shards,
    written_by,
    zip_bytes,
)

import usmem

ONE_TWO = np.array([1, 2], "f4")


def write_model(folder, form, arrays):
    path = folder / f"{form} à lire"
    if form == "sharded":
        items = list(arrays.items())
        write_shards(path, [dict(items[:2]), dict(items[2:])])
    elif form == "safetensors":
        path.write_bytes(safetensors_of(arrays))
    else:
        path.write_bytes(
            written_by(np.savez if form == "stored" else np.savez_compressed, **arrays)
        )
    return path


@pytest.fixture(params=["safetensors", "stored", "deflated", "sharded"])
def model_path(request, tmp_path):
    """With no suffix, since a file is recognised by its contents."""
    return write_model(tmp_path, request.param, small_model())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


def test_a_model_arrives_whole_and_in_order(model_path, queue, kind):
    loaded = usmem.load(model_path, queue=queue, usm_type=kind)
    assert type(loaded) is dict
    assert list(loaded) == list(small_model())
    assert fingerprint(loaded) == fingerprint(small_model())
    assert {(x.queue, x.usm_type, x.flags.writable) for x in loaded.values()} == {
        (queue, kind, True)
    }


def test_the_default_is_the_default_devices_own_memory(model_path):
    weight = usmem.load(str(model_path))["weight"]
    assert (weight.device, weight.usm_type) == (usmem.Device(), "device")


@pytest.mark.parametrize("progress", [False, True])
def test_dtype_casts_floating_arrays_and_order_changes_the_layout(model_path, queue, progress):
    loaded = usmem.load(model_path, queue=queue, dtype="float16", order="F", progress=progress)
    model = small_model()
    expected = {k: x.astype("f2") if x.dtype.kind == "f" else x for k, x in model.items()}
    assert fingerprint(loaded) == fingerprint(expected)
    assert loaded["table"].strides == (1, 2, 6)


def test_numpy_arrays_are_writable_and_independent_of_the_file(model_path):
    loaded = usmem.load(model_path, library="numpy")
    assert {type(x) for x in loaded.values()} == {np.ndarray}
    loaded["weight"][...] = 0
    assert fingerprint(usmem.load(model_path)) == fingerprint(small_model())


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"dtype": "float17"}, TypeError),
        ({"order": "Z"}, ValueError),
        ({"library": "pandas"}, ValueError),
        ({"usm_type": "nowhere"}, ValueError),
    ],
)
def test_a_bad_argument_is_refused_even_with_nothing_to_load(path, arguments, error):
    path.write_bytes(safetensors_bytes({}))
    with pytest.raises(error):
        usmem.load(path, **arguments)


def test_progress_is_shown_on_stderr_and_the_name_stays_text(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("usmem._files.moving.STEP_BYTES", 100)
    values = np.asfortranarray(counting((25, 10)))
    np.save(tmp_path / "[red]\x1b.npy", values)
    assert_same(usmem.asnumpy(usmem.load(tmp_path / "[red]\x1b.npy", progress=True)), values)
    out, err = capsys.readouterr()
    assert out == ""
    assert all(text in err for text in (r"[red]\x1b.npy", "100%", "1.0/1.0 kB"))


@pytest.mark.parametrize("dtype", NUMPY_TYPES)
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
def test_every_type_that_numpy_writes(path, dtype, byte_order, order):
    values = counting((2, 3, 4), np.dtype(dtype).newbyteorder(byte_order)).copy(order)
    for write in (np.save, np.savez, np.savez_compressed):
        path.write_bytes(written_by(write, values))
        loaded = usmem.load(path)
        loaded = loaded if write is np.save else loaded["arr_0"]
        assert_same(usmem.asnumpy(loaded), values)
        assert loaded.flags[f"{order}_CONTIGUOUS"]


def test_dtype_casts_a_single_array_of_any_type(path):
    path.write_bytes(written_by(np.save, counting((2, 3))))
    assert_same(usmem.asnumpy(usmem.load(path, dtype="float32")), counting((2, 3), "f4"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("shape", ["(2, 3)", "(2L, 3L)"])
def test_every_version_of_npy_with_any_padding(path, version, shape):
    header = f"{{'descr': '<i4', 'fortran_order': False, 'shape': {shape}, }}\n"
    path.write_bytes(npy_bytes(header, counting(6).tobytes(), version))
    assert_same(usmem.asnumpy(usmem.load(path)), counting((2, 3)))


def test_a_header_of_61_bytes_has_its_data_at_byte_69(path, queue):
    header = json.dumps({"a": tensor("F32", [2], 0, 8)}, separators=(",", ":")).ljust(61)
    path.write_bytes(safetensors_bytes(header, ONE_TWO.tobytes()))
    assert path.read_bytes()[69:] == ONE_TWO.tobytes()
    assert usmem.load(path, queue=queue)["a"].tolist() == [1, 2]


def test_a_tensor_at_an_odd_offset_arrives_aligned(path):
    arrays = {"bytes": np.array([7, 8, 9], "u1"), "floats": ONE_TWO}
    path.write_bytes(safetensors_of(arrays))
    loaded = usmem.load(path, library="numpy")
    assert fingerprint(loaded) == fingerprint(arrays)
    assert all(x.ctypes.data % 64 == 0 for x in loaded.values())


A = tensor("F32", [2], 0, 8)
ACCEPTED = {
    "empty metadata": {"__metadata__": {}, "a": A},
    "null metadata": {"__metadata__": None, "a": A},
    "an unknown field": {"a": {**A, "later": [{"x": 1.5}]}},
    "a leading space": " " + json.dumps({"a": A}),
    "much leading space": " " * 1000 + json.dumps({"a": A}),
    "metadata that looks like a tensor": {"__metadata__": dict.fromkeys(A, "F32"), "a": A},
    "indented": json.dumps({"a": A}, indent=2),
    "brackets in text": {"__metadata__": {"k": '\\"' + "[" * 99, "\\": "{" * 99}, "a": A},
    # Lengths whose bytes begin a pickle, JSON, a web page and gzip.
    **{f"length {n}": json.dumps({"a": A}).ljust(n) for n in (0x280, 0x7B, 0x213C, 0x8B1F)},
}


@pytest.mark.parametrize("case", ACCEPTED)
def test_headers_that_other_writers_make(path, case):
    path.write_bytes(safetensors_bytes(ACCEPTED[case], ONE_TWO.tobytes()))
    assert fingerprint(usmem.load(path)) == fingerprint({"a": ONE_TWO})


def test_metadata_and_no_tensors(path):
    path.write_bytes(safetensors_bytes({"__metadata__": {"format": "pt"}}))
    assert usmem.load(path) == {}
    with usmem.open_file(path) as file:
        assert (len(file), file.metadata) == (0, {"format": "pt"})
    for empty in (safetensors_bytes({}), written_by(np.savez)):
        path.write_bytes(empty)
        assert usmem.load(path) == {}


def test_tensors_in_any_order_and_empty_ones_at_any_boundary(path):
    header = {
        "second": tensor("F32", [], 4, 8),
        "first": tensor("F32", [1], 0, 4),
        "empty": tensor("F32", [0, 3], 0, 0),
    }
    path.write_bytes(safetensors_bytes(header, ONE_TWO.tobytes()))
    expected = {"second": ONE_TWO[1, ...], "first": ONE_TWO[:1], "empty": np.zeros((0, 3), "f4")}
    assert fingerprint(usmem.load(path)) == fingerprint(expected)


@pytest.mark.parametrize(("code", "count"), [("F4", 6), ("F6_E2M3", 4), ("F128", 1)])
def test_a_type_that_we_lack_fails_only_its_tensor(path, code, count):
    header = {"a": A, "packed": tensor(code, [count], 8, 11)}
    path.write_bytes(safetensors_bytes(header, ONE_TWO.tobytes() + b"abc"))
    with usmem.open_file(path) as file:
        assert (list(file), "packed" in file) == (["a", "packed"], True)
        assert_same(usmem.asnumpy(file["a"]), ONE_TWO)
        with pytest.raises(usmem.FileFormatError, match=f"'packed' has the type '{code}'"):
            file["packed"]
    with pytest.raises(usmem.FileFormatError, match="'packed'"):
        usmem.load(path)


def test_an_archive_serves_its_numbers_beside_what_we_refuse(path):
    members = {
        "folder/": b"",
        "folder/a.npy": written_by(np.save, ONE_TWO),
        "__MACOSX/folder/._a.npy": b"\0\5\26\7",
        "words.npy": written_by(np.save, np.array(["x"])),
        "notes.txt": b"hello",
    }
    path.write_bytes(zip_bytes(members, zipfile.ZIP_DEFLATED))
    with usmem.open_file(path) as file:
        assert (list(file), file.metadata) == (["folder/a", "words", "notes.txt"], {})
        assert_same(usmem.asnumpy(file["folder/a"]), ONE_TWO)
        for name, cause in (("words", "strings"), ("notes.txt", "not a .npy array")):
            with pytest.raises(usmem.FileFormatError, match=cause):
                file[name]


def test_open_file_is_a_read_only_mapping(model_path):
    with usmem.open_file(model_path) as file:
        assert isinstance(file, Mapping)
        assert (list(file), file.get("absent"), file.metadata) == (list(small_model()), None, {})
        table = file["table"]
        assert type(table) is usmem.FileArray
        assert (table.shape, table.dtype, table.ndim, table.nbytes) == ((2, 3, 4), "f8", 3, 192)
        with pytest.raises(KeyError):
            file["absent"]
        with pytest.raises(TypeError):
            file["table"] = table
    with pytest.raises(ValueError, match="closed"):
        usmem.asnumpy(table)
    with pytest.raises(ValueError, match="closed"):
        usmem.asnumpy(file["weight"])


def test_open_file_of_npy_is_a_file_array(path):
    path.write_bytes(written_by(np.save, np.asfortranarray(counting((4, 5)))))
    with usmem.open_file(path) as array:
        assert type(array) is usmem.FileArray
        assert_same(usmem.asnumpy(array[1:, ::-2]), counting((4, 5))[1:, ::-2])
    with pytest.raises(ValueError, match="closed"):
        usmem.asnumpy(array)


def into(shape, queue, copy):
    out = usmem.empty(shape, "f8", queue=queue)
    copy(out)
    return out


# Each takes usmem or NumPy, an array of shape (2, 3, 4), and a queue.
USES = {
    "asarray": (lambda x, q: usmem.asarray(x[:, 1:, ::-2], queue=q), lambda x: x[:, 1:, ::-2]),
    "asnumpy": (lambda x, q: usmem.asnumpy(x.T), lambda x: x.T),
    "copy": (lambda x, q: into((3, 4), q, lambda out: usmem.copy(out, x[1])), lambda x: x[1]),
    "copy_many": (
        lambda x, q: into((2, 3, 4), q, lambda out: usmem.copy_many(list(out), [x[1], x[0]])),
        lambda x: x[::-1],
    ),
    "stack": (lambda x, q: usmem.stack([x[0], x[1]], 2, queue=q), lambda x: x.transpose(1, 2, 0)),
    "concat": (lambda x, q: usmem.concat([x, x[:1]], queue=q), lambda x: x[[0, 1, 0]]),
    "take": (lambda x, q: usmem.take(x, [2, 0, 2], axis=1, queue=q), lambda x: x[:, [2, 0, 2]]),
    "to_device": (
        lambda x, q: usmem.to_device([x.transpose(1, 0, 2)], q)[0],
        lambda x: x.swapaxes(0, 1),
    ),
}


@pytest.mark.parametrize("use", USES)
def test_an_array_of_any_format_is_a_source_even_after_its_mapping_has_gone(model_path, queue, use):
    table = usmem.open_file(model_path)["table"]
    gc.collect()
    ours, numpys = USES[use]
    assert_same(usmem.asnumpy(ours(table, queue)), numpys(small_model()["table"]))


def test_to_device_takes_the_mapping_itself(model_path, queue):
    with usmem.open_file(model_path) as file:
        assert fingerprint(usmem.to_device(file, queue)) == fingerprint(small_model())


@pytest.mark.parametrize("order", "CF")
def test_threads_slice_deflated_members_of_many_pieces(path, order):
    arrays = {name: (counting((1100, 1001)) % n).copy(order) for name, n in (("a", 251), ("b", 7))}
    path.write_bytes(written_by(np.savez_compressed, **arrays))
    assert fingerprint(usmem.load(path)) == fingerprint(arrays)
    found = {}
    with usmem.open_file(path) as file:

        def read(name, column):
            found[name, column] = usmem.asnumpy(file[name][::-1, column])

        threads = [threading.Thread(target=read, args=(k, n)) for k in arrays for n in (0, -1)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert len(found) == 4
    for (name, column), values in found.items():
        assert_same(values, arrays[name][::-1, column])


def bytes_read():
    with open("/proc/self/io") as counts:
        return int(counts.readline().split()[1])


@pytest.mark.parametrize("form", ["safetensors", "stored", "deflated", "sharded"])
def test_open_file_reads_only_headers(tmp_path, form):
    noise = np.random.default_rng(0).integers(0, 255, (1024, 1024), "u1")
    path = write_model(tmp_path, form, {"a": noise, "b": noise, "c": noise})
    usmem.open_file(path).close()
    before = bytes_read()
    with usmem.open_file(path) as file:
        assert file["b"].T[5:, ::2].shape == (1019, 512)
    assert bytes_read() - before < 32 << 10


def test_no_descriptor_is_left_open(model_path):
    def count():
        return len(os.listdir("/proc/self/fd"))

    usmem.load(model_path)
    gc.collect()
    before = count()
    usmem.load(model_path)
    with usmem.open_file(model_path) as file:
        usmem.asnumpy(file["table"])
    usmem.asnumpy(usmem.open_file(model_path)["table"])
    assert count() == before


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: b"\n" + json.dumps({"weight_map": json.loads(text)["weight_map"]}).encode(),
    ],
    ids=["byte-order mark", "CRLF", "UTF-16", "no metadata"],
)
def test_an_index_as_editors_save_it(tmp_path, resave):
    index = write_shards(tmp_path / "mon modèle", [{"a": ONE_TWO}, {"b": ONE_TWO * 2}], "unet.v2")
    index.write_bytes(resave(index.read_text()))
    for path in (index, index.parent, f"{index.parent}/"):
        assert fingerprint(usmem.load(path)) == fingerprint({"a": ONE_TWO, "b": ONE_TWO * 2})


def test_a_hubs_cache_is_links_out_of_the_folder(tmp_path):
    write_shards(tmp_path / "blobs", [{"a": ONE_TWO}, {"b": ONE_TWO * 2}])
    (tmp_path / "snapshot").mkdir()
    for number, blob in enumerate(list((tmp_path / "blobs").iterdir())):
        (tmp_path / "snapshot" / blob.name).symlink_to(f"../blobs/{number}")
        blob.rename(blob.with_name(str(number)))
    assert usmem.load(tmp_path / "snapshot")["b"].tolist() == [2, 4]


def test_a_folder_stands_for_its_one_checkpoint_file(tmp_path):
    (tmp_path / "Weights.SafeTensors").write_bytes(safetensors_of({"a": ONE_TWO}))
    for other in ("config.json", "pytorch_model.bin", "._Weights.SafeTensors"):
        (tmp_path / other).write_text("{}")
    assert usmem.load(tmp_path)["a"].tolist() == [1, 2]


def test_a_file_beside_shards_that_lack_their_index_is_not_the_checkpoint(tmp_path):
    write_shards(tmp_path, [{"a": ONE_TWO}, {"b": ONE_TWO}]).unlink()
    (tmp_path / "adapter.safetensors").write_bytes(safetensors_of({"other": ONE_TWO}))
    with pytest.raises(usmem.FileFormatError, match=r"but no \*\.safetensors\.index\.json"):
        usmem.load(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(safetensors_of({"whole": ONE_TWO}))
    assert list(usmem.load(tmp_path)) == ["whole"]


def test_the_collector_stays_on_when_another_threads_pause_ends(path, monkeypatch):
    def end_the_other_pause():
        monkeypatch.undo()
        gc.enable()
        return False

    path.write_bytes(safetensors_of({"a": ONE_TWO}))
    monkeypatch.setattr(gc, "isenabled", end_the_other_pause)
    usmem.load(path)
    is_enabled = gc.isenabled()
    gc.enable()
    assert is_enabled


def test_a_reader_never_mixes_the_shards_of_two_saves(tmp_path, monkeypatch):
    from usmem._files import safetensors

    def save(value):
        usmem.save(tmp_path, {"a": ONE_TWO * value, "b": ONE_TWO * value}, max_shard_bytes=8)

    def save_after_the_first_shard(source):
        monkeypatch.undo()
        save(3)
        return safetensors.read_header(source)

    save(1)
    monkeypatch.setattr(safetensors, "read_header", save_after_the_first_shard)
    assert [x.tolist() for x in usmem.load(tmp_path).values()] == [[3, 6], [3, 6]]


def test_importing_and_loading_safetensors_stay_light(path, run_python):
    path.write_bytes(safetensors_of({"a": ONE_TWO}))
    done = run_python(f"""
        import sys, usmem
        assert not [name for name in sys.modules if name.startswith("usmem._files")]
        usmem.load({str(path)!r}, queue="builtin")
        assert not {{"numpy", "rich", "usmem._files.npz"}} & set(sys.modules)
    """)
    assert (done.returncode, done.stderr) == (0, "")

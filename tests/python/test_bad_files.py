"""A file that cannot be read is a FileFormatError that gives its path and the cause."""

import gzip
import json
import os
import pickle
import struct
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from format_samples import (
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

A = tensor("F32", [2], 0, 8)
GOOD = safetensors_bytes({"a": A}, bytes(8))
NPY = written_by(np.save, np.arange(6.0))
STORED = zip_bytes({"a.npy": NPY})
DEFLATED = zip_bytes({"a.npy": NPY}, zipfile.ZIP_DEFLATED)
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 12345\n"


def one(**fields):
    return safetensors_bytes({"a": {**A, **fields}}, bytes(8))


def npy(descr="'<f8'", shape="(1,)", fortran="False"):
    return npy_bytes(
        f"{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}}}", bytes(8)
    )


def with_field(archive, offset, code, value):
    """Changes a field of the last member's record in the ZIP directory."""
    changed = bytearray(archive)
    struct.pack_into(code, changed, archive.rindex(b"PK\1\2") + offset, value)
    return bytes(changed)


def index(weight_map):
    return json.dumps({"weight_map": weight_map}).encode()


TWO = zip_bytes({"a.npy": NPY, "b.npy": NPY})
BAD = {
    "empty": (b"", "empty"),
    "three bytes": (b"abc", "3 bytes begin with b'abc'"),
    "Git LFS": (LFS, "Git LFS pointer"),
    "web page": (b"\n<!DOCTYPE html><html>Sign in</html>", "web page"),
    "server's text": (b"Entry not found", "Entry not found"),
    "server's JSON": (b'{"error": "Access is restricted"}', "weight_map.*restricted"),
    "pickle": (pickle.dumps({"a": 1}, 2), "never unpickles"),
    "PyTorch": (zip_bytes({"m/data.pkl": pickle.dumps(1), "m/data/0": b"1"}), "PyTorch"),
    "GGUF": (b"GGUF\3\0\0\0" + bytes(100), "GGUF"),
    "HDF5": (b"\x89HDF\r\n\x1a\n" + bytes(100), "h5py"),
    "gzip": (gzip.compress(NPY, mtime=0), "gzip"),
    "zeros": (bytes(4096), "unfinished download"),
    "one byte short": (GOOD[:-1], f"{len(GOOD)} bytes, but it has {len(GOOD) - 1}.*truncated"),
    "one byte long": (GOOD + b"\n", f"{len(GOOD)} bytes, but it has {len(GOOD) + 1}"),
    "cut in the header": (GOOD[:20], f"after 20 bytes.*{len(GOOD) - 8}.*truncated"),
    "only a length": (GOOD[:8], "truncated"),
    "header of 99 MB": (struct.pack("<Q", 99_000_000) + b"{}", "truncated"),
    "header past the limit": (struct.pack("<Q", 100_000_001) + b"{}", "limit is 100000000"),
    "header of 2**63": (struct.pack("<Q", 2**63) + b'{"a": 1}', "limit is 100000000"),
    "not JSON": (safetensors_bytes('{"a": '), "not valid JSON"),
    "not UTF-8": (safetensors_bytes(b'{"\xe9": 1}'), "not UTF-8"),
    "a list": (safetensors_bytes("[1]"), "must be a JSON object"),
    "deep": (safetensors_bytes('{"a":' + "[" * 33 + "]" * 33 + "}"), "nested more than 32"),
    "deep and open": (safetensors_bytes('{"a":' * 100_000), "nested more than 32"),
    "name twice": (safetensors_bytes('{"a": 1, "\\u0061": 2}'), "key 'a' twice"),
    "field twice": (safetensors_bytes('{"a": {"shape": [], "shape": [1]}}'), "key 'shape' twice"),
    "lone surrogate": (safetensors_bytes({"\ud800": A}, bytes(8)), r"surrogate '\\ud800'"),
    "entry is a number": (safetensors_bytes({"a": 1}), "'a'.*JSON object"),
    "no shape": (safetensors_bytes({"a": {"dtype": "U8"}}), "'a'.*no 'shape'"),
    "type is a list": (one(dtype=["F32"]), "'dtype' must be a string"),
    "shape is a number": (one(shape=2), "'shape' must be a list"),
    "negative shape": (one(shape=[-1, -2]), "whole numbers"),
    "Boolean shape": (one(shape=[True, 2]), "whole numbers"),
    "float shape": (one(shape=[2.0]), "whole numbers"),
    "shape that wraps": (one(shape=[2**63 + 1, 2]), "too large"),
    "huge and empty": (one(shape=[0, 2**40, 2**40]), "too large"),
    "endless number": (safetensors_bytes('{"a": ' + "9" * 50_000 + "}"), "not valid"),
    "rank 65": (one(shape=[2] + [1] * 64), "65 axes.*limit is 64"),
    "wrong span": (one(shape=[3]), "takes 12 bytes.*span 8"),
    "a terabyte": (one(shape=[2**38], data_offsets=[0, 2**40]), "truncated"),
    "half a byte": (one(dtype="F4", shape=[15]), "takes 7.5 bytes"),
    "backward offsets": (one(data_offsets=[8, 0]), "'data_offsets'"),
    "negative offsets": (one(data_offsets=[-8, 0]), "'data_offsets'"),
    "Boolean offsets": (one(data_offsets=[False, 8]), "'data_offsets'"),
    "three offsets": (one(data_offsets=[0, 8, 8]), "'data_offsets'"),
    "hole": (one(shape=[1], data_offsets=[4, 8]), "hole of 4 bytes before tensor 'a'"),
    "overlap": (safetensors_bytes({"a": A, "b": A}, bytes(8)), "'a' and 'b' overlap"),
    "metadata of numbers": (safetensors_bytes({"__metadata__": {"a": 1}}), "strings to strings"),
    "metadata is a tensor": (safetensors_bytes({"__metadata__": A}, bytes(8)), "a tensor"),
    "header is a tensor": (safetensors_bytes(A, bytes(8)), "object of names"),
    "npy short": (NPY[:-1], f"{len(NPY)} bytes, but it has {len(NPY) - 1}"),
    "npy magic only": (NPY[:7], "truncated"),
    "npy version 4": (npy_bytes("{}", version=4), "version 4.0"),
    "npy header of 4 GB": (b"\x93NUMPY\2\0\xff\xff\xff\xff{", "limit is 10000"),
    "npy code": (npy(shape="__import__('os').abort()"), "header is not valid"),
    "npy deep": (npy(shape="(" * 4000 + ")" * 4000), "header is not valid"),
    "npy signs": (npy(shape="(" + "-" * 9000 + "1,)"), "header is not valid"),
    "npy unclosed": (npy(shape="'''"), "header is not valid"),
    "npy negative": (npy(shape="(-1,)"), "whole numbers"),
    "npy Boolean": (npy(shape="(True,)"), "whole numbers"),
    "npy float": (npy(shape="(1.0,)"), "header is not valid"),
    "npy terabyte": (npy(shape=f"({2**37},)"), "truncated"),
    "npy order": (npy(fortran="1"), "fortran_order"),
    "npy objects": (written_by(np.save, np.array([{}])), "never unpickles"),
    "npy records": (written_by(np.save, np.zeros(2, "i4,f4")), "records.*'f0'"),
    "npy strings": (written_by(np.save, np.array(["a"])), "strings"),
    "npy dates": (written_by(np.save, np.zeros(1, "M8[s]")), "dates"),
    "npy bfloat16": (npy("'<V2'", "(4,)"), "V2.*safetensors"),
    "npy float8": (npy("'<f1'", "(8,)"), "float8.*safetensors"),
    "npz short": (STORED[:-1], "truncated"),
    "npz cut": (DEFLATED[:60], "truncated"),
    "another ZIP": (zip_bytes({"config.json": b"{}"}), "config.json.*no .npy array"),
    "member is text": (zip_bytes({"a.npy": LFS}), "'a.npy'.*does not begin"),
    "member short": (zip_bytes({"a.npy": NPY[:-8]}), "'a.npy'.*truncated"),
    "member long": (zip_bytes({"a.npy": NPY + bytes(10**6)}, zipfile.ZIP_DEFLATED), "'a.npy'.*176"),
    "member twice": (TWO.replace(b"b.npy", b"a.npy"), "two members named 'a'"),
    "members overlap": (with_field(TWO, 42, "<I", 0), "overlaps"),
    "member astray": (with_field(TWO, 42, "<I", 3), "not where"),
    "encrypted": (with_field(STORED, 8, "<H", 1), "encrypted"),
    "bzip2": (with_field(STORED, 10, "<H", 12), "method 12"),
    "bomb": (with_field(DEFLATED, 24, "<I", 2**31), "limit is 1032 times"),
    "index is cut": (index({"a": "b"})[:-2], "not valid JSON"),
    "index of a list": (index(["a"]), "'weight_map' must map"),
    "index of numbers": (index({"a": 1}), "'weight_map' must map"),
    "index twice": (b'{"weight_map": {"a": "x", "a": "y"}}', "key 'a' twice"),
    "index in Latin-1": (b'{"weight_map": {"\xe9": "x"}}', "not UTF-8"),
    "absolute shard": (index({"a": "/nowhere/a.safetensors"}), "index's folder"),
    "shard outside": (index({"a": "x/../../a.safetensors"}), "index's folder"),
    "shard with NUL": (index({"a": "a\0"}), "index's folder"),
    "shard too long": (index({"a": "a" * 5000}), "missing"),
    "shard is the index": (index({"a": "bad file"}), "must be a safetensors file"),
}


def refusal_of(path, named=None):
    """What both readers say, having allocated next to nothing."""
    messages = set()
    pool = usmem.pool()
    before = pool.stats().allocations
    for read in (usmem.load, usmem.open_file):
        with pytest.raises(usmem.FileFormatError) as caught:
            read(path)
        messages.add(str(caught.value))
    (message,) = messages
    assert pool.stats().allocations == before
    assert str(named or path) in message
    assert message.isprintable() and len(message) < 2000
    return message.replace(str(named or path), "")


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, case):
    data, cause = BAD[case]
    (tmp_path / "bad file").write_bytes(data)
    refusal_of(tmp_path / "bad file")
    tracemalloc.start()
    try:
        with pytest.raises(usmem.FileFormatError, match=f"bad file: .*{cause}"):
            usmem.load(tmp_path / "bad file")
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


def test_what_is_just_within_the_limits_loads(tmp_path):
    nest = json.loads("[" * 30 + "]" * 30)
    (tmp_path / "a").write_bytes(one(shape=[2] + [1] * 63, later=nest))
    assert usmem.load(tmp_path / "a")["a"].ndim == 64
    zeros = written_by(np.save, np.zeros(8 << 20, "u1"))
    (tmp_path / "b").write_bytes(zip_bytes({"b.npy": zeros}, zipfile.ZIP_DEFLATED))
    assert len(zeros) > 990 * (tmp_path / "b").stat().st_size
    assert not usmem.load(tmp_path / "b", library="numpy")["b"].any()


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled(tmp_path):
    objects = np.array([Trap(tmp_path / "sprung")])
    for write in (np.save, np.savez, np.savez_compressed):
        (tmp_path / "file").write_bytes(written_by(write, objects))
        with pytest.raises(usmem.FileFormatError, match="never unpickles"):
            usmem.load(tmp_path / "file")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("count", [10**4, 10**6], ids=["small", "large"])
@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_a_member_with_a_wrong_byte_is_refused(tmp_path, write, count):
    noise = np.random.default_rng(0).integers(0, 2**16, count, "u2")
    data = bytearray(written_by(write, a=noise))
    data[-300] ^= 1
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(usmem.FileFormatError, match="'a.npy'.*CRC-32"):
        usmem.load(tmp_path / "file")
    out = np.zeros(3, "u2")
    with usmem.open_file(tmp_path / "file") as file:
        if write is np.savez:
            usmem.copy(out, file["a"][:3])
            assert out.tolist() == noise[:3].tolist()
            return
        for _ in range(2):
            with pytest.raises(usmem.FileFormatError, match="CRC-32"):
                usmem.copy(out, file["a"][:3])
    assert not out.any()


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed, None])
def test_a_file_that_shrinks_after_it_is_opened(tmp_path, write):
    arrays = {"a": np.random.default_rng(0).random(10**4)}
    (tmp_path / "file").write_bytes(
        written_by(write, **arrays) if write else safetensors_of(arrays)
    )
    with usmem.open_file(tmp_path / "file") as file:
        os.truncate(tmp_path / "file", 20_000)
        with pytest.raises(usmem.FileFormatError, match=str(tmp_path)):
            usmem.asnumpy(file["a"])


def test_a_pipe_is_refused_without_waiting_for_a_writer(tmp_path):
    os.mkfifo(tmp_path / "pipe.npy")
    assert "a pipe" in refusal_of(tmp_path / "pipe.npy")


def test_errors_of_the_system_stay_so(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    for name, words in (("absent.npy", "No such file"), ("loop", "symbolic links")):
        with pytest.raises(OSError, match=f"{words}.*{name}"):
            usmem.load(tmp_path / name)
    with pytest.raises(TypeError):
        usmem.load(0)


def test_a_path_that_is_not_text_stays_printable(tmp_path):
    path = tmp_path / "\udcff\x1b[2J"
    path.write_bytes(b"")
    assert "empty" in refusal_of(path, r"\udcff\x1b[2J")


def test_a_checkpoint_with_a_part_missing_or_damaged(tmp_path):
    model = small_model()
    index = write_shards(tmp_path, [{"weight": model["weight"]}, {"bias": model["bias"]}])
    second = tmp_path / "model-00002-of-00002.safetensors"
    second.write_bytes(safetensors_of({"other": model["bias"]}))
    assert f"'bias' in {second.name!r}, which lacks it" in refusal_of(tmp_path, index)
    second.write_bytes(LFS)
    assert "Git LFS" in refusal_of(tmp_path, second)
    second.unlink()
    assert f"{second.name!r} is missing" in refusal_of(tmp_path, index)
    index.unlink()
    assert "but no *.safetensors.index.json" in refusal_of(tmp_path)


def test_a_folder_with_no_checkpoint_or_several(tmp_path):
    (tmp_path / "pytorch_model.bin").touch()
    assert "holds ['pytorch_model.bin']" in refusal_of(tmp_path)
    for name in ("a.safetensors", "b.npz"):
        (tmp_path / name).write_bytes(GOOD)
    assert "several checkpoints, ['a.safetensors', 'b.npz']" in refusal_of(tmp_path)
    for stem in ("c", "d"):
        write_shards(tmp_path, [small_model()], stem)
    assert "'c.safetensors.index.json', 'd.safetensors.index.json'" in refusal_of(tmp_path)

"""Memory and work, on files that are large or hold many arrays."""

import os
import shutil
import sys
import tempfile
import zipfile

import numpy as np
import pytest
from format_samples import safetensors_bytes, tensor

import usmem

MIB = 1 << 20
ROWS, COLUMNS = 10_240, 8192  # 320 MiB of float32, which is more than a job may add
MEASURE = """
import numpy as np, usmem
from usmem.cli import main

def mib(key):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if key in line) >> 10

{setup}
before = mib("VmRSS")
{work}
print(mib("VmHWM") - before)
"""


@pytest.fixture
def growth(run, tmp_path):
    """The MiB that some work adds to a new process, at its peak."""

    def growth(work, setup=""):
        script = MEASURE.format(setup=setup, work=work)
        variables = {**os.environ, "USMEM_BACKENDS": "builtin"}
        return int(run("python", "-c", script, cwd=tmp_path, env=variables).stdout)

    yield growth
    shutil.rmtree(tmp_path)


def sparse_safetensors(path, code, shape, nbytes, last):
    with path.open("wb") as file:
        file.write(safetensors_bytes({"a": tensor(code, shape, 0, nbytes)}))
        file.seek(nbytes - len(last), os.SEEK_CUR)
        file.write(last)


def test_the_last_byte_of_a_tensor_beyond_one_read(growth, tmp_path):
    # Reading the holes of a file in memory fills no page cache.
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        (tmp_path / "a").symlink_to(file.name)
        sparse_safetensors(tmp_path / "a", "U8", [2**31 + 8], 2**31 + 8, b"\x2a")
        assert growth("assert usmem.load('a')['a'][-2:].tolist() == [0, 42]") < 2048 + 128


@pytest.mark.parametrize("output", ["b.safetensors", "b.npz"])
def test_convert_holds_no_array(growth, tmp_path, output):
    last = np.float32(1.5).tobytes()
    sparse_safetensors(tmp_path / "a", "F32", [ROWS, COLUMNS], 320 * MIB, last)
    assert growth(f"assert main(['convert', 'a', '{output}', '--dtype', 'float16']) == 0") < 128
    with usmem.open_file(tmp_path / output) as file:
        assert usmem.asnumpy(file["a"][-1, -2:]).tolist() == [0, 1.5]


def test_save_copies_no_array(growth):
    setup = f"x = np.ones(({ROWS}, {COLUMNS}), 'f2').T"
    assert growth("usmem.save('a.safetensors', {'a': x}, dtype='f4', sync=False)", setup) < 128


def test_a_deflated_member_is_never_held_whole(growth, tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.npy", "w") as member,
    ):
        np.lib.format.write_array(member, np.broadcast_to(np.float32(1), (ROWS // 2, COLUMNS)))
    work = """
assert usmem.asnumpy(usmem.open_file('a.npz')['a'][::1000, -1]).tolist() == [1] * 6
assert usmem.load('a.npz', dtype='uint8')['a'][-1, -1].item() == 1"""
    assert growth(work) < 40 + 64


@pytest.mark.parametrize("module", ["h5py", "zarr"])
def test_a_chunked_array_is_never_held_whole(growth, module):
    pytest.importorskip(module)
    shape = f"shape=({ROWS}, {COLUMNS}), dtype='f4', chunks=(500, 500)"
    make = {
        "h5py": f"h5py.File('a.h5', 'w').create_dataset('a', {shape}, fillvalue=3)",
        "zarr": f"zarr.create(store='a.zarr', {shape}, fill_value=3)",
    }
    work = "assert usmem.asarray(source, dtype='u1', queue='builtin')[-1, -1].item() == 3"
    assert growth(work, f"import {module}; source = {make[module]}") < 80 + 128


@pytest.mark.parametrize("name", ["a.safetensors", "a.npz", "shards"])
def test_ten_times_the_arrays_take_ten_times_the_calls(tmp_path, name):
    def calls(count):
        data = {f"layer.{n}": np.full(3, n, "f4") for n in range(count)}
        options = {"max_shard_bytes": 600} if name == "shards" else {}
        events = []
        sys.setprofile(lambda *_: events.append(None))
        try:
            usmem.save(tmp_path / name, data, sync=False, **options)
            loaded = usmem.load(tmp_path / name, library="numpy")
        finally:
            sys.setprofile(None)
        assert [x[0] for x in loaded.values()] == list(range(count))
        return len(events)

    calls(200)
    few = calls(200)
    assert calls(2000) <= 10.5 * few

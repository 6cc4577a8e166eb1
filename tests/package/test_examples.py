"""The examples, built and run as their readers would."""

import gc
import importlib
import os
import shlex
import sys

import numpy as np
import pytest
from format_samples import small_model
from mpi_launch import on_two_ranks

import usmem

TRANSPOSED = ["1 5 9", "2 6 10", "3 7 11", "4 8 12"]
STRICT = "-Wall -Wextra -Wpedantic -Werror"


@pytest.fixture(scope="module")
def build_example(root, run, tmp_path_factory):
    def build(name, *options):
        folder = tmp_path_factory.mktemp(name)
        run("cmake", "-S", root / "examples" / name, "-B", folder, *options)
        run("cmake", "--build", folder, "--parallel", "2")
        return folder

    return build


@pytest.fixture(scope="module")
def prefix(run, tmp_path_factory):
    """What `cmake --install` leaves without Python, moved to show that it names no path."""
    build = os.environ.get("USMEM_BUILD_DIR")
    if build is None:
        pytest.skip("USMEM_BUILD_DIR names no build folder; `make test` sets it")
    first = tmp_path_factory.mktemp("install") / "first"
    run("cmake", "--install", build, "--component", "native", "--prefix", first)
    return first.rename(first.with_name("moved"))


def test_c_with_find_package(prefix, build_example, run):
    assert not list(prefix.rglob("_usmem*"))
    folder = build_example("c", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_C_FLAGS={STRICT}")
    assert run(folder / "transpose").stdout.splitlines()[1:] == TRANSPOSED


def test_c_with_pkg_config(prefix, root, run, tmp_path):
    env = {**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "usmem", env=env).stdout)
    flags += ["-std=c99", *STRICT.split(), f"-Wl,-rpath,{prefix}/lib"]
    run("cc", root / "examples/c/transpose.c", *flags, "-o", tmp_path / "transpose")
    assert run(tmp_path / "transpose").stdout.splitlines()[1:] == TRANSPOSED


@pytest.mark.usefixtures("package")
def test_c_with_the_commands_flags(root, run, tmp_path):
    flags = run("python", "-m", "usmem", "--includes", "--library").stdout.split()
    run("cc", root / "examples/c/transpose.c", *flags, "-o", tmp_path / "transpose")
    assert run(tmp_path / "transpose").stdout.splitlines()[1:] == TRANSPOSED


def test_cpp(prefix, build_example, run):
    folder = build_example("cpp", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_FLAGS={STRICT}")
    sums = [f"plane {channel}: {480 * 640 * (channel + 1)}" for channel in range(3)]
    assert run(folder / "planes").stdout.splitlines()[1:] == sums


def test_the_target_asks_for_cpp20_only_where_there_is_cpp(prefix, root, run, tmp_path):
    """A C project, in which one folder has C++ and asks for an older standard."""
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(mixed C)
        find_package(usmem REQUIRED)
        add_executable(transpose "{root}/examples/c/transpose.c")
        target_link_libraries(transpose PRIVATE usmem::usmem)
        add_subdirectory(inner)
    """)
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/CMakeLists.txt").write_text("""
        enable_language(CXX)
        set(CMAKE_CXX_STANDARD 14)
        add_executable(standard standard.cpp)
        target_link_libraries(standard PRIVATE usmem::usmem)
    """)
    (tmp_path / "inner/standard.cpp").write_text("int main() { return __cplusplus / 100 % 100; }")
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    run(tmp_path / "build/inner/standard", status=20)
    assert run(tmp_path / "build/transpose").stdout.splitlines()[1:] == TRANSPOSED


def test_embeddings(root, run):
    output = run("python", root / "examples/embeddings.py", "--rows=50000", "--steps=3").stdout
    assert "24 MiB do not fit in the 6 MiB" in output
    assert "the table is right after 3 steps" in output


def test_loader(root, run):
    output = run("python", root / "examples/loader.py", "--batches=3").stdout
    assert "all 3 batches are right" in output


@pytest.mark.parametrize(
    "array",
    [
        np.arange(2 * 5 * 7 * 3, dtype=np.uint8).reshape(2, 5, 7, 3),
        np.asfortranarray(np.arange(12, dtype=">f8").reshape(3, 4)),
        np.array(3.5),
        np.zeros((0, 3)),
        np.array([[1, np.nan], [-np.inf, 7]], np.float32),
        np.array([[1j, 2]]),
    ],
    ids=["images", "big-endian Fortran", "0-d", "empty", "not finite", "complex"],
)
def test_demo(root, run, tmp_path, array):
    np.save(tmp_path / "array.npy", array)
    assert "Verified" in run("python", root / "examples/demo.py", tmp_path / "array.npy").stdout


@pytest.mark.parametrize("name", ["a model.safetensors", "a.npz", "shards"])
def test_demo_loads_a_checkpoint(root, run, tmp_path, name):
    usmem.save(tmp_path / name, small_model(), max_shard_bytes=None if "." in name else 130)
    output = run("python", root / "examples/demo.py", tmp_path / name).stdout
    assert "6 arrays" in output and "Verified" in output


def test_each_rank_loads_its_own_shards(root):
    output = on_two_ranks(root / "examples/load_shards.py")
    assert "Rank 0 loaded 3,141,128 of 6,288,392 bytes" in output
    assert "Rank 1 loaded 3,147,272 of" in output
    assert "all 10 tensors match" in output


def test_demo_says_what_is_wrong_with_a_file(root, run, tmp_path):
    np.save(tmp_path / "words.npy", np.array(["a", "b"]))
    (tmp_path / "text.npy").write_text("not an array")
    for name, words in (("words", "cannot move"), ("text", "cannot read"), ("none", "No such")):
        result = run("python", root / "examples/demo.py", tmp_path / f"{name}.npy", status=1)
        assert words in result.stderr
        assert "Traceback" not in result.stderr


@pytest.fixture(scope="module")
def byte_tools(package, build_example):
    pytest.importorskip("nanobind")
    options = (f"-DPython_EXECUTABLE={sys.executable}", "-DCMAKE_UNITY_BUILD=ON")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(build_example("extension", *options, "-DCMAKE_BUILD_TYPE=Debug"))
        return importlib.import_module("byte_tools")


@pytest.fixture
def own_queue():
    device = usmem.Device()
    return usmem.Queue(usmem.Context([device]), device)


def test_extension_takes_memory_and_arrays(byte_tools):
    memory = usmem.memory.MemoryUSMDevice(100)
    memory.memset(3)
    assert byte_tools.checksum(memory[10:]) == 270
    with pytest.raises(TypeError, match=r"usmem\.memory\.Memory"):
        byte_tools.checksum(b"abc")
    matrix = np.arange(6).reshape(2, 3)
    assert np.array_equal(usmem.asnumpy(byte_tools.transposed(matrix)), matrix.T)
    with pytest.raises(ValueError, match="usmem_array_permute"):
        byte_tools.transposed(np.arange(3))


@pytest.mark.parametrize("owned", [False, True], ids=["no owner", "owner"])
def test_extension_returns_memory_of_pythons_pool(byte_tools, own_queue, owned):
    pool = usmem.pool(own_queue, "host")
    memory = byte_tools.repeated(7, 200, own_queue) if owned else byte_tools.ramp(200, own_queue)
    assert isinstance(memory, usmem.memory.MemoryUSMHost)
    assert memory.queue == own_queue
    assert (memory.reference_obj is not None) == owned
    tail = memory[198:]
    del memory
    gc.collect()
    assert pool.stats().in_use >= 200
    assert tail.tobytes() == bytes([7, 7] if owned else [198, 199])
    del tail
    own_queue.wait()
    assert pool.stats().in_use == 0


def test_extension_raises_usmems_exceptions(byte_tools, own_queue):
    with pytest.raises(usmem.USMAllocationError):
        byte_tools.ramp(1 << 60, own_queue)
    with pytest.raises(TypeError):
        byte_tools.ramp(1, 3.5)

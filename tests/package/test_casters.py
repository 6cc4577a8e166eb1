"""<usmem/pybind11.hpp> and <usmem/nanobind.hpp>."""

import importlib
import sysconfig
import weakref
from pathlib import Path

import numpy as np
import pytest

import usmem
from usmem import _usmem

SOURCES = Path(__file__).with_name("casters")


@pytest.fixture(scope="module", params=["pybind11", "nanobind"])
def module(request, root, run, tmp_path_factory):
    binder, name = pytest.importorskip(request.param), f"with_{request.param}"
    folder, libraries = tmp_path_factory.mktemp(name), _usmem._runtime_directory()
    compiler = ["c++", "-std=c++20", "-fPIC", "-fvisibility=hidden"]
    compiler += ["-isystem", sysconfig.get_path("include")]
    if request.param == "pybind11":
        extras = ["-isystem", binder.get_include()]
    else:
        home = Path(binder.source_dir()).parent
        extras = ["-isystem", home / "include", "-isystem", home / "ext/robin_map/include"]
        run(*compiler, *extras, "-c", home / "src/nb_combined.cpp", "-o", folder / "nanobind.o")
        extras.append(folder / "nanobind.o")
    compiler += ["-Wall", "-Wextra", "-Werror", "-shared", f"-I{root / 'include'}"]
    linked = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lusmem"]
    run(*compiler, SOURCES / f"{name}.cpp", *extras, *linked, "-o", folder / f"{name}.so")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module(name)


@pytest.mark.parametrize("library", ["numpy", "torch", "usmem"])
def test_an_array_of_any_library_is_viewed(module, library):
    matrix = np.arange(6).reshape(2, 3)
    result = module.transposed(pytest.importorskip(library).asarray(matrix))
    matrix[0, 1] = 9
    assert type(result) is usmem.Array
    assert np.array_equal(usmem.asnumpy(result), matrix.T)


def test_a_view_keeps_its_source_and_no_longer(module):
    matrix = np.zeros((2, 3))
    watch, view = weakref.ref(matrix), module.transposed(matrix)
    del matrix
    assert watch() is not None
    del view
    assert watch() is None


def test_queues_memory_and_events(module):
    queue = usmem.Queue()
    assert module.upload(np.arange(3), queue).queue == queue
    assert module.upload(b"abc", "builtin").device == usmem.Device("builtin")
    memory = usmem.memory.MemoryUSMDevice(4, queue=queue)
    memory.memset(0)
    module.fill_after(module.tail(memory), queue.submit_barrier()).wait()
    assert (memory.tobytes(), module.queue_of(memory)) == (b"\0\7\7\0", queue)
    assert module.nothing() is None


def test_another_type_goes_to_the_next_overload(module):
    assert [module.overloaded(x) for x in (np.zeros(1), "a")] == ["array", "text"]
    for call in (module.transposed, module.tail, module.overloaded):
        with pytest.raises(TypeError, match=r"usmem\.(Array|memory\.Memory)"):
            call(object())


def test_other_errors_keep_their_class_and_reason(module):
    with pytest.raises(usmem.DeviceCreationError, match="nowhere"):
        module.upload(np.zeros(1), "nowhere")
    with pytest.raises(ValueError, match="usmem_array_permute"):
        module.transposed(np.zeros(3))


def test_an_accessors_errors_name_the_types(module):
    matrix = np.arange(6, dtype=np.float16).reshape(2, 3) / 4
    assert (module.corner(matrix), module.corner(matrix.T)) == (0.75, 0.25)
    with pytest.raises(TypeError, match="array of float64 as float16"):
        module.corner(matrix.astype(float))
    with pytest.raises(ValueError, match=r"index 1 is out of bounds for axis 0 of shape \(1, 3\)"):
        module.corner(matrix[:1])

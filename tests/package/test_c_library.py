"""The C library against its header, so that a new function is covered as soon as it is declared."""

import ctypes
import re
from pathlib import Path

import pytest

from usmem import _usmem

LIBRARY = Path(_usmem._runtime_directory()) / "libusmem.so.1"
INCLUDE = Path(__file__).resolve().parents[2] / "include"
HEADERS = re.findall(r"#include <(.*)>", (INCLUDE / "usmem/usmem.h").read_text())
TEXT = "".join((INCLUDE / header).read_text() for header in HEADERS)
CODE = re.sub(r"/\*.*?\*/", "", TEXT, flags=re.DOTALL)
FUNCTIONS = {
    name: (result, [" ".join(p.split()) for p in parameters.split(",") if p != "void"])
    for result, name, parameters in re.findall(r"^(\S.*) (usmem_\w+)\(([^)]*)\);", CODE, re.M)
}
INVALID_VALUE = 1


@pytest.fixture(scope="module")
def library():
    library = ctypes.CDLL(str(LIBRARY))
    library.usmem_last_error.restype = library.usmem_version.restype = ctypes.c_char_p
    return library


def test_it_exports_its_c_functions_and_nothing_else(run):
    lines = run("nm", "--dynamic", "--defined-only", LIBRARY).stdout.splitlines()
    assert len(FUNCTIONS) > 80
    assert {line.split()[-1] for line in lines} == set(FUNCTIONS)


def test_it_needs_no_driver_and_no_python(run):
    for library in (LIBRARY, LIBRARY.with_name("libusmem_runtime.so")):
        needed = re.findall(r"NEEDED.*\[(.*?)\.so", run("readelf", "-d", library).stdout)
        assert "libc" in needed
        assert not [name for name in needed if re.search("cuda|nvrtc|OpenCL|sycl|python", name)]


def test_no_library_hides_the_interpreters_search_path(run):
    for library in (_usmem.__file__, LIBRARY, LIBRARY.with_name("libusmem_runtime.so")):
        assert "RUNPATH" not in run("readelf", "-d", library).stdout


def test_its_version_is_the_packages(library):
    assert library.usmem_version().decode() == _usmem.__version__


def test_all_null_arguments(library):
    for name, (result, parameters) in FUNCTIONS.items():
        status = getattr(library, name)(*[ctypes.c_void_p()] * len(parameters))
        if name == "usmem_free" or name.startswith("usmem_array_copy_many"):
            assert status == 0, name  # freeing nothing, and a batch of no pairs
        elif result == "usmem_status":
            assert status == INVALID_VALUE, name
            assert library.usmem_last_error().decode().startswith(f"{name}: ")


# Where the header lets a handle or an output be NULL.
OPTIONAL = re.compile(
    r"usmem_(context|queue)_default usmem_device "
    r"|usmem_queue_create usmem_(context|device) "
    r"|usmem_(\w+_wrap|\w+_async|array_copy|array_clone) usmem_queue queue"
    r"|.* usmem_queue consumer|.* usmem_event\* event|usmem_pool_trim size_t\* freed"
)


def test_each_null_handle_and_output_in_turn(library):
    def made(name, *arguments):
        out = ctypes.c_void_p()
        assert getattr(library, name)(*arguments, ctypes.byref(out)) == 0
        return out

    one, zero = ctypes.c_size_t(1), ctypes.c_size_t(0)
    ones, memory = (ctypes.c_int64 * 1)(1), (ctypes.c_void_p * 6)()
    device = made("usmem_device_select", b"builtin")
    queue = made("usmem_queue_default", device)
    assert library.usmem_allocate(queue, 1, one, zero, memory) == 0
    handles = {
        "usmem_device": device,
        "usmem_queue": queue,
        "usmem_context": made("usmem_context_default", device),
        "usmem_event": made("usmem_queue_barrier", queue, None, zero),
        "usmem_array": made("usmem_array_allocate", queue, 1, 1, one, ones, ord("C")),
        "const usmem_memory*": memory,
        "usmem_profile": made("usmem_profile_start", zero),
    }
    assert library.usmem_profile_stop(handles["usmem_profile"]) == 0
    others = {
        "const usmem_device* devices": (ctypes.c_void_p * 1)(device),
        "const usmem_event* depends": (ctypes.c_void_p * 1)(handles["usmem_event"]),
        "const char* filter": b"builtin",
        "const char* key": b"name",
        "usmem_order order": ord("C"),
        "int64_t offset": zero,
        "size_t offset": zero,
        "uint32_t properties": zero,
        "usmem_release_fn release": None,
    }

    def is_checked(parameter):
        kind = parameter.rpartition(" ")[0]
        is_output = kind.endswith("*") and not kind.startswith("const") and kind != "void*"
        return kind in handles or is_output or kind.endswith("**")

    def valid(parameter):
        kind = parameter.rpartition(" ")[0]
        if parameter in others or kind in handles:
            return handles.get(kind, others.get(parameter))
        if kind == "const int64_t*":
            return ones
        return ctypes.create_string_buffer(256) if kind.endswith("*") else one

    # Left out: those whose valid arguments need a driver or another library's struct.
    tried = 0
    for name, (result, parameters) in FUNCTIONS.items():
        if result != "usmem_status" or re.search("_from_|kernel|program|adopt|native", name):
            continue
        for index, parameter in enumerate(parameters):
            if is_checked(parameter) and not OPTIONAL.match(f"{name} {parameter}"):
                arguments = [None if i == index else valid(p) for i, p in enumerate(parameters)]
                assert getattr(library, name)(*arguments) != 0, f"{name}: {parameter}"
                tried += 1
    assert tried > 100

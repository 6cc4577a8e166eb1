import importlib.metadata
import shutil
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest

import usmem


def test_the_package_holds_the_native_interfaces_and_its_types(package, root):
    headers = {path.relative_to(root) for path in (root / "include").rglob("*.h*")}
    assert [header for header in headers if not (package / header).is_file()] == []
    assert Path(usmem.get_include()) == package / "include"
    for name in ("py.typed", "_usmem.pyi", "lib/libusmem.so", "lib/pkgconfig/usmem.pc"):
        assert (package / name).is_file()
    assert importlib.metadata.version("usmem") == usmem.__version__


def test_the_package_holds_what_dpctls_extensions_build_against(package, root):
    files = [path.relative_to(root) for path in (root / "sdk").rglob("*.*")]
    files += ["sdk/dpctl/include/usmem/usmem.h", "sdk/dpctl/libDPCTLSyclInterface.so"]
    files += ["libDPCTLSyclInterface.so", "libusmem_dpctl.so.1"]
    assert [name for name in files if not (package / name).is_file()] == []


@pytest.mark.usefixtures("package")
def test_the_command_is_installed(run):
    (script,) = [file for file in importlib.metadata.files("usmem") if file.match("bin/usmem")]
    assert run(script.locate(), "--version").stdout == f"usmem {usmem.__version__}\n"


def test_the_sdist_holds_every_tracked_file(root, run, tmp_path):
    pytest.importorskip("scikit_build_core")
    if not (root / ".git").exists() or not shutil.which("git"):
        pytest.skip("this is not a git checkout")
    script = f"from scikit_build_core.build import build_sdist; build_sdist({str(tmp_path)!r})"
    run("python", "-c", script, cwd=root)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        packed = {name.partition("/")[2] for name in sdist.getnames()}
    tracked = run("git", "ls-files", cwd=root).stdout.splitlines()
    assert {name for name in tracked if not name.startswith(".ci/")} - packed == set()
    assert not [name for name in packed if name.startswith(("build/", ".venv/"))]


# What the bindings use of 3.12's stable ABI, and 3.11's headers keep out of theirs.
ADDED_IN_312 = """
extern "C" PyObject* PyObject_Vectorcall(PyObject*, PyObject* const*, size_t, PyObject*);
extern "C" PyObject* PyObject_VectorcallMethod(PyObject*, PyObject* const*, size_t, PyObject*);
extern "C" Py_ssize_t PyVectorcall_NARGS(size_t);
"""


def test_the_bindings_compile_for_the_stable_abi(root, run, tmp_path):
    """Only `make wheel` builds them so, and it is not part of `make test`."""
    nanobind = pytest.importorskip("nanobind")
    if sys.version_info < (3, 11) or sysconfig.get_config_var("Py_GIL_DISABLED"):
        pytest.skip("this Python's headers lack the stable ABI of 3.12")
    version = "0x030C0000" if sys.version_info >= (3, 12) else "0x030B0000"
    lines = [f"#define Py_LIMITED_API {version}", "#include <Python.h>", ADDED_IN_312]
    lines += [f'#include "{path}"' for path in sorted(root.glob("python/bindings/**/*.cpp"))]
    (tmp_path / "all.cpp").write_text("\n".join(lines))
    outputs = ["--stub", tmp_path / "_usmem.pyi", "--table", tmp_path / "descriptions.inc"]
    run("python", "read_stubs.py", "usmem/_usmem", *outputs, cwd=root / "python")
    folders = [tmp_path] + [
        root / name for name in ("python/bindings", "src", "include", "backends")
    ]
    folders += [root / "sdk/dpctl/include", nanobind.include_dir(), sysconfig.get_path("include")]
    flags = ["-std=c++20", "-fsyntax-only", "-w", '-DUSMEM_VERSION_TEXT=""']
    run("c++", *flags, *(f"-I{folder}" for folder in folders), tmp_path / "all.cpp")

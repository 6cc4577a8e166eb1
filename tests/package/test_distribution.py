import importlib.metadata
import shutil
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

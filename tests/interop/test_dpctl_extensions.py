"""Extensions that are written for dpctl, each built from one source against dpctl and usmem."""

import functools
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from sycl_peers import output_of, python, real_dpctl, require

SOURCES = Path(__file__).with_name("dpctl_extensions")
SWITCH = {"dpctl": [], "usmem": ["-m", "usmem.dropin"]}
LANGUAGES = ["c", "cython", "pybind11"]


def ran(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def run(*command):
    return ran(subprocess.run(list(map(str, command)), capture_output=True, text=True))


def ask(package, *options):
    return ran(python(*SWITCH[package], "-m", "dpctl", *options)).split()


def build_c(package, folder):
    (cmake_dir,) = ask(package, "--cmakedir")
    options = [f"-DDpctl_ROOT={cmake_dir}", f"-DPython_EXECUTABLE={sys.executable}"]
    run("cmake", "-S", SOURCES, "-B", folder, *options)
    run("cmake", "--build", folder)


def compile_with_sycl(source, target, *flags):
    command = ["c++", "-std=c++17", "-shared", "-fPIC", "-fvisibility=hidden", source, *flags]
    command += ["-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING", "-isystem", f"{sys.prefix}/include"]
    command += ["-isystem", sysconfig.get_path("include"), "-o", target]
    run(*command, f"-L{sys.prefix}/lib", f"-Wl,-rpath,{sys.prefix}/lib", "-lsycl")


def build_cython(package, folder):
    source = shutil.copy(SOURCES / "cython_extension.pyx", folder)
    ran(python(*SWITCH[package], Path(sys.prefix, "bin", "cython"), "-Werror", "--cplus", source))
    flags = ask(package, "--includes", "--library")
    compile_with_sycl(folder / "cython_extension.cpp", folder / "cython_extension.so", *flags)


def build_pybind11(package, folder):
    import pybind11

    flags = [*ask(package, "--includes"), "-isystem", pybind11.get_include()]
    flags += ["-Wall", "-Wextra", "-Werror"] if package == "usmem" else []
    compile_with_sycl(SOURCES / "pybind11_extension.cpp", folder / "pybind11_extension.so", *flags)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @functools.cache
    def build(language, package):
        if package == "dpctl" or language != "c":
            real_dpctl()
        require(*{"c": [], "cython": ["Cython"], "pybind11": ["pybind11"]}[language])
        folder = tmp_path_factory.mktemp(f"{language}_on_{package}")
        {"c": build_c, "cython": build_cython, "pybind11": build_pybind11}[language](
            package, folder
        )
        (folder / "pytest.ini").touch()
        for cases in SOURCES.glob("*.py"):
            shutil.copy(cases, folder)
        return folder

    return build


def passed_cases(folder, package, chosen, *files, **variables):
    command = [*SWITCH[package], "-m", "pytest", "-q", "-rp", "--tb=short", "-k", chosen, *files]
    output = ran(python(*command, cwd=folder, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", **variables))
    assert "skipped" not in output
    return set(re.findall(r"^PASSED (.*)", output, re.MULTILINE))


@pytest.mark.parametrize("language", LANGUAGES)
def test_one_source_passes_the_same_cases_on_both(built, language):
    chosen = f"test_{language}_"
    theirs = passed_cases(built(language, "dpctl"), "dpctl", chosen, "cases.py")
    ours = passed_cases(built(language, "usmem"), "usmem", chosen, "cases.py", "usmem_cases.py")
    assert theirs == {name for name in ours if name.startswith("cases.py")}
    assert len(theirs) >= 8 and theirs < ours


@pytest.mark.parametrize("device", ["builtin", "test"])
@pytest.mark.parametrize("language", ["c", "cython"])
def test_no_sycl_is_needed_when_it_runs(built, language, device):
    chosen = f"test_{language}_ and not kernels and not sycl_objects"
    variables = {"USMEM_BACKENDS": "builtin,test", "USMEM_DEVICE": device}
    folder = built(language, "usmem")
    assert passed_cases(folder, "usmem", chosen, "cases.py", "usmem_cases.py", **variables)


@pytest.mark.parametrize("in_child", [False, True])
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_build_for_dpctl_is_refused_under_the_switch(built, language, in_child):
    code = f"import {language}_extension"
    if in_child:
        code = f"import subprocess, sys; exit(subprocess.call([sys.executable, '-c', '{code}']))"
    folder = built(language, "dpctl")
    done = python(*SWITCH["usmem"], "-c", code, cwd=folder, USMEM_BACKENDS="builtin")
    assert done.returncode == 1
    assert re.search(f"ImportError: {language}_extension was built .* rebuild it", done.stderr)


def test_cythonize_writes_cpp_as_it_does_for_dpctl(tmp_path):
    require("Cython", "setuptools")
    (tmp_path / "module.pyx").write_text("cimport dpctl.memory")
    code = "from Cython.Build import cythonize; cythonize('module.pyx')"
    ran(python(*SWITCH["usmem"], "-c", code, cwd=tmp_path))
    assert (tmp_path / "module.cpp").exists()


def test_both_builds_work_in_one_process_outside_the_switch(built):
    real_dpctl()
    paths = [str(next(built("c", package).glob("c_extension*.so"))) for package in SWITCH]
    script = f"""
        import importlib.util as util, usmem, dpctl
        for path, package in reversed(list(zip({paths}, [dpctl, usmem]))):
            module = util.module_from_spec(util.spec_from_file_location("c_extension", path))
            memory = module.allocate(package.SyclQueue(), 1, 0, b"both")
            print(type(memory).__module__, memory.tobytes())
    """
    assert output_of(script).splitlines() == [
        "usmem.memory b'both'",
        "dpctl.memory._memory b'both'",
    ]


def test_outside_the_switch_nothing_of_dpctls_is_found():
    script = """
        import os, sys, usmem
        print(os.listdir(usmem.get_include()) if os.path.isdir(usmem.get_include()) else ["usmem"])
        print([path for path in sys.path if "usmem/sdk" in path], "dpctl" in sys.modules)
        print("libusmem_dpctl" in open("/proc/self/maps").read())
    """
    assert output_of(script).splitlines() == ["['usmem']", "[] False", "False"]
    assert ran(python("-m", "usmem", "--library")).endswith("-lusmem")


def test_the_library_links_from_beside_the_package(tmp_path):
    (tmp_path / "main.c").write_text(
        """
        #include <stdio.h>
        #include "syclinterface/dpctl_sycl_device_interface.h"
        int main(void) { return puts(DPCTLDevice_GetName(DPCTLDevice_Create())) < 0; }
        """
    )
    package = output_of("import os, usmem; print(os.path.dirname(usmem.__file__))")
    flags = [*ask("usmem", "--includes"), f"-L{package}", "-lDPCTLSyclInterface"]
    flags += ["-std=c99", "-Wall", "-Wpedantic", "-Werror"]
    (folder,) = ask("usmem", "--library-dir")
    run("cc", tmp_path / "main.c", *flags, f"-Wl,-rpath,{folder}", "-o", tmp_path / "main")
    name = output_of("import usmem; print(usmem.Device('builtin').name)")
    assert run("env", "USMEM_BACKENDS=builtin", "USMEM_DEVICE=builtin", tmp_path / "main") == name

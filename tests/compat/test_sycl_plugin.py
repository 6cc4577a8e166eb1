"""The release's SYCL plug-in under this runtime. test_python.py runs its Python tests."""

import os
import sys
from pathlib import Path

import pytest
from compat_support import environment, run
from sycl_peers import stop

ROUND_TRIP = """
import numpy as np, usmem
values = np.arange(6000, dtype="int32").reshape(60, 100)
for kind in ("device", "shared", "host"):
    x = usmem.asarray(values, queue="opencl:cpu", usm_type=kind, copy=True)
    assert np.array_equal(usmem.asnumpy(x[:, :70].copy().T), values[:, :70].T)
print(open("/proc/self/maps").read())
"""


@pytest.fixture
def libraries(plugin):
    if plugin is None:
        stop("the SYCL plug-in and its runtime are not installed")
    return plugin / "usmem_sycl"


def test_it_is_the_one_that_python_loads(libraries):
    variables = environment(libraries.parent, USMEM_BACKENDS="builtin,sycl")
    mapped = run(sys.executable, "-c", ROUND_TRIP, env=variables).split()
    assert {Path(word).parent for word in mapped if "libusmem_sycl" in word} == {
        libraries.resolve()
    }


def test_it_passes_the_conformance_suite(libraries, tmp_path):
    program = Path(os.environ.get("USMEM_BUILD_DIR", ""), "tests", "test_conformance")
    if not program.is_file():
        pytest.skip("USMEM_BUILD_DIR does not name a build with the C++ tests")
    (tmp_path / "intel.icd").write_text(str(Path(sys.prefix, "lib", "libintelocl.so")))
    variables = environment(
        USMEM_BACKENDS="sycl", OCL_ICD_VENDORS=f"{tmp_path}/", LD_LIBRARY_PATH=str(libraries)
    )
    variables.pop("OCL_ICD_FILENAMES", None)
    output = run(program, env=variables)
    assert any("OK ]" in line and "opencl" in line for line in output.splitlines())

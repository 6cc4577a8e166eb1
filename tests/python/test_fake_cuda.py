"""Runs the CUDA paths of arrays and protocols without a GPU, on the C++ tests' fake driver."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


def test_arrays_and_protocols_on_the_fake_driver():
    build = os.environ.get("USMEM_BUILD_DIR")
    driver = Path(build or ".", "tests", "libfake_cuda.so")
    if not build:
        pytest.skip("USMEM_BUILD_DIR must name a build with the C++ tests; `make test` sets it")
    assert driver.exists()
    here = Path(__file__).parent
    files = ["fake_cuda_cases.py", "test_copy.py", "test_dlpack.py", "test_array_protocols.py"]
    files += ["test_fuzz.py", "test_misuse.py"]
    environment = {
        **os.environ,
        "USMEM_BACKENDS": "builtin,cuda",
        "USMEM_DEVICE": "cuda",
        "USMEM_CUDA_DRIVER": str(driver.resolve()),
        # The fake runs no kernels, so it gets no compiler.
        "USMEM_NVRTC": "libnvrtc-absent.so",
    }
    command = [sys.executable, "-m", "pytest", "-q", "-k", "cuda", *(here / name for name in files)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr

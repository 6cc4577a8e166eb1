"""Runs the CUDA paths of arrays and protocols without a GPU, on the C++ tests' fake driver."""

import os
import subprocess
import sys
from pathlib import Path

from fake_cuda_support import fake_driver


def test_arrays_and_protocols_on_the_fake_driver():
    here = Path(__file__).parent
    files = ["fake_cuda_cases.py", "test_copy.py", "test_dlpack.py", "test_array_protocols.py"]
    files += ["test_fuzz.py", "test_misuse.py"]
    environment = {**os.environ, **fake_driver(), "USMEM_DEVICE": "cuda"}
    command = [sys.executable, "-m", "pytest", "-q", "-k", "cuda", *(here / name for name in files)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr

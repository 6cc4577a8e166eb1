"""Finds what `make test` puts in the build folder: the fake CUDA drivers, and NVIDIA's wheels."""

import os
from pathlib import Path

import pytest


def built(name):
    build = os.environ.get("USMEM_BUILD_DIR")
    if not build or not Path(build, name).exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"USMEM_BUILD_DIR must name a build that has {name}; `make test` makes one")
    return Path(build, name).resolve()


def fake_driver(name="fake_cuda"):
    """The environment of a process whose CUDA driver is the fake one."""
    return {
        "USMEM_BACKENDS": "builtin,cuda",
        "USMEM_CUDA_DRIVER": str(built(f"tests/lib{name}.so")),
        # The fake runs no kernels, so it gets no compiler.
        "USMEM_NVRTC": "libnvrtc-absent.so",
    }

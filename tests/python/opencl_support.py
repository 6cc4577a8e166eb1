"""Finds OpenCL devices for tests, and runs commands on one runtime and memory model."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import usmem

TESTS = Path(__file__).parents[1]


def missing(reason):
    """A skip on a user's machine, and a failure in CI."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def opencl_devices():
    """Those of our own back end. The SYCL plug-in's have no memory model."""
    found = []
    for device in usmem.get_devices("opencl"):
        try:
            device._query("memory_model")
        except usmem.UnsupportedError:
            continue
        found.append(device)
    return found


def pocl_version(device):
    """The major version, or 0 for another runtime."""
    is_pocl = device.sycl_platform.name == "Portable Computing Language"
    return int(device.driver_version.partition(".")[0]) if is_pocl else 0


def devices_with_kernels():
    return [device for device in usmem.get_devices() if device.has_aspect_online_compiler]


def queue_fixture(devices):
    """A fixture that gives a new queue on each of the devices."""

    @pytest.fixture(params=devices or [None], ids=lambda d: d.filter_string if d else "none")
    def queue(request):
        if request.param is None:
            assert "USMEM_TEST_RUNTIME" not in os.environ, "the chosen runtime has no device"
            missing("there is no OpenCL device; install pocl-opencl-icd")
        made = usmem.Queue(request.param)
        yield made
        made.wait()

    return queue


def run_on(runtime, memory, *arguments):
    """Runs Python with these arguments, and fails the test if it fails."""
    command = ["bash", TESTS / "on_opencl.sh", runtime, memory, sys.executable, sys.executable]
    done = subprocess.run(
        [*command, *arguments], capture_output=True, text=True, timeout=500, check=False
    )
    if done.returncode == 77:
        pytest.skip(done.stdout.strip())
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-3000:]
    return done

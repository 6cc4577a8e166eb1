"""Fixtures that run a test on every device present, and with every kind of memory.

Name `test` in USMEM_BACKENDS to add two devices whose work runs as late as it can, as
`make test-late` does.
"""

import os
import subprocess
import sys
import textwrap

import pytest

import usmem

KINDS = ("device", "shared", "host")


def device_case(device):
    # SYCL lists OpenCL runtimes that lack USM, when our own OpenCL back end is off.
    unusable = not device.has_aspect_usm_device_allocations
    skip = pytest.mark.skipif(unusable, reason=f"{device.filter_string} cannot allocate")
    return pytest.param(device, id=device.filter_string, marks=skip)


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", [device_case(device) for device in usmem.get_devices()])


@pytest.fixture
def queue(device):
    """A new queue on each device."""
    queue = usmem.Queue(device)
    yield queue
    queue.wait()


@pytest.fixture(params=KINDS)
def kind(request, device):
    """Each kind of memory that the device has."""
    if not getattr(device, f"has_aspect_usm_{request.param}_allocations"):
        pytest.skip(f"{device.filter_string} has no {request.param} memory")
    return request.param


@pytest.fixture
def run_python():
    """Runs a script in a new interpreter, with keywords as environment variables."""

    def run(script, **variables):
        return subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    return run

"""What the tests of the SYCL plug-in share."""

import importlib.util
import os
import subprocess
import sys
import textwrap

import pytest

KINDS = ("device", "shared", "host")


def require(*modules):
    """Skips without these. CI installs them all, so there a missing one is a failure."""
    for name in modules:
        if importlib.util.find_spec(name) is None:
            stop(f"{name} is not installed")


def stop(reason):
    if os.environ.get("CI") and os.uname().machine == "x86_64":
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def real_dpctl():
    """dpctl, once it is known to share a device with the plug-in."""
    require("usmem_sycl", "dpctl")
    import dpctl.memory
    import dpctl.program
    import dpctl.utils

    if not dpctl.get_devices() or not dpctl.SyclDevice().has_aspect_usm_shared_allocations:
        stop("the default SYCL device has no unified shared memory; install intel-opencl-rt")
    return dpctl


def memory_class(package, kind):
    return getattr(package.memory, f"MemoryUSM{kind.title()}")


def python(*arguments, **options):
    variables = {name: options.pop(name) for name in list(options) if name.isupper()}
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=120,
        **options,
    )


def output_of(script, **variables):
    """What a script prints in a new interpreter, which must end cleanly."""
    done = python("-c", textwrap.dedent(script), **variables)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()

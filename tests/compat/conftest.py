"""What was written or built for the release, run against this build.

The release comes from git history. It is unpacked, and its SYCL plug-in built, beside the build
folder that USMEM_BUILD_DIR names, so that a second run compiles nothing.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from compat_support import RELEASE, ROOT, run


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    build = os.environ.get("USMEM_BUILD_DIR")
    return Path(f"{build}-release", RELEASE[:7]) if build else tmp_path_factory.mktemp("release")


@pytest.fixture(scope="session")
def release(workshop):
    """The release's source tree."""
    git = ["git", "-C", ROOT]
    if not shutil.which("git") or subprocess.run([*git, "cat-file", "-e", RELEASE]).returncode:
        pytest.skip(f"git history is absent here, and the release ({RELEASE[:7]}) comes from it")
    tree = workshop / "source"
    tree.mkdir(parents=True, exist_ok=True)
    run(*git, "archive", "--output", workshop / "source.tar", RELEASE)
    run("tar", "-xf", workshop / "source.tar", "-C", tree)
    return tree


@pytest.fixture(scope="session")
def plugin(release, workshop):
    """A folder that holds the release's `usmem_sycl`, or None without a SYCL runtime."""
    if importlib.util.find_spec("usmem_sycl") is None:
        return None
    folder = workshop / "sycl"
    options = ["-DCMAKE_BUILD_TYPE=None", f"-DPython_EXECUTABLE={sys.executable}"]
    run("cmake", "-S", release / "backends/sycl", "-B", folder, "-G", "Ninja", *options)
    run("cmake", "--build", folder)
    return folder

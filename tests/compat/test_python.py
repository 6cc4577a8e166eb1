"""The release's own Python tests, with the release's SYCL plug-in in place of the installed one.

PYTEST_ARGS goes to their run: PYTEST_ARGS='-k dlpack -x'.
"""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from compat_support import environment, run
from corrected import CORRECTED, is_named

ARGUMENTS = shlex.split(os.environ.get("PYTEST_ARGS", ""))
LEFT_OUT = [
    "tests/package/test_distribution.py",  # checks the release's source tree, not a build
    "tests/package/test_bench.py",  # slow, and its rows are no interface
    "tests/interop/test_dpctl_suite.py",  # slow; it runs dpctl's tests, as `make test-python` does
]
# It fails if its signal comes before the copy begins. Today's form of it tries again.
RACY = "tests/python/test_stress.py::test_ctrl_c_ends_a_long_copy_part_way"


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("folder", ["python", "interop", "package", "gpu"])
def test_the_releases_tests(release, plugin, folder, tmp_path):
    # Alone in a folder, since this folder's modules would hide the release's own.
    (tmp_path / "corrected.py").symlink_to(Path(__file__).with_name("corrected.py"))
    command = [sys.executable, "-m", "pytest", f"tests/{folder}", "-q", "-rfExs", "--tb=short"]
    command += ["-p", "corrected", "-p", "no:cacheprovider", "--timeout=600", "--durations=8"]
    command += [f"--ignore={path}" for path in LEFT_OUT] + [f"--deselect={RACY}"]
    output = run(*command, *ARGUMENTS, cwd=release, env=environment(plugin, tmp_path), timeout=1150)
    print(output)
    if not re.search(r"\d+ passed", output.splitlines()[-1]):
        pytest.skip(f"none of the release's tests/{folder} can run here")
    # CI has every peer and runtime, so there an entry that names nothing which ran is stale too.
    if os.environ.get("CI") and not ARGUMENTS and folder != "gpu":
        failed = re.findall(r"^XFAIL (.*)", output, re.MULTILINE)
        failed = [line.partition(" - ")[0] for line in failed]
        listed = [entry for entry in CORRECTED if entry.startswith(f"tests/{folder}/")]
        assert [entry for entry in listed if not any(is_named(entry, id) for id in failed)] == []


def test_each_corrected_test_exists(release):
    for entry, reason in CORRECTED.items():
        path, _, name = entry.partition("[")[0].partition("::")
        assert reason and f"def {name}(" in (release / path).read_text(), entry

"""dpctl's own tests, with usmem standing in for it."""

import dpctl_suite as suite
import pytest
from sycl_peers import real_dpctl, stop


@pytest.fixture(scope="module")
def folder():
    try:
        return suite.installed_tests()
    except LookupError as reason:
        stop(str(reason))


def test_usmem_passes_what_dpctl_passes(folder):
    real_dpctl()
    theirs = suite.run_tests(folder, stand_in=False)
    ours = suite.run_tests(folder)
    assert theirs.binaries, "the real dpctl did not run, or its binaries go unnoticed"
    assert len(theirs.having("passed")) >= 1424
    assert suite.problems(ours, theirs) == [], ours.output


def test_the_memory_tests_pass_with_no_driver(folder):
    ours = suite.run_tests(folder, suite.MEMORY_FILES, USMEM_BACKENDS="builtin")
    assert suite.problems(ours) == [], ours.output
    # It asks for an OpenCL GPU.
    assert ours.having("skipped") == {"test_sycl_usm.py::test_memory_gpu_context"}


def test_a_skip_a_failure_and_dpctls_binaries_each_spoil_the_proof():
    theirs = suite.Run(dict.fromkeys("abcd", "passed"), ["libDPCTL.so"], "")
    ours = suite.Run({"a": "passed", "b": "skipped", "c": "failed"}, ["libDPCTL.so"], "")
    assert suite.problems(ours, theirs) == [
        "dpctl passes it, but it did not run: b",
        "dpctl passes it, but it did not run: d",
        "dpctl's own binary was loaded: libDPCTL.so",
        "failed: c",
    ]

"""Fails each of the test device's calls in turn, under a tree's copy and under a prefetch."""

import pytest

SCRIPT = """
import ctypes, itertools, os, threading, numpy as np, usmem
from usmem import _usmem

runtime = ctypes.CDLL(os.path.join(_usmem._runtime_directory(), "libusmem_runtime.so"))
# usm::testdev::fail_call and disarm_failure, of backends/testdev/control.hpp.
fail_call = runtime[
    "_ZN3usm7testdev9fail_callERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEmi"
]
has_failed = runtime._ZN3usm7testdev14disarm_failureEv
has_failed.restype = ctypes.c_bool
any_operation = (ctypes.c_void_p * 4)()  # an empty std::string, which points into itself
any_operation[0] = ctypes.addressof(any_operation) + 16
USMEM_ERROR_DRIVER = 7

queue = usmem.Queue("test:accelerator:0")
tree = {"a": np.arange(300_000.0), "b": [np.arange(12).reshape(3, 4).T, np.ones(5, bool)]}

def there_and_back():
    return [usmem.to_host(usmem.to_device(tree, queue, dtype="float32"))]

def prefetched():
    return [usmem.to_host(item) for item in usmem.prefetch_to_device([tree] * 2, queue)]

def check(results):
    for found in results:
        assert np.array_equal(found["a"], tree["a"])
        assert all(map(np.array_equal, found["b"], tree["b"]))

def settle():
    for _ in range(2):  # the first may report the failure once more
        try:
            queue.wait()
            return [usmem.pool(*which).trim() for which in [(queue,), ("builtin", "host")]]
        except usmem.DriverError:
            pass
    raise AssertionError("the failure does not end")

job, raised = globals()[os.environ["JOB"]], 0
check(job())
for skip in itertools.count():
    settle()
    fail_call(any_operation, ctypes.c_size_t(skip), USMEM_ERROR_DRIVER)
    try:
        check(job())
    except usmem.DriverError as error:
        assert "injected" in str(error), error
        raised += 1
    if not has_failed():
        break
    settle()
    assert usmem.pool(queue).stats().in_use == usmem.pool("builtin", "host").stats().in_use == 0
    assert threading.active_count() == 1
    check(job())
print(raised)
"""


@pytest.mark.parametrize("job", ["there_and_back", "prefetched"])
def test_a_failure_is_raised_and_leaves_nothing_behind(run_python, job):
    result = run_python(SCRIPT, JOB=job, USMEM_BACKENDS="builtin,test", USMEM_DEVICE="builtin")
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) >= 5

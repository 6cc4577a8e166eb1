"""What a forked child can do. Each test forks a new interpreter, not pytest."""

import pytest

import usmem

PRELUDE = """
import faulthandler, os, signal, threading, traceback, numpy as np, usmem

def in_child(check):
    pid = os.fork()
    if pid == 0:
        try:
            signal.alarm(40)
            faulthandler.register(signal.SIGALRM, chain=True)
            check()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0
"""


@pytest.fixture
def passes(run_python):
    def run(script, **variables):
        result = run_python(PRELUDE + script, PYTHONWARNINGS="ignore", **variables)
        assert (result.returncode, result.stderr) == (0, ""), result.stderr

    return run


BUSY_PARENT = """
values = np.arange(1 << 20, dtype="int32").reshape(1024, 1024)
queue = usmem.Queue()
source = usmem.asarray(values, queue=queue, usm_type="device", copy=True)
target = usmem.empty(values.shape, "int32", queue=queue)
stop = False

def transpose():
    usmem.copy(target, source.T)

def enqueue():
    usmem.copy_async(usmem.empty(values.shape, "int32"), values.T, queue=queue).wait()

def allocate():
    [usmem.zeros(size, "uint8") for size in (9, 5000, 300_000, 3 << 20)]
    usmem.pool().trim()

def share():
    held = usmem.zeros(9, shareable=True)
    usmem.open_shared(usmem.share(held))

def repeat(work):
    while not stop:
        work()

def check():
    for work in (transpose, enqueue, allocate, share):
        work()
    usmem.copy_async(target, source[::-1], queue=queue).wait()
    assert np.array_equal(usmem.asnumpy(target), values[::-1])
    assert np.array_equal(usmem.asnumpy(source.T.copy(order="C")), values.T)
    assert not usmem.asnumpy(usmem.zeros(1 << 20)).any()
    queue.wait()

threads = [
    threading.Thread(target=repeat, args=[work]) for work in (transpose, enqueue, allocate, share)
]
for thread in threads:
    thread.start()
try:
    for _ in range(25):
        in_child(check)
finally:
    stop = True
for thread in threads:
    thread.join()
assert np.array_equal(usmem.asnumpy(target), values.T)
"""


def test_the_built_in_cpu_works_while_the_parents_threads_were_busy(passes):
    passes(BUSY_PARENT, USMEM_BACKENDS="builtin")


QUEUED_WORK = """
private, shared = (usmem.zeros(1 << 24, "uint8", shareable=flag) for flag in (False, True))
for value in range(1, 6):
    event = usmem.copy_async(private, np.full(1 << 24, value, "uint8"))
handle = usmem.share(shared)

def check():
    event.wait()
    assert (usmem.asnumpy(private) == 5).all()
    private.fill(9)
    shared[0] = 1
    usmem.open_shared(handle)[1] = 2
    assert usmem.share(shared) != handle

in_child(check)
assert (usmem.asnumpy(private) == 5).all()
assert usmem.asnumpy(usmem.open_shared(handle)[:3]).tolist() == [1, 2, 0]
"""


def test_queued_work_is_complete_and_only_shareable_memory_stays_shared(passes):
    passes(QUEUED_WORK, USMEM_BACKENDS="builtin")


INHERITED = """
import pickle
queue = usmem.Queue(os.environ["PLACE"])
array = usmem.zeros(1 << 16, queue=queue)
event = usmem.copy_async(array, array[::-1])
held = {"queue": queue, "array": array, "event": event}
del queue, array, event

def check():
    for use in (
        "usmem.asnumpy(array)", "array.fill(1)", "array.copy()", "array.__dlpack__()",
        "array.usm_data.tobytes()", "pickle.dumps(array)", "usmem.empty(1, queue=queue)",
        "usmem.copy(array, np.zeros(1, array.dtype))", "usmem.Queue(queue.device)",
        "usmem.empty(1, queue=queue, shareable=True)", "usmem.share(array)",
        "usmem.pool(queue).trim()", "queue.wait()", "queue.submit_barrier()", "event.wait()",
    ):
        try:
            eval(use, globals(), held)
        except RuntimeError as error:
            assert "spawn" in str(error), (use, error)
        else:
            raise AssertionError(use)
    held.clear()
    assert usmem.asnumpy(usmem.full(3, 7, queue="builtin")).tolist() == [7, 7, 7]

in_child(check)
assert not usmem.asnumpy(held["array"]).any()
"""


def test_inherited_driver_handles_name_spawn(passes, device):
    if device == usmem.Device("builtin") or device.backend.name == "test":
        pytest.skip("this device has no driver")
    passes(INHERITED, PLACE=device.filter_string)

"""Many threads, many cycles, exit in the midst of work, and Ctrl-C."""

import os
import pickle
import queue as mailboxes
import random
import sys
import sysconfig
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from soaking import SCALE, SEED, print_count

import usmem

FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
THREADS = 8
ROUND_TRIPS = [
    usmem.asnumpy,
    lambda x: usmem.asnumpy(usmem.from_dlpack(x.__dlpack__(dl_device=(1, 0)))),
    lambda x: np.from_dlpack(usmem.asarray(x, queue="builtin", usm_type="host")),
    lambda x: np.asarray(usmem.asarray(x, usm_type="host")),
    lambda x: usmem.asnumpy(pickle.loads(pickle.dumps(x, 5))),
    lambda x: usmem.memory.as_usm_memory(x).copy_to_host().view("i4"),
]


def test_the_gil_stays_off():
    if not FREE_THREADED:
        pytest.skip("this interpreter has a GIL; `make test-free-threaded` runs one without")
    assert "PYTHON_GIL" not in os.environ, "that would keep it off whatever the module says"
    assert usmem.zeros(3).tolist() == [0] * 3
    assert not sys._is_gil_enabled()


def test_threads_allocate_copy_export_and_drop_each_others_arrays(device):
    """Each array holds one value throughout, so any early reuse or lost order shows."""
    context = usmem.Context([device])
    common = usmem.Queue(context, device)
    kinds = ["device", "host"]
    mailbox, start = mailboxes.SimpleQueue(), threading.Barrier(THREADS)
    steps = (300 if device.backend == usmem.backend_type.builtin else 60) * SCALE

    def work(number):
        dice = random.Random(f"{SEED} {number}")
        queues = [common, usmem.Queue(context, device)]
        start.wait()
        for _ in range(steps):
            size, value = dice.choice([1, 100, 5000, 70_000]), dice.getrandbits(31)
            x, y = (
                usmem.empty(size, "i4", usm_type=dice.choice(kinds), queue=dice.choice(queues))
                for _ in range(2)
            )
            usmem.copy_async(x, np.full(size, value, "i4"))
            usmem.copy_async(y, x, queue=dice.choice(queues))
            mailbox.put((y, value))
            del x, y
            theirs, value = mailbox.get()
            seen = dice.choice(ROUND_TRIPS)(theirs)
            del theirs
            if dice.random() < 0.02:
                usmem.pool(common, dice.choice(kinds)).trim()
            assert (seen == value).all()
        queues[1].wait()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(work, range(THREADS)))
    finally:
        sys.setswitchinterval(interval)
    deadline = time.monotonic() + 20
    while any(usmem.pool(common, kind).stats().in_use for kind in kinds):
        assert time.monotonic() < deadline, "memory is still in use"
        common.wait()
    part = f"threads on {device.filter_string}{' without the GIL' if FREE_THREADED else ''}"
    print_count(part, THREADS * steps, "operations")
    print_count(part, THREADS, "threads")


def test_a_million_cycles_keep_memory_flat(run_python):
    rounds = 125_000 * min(SCALE, 10)
    result = run_python(f"""
        import sys, numpy as np, usmem
        from usmem.memory import MemoryUSMShared, as_usm_memory
        queue = usmem.Queue("builtin")
        pool = usmem.pool(queue, "shared")
        exports = [
            np.from_dlpack,
            memoryview,
            as_usm_memory,
            lambda x: x.__dlpack__(),
            lambda x: usmem.from_dlpack(x.__dlpack__(max_version=(1, 0))),
            lambda x: usmem.asarray(memoryview(x)),
            lambda x: x.__sycl_usm_array_interface__,
            lambda x: usmem.asarray(x).__arrow_c_device_array__(),
        ]
        def run(rounds):
            for number in range(rounds):
                for export in exports:
                    export(MemoryUSMShared(1 + number % 5000, queue=queue))
            resident = int(open("/proc/self/statm").read().split()[1]) * 4096
            stats = pool.stats()
            return resident, sys.getallocatedblocks(), stats.reserved, stats.in_use
        before, after = run(5000), run({rounds})
        # One leak of the smallest block that malloc gives, by one export, would be 4 MB.
        assert after[0] - before[0] < 1 << 20, (before, after)
        assert after[1] - before[1] < 1000, (before, after)
        assert after[2:] == (before[2], 0), (before, after)
    """)
    assert (result.returncode, result.stderr) == (0, "")
    print_count("allocate, export and drop", 8 * rounds, "operations")


def test_exit_with_live_exports_queued_work_and_daemon_threads(run_python, device):
    script = f"""
        import os, sys, threading, time, numpy as np, usmem
        device = usmem.Device({device.filter_string!r})
        def work():
            queue = usmem.Queue(device)
            while True:
                x = usmem.asarray([1.0] * 5000, queue=queue)
                usmem.copy_async(np.empty(5000), x)
                np.from_dlpack(x.to_device("builtin")).sum()
                x[...] = 2
                started.set()
        started = threading.Event()
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        assert started.wait(30)
        time.sleep(float(os.environ["DELAY"]))
        x = usmem.zeros(1 << 20, usm_type="host", queue=usmem.Queue(device))
        cycle = [x.__dlpack__(), x.__arrow_c_array__(), memoryview(x), np.asarray(x)]
        cycle += [cycle, *(usmem.copy_async(np.empty(x.size, x.dtype), x) for _ in range(20))]
    """
    dice, runs = random.Random(SEED), SCALE
    for _ in range(runs):
        result = run_python(script, DELAY=str(dice.random() / 20))
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    print_count(f"exit on {device.filter_string}", runs, "exits under load")


INTERRUPT = """
    import signal, numpy as np, usmem
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    def is_interrupted(call):
        signal.setitimer(signal.ITIMER_REAL, 0.002)
        try:
            call()
            signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            return True
        return False
    def check_usable(queue):
        queue.wait()
        x = usmem.asarray(np.arange(1 << 20, dtype="i4"), queue=queue, usm_type="device")
        assert (usmem.asnumpy(x) == np.arange(1 << 20)).all()
"""


def test_ctrl_c_ends_each_kind_of_wait_before_the_work_ends(run_python, device):
    result = run_python(f"""{INTERRUPT}
    queue = usmem.Queue({device.filter_string!r})
    busy = usmem.Queue("builtin")
    slow = usmem.empty(64 << 20, "u1", queue=busy).usm_data
    waits = [busy.wait, lambda: last.wait(), slow[:1].tobytes, lambda: slow._pointer]
    waits.append(lambda: usmem.copy(usmem.empty(8, "u1", queue=queue), slow[:8]))
    waits.append(lambda: queue.submit_barrier([last]).wait())
    for wait in waits:
        # Work is added until it outlasts the check for signals, however fast the machine.
        for count in (25, 50, 100, 200, 400, 800):
            last = [busy.memset_async(slow, 1) for _ in range(count)][-1]
            if is_interrupted(wait) and not last.is_complete:
                break
        else:
            raise SystemExit(f"wait {{waits.index(wait)}} outlasted its work")
    check_usable(queue)
    check_usable(busy)
    """)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("source", ["np.broadcast_to(np.uint8(1), x.shape)", "1", "ones"])
def test_ctrl_c_ends_a_long_copy_part_way(run_python, source):
    result = run_python(f"""{INTERRUPT}
    queue = usmem.Queue("builtin")
    target = np.zeros(3 << 30, "u1")
    x, ones = usmem.asarray(target, queue=queue), np.zeros(target.size, "u1")
    ones[0] = ones[-1] = 1
    source = {source}
    # On a busy machine the signal may come before the copy has begun.
    for _ in range(20):
        assert is_interrupted(lambda: x.__setitem__(..., source))
        if target[0]:
            break
    assert (target[0], target[-1]) == (1, 0)
    check_usable(queue)
    """)
    assert (result.returncode, result.stderr) == (0, "")

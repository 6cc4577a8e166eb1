"""Borrowing from PyTorch and joining its graphs, with a stand-in for it on the fake CUDA driver."""

import textwrap
from pathlib import Path

import pytest
from fake_cuda_support import fake_driver

PRELUDE = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
import ctypes as c, os, threading, warnings, numpy as np, pytest, usmem
from fake_torch import *
from usmem.allocators import borrow_from_torch, use_for_torch
MIB = 1 << 20

def new(size=MIB, value=0, queue="cuda", **keys):
    return usmem.full(size, value, "u1", queue=queue, **keys)
"""


@pytest.fixture
def passes(run_python):
    def run(script, driver="fake_cuda", **variables):
        environment = {**fake_driver(driver), "USMEM_DEVICE": "cuda", **variables}
        done = run_python(PRELUDE + textwrap.dedent(script), **environment)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr

    return run


def test_calls_without_a_queue_join_the_capture_of_the_current_stream(passes):
    passes("""
        x, y, z, pinned = new(4), new(4), new(8), new(4, 1, usm_type="host")
        with usmem.allocators.use_for_numpy("cuda"):
            ndarray = np.zeros(4, "u1")
        own, graph = new(4, queue=usmem.Queue("cuda")), Graph()
        with graph.capture():
            usmem.copy(x, pinned)
            x[0] = 7
            x[1:3] = [5, 6]
            usmem.copy_async(y, x)
            usmem.copy(y[3:], [9])
            usmem.copy(ndarray, y)
            twin = y.copy()
            usmem.concat([x, twin], out=z)
            own.fill(2)
            assert own.tolist() == [2] * 4 and new(2, 3).tolist() == [3, 3]
            for words, refused in [
                ("source is pageable", lambda: usmem.copy(x, np.ones(4, "u1"))),
                ("pageable", lambda: usmem.copy_many([x], [np.ones(4, "u1")])),
                ("needs a kernel", lambda: usmem.copy(x, y[::-1])),
                ("indices", lambda: usmem.take(x, [0])),
                ("indices", lambda: usmem.put(x, [0], 1)),
            ]:
                with pytest.raises(usmem.UnsupportedError, match=words):
                    refused()
        assert z.tolist() == [0] * 8
        for value in (1, 2):
            pinned.fill(value)
            graph.replay()
            assert (z.tolist(), ndarray.tolist()) == ([7, 5, 6, value, 7, 5, 6, 9], [7, 5, 6, 9])
    """)


def test_arrays_of_their_other_streams_and_pinned_pairs_join_it_too(passes):
    passes("""
        side, graph = Stream(), Graph()
        x, y = new(4, 1, queue=side), new(4, queue=side)
        first, second = (new(4, usm_type="host") for _ in range(2))
        with graph.capture():
            usmem.copy(y, x)
            usmem.copy(first, np.full(4, 2, "u1"))
            usmem.copy(second, first)
            both = usmem.stack([y, second], queue="cuda")
        assert (y.tolist(), first.tolist(), second.tolist()) == ([0] * 4, [2] * 4, [0] * 4)
        graph.replay()
        assert both.tolist() == [[1] * 4, [2] * 4]
    """)


def test_a_driver_without_user_objects_refuses_to_capture(passes):
    script = """
        x = new(4)
        with Graph().capture(), pytest.raises(usmem.UnsupportedError, match="CUDA 11.3 or later"):
            x.fill(1)
        x.fill(2)
        assert x.tolist() == [2] * 4
    """
    passes(script, "fake_cuda_before_11_3")


def test_each_block_is_borrowed_and_given_back(passes):
    passes("""
        earlier = new(value=7)
        new(64 * MIB)
        borrow_from_torch()
        borrow_from_torch()
        assert pool.stats().reserved < 64 * MIB and (usmem.asnumpy(earlier) == 7).all()
        with pytest.raises(RuntimeError, match="only one of the two"):
            use_for_torch()
        theirs, device = Stream(), usmem.Device("cuda")
        apart, streams = usmem.Queue(usmem.Context([device]), device), []
        for queue in ("cuda", theirs, usmem.Queue("cuda"), apart):
            x = new(value=3, queue=queue)
            [(size, stream)] = allocator.live.values()
            streams.append(stream)
            assert size == MIB and (usmem.asnumpy(x) == 3).all()
            assert usmem.pool(queue).stats().in_use >= MIB
            del x
            assert not allocator.live
        assert streams[:2] == [0, theirs.handle.value] and streams[2] == streams[3] != 0

        aligned = usmem.memory.MemoryUSMDevice(5, alignment=1 << 16, queue=usmem.Queue("cuda"))
        assert aligned._pointer % (1 << 16) == 0 and usmem.empty(0).nbytes == 0
        others = new(usm_type="host"), new(usm_type="shared"), new(queue="builtin")
        assert len(allocator.live) == 1
        warnings.simplefilter("ignore", DeprecationWarning)  # of a fork with threads
        if os.fork() == 0:
            del aligned
            os._exit(len(allocator.live))
        assert os.wait()[1] >> 8 == 1
    """)


def test_a_block_goes_back_only_after_work_on_other_queues(passes):
    passes("""
        borrow_from_torch()
        other, out = usmem.Queue("cuda"), new(usm_type="host")
        usmem.copy_async(out, new())
        assert not allocator.live, "work on its own stream holds nothing back"
        for exported in (False, True):
            x = new(value=5)
            hold(Stream().handle if exported else c.c_void_p(other.__cuda_stream__()[1]))
            x.__dlpack__(stream=-1) if exported else usmem.copy_async(out, x, queue=other)
            del x
            time.sleep(0.05)
            assert len(allocator.live) == 1
            release_holds()
            eventually(lambda: not allocator.live)
        assert (usmem.asnumpy(out) == 5).all() and allocator.threads == {threading.get_native_id()}
    """)


def test_other_queues_wait_for_the_last_owners_work(passes):
    passes("""
        borrow_from_torch()
        address, seen = allocator.allocate(MIB, 0), np.zeros(4, "u1")
        assert driver.cuMemsetD8Async(c.c_void_p(address), 1, c.c_size_t(MIB), None) == 0
        allocator.free(address)
        x = usmem.empty(MIB, "u1")
        usmem.copy(x, np.full(MIB, 2, "u1"), queue=usmem.Queue("cuda"))
        assert x._pointer == address and (usmem.asnumpy(x) == 2).all()
    """)


def test_running_out_is_an_error_of_both_libraries_after_dropped_blocks_return(passes):
    passes("""
        borrow_from_torch()
        allocator.limit = 3 * MIB
        for _ in range(20):
            usmem.empty(2 * MIB, "u1").__dlpack__(stream=-1)
        with pytest.raises(OutOfMemoryError, match="cannot allocate 4.*CUDA out of") as raised:
            new(4 * MIB)
        assert isinstance(raised.value, usmem.USMAllocationError)
        pool.limit = MIB
        with pytest.raises(usmem.USMAllocationError, match="the pool's limit"):
            new(2 * MIB)
        assert (pool.stats().in_use, pool.stats().reserved, allocator.live) == (0, 0, {})
    """)


def test_a_host_that_runs_ahead_holds_a_bounded_amount(passes):
    passes("""
        budget = pool.budget
        borrow_from_torch()
        allocator.limit, queue = 1 << 40, usmem.Queue("cuda")
        for _ in range(40):
            usmem.empty(100 * MIB, "u1", queue=queue).__dlpack__(stream=-1)
            assert allocator.allocated() <= budget + 200 * MIB
    """)


def test_a_graph_keeps_borrowed_blocks_but_for_those_of_its_own_pool(passes):
    passes("""
        borrow_from_torch()
        x, out, graph = new(512, 4), new(512), Graph()
        with graph.capture():
            usmem.copy(out, x.to_device(graph.stream).copy())
            assert len(allocator.live) == 2
            # PyTorch must call the driver for this, on another thread.
            thread = threading.Thread(target=new)
            thread.start(), thread.join()
            assert usmem._usmem._Loan(graph.stream, 256, False).pointer
        del x
        graph.replay()
        assert (usmem.asnumpy(out) == 4).all()
        pool.trim()
        assert len(allocator.live) == 2
        graph.destroy()
        eventually(lambda: len(allocator.live) == 1)
    """)


def test_the_memory_fraction_is_the_pools_limit(passes):
    script = """
        total = usmem.Device("cuda").global_mem_size
        use_for_torch()
        assert (pool.limit, usmem.pool("cuda:1").limit) == (total // 2, total // 2)
        set_fraction = c.CFUNCTYPE(None, c.c_double, c.c_int)(given_hooks["memory_fraction"])
        set_fraction(0.25, 1)
        set_fraction(1.0, 0)
        assert (pool.limit, usmem.pool("cuda:1").limit) == (None, total // 4)
        with pytest.raises(RuntimeError, match="only one of the two"):
            borrow_from_torch()
    """
    passes(script, PYTORCH_CUDA_ALLOC_CONF="max_split_size_mb:64, per_process_memory_fraction:0.5")


def test_a_pytorch_that_keeps_the_fraction_to_itself_gets_a_warning(passes):
    passes("""
        del hooks.set_memory_fraction_fn
        with pytest.warns(RuntimeWarning, match="set_per_process_memory_fraction"):
            use_for_torch()
    """)


def test_without_cuda_borrowing_says_why(passes):
    passes("""
        torch.version.cuda, torch.__version__ = None, "2.0"
        with pytest.raises(usmem.UnsupportedError, match="2.0 was built without CUDA"):
            borrow_from_torch()
        assert new(2, 1).tolist() == [1, 1] and not allocator.live
    """)

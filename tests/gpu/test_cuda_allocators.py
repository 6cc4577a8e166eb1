"""Other libraries allocating from our pool. An allocator is set for good, so each has a process."""

import textwrap

from cuda_tools import need, needs_cuda, run_script

pytestmark = needs_cuda

PRELUDE = """
import gc, numpy as np, pytest, usmem
from cuda_tools import MIB, delay, is_busy
from usmem import allocators
pool = usmem.pool("cuda")
"""


def run(script):
    run_script(PRELUDE + textwrap.dedent(script))


def test_a_profile_names_the_lines_that_called_torch_and_cupy():
    need("torch", "cupy")
    run("""
        import cupy, torch
        allocators.use_for_torch()
        allocators.use_for_cupy()
        def with_torch():
            return torch.ones(MIB, device="cuda")
        def with_cupy():
            return cupy.empty(MIB, "int8")
        with usmem.profile() as profile:
            kept = with_torch(), with_cupy()
        rows = profile.report["memory"]["never_freed"]
        assert [(row["site"]["function"], row["bytes"]) for row in rows] == [
            ("with_torch", 4 * MIB), ("with_cupy", MIB)
        ], rows
    """)


def test_torch():
    need("torch")
    run("""
        import torch
        allocators.use_for_torch()
        allocators.use_for_torch()
        ones = torch.ones(MIB, device="cuda")
        assert pool.stats().in_use == 4 * MIB
        assert torch.empty(0, device="cuda").numel() == 0

        layer = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.Linear(6, 2)).double()
        batch = torch.randn(2, 3, 8, 8, dtype=torch.float64)
        layer(batch).sum().backward()
        expected = layer[0].weight.grad.clone()
        layer.zero_grad()
        layer.cuda()(batch.cuda()).sum().backward()
        torch.testing.assert_close(layer[0].weight.grad.cpu(), expected)

        side, other = torch.cuda.Stream(), torch.cuda.Stream()
        for value in (1, 2, 3):
            # A block that is freed under its own stream's work goes to that stream only.
            with torch.cuda.stream(side):
                source = torch.full((MIB,), value, device="cuda")
                result, address = torch.empty_like(source), source.data_ptr()
                delay(side.cuda_stream)
                result.copy_(source)
                del source
            with torch.cuda.stream(other):
                rivals = [torch.full((MIB,), 9, device="cuda") for _ in range(4)]
            with torch.cuda.stream(side):
                again = [torch.empty_like(result) for _ in range(4)]
            assert value == 1 or address in [tensor.data_ptr() for tensor in again]
            del again
            torch.cuda.synchronize()
            assert result.unique().tolist() == [value]

            source = torch.full((MIB,), value + 10, device="cuda")
            torch.cuda.synchronize()
            with torch.cuda.stream(side):
                delay(side.cuda_stream)
                result.copy_(source)
            source[5:].record_stream(side)
            del source
            rivals = [torch.full((MIB,), 9, device="cuda") for _ in range(4)]
            torch.cuda.synchronize()
            assert result.unique().tolist() == [value + 10]

        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            ones += 1
            with pytest.raises(RuntimeError, match="during CUDA graph capture"):
                ones + 1
        graph.replay()
        assert ones[0].item() == 2

        torch.empty(512 * MIB, dtype=torch.uint8, device="cuda")
        reserved = pool.stats().reserved
        torch.cuda.empty_cache()
        assert pool.stats().reserved <= reserved - 512 * MIB
    """)


def test_torch_and_cupy_alternate_under_one_limit():
    need("torch", "cupy")
    run("""
        import cupy, torch
        allocators.use_for_torch()
        allocators.use_for_cupy()
        size = 1024 * MIB
        pool.limit = size + size // 4  # a cache for each would need twice the size
        theirs, ours = torch.cuda.Stream(), cupy.cuda.Stream(non_blocking=True)
        tensors, arrays = [], []
        for turn in range(3):
            with torch.cuda.stream(theirs):
                big = torch.full((size,), turn, dtype=torch.uint8, device="cuda")
                delay(theirs.cuda_stream)
                tensors.append(big[:: size // 8].clone())
                del big
            with ours:
                big = cupy.full(size, 10 + turn, cupy.uint8)
                delay(ours.ptr)
                arrays.append(big[:: size // 8].copy())
                del big
        torch.cuda.synchronize()
        assert [set(t.tolist()) for t in tensors] == [{0}, {1}, {2}]
        assert [set(a.tolist()) for a in arrays] == [{10}, {11}, {12}]
        assert size <= pool.stats().peak <= pool.stats().reserved <= pool.limit
        assert cupy.get_default_memory_pool().total_bytes() == 0

        held = cupy.empty(size, cupy.uint8)
        with pytest.raises(RuntimeError, match="the pool's limit"):
            torch.empty(size, dtype=torch.uint8, device="cuda")
        with pytest.raises(MemoryError, match="the pool's limit"):
            cupy.empty(size, cupy.uint8)
    """)


def test_cupy():
    need("cupy")
    run("""
        import cupy
        with allocators.use_for_cupy():
            kept = cupy.arange(MIB, dtype=cupy.int32)
            assert pool.stats().in_use == 4 * MIB
            assert cupy.empty(0).size == 0
            assert (cupy.sort(kept[::-1]) == kept).all()

            other = cupy.cuda.Stream(non_blocking=True)
            streams = [cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream.ptds]
            for value, stream in enumerate(streams * 2):
                with stream:
                    source = cupy.full(MIB, value)
                    result = cupy.empty_like(source)
                    delay(stream.ptr)
                    result[...] = source
                    del source
                with other:
                    rivals = [cupy.full(MIB, 9) for _ in range(4)]
                cupy.cuda.Device().synchronize()
                assert (result == value).all()

            kept += 0
            with cupy.cuda.Stream(non_blocking=True) as stream:
                stream.begin_capture()
                kept += 1
                with pytest.raises(usmem.UnsupportedError, match="during CUDA graph capture"):
                    cupy.empty(4)
                stream.end_capture().launch(stream)
                stream.synchronize()
            del result, rivals
        mine = cupy.empty(MIB)
        assert pool.stats().in_use == 4 * MIB
        assert kept[7] == 8
    """)


def test_numba():
    need("numba")
    run("""
        from numba import cuda
        allocators.use_for_numba()

        stream, values = cuda.stream(), np.arange(MIB, dtype=np.int32)
        for _ in range(2):
            source, result = cuda.to_device(values), cuda.device_array_like(values)
            assert pool.stats().in_use == 8 * MIB
            delay(stream.__cuda_stream__()[1])
            result.copy_to_device(source, stream=stream)
            del source
            gc.collect()
            queue = usmem.Queue("cuda")
            rivals = [usmem.zeros(MIB, "int32", queue=queue) for _ in range(4)]
            stream.synchronize()
            part = result[5:]
            del result, rivals
            assert (part.copy_to_host() == values[5:]).all()
            del part
            gc.collect()
            assert pool.stats().in_use == 0
        assert cuda.pinned_array(4).size == 4
        assert cuda.current_context().get_memory_info().free > 0
    """)


def test_it_is_too_late_once_the_library_has_used_cuda():
    need("torch", "numba")
    run("""
        import torch
        from numba import cuda
        torch.ones(1, device="cuda"), cuda.device_array(1)
        for install in (allocators.use_for_torch, allocators.use_for_numba):
            with pytest.raises(RuntimeError, match="before its first use of CUDA"):
                install()
    """)


def test_numpy_arrays_are_pinned_and_survive_a_fork():
    run("""
        import ctypes, os
        from cuda_tools import call, enter_primary_context
        allocators.use_for_numpy("cuda")
        values = np.arange(MIB)
        enter_primary_context()
        call("cuMemHostGetFlags", ctypes.byref(ctypes.c_uint()), values.ctypes.data)
        assert (usmem.asnumpy(usmem.asarray(values, queue="cuda")) == values).all()
        if os.fork() == 0:
            os._exit(int(np.ones(MIB).sum() != MIB))
        assert os.wait()[1] == 0
    """)

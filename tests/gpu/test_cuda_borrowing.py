"""usmem allocating from PyTorch. That lasts for good, so each test has a process."""

import textwrap

import pytest
from cuda_tools import need, needs_cuda, run_script

pytestmark = needs_cuda

PRELUDE = """
import gc, time, numpy as np, pytest, torch, usmem
from cuda_tools import GIB, MIB, delay, handle_of
from usmem import allocators
allocated, pool, nn = torch.cuda.memory_allocated, usmem.pool("cuda"), torch.nn

def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)

def trainer():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 14 * 14, 1))
    optimiser = torch.optim.SGD(model.cuda().parameters(), lr=1e-3)
    def step(inputs):
        optimiser.zero_grad()
        loss = (model(inputs) - 1).square().mean()
        loss.backward()
        optimiser.step()
        return loss.detach()
    return step

def images(seed):
    return np.random.default_rng(seed).integers(0, 256, (4, 3, 16, 16), np.uint8)

def by_torch(raw):
    return raw.float() / 256

def by_usmem(raw):
    return torch.from_dlpack(usmem.asarray(raw).astype("float32", scale=1 / 256))

def losses(prepare, count=5):
    step = trainer()
    return [step(prepare(torch.from_numpy(images(n)).cuda())).item() for n in range(count)]
"""


def run(script, **variables):
    need("torch")
    run_script(PRELUDE + textwrap.dedent(script), **variables)


def test_reduce_overhead_trains_with_usmem_around_and_inside_the_graph():
    run(
        """
        allocators.borrow_from_torch()

        @torch.library.custom_op("usmem_test::turn", mutates_args=())
        def turn(x: torch.Tensor) -> torch.Tensor:
            turned = x.new_empty(x.shape[::-1])
            usmem.copy(turned, usmem.asarray(x.detach()).T.copy())
            return turned
        turn.register_fake(lambda x: x.new_empty(x.shape[::-1]))

        weights = torch.ones(4, device="cuda", requires_grad=True)
        def loss_of(x):
            return (turn(x + 1) * weights).sum()
        compiled = torch.compile(loss_of, mode="reduce-overhead")
        for seed in range(5):
            raw = torch.from_numpy(images(seed).reshape(4, -1)).cuda()
            torch.compiler.cudagraph_mark_step_begin()
            weights.grad = None
            compiled(by_usmem(raw)).backward()
            torch.testing.assert_close(weights.grad, (by_torch(raw) + 1).sum(1))
        assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]
        assert any(any(part["segment_pool_id"]) for part in torch.cuda.memory_snapshot())
    """,
        TORCHINDUCTOR_COMPILE_THREADS="1",
    )


@pytest.mark.parametrize("settings", ["", "expandable_segments:True", "backend:cudaMallocAsync"])
def test_statistics_benchmarking_and_the_fraction_cover_our_blocks(settings):
    script = """
        earlier = usmem.full(MIB, 7, "u1", queue="cuda")
        usmem.empty(GIB, "u1", queue="cuda")
        allocators.borrow_from_torch()
        allocators.borrow_from_torch()
        assert pool.stats().reserved < GIB and (usmem.asnumpy(earlier) == 7).all()
        with pytest.raises(RuntimeError, match="only one of the two"):
            allocators.use_for_torch()
        for queue in ("cuda", usmem.Queue("cuda"), torch.cuda.Stream()):
            before = allocated()
            x = usmem.full(8 * MIB, 3, "u1", queue=queue)
            assert allocated() == before + 8 * MIB and (usmem.asnumpy(x) == 3).all()
            del x
            assert allocated() == before

        # Set first: without it, benchmarking under cudaMallocAsync takes the whole card.
        total = torch.cuda.get_device_properties(0).total_memory
        torch.cuda.set_per_process_memory_fraction(GIB / total)
        torch.backends.cudnn.benchmark = True
        np.testing.assert_allclose(losses(by_usmem), losses(by_torch), rtol=1e-2)
        eventually(lambda: pool.stats().in_use == MIB)

        torch.cuda.empty_cache()
        held = usmem.empty(600 * MIB, "u1", queue="cuda")
        with pytest.raises(torch.OutOfMemoryError):
            torch.empty(600 * MIB, dtype=torch.uint8, device="cuda")
        with pytest.raises(torch.OutOfMemoryError, match="600.0 MiB.*PyTorch") as raised:
            usmem.empty(600 * MIB, "u1", queue="cuda")
        assert isinstance(raised.value, usmem.USMAllocationError)
        del held, raised
        torch.empty(600 * MIB, dtype=torch.uint8, device="cuda")
        assert np.isfinite(losses(by_usmem)).all()
        alive_at_exit = by_usmem(torch.ones(9, device="cuda")), usmem.empty(9, queue="cuda")
    """
    run(script, PYTORCH_CUDA_ALLOC_CONF=settings)


def test_a_whole_training_step_is_captured():
    run("""
        allocators.borrow_from_torch()
        expected, step = losses(by_torch, 6), trainer()
        pinned = torch.from_numpy(images(0)).pin_memory()
        raw, side, graph = pinned.cuda(), torch.cuda.Stream(), torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            found = [step(by_usmem(raw)).item()]
        with torch.cuda.graph(graph):
            usmem.copy(raw, pinned)
            loss = step(by_usmem(raw))
        for n in range(1, 6):
            pinned.copy_(torch.from_numpy(images(n)))
            graph.replay()
            found.append(loss.item())
        np.testing.assert_allclose(found, expected, rtol=1e-2)
    """)


def test_a_block_is_not_reused_under_work_on_another_queue():
    run("""
        allocators.borrow_from_torch()
        other, side = usmem.Queue("cuda"), torch.cuda.Stream()
        result = torch.zeros(MIB, dtype=torch.int32, device="cuda")
        def overwrite_free_blocks():
            rivals = [torch.full_like(result, 9) for _ in range(4)]
            torch.cuda.synchronize()
            return result.unique().tolist()
        overwrite_free_blocks()
        before = allocated()

        source = usmem.full(MIB, 1, "i4", queue="cuda")
        delay(handle_of(other), 0.2)
        usmem.copy_async(result, source, queue=other)
        del source
        assert overwrite_free_blocks() == [1]

        # PyTorch does not say that it uses this stream.
        source = torch.from_dlpack(usmem.full(MIB, 2, "i4", queue="cuda"))
        with torch.cuda.stream(side):
            delay(side.cuda_stream, 0.2)
            result.copy_(source)
        del source
        assert overwrite_free_blocks() == [2]
        pool.trim()
        assert allocated() == before

        # The other way round: PyTorch frees a block under its own queued work.
        source = torch.full_like(result, 3)
        delay(1, 0.2)
        result.copy_(source)
        address = source.data_ptr()
        del source
        taken = [usmem.empty(MIB, "i4", queue="cuda") for _ in range(6)]
        for x in taken:
            other.memset(x.usm_data, 0, x.nbytes)
        assert address in [x._pointer for x in taken] and overwrite_free_blocks() == [3]
    """)


def test_cupy_and_numba_allocate_from_torch_too():
    need("cupy", "numba")
    run("""
        import cupy
        from numba import cuda
        allocators.use_for_numba()
        allocators.use_for_cupy()
        allocators.borrow_from_torch()
        x = cupy.arange(MIB, dtype="i4")
        y = cuda.to_device(np.arange(MIB, dtype="i4"))
        assert allocated() == 8 * MIB
        assert (cupy.asarray(y) == x).all()

        with cupy.cuda.Stream(non_blocking=True) as stream:
            x[...] = (x + 1) * 2
            stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
            x[...] = (x + 1) * 2
            cupy.empty(256 * MIB, "u1")
            graph = stream.end_capture()
            rivals = [cupy.zeros(MIB, "i4") for _ in range(4)]
            graph.launch(stream)
            assert int(x[5]) == 26 and not any(rival.any() for rival in rivals)
    """)


def test_use_for_torch_honours_the_memory_fraction_and_excludes_borrowing():
    script = """
        total = usmem.Device("cuda").global_mem_size
        allocators.use_for_torch()
        assert pool.limit == total // 2
        with pytest.raises(RuntimeError, match="only one of the two"):
            allocators.borrow_from_torch()
        torch.cuda.set_per_process_memory_fraction(GIB / total)
        held = torch.empty(600 * MIB, dtype=torch.uint8, device="cuda")
        with pytest.raises(RuntimeError, match="the pool's limit is 1"):
            torch.empty_like(held)
        torch.cuda.set_per_process_memory_fraction(1.0)
        torch.empty_like(held)
    """
    run(script, PYTORCH_CUDA_ALLOC_CONF="per_process_memory_fraction:0.5")

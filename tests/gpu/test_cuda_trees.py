"""Trees, `library=`, prefetching and a DataLoader on CUDA, with the other libraries' streams."""

import gc
import importlib
import os

import numpy as np
import pytest
from cuda_tools import MIB, delay, needs_cuda

import usmem

pytestmark = needs_cuda


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize(
    ("library", "name"), [("torch", "Tensor"), ("cupy", "ndarray"), ("jax", "Array")]
)
def test_each_library_holds_our_device_memory(library, name):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    module = pytest.importorskip(library)
    values = np.arange(24, dtype="float32").reshape(2, 3, 4)
    tree = [values, values.T, values[0, 0, 0, ...], values[:0], values > 3, values.astype("int8")]
    moved = usmem.to_device(tree, "cuda", dtype="float16", library=library)
    for found, expected in zip(moved, tree, strict=True):
        assert isinstance(found, getattr(module, name))
        assert (found.shape, found.tolist()) == (expected.shape, expected.tolist())
        assert found.__dlpack_device__() == (2, 0)
    gc.collect()
    held = usmem.pool("cuda").stats().in_use
    del moved[0]
    gc.collect()
    assert usmem.pool("cuda").stats().in_use < held
    for found, expected in zip(usmem.to_host(moved), tree[1:], strict=True):
        assert np.array_equal(found, expected)


def test_pinned_and_managed_results_reach_pytorch(torch):
    rows = [np.arange(4)] * 2
    pinned = usmem.stack(rows, queue="cuda", usm_type="host", library="torch")
    managed = usmem.stack(rows, queue="cuda", usm_type="shared", library="torch")
    assert pinned.is_cpu and pinned.is_pinned() and managed.is_cuda
    assert pinned.tolist() == managed.tolist() == [[0, 1, 2, 3]] * 2


def test_refusals_come_before_any_copy():
    pytest.importorskip("cupy")
    with pytest.raises(BufferError, match="NumPy cannot hold device memory of cuda"):
        usmem.to_device([], "cuda", library="numpy")
    with pytest.raises(TypeError, match="CuPy cannot hold float8_e5m2"):
        usmem.to_device([], "cuda", dtype="float8_e5m2", library="cupy")


def test_results_are_ready_for_a_side_stream_and_sources_are_waited_for(torch):
    state = {str(n): torch.randn(n * 1001) for n in range(200)}
    with torch.cuda.stream(side := torch.cuda.Stream()):
        delay(torch.cuda.default_stream().cuda_stream)
        moved = usmem.to_device(state, torch.device("cuda"), library="torch")
        doubled = {name: x * 2 for name, x in moved.items()}
        delay(side.cuda_stream)
        torch._foreach_add_(list(doubled.values()), 1)
        back = usmem.to_host(doubled, library="torch")
    assert all(torch.equal(back[name], x * 2 + 1) for name, x in state.items())


def test_a_model_takes_its_state_from_us_and_trains(torch):
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.BatchNorm1d(8))
    before = model[0].weight.detach().clone()
    model.load_state_dict(usmem.to_device(model.state_dict(), "cuda", library="torch"), assign=True)
    model(torch.randn(4, 8, device="cuda"))[0, 0].backward()
    with torch.no_grad():
        model[0].weight += 1
    assert np.array_equal(usmem.to_host(dict(model.named_parameters()))["0.weight"], before + 1)


@pytest.mark.parametrize("budget", [None, 0])
def test_a_prefetched_item_is_not_reused_while_a_slow_stream_reads_it(torch, budget):
    def source():
        buffer = np.empty(MIB, "int32")
        for index in range(30):
            buffer[:] = index
            yield buffer

    pool, sums = usmem.pool("cuda"), []
    usual = pool.budget
    pool.budget = usual if budget is None else budget
    try:
        with torch.cuda.stream(side := torch.cuda.Stream()):
            for item in usmem.prefetch_to_device(source(), "cuda", library="torch"):
                delay(side.cuda_stream, 0.005)
                sums.append(item.sum())
            assert torch.stack(sums).tolist() == [index * MIB for index in range(30)]
    finally:
        pool.budget = usual


def test_prefetching_does_not_wait_for_the_loops_stream(torch):
    batches = [np.full(4 * MIB, index, "uint8") for index in range(3)]
    list(usmem.prefetch_to_device(batches, "cuda", library="torch"))
    torch.cuda.synchronize()
    delay(torch.cuda.current_stream().cuda_stream, 0.7)
    items = list(usmem.prefetch_to_device(batches, "cuda", library="torch"))
    assert not torch.cuda.current_stream().query()
    assert [item.max().item() for item in items] == [0, 1, 2]


@pytest.mark.filterwarnings("ignore:.*fork.*")
@pytest.mark.parametrize(("workers", "pin_memory"), [(2, False), (2, True), (0, True)])
def test_forked_workers_feed_the_card_after_cuda_has_started(torch, workers, pin_memory):
    samples = importlib.import_module("loader_samples")
    usmem.to_device(np.ones(MIB), "cuda", library="torch")
    loader = samples.loader_of(samples.Samples(12), workers, pin_memory=pin_memory)
    assert next(iter(loader))["image"].is_pinned() == pin_memory
    for number, batch in enumerate(usmem.prefetch_to_device(loader, "cuda", library="torch")):
        assert batch["image"].is_cuda
        samples.assert_batch(batch, number)
    assert number == 11

"""take and put with PyTorch's and CuPy's arrays, pinned tables, and tables beyond 4 GiB."""

import numpy as np
import pytest
from cuda_tools import GIB, need_free, needs_cuda

import usmem
from usmem import _usmem

pytestmark = needs_cuda


@pytest.mark.parametrize("place", ["pageable", "pinned", "cuda"])
@pytest.mark.parametrize("width", [100, 2048])
def test_tensors_to_tensors(place, width):
    torch = pytest.importorskip("torch")
    table = torch.rand(5000, width, generator=torch.Generator().manual_seed(1))
    ids = torch.randint(-5000, 5000, (3, 3000), generator=torch.Generator().manual_seed(2))
    x = table.pin_memory() if place == "pinned" else table.cuda() if place == "cuda" else table
    for indices in (ids, ids.cuda().int().T):
        expected = table[indices.cpu()]
        found = usmem.take(x, indices, queue="cuda", library="torch")
        assert found.is_cuda and torch.equal(found.cpu(), expected)
        found = usmem.take(x, indices, queue="cuda", dtype=torch.bfloat16, library="torch")
        assert torch.equal(found.cpu(), expected.bfloat16())


def test_long_rows_that_another_library_pinned_need_no_staging():
    torch = pytest.importorskip("torch")
    device = usmem.Device("cuda")
    queue = usmem.Queue(usmem.Context([device]), device)
    table = torch.rand(300, 4096).pin_memory()
    found = usmem.take(table[:, 4:], [299, 0, 7], queue=queue)
    assert _usmem._staging_bytes(queue) == 0
    assert np.array_equal(usmem.asnumpy(found), table[[299, 0, 7], 4:].numpy())


@pytest.mark.parametrize("count", [10, 100_000])
def test_they_follow_a_busy_stream(count):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        table = torch.zeros(count, 8, device="cuda")
        ids = torch.full((count,), count, device="cuda")
        values = torch.rand(count, 8, device="cuda")
        torch.cuda._sleep(200_000_000)
        table.copy_(values)
        ids.copy_(torch.arange(count, device="cuda").flip(0))
        assert torch.equal(usmem.take(table, ids, library="torch"), values.flip(0))
        torch.cuda._sleep(200_000_000)
        values.neg_()
        usmem.put(table, ids, values)
        assert torch.equal(table, values.flip(0))


def test_the_last_of_millions_of_repeats_wins():
    cupy = pytest.importorskip("cupy")
    rng = np.random.default_rng(1)
    for rows in (1, 1000, 3_000_000):
        ids = rng.integers(0, rows, 4_000_000)
        table = cupy.full((rows, 4), -1, "int32")
        positions = cupy.arange(len(ids), dtype="int32")[:, None]
        usmem.put(table, cupy.asarray(ids), positions)
        expected = np.full(rows, -1, "int32")
        np.maximum.at(expected, ids, positions.get()[:, 0])
        assert (table.get() == expected[:, None]).all()


def test_a_table_beyond_four_gibibytes():
    need_free(6 * GIB)
    table = usmem.zeros(5 * GIB, "uint8", queue="cuda")
    ids = np.array([5 * GIB - 1, 1 << 32, (1 << 31) + 5, 0])
    table[ids] = [1, 2, 3, 4]
    assert [table[index].item() for index in ids] == [1, 2, 3, 4]
    assert table[ids - 5 * GIB].tolist() == [1, 2, 3, 4]
    halves = usmem.take(table.reshape((2, -1)), [-1, 0], axis=1, library="numpy", queue="builtin")
    assert halves.tolist() == [[0, 4], [1, 0]]

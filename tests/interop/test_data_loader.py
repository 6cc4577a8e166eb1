"""collate and prefetch_to_device under PyTorch's DataLoader, with real workers."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import usmem

torch = pytest.importorskip("torch")

from loader_samples import (  # noqa: E402
    BATCH,
    Samples,
    assert_batch,
    is_shared,
    loader_of,
    pixels,
    shared_descriptors,
    shared_ranges,
)

pytestmark = [
    pytest.mark.filterwarnings("ignore:This DataLoader will create"),
    pytest.mark.filterwarnings("ignore:.*fork.*"),
    pytest.mark.filterwarnings("ignore:Sparse invariant checks"),
]


def held():
    usmem.Queue("builtin").wait()  # which finishes the releases that waited for the GIL
    return len(shared_ranges()), shared_descriptors(), len(multiprocessing.active_children())


@pytest.fixture(autouse=True)
def nothing_is_left():
    gc.collect()
    before = held()
    yield
    assert held() == before


@pytest.fixture
def after_a_failure(monkeypatch):
    """A traceback holds the iterator, whose end then waits out PyTorch's interval."""
    monkeypatch.setattr(torch.utils.data._utils, "MP_STATUS_CHECK_INTERVAL", 0.2)
    yield
    deadline = time.monotonic() + 30
    while any(thread.name == "usmem-prefetch" for thread in threading.enumerate()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    gc.collect()
    for worker in multiprocessing.active_children():
        worker.join(30)


@pytest.mark.parametrize(
    ("workers", "method", "persistent"),
    [(0, None, False), (2, "fork", False), (2, "fork", True), (1, "spawn", True)],
)
def test_batches_arrive_whole_epoch_after_epoch(workers, method, persistent):
    image = pytest.importorskip("PIL.Image")
    loader = loader_of(Samples(9, image.fromarray), workers, method, persistent_workers=persistent)
    for stop in (9, 2, 9):
        for number, batch in enumerate(loader):
            assert_batch(batch, number)
            assert is_shared(batch["image"]) == (workers > 0)
            if number + 1 == stop:
                break
        assert number + 1 == stop


def test_a_spawned_worker_feeds_a_prefetched_loop_and_loads_no_driver():
    loader = loader_of(Samples(9), 1, "spawn")
    for number, batch in enumerate(usmem.prefetch_to_device(loader, "builtin", library="torch")):
        assert_batch(batch, number)
        if number == 0:
            libraries = Path(f"/proc/{int(batch['worker'][0])}/maps").read_text()
    assert number == 8
    assert "libusmem_runtime" in libraries
    assert "libOpenCL" not in libraries


def test_a_long_epoch_reuses_a_few_slots_though_its_labels_are_kept():
    addresses, labels, sizes = set(), [], set()
    for number, batch in enumerate(loader_of(Samples(200), 1)):
        addresses.add(batch["image"].data_ptr())
        labels.append(batch["extra"][1])
        if number % 20 == 1:
            worker = int(batch["worker"][0])
            sizes.add((*held(), shared_descriptors(worker), sum(map(len, shared_ranges(worker)))))
    assert len(addresses) <= 6
    assert len(sizes) <= 2
    del batch
    assert shared_ranges() == []
    assert torch.cat(labels).tolist() == list(range(200 * BATCH))


def test_a_batch_that_is_kept_is_never_overwritten():
    loader = loader_of(Samples(60), 1, persistent_workers=True)
    whole = list(loader)
    views = [batch["image"].numpy()[1:] for batch in loader]
    assert sum(1 for _ in loader) == 60
    assert shared_descriptors() < 12
    del loader
    for number, (batch, view) in enumerate(zip(whole, views, strict=True)):
        assert_batch(batch, number)
        assert np.array_equal(view, batch["image"][1:])


def test_memory_that_kept_batches_needed_goes_back():
    loader = loader_of(Samples(40), 1, persistent_workers=True)
    kept = list(loader)
    worker, most = int(kept[0]["worker"][0]), shared_descriptors()
    del kept
    for _ in range(3):
        assert sum(1 for _ in loader) == 40
    assert max(shared_descriptors(), shared_descriptors(worker)) < most - 1


def collate_and_rework(samples):
    image = usmem.collate(samples)["image"]
    image += 1
    if not hasattr(collate_and_rework, "first"):
        collate_and_rework.first = image
    # More views than a slot can be lent, and tensors that are not shared memory of ours.
    views = [image[:, row:] for row in range(1, 11)] if samples[0]["extra"][1] == BATCH else []
    others = image.float().requires_grad_(), image.to_sparse()
    return image.permute(0, 3, 1, 2), collate_and_rework.first.clone(), views, others


def test_a_collate_fn_may_go_on_working_with_the_batch():
    first = np.stack([pixels(index) for index in range(BATCH)]) + 1
    loader = loader_of(Samples(12), 1, collate=collate_and_rework)
    for number, (planes, kept_by_worker, views, (floats, sparse)) in enumerate(loader):
        expected = np.stack([pixels(number * BATCH + index) for index in range(BATCH)]) + 1
        assert is_shared(planes)
        assert np.array_equal(planes.permute(0, 2, 3, 1), expected)
        assert np.array_equal(kept_by_worker, first)
        assert all(np.array_equal(view, expected[:, row + 1 :]) for row, view in enumerate(views))
        assert np.array_equal(floats.detach(), expected)
        assert np.array_equal(sparse.to_dense(), expected)


def test_a_forked_child_does_not_give_its_parents_batch_back():
    batches = iter(loader_of(Samples(12), 1))
    kept = [next(batches)]
    child = multiprocessing.get_context("fork").Process(target=lambda: (kept.clear(), held()))
    child.start()
    child.join()
    assert sum(1 for _ in batches) == 11
    assert_batch(kept[0], 0)


def test_a_workers_error_reaches_the_parent(after_a_failure):
    samples = [pixels(0)] * (2 * BATCH - 1) + [pixels(0, side=2)]
    batches = iter(loader_of(samples, 1))
    next(batches)
    with pytest.raises(ValueError, match=r"samples\[3\] has shape \(2, 2, 3\)"):
        next(batches)


@pytest.mark.parametrize("prefetched", [False, True])
def test_a_killed_worker_raises_and_leaves_kept_batches_whole(after_a_failure, prefetched):
    batches = iter(loader_of(Samples(10_000), 2))
    if prefetched:
        batches = usmem.prefetch_to_device(batches, "builtin", library="torch")
    kept = next(batches)

    def kill_and_go_on():
        os.kill(int(kept["worker"][0]), signal.SIGKILL)
        for _ in batches:
            pass

    with pytest.raises(RuntimeError, match="DataLoader worker"):
        kill_and_go_on()
    assert_batch(kept, 0)


def test_leaving_a_prefetched_loop_ends_the_workers():
    for batch in usmem.prefetch_to_device(
        loader_of(Samples(10_000), 2), "builtin", library="torch"
    ):
        assert_batch(batch, 0)
        break
    assert multiprocessing.active_children() == []


def test_it_gives_what_default_collate_gives():
    samples = [[torch.full((2,), n).half(), pixels(n), n, n / 3, n > 0] for n in range(3)]
    expected = torch.utils.data.default_collate(samples)
    for ours, theirs in zip(usmem.collate(samples), expected, strict=True):
        assert (ours.dtype, ours.tolist()) == (theirs.dtype, theirs.tolist())

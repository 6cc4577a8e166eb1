"""Checkpoints from a file to the GPU, and back."""

import functools
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import usmem
from usmem.bench import OURS, Bench, Row, Skip, extra_memory, optional_module
from usmem.bench import checkpoints as shared
from usmem.bench.models import MODELS, scaled
from usmem.bench.peers import cuda_modules

Loader = Callable[[Path], dict[str, Any]]

_ANY_PEER = "another loader"
# The first does not use the page cache, and the second keeps a file in it.
_ONLY_COLD, _ONLY_CACHED = "InstantTensor, direct", "InstantTensor, mapped"


def _peer_loaders(torch: Any) -> dict[str, Loader]:
    """Each gives tensors that own their memory on the current card."""
    loaders: dict[str, Loader] = {}
    card = f"cuda:{torch.cuda.current_device()}"

    def by_prefetch(path: Path) -> dict[str, Any]:
        with safetensors.safe_open(path, "pt", device=card) as file, file.prefetch() as tensors:
            return dict(iter(tensors))

    def by_instant(backend: Any, path: Path) -> dict[str, Any]:
        with instant.safe_open(str(path), "pt", card, backend=backend) as file:
            return dict(file.tensors())

    def by_fast(path: Path) -> dict[str, Any]:
        with fast.fastsafe_open(str(path), device=card, nogds=True) as file:
            return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118

    def by_streamer(path: Path) -> dict[str, Any]:
        with runai.SafetensorsStreamer() as streamer:
            streamer.stream_file(str(path))
            return {name: tensor.to(card) for name, tensor in streamer.get_tensors()}

    if safetensors := optional_module("safetensors.torch"):
        loaders["safetensors"] = functools.partial(safetensors.load_file, device=card)
        if hasattr(safetensors.safe_open, "prefetch"):
            loaders["safetensors, prefetch"] = by_prefetch
    if instant := optional_module("instanttensor"):
        loaders[_ONLY_COLD] = functools.partial(by_instant, None)
        buffered = instant.BackendPolicy.BUFFERED
        loaders["InstantTensor, buffered"] = functools.partial(by_instant, buffered)
        loaders[_ONLY_CACHED] = functools.partial(by_instant, instant.Backend.MMAP)
    if fast := optional_module("fastsafetensors"):
        loaders["fastsafetensors"] = by_fast
    if runai := optional_module("runai_model_streamer"):
        loaders["Run:ai"] = by_streamer
    return loaders


class _Checkpoints:
    def __init__(self, bench: Bench, folder: Path) -> None:
        self.bench, self.folder, self.queue = bench, folder, bench.gpu_queue()
        self.torch, _ = cuda_modules(self.queue)
        self.peers = _peer_loaders(self.torch) if self.torch else {}
        self.ours: Loader = functools.partial(
            usmem.load, queue=self.queue, library="torch" if self.torch else None
        )

    def write(self, model: str) -> None:
        self.path = self.folder / f"{model}.safetensors"
        self.tensors = shared.random_tensors(self.bench, scaled(MODELS[model](), self.bench.scale))
        usmem.save(self.path, self.tensors, sync=False)

    def _seconds(self, call: Callable[[], object]) -> float:
        start = time.perf_counter()
        result = call()
        if self.torch:
            self.torch.cuda.synchronize()
        elapsed = time.perf_counter() - start
        del result
        return elapsed

    def _drop_failing_peers(self, row: Row) -> None:
        """This also starts each, so that no later call pays for that."""
        for name, load in list(self.peers.items()):
            try:
                row.check(shared.same_tensors(load(self.path), self.tensors))
            except Exception as error:
                row.note += f"{name} failed: {type(error).__name__}: {error}. "
                del self.peers[name]

    def _race(self, row: Row, sample: Callable[[Loader], float], rounds: int, cold: bool) -> None:
        """Each peer runs once. Those that may be the best then take turns with us."""
        loaders = {OURS: self.ours, **self.peers}
        loaders.pop(_ONLY_CACHED if cold else _ONLY_COLD, None)
        first = {name: sample(load) for name, load in loaders.items()}
        ranked = sorted(first.keys() - {OURS}, key=first.__getitem__)
        # From the cache, a first run also pays for the growth of a pool.
        close = ranked[:1] if cold else [n for n in ranked if first[n] < 4 * first[ranked[0]]]
        taken = {name: [first[name]] if cold else [] for name in [OURS, *close]}
        for _ in range(rounds):
            for name, samples in taken.items():
                samples.append(sample(loaders[name]))
        row.times(first | {name: statistics.median(samples) for name, samples in taken.items()})

    def _judge(self, row: Row, at_least: float) -> None:
        row.check(shared.same_tensors(self.ours(self.path), self.tensors))
        row.faster_than(list(self.peers) or _ANY_PEER, at_least=at_least)

    def load_cached(self, row: Row, at_least: float, is_first: bool = False) -> None:
        if is_first:
            self._drop_failing_peers(row)
        rounds = 9 if is_first else 3
        self._race(row, lambda load: self._seconds(lambda: load(self.path)), rounds, cold=False)
        self._judge(row, at_least)

    def load_evicted(self, row: Row) -> None:
        def sample(load: Loader) -> float:
            for _ in range(2):
                shared.evict(self.path)
                before = shared.bytes_from_disk()
                seconds = self._seconds(lambda: load(self.path))
                if shared.bytes_from_disk() - before > 0.95 * self.path.stat().st_size:
                    return seconds
                # A loader that still maps the file keeps it in the cache, but not a new one.
                usmem.save(self.path, self.tensors)
            raise Skip("the file stays in the page cache")

        usmem.save(self.path, self.tensors)  # an earlier row's loader may still map the old file
        shared.require_disk(self.path)
        self._race(row, sample, 0 if self.bench.quick else 2, cold=True)
        self._judge(row, 0.95)

    def save(self, row: Row) -> None:
        tensors, path = self.ours(self.path), self.folder / "saved.safetensors"

        def sample(save: Callable[[], object]) -> float:
            path.unlink(missing_ok=True)
            return self._seconds(save)

        seconds = {}
        if self.torch and (safetensors := optional_module("safetensors.torch")):
            seconds["safetensors"] = sample(lambda: safetensors.save_file(tensors, path))
        ours = [sample(lambda: usmem.save(path, tensors, sync=False)) for _ in range(3)]
        row.times({OURS: statistics.median(ours), **seconds})
        row.check(shared.same_tensors(self.ours(path), self.tensors))
        path.unlink()
        row.faster_than("safetensors", at_least=2)


def _run_in(bench: Bench, folder: Path) -> None:
    work = _Checkpoints(bench, folder)
    work.write("ResNet-50")
    with bench.row("load ResNet-50 from the page cache") as row:
        work.load_cached(row, at_least=3, is_first=True)
    work.write("1B")
    with bench.row("load a 1B model from the page cache") as row:
        work.load_cached(row, at_least=1.5)
    with bench.row("save it with sync=False") as row:
        work.save(row)
    with bench.row("host memory for loading it") as row:
        shared.record_extra_memory(row, extra_memory(lambda: work.ours(work.path)))
    with bench.row("host memory for saving it") as row:
        shared.memory_of_saving(row, folder / "saved.safetensors", work.ours(work.path))
    with bench.row("load it, evicted from the cache") as row:
        work.load_evicted(row)
    shared.scaling_rows(bench, folder, work.queue)
    shared.slice_rows(bench, folder, work.queue)


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory(prefix="usmem-bench-") as folder:
        _run_in(bench, Path(folder))

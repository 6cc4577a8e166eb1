"""Models' states to the GPU and back, and a prefetched loop, as whole jobs."""

import collections
import functools
import math
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

import usmem
from usmem.bench import MIB, OURS, Bench, Row, Skip, size_text
from usmem.bench.models import MODELS, Shapes, nbytes_of, scaled
from usmem.bench.peers import Call, cuda_modules

if TYPE_CHECKING:
    from usmem.typing import Library

_PLAIN, _NON_BLOCKING, _PACKED = "PyTorch", "PyTorch, non_blocking", "PyTorch, packed and pinned"
_PINNED, _COMPUTE, _UPLOADS = "pinned", "compute alone", "its uploads alone"
_STEPS, _STEP_SECONDS = 10, 6e-3

State = dict[str, Any]


class _States:
    """Without PyTorch on the device, the states are usmem's arrays, and have no peer."""

    def __init__(self, bench: Bench) -> None:
        self.bench, self.queue = bench, bench.gpu_queue()
        self.torch, _ = cuda_modules(self.queue)
        self.library: Library | None = "torch" if self.torch else None

    def on_host(self, shapes: Shapes) -> State:
        """Random bits, each tensor in an allocation of its own."""
        random = self.bench.random_bytes(sum(nbytes_of(*entry) for entry in shapes.values()))
        state: State = collections.OrderedDict()
        for name, (shape, dtype) in shapes.items():
            size = nbytes_of(shape, dtype)
            array = usmem.Array(shape, dtype, buffer=usmem.asarray(random[:size].copy()))
            state[name] = self.torch.from_dlpack(array) if self.torch else array
            random = random[size:]
        return state

    def up(self, state: State) -> Any:
        return usmem.to_device(state, self.queue, library=self.library)

    def down(self, state: State) -> Any:
        return usmem.to_host(state, library=self.library)

    def are_equal(self, found: State, expected: State) -> bool:
        def bits(x: Any) -> Any:
            if self.torch:
                return x.reshape(-1).view(self.torch.uint8).cuda()
            return np.frombuffer(usmem.asnumpy(x).tobytes(), np.uint8)

        equal = self.torch.equal if self.torch else np.array_equal
        return list(found) == list(expected) and all(
            (x.shape, x.dtype) == (y.shape, y.dtype) and equal(bits(x), bits(y))
            for x, y in zip(found.values(), expected.values(), strict=True)
        )

    def pinned_copy(self, nbytes: int, upload: bool) -> Call:
        """As many bytes, from or to one pinned buffer in a few long copies."""
        if not self.queue.device.has_aspect_usm_host_allocations:
            raise Skip("the device has no pinned memory")
        pieces = math.ceil(nbytes / (256 * MIB))
        pinned, device = (
            usmem.zeros(nbytes // pieces, "uint8", usm_type=kind, queue=self.queue)
            for kind in ("host", "device")
        )
        usmem.copy(pinned, self.bench.random_bytes(pinned.size))
        usmem.copy(device, pinned)
        dst, src = (device, pinned) if upload else (pinned, device)
        return lambda: [usmem.copy_async(dst, src) for _ in range(pieces)][-1].wait()

    def peers(self, state: State, upload: bool) -> dict[str, Call]:
        if not self.torch:
            return {}
        torch, place, wait = self.torch, "cuda" if upload else "cpu", self.torch.cuda.synchronize
        tensors = list(state.values())
        sizes = [-(-x.nbytes // 256) * 256 for x in tensors]

        def packed_buffer(**where: object) -> tuple[Any, list[Any]]:
            whole = torch.empty(sum(sizes), dtype=torch.uint8, **where)
            parts = zip(whole.split(sizes), tensors, strict=True)
            return whole, [part[: x.nbytes].view(x.dtype).view(x.shape) for part, x in parts]

        pinned, card = packed_buffer(pin_memory=True), packed_buffer(device="cuda")
        (near, near_parts), (far, far_parts) = (pinned, card) if upload else (card, pinned)
        # _foreach_copy_ is one launch only for a list of one type.
        groups = [
            [index for index, x in enumerate(tensors) if x.dtype == dtype]
            for dtype in {x.dtype for x in tensors}
        ]

        def copy_all(dsts: list[Any], srcs: list[Any]) -> None:
            for group in groups:
                torch._foreach_copy_([dsts[i] for i in group], [srcs[i] for i in group])

        def packed() -> State:
            copy_all(near_parts, tensors)
            far.copy_(near, non_blocking=upload)
            results = [torch.empty_like(part, device=place, pin_memory=False) for part in far_parts]
            copy_all(results, far_parts)
            return dict(zip(state, results, strict=True))

        def each(**how: bool) -> State:
            return {name: x.to(place, **how) for name, x in state.items()}

        return {
            _PLAIN: lambda: (each(), wait()),
            _NON_BLOCKING: lambda: (each(non_blocking=True), wait()),
            _PACKED: lambda: (packed(), wait()),
        }

    def measure(self, row: Row, host: State, upload: bool, with_peers: bool) -> None:
        source = host if upload else self.up(host)
        ours = functools.partial(self.up if upload else self.down, source)
        nbytes = sum(x.nbytes for x in host.values())
        calls: dict[str, Call] = {OURS: ours, _PINNED: self.pinned_copy(nbytes, upload)}
        seconds = self.bench.time_calls(calls)
        # Apart, since each side's threads spin for a while after their work.
        row.times(seconds | self.bench.time_calls(self.peers(source, upload) if with_peers else {}))
        row.check(self.are_equal(ours(), host))

    def measure_first_download(self, row: Row, host: State) -> None:
        source, pool = self.up(host), usmem.pool("builtin", "host")
        nbytes = sum(x.nbytes for x in host.values())
        pinned = self.pinned_copy(nbytes, upload=False)

        def seconds_with_empty_pool() -> float:
            pool.trim()
            start = time.perf_counter()
            result = self.down(source)
            seconds = time.perf_counter() - start
            del result
            return seconds

        ours = self.bench.medians({OURS: seconds_with_empty_pool})
        row.times(ours | self.bench.time_calls({_PINNED: pinned}))
        row.check(self.are_equal(self.down(source), host))

    def measure_growth(self, row: Row) -> None:
        leaves = max(10, round(2000 * self.bench.scale))
        few, many = (
            self.on_host({str(index): ((256,), "float32") for index in range(count)})
            for count in (leaves, 10 * leaves)
        )
        calls = {OURS: lambda: self.up(many), "a tenth": lambda: self.up(few)}
        row.times(self.bench.time_calls(calls))
        row.check(self.are_equal(self.up(few), few))


class _Loop:
    """Each step is some matrix products, and then a checksum of the batch."""

    def __init__(self, torch: Any) -> None:
        self.torch, self.products = torch, 20
        self.matrix = torch.randn(4096, 4096, dtype=torch.bfloat16, device="cuda")
        self.product = torch.empty_like(self.matrix)

    def step(self, batch: Any) -> Any:
        for _ in range(self.products):
            self.torch.mm(self.matrix, self.matrix, out=self.product)
        return batch.sum()

    def over(self, batches: Iterable[Any]) -> Any:
        return self.torch.stack([self.step(batch) for batch in batches]).tolist()


def _measure_loop(row: Row, states: _States, nbytes: int) -> None:
    torch, bench, queue = states.torch, states.bench, states.queue
    if not torch:
        raise Skip("the computation needs PyTorch on this device")
    batches = torch.from_numpy(bench.random_bytes(_STEPS * nbytes).view(np.int64)).chunk(_STEPS)
    resident, loop = [batch.cuda() for batch in batches], _Loop(torch)
    calls: dict[str, Call] = {
        OURS: lambda: loop.over(usmem.prefetch_to_device(batches, queue, library="torch")),
        _COMPUTE: lambda: loop.over(resident),
        # On a host where these take longer than the compute, they set the pace.
        _UPLOADS: lambda: [states.up({"": batch})[""].shape for batch in batches],
    }
    # In turn with the others, as it is measured, since the card's clock follows its load.
    wanted = _STEPS * _STEP_SECONDS * min(bench.scale, 1)
    for _ in range(2):
        loop.products = max(1, round(loop.products * wanted / bench.time_calls(calls)[_COMPUTE]))
    seconds = bench.time_calls(calls)
    row.times(seconds | bench.time_calls({_PLAIN: lambda: loop.over(x.cuda() for x in batches)}))
    row.check(calls[OURS]() == calls[_COMPUTE]())


def run(bench: Bench) -> None:
    states = _States(bench)
    for model, directions in (
        ("ResNet-50", {"up": 4, "down": 3}),
        ("EfficientNet-B4", {"up": 4}),
        ("1B", {"up": 0.8, "down": 0.4}),
    ):
        host, is_large = states.on_host(scaled(MODELS[model](), bench.scale)), model == "1B"
        size = f"{len(host)} tensors, {size_text(sum(x.nbytes for x in host.values()))}"
        for direction, target in directions.items():
            with bench.row(f"{model} state {direction} ({size})") as row:
                states.measure(row, host, direction == "up", with_peers=not is_large)
                row.faster_than(_PINNED, at_least=target if is_large else None)
                if not is_large:
                    row.faster_than(_PLAIN, at_least=target)
                    row.faster_than((_NON_BLOCKING, _PACKED), at_least=target)
    with bench.row("1B state down, into pages that are new to the process") as row:
        states.measure_first_download(row, host)
        row.faster_than(_PINNED, at_least=0.4)
    del host
    with bench.row("ten times the leaves, of 1 KiB each") as row:
        states.measure_growth(row)
        row.costs("a tenth", at_most=12)
    nbytes = bench.size(256 * MIB)
    with bench.row(f"{_STEPS} steps of compute, each on a new {size_text(nbytes)} batch") as row:
        _measure_loop(row, states, nbytes)
        row.costs(_COMPUTE, at_most=1.12)
        row.costs(_UPLOADS)
        row.faster_than(_PLAIN)

"""The process in which the group gpu-pool times its steps: DEVICE_ORDINAL SCALE."""

import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import usmem
from usmem.bench import OURS

_STEPS = 8  # with no wait between them, so that anything which stalls the host shows
_ROUNDS = 11


def time_steps(ordinal: int, scale: float) -> dict[str, float]:
    """Seconds for a step that casts its images and copies its labels, by each library."""
    torch = importlib.import_module("torch")
    nn = torch.nn
    usmem.allocators.borrow_from_torch()
    torch.cuda.set_device(ordinal)
    torch.manual_seed(0)
    layers = []
    for narrow, wide in ((3, 64), (64, 128), (128, 256), (256, 512)):
        for inputs, stride in ((narrow, 2), (wide, 1)):
            layers += [nn.Conv2d(inputs, wide, 3, stride, 1), nn.BatchNorm2d(wide), nn.ReLU()]
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 10)).cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    count = max(2, round(64 * scale))
    images = torch.randint(0, 256, (count, 3, 224, 224), dtype=torch.uint8, device="cuda")
    labels = torch.randint(0, 10, (count,), device="cuda")

    queue = usmem.Queue(torch.cuda.current_stream())

    def by_usmem() -> tuple[Any, Any]:
        cast = usmem.empty(images.shape, "float32", queue=queue)
        copied = usmem.empty(count, "int64", queue=queue)
        usmem.copy_async(cast, images, casting="safe")
        usmem.copy_async(copied, labels)
        return torch.from_dlpack(cast), torch.from_dlpack(copied)

    def by_calls_that_wait() -> tuple[Any, Any]:
        cast, copied = usmem.asarray(images).astype("float32"), usmem.asarray(labels).copy()
        return torch.from_dlpack(cast), torch.from_dlpack(copied)

    def by_torch() -> tuple[Any, Any]:
        return images.float(), labels.clone()

    def sample(batch: Callable[[], tuple[Any, Any]]) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(_STEPS):
            inputs, targets = batch()
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(inputs), targets).backward()
            optimiser.step()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / _STEPS

    before = torch.cuda.memory_allocated()
    ours = by_usmem()
    if torch.cuda.memory_allocated() - before < ours[0].nbytes:
        sys.exit("the batch did not come from PyTorch's allocator")
    if not all(map(torch.equal, ours + by_calls_that_wait(), by_torch() * 2)):
        sys.exit("the result is wrong")
    batches = {OURS: by_usmem, "usmem, waited for": by_calls_that_wait, "PyTorch alone": by_torch}
    _, *rounds = ([sample(batch) for batch in batches.values()] for _ in range(_ROUNDS + 1))
    return dict(zip(batches, map(statistics.median, zip(*rounds, strict=True)), strict=True))


if __name__ == "__main__":
    print(json.dumps(time_steps(int(sys.argv[1]), float(sys.argv[2]))))

"""Datasets for a DataLoader, in a module that a spawned worker can import."""

import os
from pathlib import Path

import numpy as np
import torch

import usmem

BATCH = 4


def pixels(index, side=48):
    return np.random.default_rng(index).integers(0, 256, (side, side, 3), np.uint8)


class Samples:
    def __init__(self, batches, as_image=np.asarray):
        self.batches, self.as_image = batches, as_image

    def __len__(self):
        return self.batches * BATCH

    def __getitem__(self, index):
        return {
            "image": self.as_image(pixels(index)),
            "extra": (torch.full((2, 3), index).bfloat16().T, index, f"n{index}"),
            "worker": os.getpid(),
        }


def assert_batch(batch, number):
    indices = list(range(number * BATCH, (number + 1) * BATCH))
    image, (tensor, labels, names) = batch["image"], batch["extra"]
    assert type(image) is type(tensor) is type(labels) is torch.Tensor
    assert np.array_equal(image.cpu(), [pixels(index) for index in indices])
    assert (labels.tolist(), names) == (indices, [f"n{index}" for index in indices])
    expected = torch.tensor(indices).bfloat16().view(-1, 1, 1).expand(-1, 3, 2)
    assert torch.equal(tensor.cpu(), expected)


def loader_of(dataset, workers, method="fork", collate=usmem.collate, **options):
    if workers:
        options["multiprocessing_context"] = method
    return torch.utils.data.DataLoader(
        dataset, BATCH, num_workers=workers, collate_fn=collate, **options
    )


def shared_ranges(process="self"):
    lines = Path(f"/proc/{process}/maps").read_text().splitlines()
    bounds = [line.split()[0].split("-") for line in lines if "memfd:usmem" in line]
    return [range(int(start, 16), int(end, 16)) for start, end in bounds]


def is_shared(tensor):
    return any(tensor.data_ptr() in mapped for mapped in shared_ranges())


def shared_descriptors(process="self"):
    links = [os.path.realpath(path) for path in Path(f"/proc/{process}/fd").iterdir()]
    return sum("memfd:usmem" in link for link in links)

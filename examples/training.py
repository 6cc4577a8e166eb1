"""Trains a small network on a DataLoader whose batches reach the device ahead of the loop.

python examples/training.py [--device cuda] [--workers N] [--epochs N]
"""

import argparse
import sys

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

import usmem

SIDE, DIRECTIONS = 24, 4


class Stripes(Dataset[tuple[np.ndarray, int]]):
    """Noisy colour images of stripes, labelled with their direction."""

    def __init__(self, seeds: range) -> None:
        self.seeds = seeds

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, index: int) -> tuple[np.ndarray, int]:
        random = np.random.default_rng(self.seeds[index])
        label = int(random.integers(DIRECTIONS))
        angle = np.pi * label / DIRECTIONS
        rows, columns = np.indices((SIDE, SIDE))
        wave = np.sin(rows * np.sin(angle) + columns * np.cos(angle) + random.uniform(0, 2 * np.pi))
        pixels = 128 + wave[..., None] * random.uniform(20, 60, 3)
        pixels += random.normal(0, 30, pixels.shape)
        return pixels.clip(0, 255).astype(np.uint8), label


def make_network() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(3, 16, 5, stride=2),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(16, DIRECTIONS),
    )


def as_input(images: torch.Tensor) -> torch.Tensor:
    """Bytes cross the link, and become floats where the network runs."""
    return (images.permute(0, 3, 1, 2) - 128.0) / 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--epochs", type=int, default=3)
    options = parser.parse_args()
    device = torch.device(options.device)

    torch.manual_seed(0)
    network = make_network().to(device)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.02)
    loader = DataLoader(
        Stripes(range(512)),
        batch_size=32,
        shuffle=True,
        num_workers=options.workers,
        persistent_workers=options.workers > 0,
        collate_fn=usmem.collate,
    )
    for epoch in range(options.epochs):
        losses = []
        for images, labels in usmem.prefetch_to_device(loader, device, library="torch"):
            loss = nn.functional.cross_entropy(network(as_input(images)), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.detach())
        print(f"epoch {epoch + 1} on {device}: loss {torch.stack(losses).mean():.3f}")

    # A copy on the host, which further training would not change, judged on new images.
    restored = make_network()
    restored.load_state_dict(usmem.to_host(network.state_dict(), library="torch"))
    unseen = Stripes(range(512, 768))
    images, labels = usmem.collate([unseen[index] for index in range(len(unseen))])
    accuracy = (restored(as_input(images)).argmax(1) == labels).float().mean()
    print(f"the checkpoint labels {accuracy:.0%} of {len(unseen)} new images rightly")
    if accuracy < 0.9:
        sys.exit("the network did not learn")


if __name__ == "__main__":
    main()

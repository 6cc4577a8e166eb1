"""The length and the seed of the fuzz and stress tests, which `make soak` sets."""

import os

# A step costs more here than in C++, so these tests grow a quarter as fast.
SCALE = (int(os.environ.get("USMEM_SOAK_SCALE", "1")) + 3) // 4
SEED = int(os.environ.get("USMEM_SOAK_SEED", "1"))


def print_count(part, number, unit):
    """tools/soak_summary.py adds these lines up."""
    print(f"\ncount: Python, {part}: {number} {unit}")

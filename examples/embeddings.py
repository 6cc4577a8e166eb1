"""An embedding table that is larger than the memory allowed on the device.

The table stays on the host. Each step takes the rows that its batch names to the device, changes
them there, and puts them back.

python examples/embeddings.py [--rows N] [--steps N]
"""

import argparse
import sys
import time

import numpy as np

import usmem

WIDTH = 128
MIB = 1 << 20


def train_step(table: np.ndarray, ids: np.ndarray, queue: usmem.Queue) -> None:
    # put keeps only the last of repeated rows, so each is fetched and updated once.
    distinct = np.unique(ids)
    rows = usmem.take(table, distinct, queue=queue)
    # A model would go here, on torch.from_dlpack(rows). This one only decays what it has seen.
    usmem.put(table, distinct, rows.astype("float32", scale=0.5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--steps", type=int, default=50)
    options = parser.parse_args()
    if options.rows < 50_000 or options.steps < 1:
        parser.error("it takes at least 50000 rows and one step")

    random = np.random.default_rng(0)
    table = random.random((options.rows, WIDTH), np.float32)
    batches = random.integers(0, options.rows, (options.steps, options.rows // 64))
    sample = batches[0, :1000]
    times_seen = sum(np.isin(sample, ids) for ids in batches)
    expected = np.ldexp(table[sample], -times_seen[:, None])

    queue = usmem.Queue()
    pool = usmem.pool(queue)
    pool.limit = limit = table.nbytes // 4
    try:
        usmem.asarray(table, queue=queue, usm_type="device", copy=True)
    except usmem.USMAllocationError:
        print(
            f"{table.nbytes // MIB} MiB do not fit in the {limit // MIB} MiB on {queue.device.name}"
        )

    start = time.perf_counter()
    for ids in batches:
        train_step(table, ids, queue)
    milliseconds = (time.perf_counter() - start) * 1000 / options.steps
    print(f"{milliseconds:.2f} ms for each step of {batches.shape[1]:,} rows, there and back")

    if not np.array_equal(usmem.asnumpy(usmem.take(table, sample, queue=queue)), expected):
        sys.exit("the table is wrong")
    print(f"the table is right after {options.steps} steps")


if __name__ == "__main__":
    main()

"""Each MPI rank loads only its own shard of every tensor, as tensor parallelism needs.

    mpirun -n 2 python examples/load_shards.py [CHECKPOINT] [--device DEVICE]

Without a checkpoint, rank 0 saves a small one. Rank 0 then gathers the shards of one tensor at a
time, and checks that together they are the tensor.
"""

import argparse
import sys
import tempfile

import numpy as np
from mpi4py import MPI

import usmem


def axis_to_split(name, shape):
    """A layer that follows a split one is split by columns, and the others by rows."""
    return 1 if len(shape) > 1 and any(word in name for word in ("down_proj", "o_proj")) else 0


def shard_of(name, tensor, rank, ranks):
    """A view: nothing is read yet. Every rank keeps a 0-d tensor."""
    if tensor.ndim == 0:
        return tensor
    axis = axis_to_split(name, tensor.shape)
    extent = tensor.shape[axis]
    mine = slice(extent * rank // ranks, extent * (rank + 1) // ranks)
    return tensor[(slice(None),) * axis + (mine,)]


def save_small_checkpoint(folder):
    random = np.random.default_rng(0)
    shapes = {"up_proj.weight": (1023, 256), "down_proj.weight": (256, 1023), "norm.weight": (256,)}
    tensors = {
        f"layers.{layer}.{name}": random.standard_normal(shape, np.float32)
        for layer in range(3)
        for name, shape in shapes.items()
    }
    usmem.save(folder, {**tensors, "step": np.array(7)}, max_shard_bytes=3 << 20, sync=False)


def load_and_check(comm, path, queue):
    with usmem.open_file(path) as file:
        views = {name: shard_of(name, x, comm.rank, comm.size) for name, x in file.items()}
        mine = usmem.to_device(views, queue)

        for name, tensor in file.items():
            shards = comm.gather(usmem.asnumpy(mine[name]))
            if comm.rank == 0:
                axis = axis_to_split(name, tensor.shape)
                joined = np.concatenate(shards, axis) if tensor.ndim else shards[-1]
                if joined.tobytes() != usmem.asnumpy(tensor).tobytes():
                    sys.exit(f"The shards of {name!r} differ from the whole tensor.")
        total = sum(tensor.nbytes for tensor in file.values())
    sizes = comm.gather(sum(shard.nbytes for shard in mine.values()))
    if comm.rank == 0:
        for rank, size in enumerate(sizes):
            print(f"Rank {rank} loaded {size:,} of {total:,} bytes.")
        print(f"The shards of all {len(mine)} tensors match, on {queue.device.filter_string}.")


def main():
    parser = argparse.ArgumentParser(description="Loads one shard of every tensor on each rank.")
    parser.add_argument("checkpoint", nargs="?", help="a .safetensors or .npz file, or a folder")
    parser.add_argument("--device", help="a filter string; by default, the best device")
    options = parser.parse_args()
    comm, queue = MPI.COMM_WORLD, usmem.Queue(options.device)
    with tempfile.TemporaryDirectory() as folder:
        if options.checkpoint is None and comm.rank == 0:
            save_small_checkpoint(folder)
        load_and_check(comm, comm.bcast(options.checkpoint or folder), queue)


if __name__ == "__main__":
    main()

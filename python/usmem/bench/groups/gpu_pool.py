"""The pool of the GPU."""

import json
import subprocess
import sys

import usmem
from usmem.bench import Bench, Skip
from usmem.bench.peers import cuda_modules
from usmem.bench.pools import measure_pool


def _training(bench: Bench, queue: usmem.Queue) -> None:
    with bench.row("training step, borrowing from PyTorch") as row:
        if not cuda_modules(queue)[0]:
            raise Skip("PyTorch cannot run on this device, or is not installed")
        # Borrowing lasts as long as the process, and would change the other groups' figures.
        ordinal = queue.device.filter_string.rpartition(":")[2]
        command = [sys.executable, "-m", "usmem.bench.training", ordinal, str(bench.scale)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        row.check(done.returncode == 0, done.stderr.strip().rpartition("\n")[2])
        row.times(json.loads(done.stdout))
        row.costs("PyTorch alone", at_most=1.02)


def run(bench: Bench) -> None:
    queue = bench.gpu_queue()
    measure_pool(bench, queue.device)
    _training(bench, queue)

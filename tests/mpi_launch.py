"""Runs a script on several MPI ranks."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HALO_EXAMPLE = Path(__file__).parents[1] / "examples" / "halo_exchange.py"
CASES = Path(__file__).parent / "interop" / "mpi_cases.py"

# Open MPI's launcher refuses root and more ranks than cores; MPICH's ignores these.
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def on_two_ranks(script, *arguments, timeout=90):
    return on_ranks(2, script, *arguments, timeout=timeout)


def on_ranks(count, script, *arguments, timeout=90):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    launcher = shutil.which("mpirun", path=path) or shutil.which("mpiexec", path=path)
    if launcher is None or importlib.util.find_spec("mpi4py") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("mpi4py or mpirun is not installed")
    # Under `-m mpi4py` an exception ends every rank, so none waits for ever.
    command = [launcher, "-n", str(count), sys.executable, "-m", "mpi4py", script, *arguments]
    done = subprocess.run(
        ["timeout", "--kill-after=3", str(timeout), *command],
        env={**OPEN_MPI, **os.environ},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout

"""Where the release and this build are."""

import os
import subprocess
from pathlib import Path

from usmem import _usmem

RELEASE = "3d11877e6307af49c3ffe734a776e935fce50d7b"
ROOT = Path(__file__).resolve().parents[2]
LIBRARY_DIR = Path(_usmem._runtime_directory())


def run(*command, timeout=500, **options):
    """The output of a command that must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=timeout, **options)
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr[-5000:]
    return done.stdout


def environment(*first, **variables):
    """For a Python that looks in the folders `first`, and finds this build from any directory."""
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    folders = [os.path.abspath(folder) for folder in (*first, *inherited) if folder]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(folders), **variables}

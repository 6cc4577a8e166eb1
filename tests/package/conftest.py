"""These tests use the package as `pip install` leaves it, which `make test` arranges."""

import subprocess
import sys
from pathlib import Path

import pytest

import usmem


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def package():
    folder = Path(usmem.__file__).parent
    if not (folder / "lib").is_dir():
        pytest.skip("usmem is running from a build tree; `make test` installs it")
    return folder


@pytest.fixture(scope="session")
def run():
    """Runs a command, in which "python" is this interpreter, and checks its exit status."""

    def run(*command, status=0, **options):
        words = [sys.executable if word == "python" else str(word) for word in command]
        result = subprocess.run(words, capture_output=True, text=True, timeout=300, **options)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run

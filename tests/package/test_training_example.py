"""The example that a DataLoader feeds."""

import pytest


def test_the_network_learns(root, run):
    pytest.importorskip("torch")
    output = run("python", root / "examples/training.py", "--epochs=2").stdout
    assert "epoch 2 on" in output
    assert "of 256 new images rightly" in output

"""Conversions across the link: from memory that others have pinned, and of large arrays."""

import numpy as np
import pytest
from cuda_tools import MIB, needs_cuda

import usmem
from usmem import _usmem

pytestmark = needs_cuda


@pytest.mark.parametrize(("to", "source"), [("float16", "uint8"), ("float32", "float64")])
def test_pinned_tensors_in_both_directions(to, source):
    torch = pytest.importorskip("torch")
    values = torch.randint(0, 256, (4 * MIB + 3,)).to(getattr(torch, source)).pin_memory()
    x = usmem.asarray(values, dtype=to, queue=torch.device("cuda"), usm_type="device")
    assert x.device == usmem.Device("cuda:gpu:0")
    assert torch.equal(torch.from_dlpack(x).cpu(), values.to(getattr(torch, to)))
    back = torch.zeros_like(values).pin_memory()
    usmem.copy_async(back, x, casting="unsafe").wait()
    assert torch.equal(back, values)


@pytest.mark.parametrize(("to", "source"), [("float32", "uint8"), ("uint8", "float32")])
def test_a_cast_across_the_link_makes_no_temporary(to, source):
    device = usmem.Device("cuda")
    queue = usmem.Queue(usmem.Context([device]), device)
    values = np.random.default_rng(0).integers(0, 256, 400 * MIB, np.uint8).astype(source)
    x, back = usmem.empty(values.shape, to, queue=queue), np.zeros_like(values)
    with usmem.profile() as idle:
        pass
    with usmem.profile() as recorded:
        usmem.copy(x, values, casting="unsafe")
        usmem.copy(back, x, casting="unsafe")
    assert np.array_equal(back, values)
    assert recorded.peak <= idle.peak
    assert _usmem._staging_bytes(queue) < 128 * MIB

"""Checkpoints between files and other libraries' arrays on the card."""

import numpy as np
import pytest
from cuda_peers import PEERS
from cuda_tools import MIB, needs_cuda

import usmem

pytestmark = needs_cuda


@pytest.mark.parametrize("library", ["torch", "cupy", "jax"])
@pytest.mark.parametrize("name", ["a.safetensors", "a.npz"])
def test_each_librarys_arrays_are_saved_and_loaded(tmp_path, library, name):
    peer = PEERS[library]()
    values = np.random.default_rng(0).integers(0, 2**31, 5 * MIB + 1, np.int32)
    usmem.save(tmp_path / name, {"a": peer.make(values)}, sync=False)
    loaded = usmem.load(tmp_path / name, queue="cuda", library=library)["a"]
    assert type(loaded) is type(peer.make(values[:1]))
    assert np.array_equal(peer.read(loaded), values)


@pytest.mark.parametrize("progress", [False, True])
def test_shards_agree_with_the_safetensors_package(tmp_path, progress):
    torch = PEERS["torch"]().module
    load_file = pytest.importorskip("safetensors.torch").load_file
    state = {f"w{n}": torch.randn(n * 301, 1025, device="cuda").T for n in range(8)}
    state["steps"] = torch.tensor(7, device="cuda")
    options = {"max_shard_bytes": 16 * MIB, "sync": False, "progress": progress}
    usmem.save(tmp_path, state, dtype=torch.bfloat16, **options)
    theirs = {k: x for path in tmp_path.glob("*.safetensors") for k, x in load_file(path).items()}
    ours = usmem.load(tmp_path, queue="cuda", dtype="float32", library="torch", progress=progress)
    assert theirs.keys() == ours.keys() == state.keys()
    for name, x in state.items():
        rounded = x.bfloat16() if x.is_floating_point() else x
        assert torch.equal(theirs[name], rounded.cpu())
        assert ours[name].dtype == x.dtype and torch.equal(ours[name], rounded.to(x.dtype))

"""The safetensors package reads what we write, and we read what it writes."""

import json

import numpy as np
import pytest
from array_entries import on_each_device
from array_samples import NUMPY_TYPES, counting
from format_samples import fingerprint

import usmem

safetensors = pytest.importorskip("safetensors")
with_numpy = pytest.importorskip("safetensors.numpy")

TYPES = [name for name in NUMPY_TYPES if name != "complex128"]
SMALL_FLOATS = [
    "bfloat16",
    *(f"float8_{x}" for x in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")),
]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def with_torch(torch):
    return pytest.importorskip("safetensors.torch")


def bits(torch, tensors):
    return {
        name: (x.dtype, x.shape, x.cpu().contiguous().reshape(-1).view(torch.uint8).tolist())
        for name, x in tensors.items()
    }


@on_each_device
def test_numpys_types_both_ways(tmp_path, queue):
    arrays = {name: counting((3, 5), name) for name in TYPES}
    arrays |= {"0-d": np.array(1.5), "empty": np.zeros((2, 0), "f4"), 'é "\n': np.ones(1, "u1")}
    with_numpy.save_file(arrays, tmp_path / "theirs.safetensors", {"by": "thém"})
    loaded = usmem.load(tmp_path / "theirs.safetensors", queue=queue)
    assert fingerprint(loaded) == fingerprint(arrays)
    with usmem.open_file(tmp_path / "theirs.safetensors") as file:
        usmem.save(tmp_path / "ours.safetensors", loaded, metadata=file.metadata)
    assert fingerprint(with_numpy.load_file(tmp_path / "ours.safetensors")) == fingerprint(arrays)
    with safetensors.safe_open(tmp_path / "ours.safetensors", "np") as file:
        assert file.metadata() == {"by": "thém"}


@pytest.mark.parametrize("name", TYPES + SMALL_FLOATS)
def test_pytorchs_types_both_ways(tmp_path, torch, with_torch, name):
    every_byte = torch.arange(256).remainder(2 if name == "bool" else 256).to(torch.uint8)
    tensors = {"a": every_byte.view(getattr(torch, name)).reshape(4, -1)}
    with_torch.save_file(tensors, tmp_path / "theirs.safetensors")
    loaded = usmem.load(tmp_path / "theirs.safetensors", queue="builtin", library="torch")
    assert bits(torch, loaded) == bits(torch, tensors)
    usmem.save(tmp_path / "ours.safetensors", tensors)
    assert bits(torch, with_torch.load_file(tmp_path / "ours.safetensors")) == bits(torch, tensors)


def test_a_model_goes_through_shards_and_into_existing_parameters(tmp_path, torch, with_torch):
    def make():
        layers = torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.Linear(4, 9)
        return torch.nn.Sequential(*layers).to(memory_format=torch.channels_last)

    state, other = make().state_dict(keep_vars=True), make()
    usmem.save(tmp_path, state, dtype=torch.bfloat16, max_shard_bytes=200)
    index = json.loads((tmp_path / "model.safetensors.index.json").read_text())
    theirs = {
        k: with_torch.load_file(tmp_path / shard)[k] for k, shard in index["weight_map"].items()
    }
    rounded = {k: x.detach().bfloat16() if x.is_floating_point() else x for k, x in state.items()}
    assert bits(torch, theirs) == bits(torch, rounded)
    with usmem.open_file(tmp_path) as file:
        targets = other.state_dict()
        usmem.copy_many(list(targets.values()), [file[k] for k in targets], casting="same_kind")
    assert all(torch.equal(x, rounded[k].to(x.dtype)) for k, x in other.state_dict().items())


@pytest.mark.parametrize("as_zip", [True, False])
def test_a_pytorch_checkpoint_is_named_as_such(tmp_path, torch, as_zip):
    torch.save({"a": torch.ones(1)}, tmp_path / "a.pt", _use_new_zipfile_serialization=as_zip)
    with pytest.raises(usmem.FileFormatError, match="PyTorch.*never unpickles"):
        usmem.load(tmp_path / "a.pt")


def test_jax_gets_its_own_arrays_or_an_error_for_a_type_that_it_would_narrow(tmp_path):
    jax = pytest.importorskip("jax")
    usmem.save(tmp_path / "a.npz", {"a": jax.numpy.arange(6.0).reshape(2, 3).T})
    loaded = usmem.load(
        tmp_path / "a.npz", queue="builtin", library="jax", dtype=jax.numpy.bfloat16
    )
    assert isinstance(loaded["a"], jax.Array)
    assert (loaded["a"].dtype, loaded["a"].tolist()) == ("bfloat16", [[0, 3], [1, 4], [2, 5]])
    usmem.save(tmp_path / "a.npz", {"a": np.arange(3)})
    with pytest.raises(TypeError, match="int64"):
        usmem.load(tmp_path / "a.npz", queue="builtin", library="jax")


@pytest.fixture(scope="module")
def published():
    hub = pytest.importorskip("huggingface_hub")
    try:
        return hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    except Exception as error:  # Each version of the client has its own kinds.
        pytest.skip(f"timm/resnet18.a1_in1k could not be downloaded: {error!r}")


@on_each_device
def test_a_published_checkpoint(published, queue):
    theirs = with_numpy.load_file(published)
    assert len(theirs) == 122
    assert fingerprint(usmem.load(published, queue=queue)) == fingerprint(theirs)

"""`library=` with PyTorch and JAX, and their arrays as the leaves of a tree."""

import gc
import os

import numpy as np
import pytest

import usmem

TYPES = "bool int8 uint8 int16 int32 float16 float32 complex64 bfloat16 float8_e4m3fn float8_e5m2"


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jax():
    # JAX would otherwise take most of a GPU's memory from the other tests.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return pytest.importorskip("jax")


@pytest.fixture
def queue():
    gc.collect()
    return usmem.Queue("builtin")


def samples_of(dtype):
    values = usmem.asarray(np.arange(24).reshape(2, 3, 4) % 7, dtype=dtype)
    return [values, values.T, values[0, 0, 0], values[:0], values[:, ::-1]]


@pytest.mark.parametrize("dtype", TYPES.split())
def test_pytorch_gets_every_type_and_layout(torch, dtype):
    sources = samples_of(dtype)
    for source, tensor in zip(sources, usmem.to_host(sources, library="torch"), strict=True):
        assert (type(tensor), tensor.dtype) == (torch.Tensor, getattr(torch, dtype))
        assert (tensor.shape, tensor.tolist()) == (source.shape, source.tolist())


@pytest.mark.parametrize("dtype", TYPES.split())
def test_jax_gets_every_type_and_layout(jax, dtype):
    sources = samples_of(dtype)
    for source, array in zip(sources, usmem.to_host(sources, library="jax"), strict=True):
        assert isinstance(array, jax.Array)
        assert (array.shape, array.dtype.name) == (source.shape, dtype)
        assert array.tolist() == source.tolist()


@pytest.mark.parametrize("library", ["numpy", "torch", "jax"])
def test_the_library_holds_our_memory_and_no_copy(queue, library):
    pytest.importorskip(library)
    pool = usmem.pool(queue)
    before = pool.stats().in_use
    result = usmem.to_device(np.ones((32, 32), "float32").T, queue, library=library)
    assert pool.stats().in_use == before + 4096
    assert usmem.asarray(result).usm_type == "device"  # which only our own memory is
    del result
    gc.collect()
    assert pool.stats().in_use == before


def test_jax_never_narrows_a_result(jax, queue):
    tree = {"w": np.ones(3), "step": np.array([2**40])}
    with jax.enable_x64(False), pytest.raises(TypeError, match=r"\['step'\].* int64 .*x64"):
        usmem.to_device(tree, queue, dtype="float32", library="jax")
    with jax.enable_x64(True):
        moved = usmem.to_device(tree, queue, library="jax")
        assert (moved["w"].dtype, moved["step"].tolist()) == (np.float64, [2**40])
    with jax.enable_x64(False), pytest.raises(TypeError, match="float64 while jax_enable_x64"):
        usmem.stack([tree["w"]], library="jax")


@pytest.mark.parametrize("dtype", ["float8_e4m3b11fnuz", np.dtype("float32").newbyteorder()])
def test_a_type_that_pytorch_lacks_is_refused(torch, queue, dtype):
    with pytest.raises(TypeError, match="PyTorch cannot hold"):
        usmem.to_device([], queue, dtype=dtype, library="torch")


@pytest.mark.parametrize("library", ["torch", "jax", "cupy"])
def test_memory_that_the_library_cannot_reach_is_refused(library):
    devices = usmem.get_devices("opencl")
    if not devices:
        pytest.skip("there is no OpenCL device")
    with pytest.raises(BufferError, match="cannot hold device memory of opencl"):
        usmem.to_device([], devices[0], library=library)


def test_a_models_state_goes_through_and_loads_again(torch):
    def make():
        model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4))
        return model.to(memory_format=torch.channels_last)

    model, other = make(), make()
    model(torch.randn(2, 3, 5, 5))
    state = model.state_dict(keep_vars=True)
    moved = usmem.to_device(state, torch.device("cpu"), dtype=torch.float64, library="torch")
    assert (type(moved), moved._metadata) == (type(state), state._metadata)
    assert moved["0.weight"].stride() == state["0.weight"].stride()
    assert moved["1.num_batches_tracked"].dtype == torch.int64
    assert not any(tensor.requires_grad for tensor in moved.values())
    other.load_state_dict(moved)
    assert all(torch.equal(other.state_dict()[name], state[name]) for name in state)


def test_pytorchs_own_tuples_and_its_refusals(torch):
    values = torch.arange(6.0).reshape(2, 3)
    largest, size = usmem.to_host([values.max(1), values.shape])
    assert (type(largest), largest.indices.tolist()) == (type(values.max(1)), [2, 2])
    assert type(size) is torch.Size
    with pytest.raises(BufferError, match=r"^tree\['a'\]: .*to_dense"):
        usmem.to_host({"a": values.to_sparse()})


def test_columns_and_images_are_arrays_and_a_table_is_not():
    pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    image = pytest.importorskip("PIL.Image").new("L", (2, 1), 5)
    tables = [pd.DataFrame({"a": ["x"]}), pa.table({"a": [1]})]
    *arrays, others = usmem.to_host(
        [pd.Series([1, 2]), pa.chunked_array([[1], [2]]), image, tables]
    )
    assert [array.tolist() for array in arrays] == [[1, 2], [1, 2], [[5, 5]]]
    assert all(found is table for found, table in zip(others, tables, strict=True))


def test_a_parameter_is_a_model_for_new_arrays(torch):
    weight = torch.nn.Linear(2, 3).weight
    assert usmem.zeros_like(weight).tolist() == [[0, 0]] * 3
    assert usmem.full_like(weight, 2, library="torch").equal(torch.full_like(weight, 2))


def test_a_parameter_dict_is_moved_and_a_model_is_saved_by_its_state(tmp_path):
    torch = pytest.importorskip("torch")
    parameters = torch.nn.ParameterDict({"bias": torch.nn.Parameter(torch.ones(2))})
    moved = usmem.to_host(parameters)
    assert (type(moved["bias"]), moved["bias"].tolist()) == (np.ndarray, [1, 1])
    with pytest.raises(TypeError, match=r"pass its state_dict\(\)"):
        usmem.save(tmp_path / "model.safetensors", parameters)

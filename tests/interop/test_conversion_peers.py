"""Other libraries' types, devices and arrays in conversions."""

import math

import pytest

import usmem


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize(
    "name", ["bool", "uint8", "int64", "float16", "bfloat16", "complex64", "float8_e4m3fn"]
)
def test_pytorchs_and_jaxs_types(torch, name):
    jnp = pytest.importorskip("jax.numpy")
    for dtype in (getattr(torch, name), getattr(jnp, name)):
        assert usmem.empty(1, dtype, queue="builtin").dtype_name == name
        assert usmem.asarray([1, 0]).astype(dtype).dtype_name == name


def test_a_type_that_only_pytorch_has(torch):
    with pytest.raises(TypeError, match=r"torch\.qint8 is not an element type"):
        usmem.empty(1, torch.qint8)


def test_pytorchs_devices(torch):
    assert usmem.empty(1, queue=torch.device("cpu")).device == usmem.Device("builtin")
    with pytest.raises(usmem.DeviceCreationError, match="meta"):
        usmem.empty(1, queue=torch.device("meta"))
    with pytest.raises(usmem.DeviceCreationError, match="cuda:gpu:99"):
        usmem.empty(1, queue=torch.device("cuda", 99))


def test_tensors_are_cast_as_pytorch_casts_them(torch):
    weights = torch.randn(300, 70, generator=torch.Generator().manual_seed(0)).T
    cast = torch.from_dlpack(usmem.asarray(weights, dtype=torch.bfloat16))
    assert torch.equal(cast, weights.bfloat16())
    out = torch.empty(70, 300)
    usmem.copy(out, cast, scale=torch.arange(300.0), bias=torch.tensor(1))
    assert torch.equal(out, cast.float() * torch.arange(300.0) + 1)


def test_a_cast_does_not_hide_missing_values():
    pa, pd = pytest.importorskip("pyarrow"), pytest.importorskip("pandas")
    assert usmem.asarray(pa.array([1.5, 2.5]), dtype="int8").tolist() == [1, 2]
    assert usmem.asarray(pd.Series([1.5, 2.5]), dtype="bfloat16").tolist() == [1.5, 2.5]
    with pytest.raises(BufferError, match="null"):
        usmem.asarray(pa.array([1.5, None]), dtype="float32")
    with pytest.raises(ValueError, match="NaN"):
        usmem.asarray(pd.Series([1.5, math.nan]), dtype="int8")

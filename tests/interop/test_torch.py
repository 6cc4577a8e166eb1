"""Sharing host memory with PyTorch."""

import gc

import numpy as np
import pytest
from array_samples import NUMPY_TYPES, assert_same, counting

import usmem

torch = pytest.importorskip("torch")

TYPES = [*NUMPY_TYPES, "bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2"]
TYPES += ["float8_e5m2fnuz", "float8_e8m0fnu"]


class ByMethod:
    """Hides a tensor's C exchange table."""

    def __init__(self, tensor):
        self.__dlpack__ = tensor.__dlpack__
        self.__dlpack_device__ = tensor.__dlpack_device__


def ones(shape, name):
    if not hasattr(torch, name):
        pytest.skip(f"this PyTorch has no {name}")
    return torch.ones(shape).to(getattr(torch, name))


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize(
    "route", [lambda t: t, ByMethod, torch.to_dlpack], ids=["table", "method", "capsule"]
)
def test_we_view_torch(route, name):
    tensor = ones((4, 6), name)[1:, ::2].T
    x = usmem.from_dlpack(route(tensor))
    assert (x._pointer, x.shape, x.strides) == (tensor.data_ptr(), tensor.shape, tensor.stride())
    assert (x.dtype_name, x.tolist()) == (name, [[1] * 3] * 3)
    value = False if name == "bool" else 2
    x[0] = value
    assert tensor[0].tolist() == [value] * 3


@pytest.mark.parametrize("name", TYPES)
def test_torch_views_us(name):
    dtype = ones(1, name).dtype
    x = usmem.full((4, 6), 1, name, queue="builtin")[1:, ::2].T
    tensor = torch.from_dlpack(x)
    assert (tensor.data_ptr(), tensor.stride(), tensor.dtype) == (x._pointer, x.strides, dtype)
    value = False if name == "bool" else 2
    tensor[0].copy_(torch.full((3,), value).to(dtype))
    assert x.tolist() == [[value] * 3, [1] * 3, [1] * 3]


@pytest.mark.parametrize("route", [lambda t: t, ByMethod], ids=["table", "method"])
def test_a_tensors_storage_lives_as_long_as_our_view(route):
    from torch.multiprocessing.reductions import StorageWeakRef

    tensor = torch.arange(5)
    storage = StorageWeakRef(tensor.untyped_storage())
    x = usmem.asarray(route(tensor))
    del tensor
    assert not storage.expired() and x.tolist() == [0, 1, 2, 3, 4]
    del x
    assert storage.expired()


def test_our_memory_lives_as_long_as_the_tensor():
    gc.collect()
    pool = usmem.pool("builtin")
    before = pool.stats().in_use
    tensor = torch.from_dlpack(usmem.full(1000, 3, queue="builtin"))
    usmem.zeros(1000, int, queue="builtin")
    assert pool.stats().in_use > before and tensor.sum() == 3000
    del tensor
    assert pool.stats().in_use == before


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_0_d_and_empty_tensors(shape):
    assert torch.from_dlpack(usmem.asarray(torch.ones(shape))).shape == shape


@pytest.mark.parametrize("queue", [d.filter_string for d in usmem.get_devices()])
def test_copy_moves_between_tensors_and_any_device(queue):
    source = torch.arange(24).reshape(2, 3, 4)
    x = usmem.asarray(source.permute(2, 0, 1), queue=queue, usm_type="device", order="C")
    result = torch.zeros(3, 2, 4, dtype=torch.int64).permute(2, 1, 0)
    usmem.copy(result, x)
    assert torch.equal(result, source.permute(2, 0, 1))


@pytest.mark.parametrize(
    ("make", "remedy"),
    [
        (lambda: torch.tensor([1 + 2j]).conj(), "resolve_conj"),
        (lambda: torch.tensor([1 + 2j]).conj().imag, "resolve_neg"),
        (lambda: torch.ones(1, requires_grad=True), "detach"),
        (lambda: torch.nn.Parameter(torch.ones(1)), "detach"),
    ],
)
def test_what_a_view_would_lose_is_refused(make, remedy):
    class Overriding(torch.Tensor):
        def __dlpack__(self, **keywords):
            return super().__dlpack__(**keywords)

    for tensor in (make(), make().as_subclass(Overriding)):
        for consume in (usmem.asarray, usmem.from_dlpack, usmem.asnumpy):
            with pytest.raises(BufferError, match=remedy):
                consume(tensor)
    resolved = getattr(make(), remedy)()
    assert usmem.asarray(resolved).tolist() == resolved.tolist()


def test_tensors_without_strided_memory_are_refused():
    with pytest.raises(BufferError, match="layout"):
        usmem.asarray(torch.ones(2).to_sparse())
    with pytest.raises((BufferError, ValueError), match="meta"):
        usmem.asarray(torch.ones(2, device="meta"))


def test_a_reversed_view_goes_to_torch_in_c_order():
    x = usmem.asarray(counting(4))[::-1]
    assert_same(torch.from_dlpack(usmem.asarray(x, order="C")).numpy(), np.int32([3, 2, 1, 0]))

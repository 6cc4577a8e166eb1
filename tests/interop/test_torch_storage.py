"""Tensors whose storage is replaced, short or absent, and views that PyTorch cannot take."""

import gc

import numpy as np
import pytest
from array_entries import assert_refused, assert_taken, on_each_device
from array_samples import counting

import usmem

torch = pytest.importorskip("torch")

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Subclass(torch.Tensor):
    pass


class Overriding(torch.Tensor):
    """It is read through __dlpack__, as every tensor of a PyTorch without the C table is."""

    def __dlpack__(self, **keywords):
        return super().__dlpack__(**keywords)


CLASSES = [torch.Tensor, Subclass, Overriding]
REPLACEMENTS = {
    "data": lambda tensor: setattr(tensor, "data", torch.zeros(3)),
    "set_": lambda tensor: tensor.set_(torch.zeros(3)),
    "set_ to nothing": lambda tensor: tensor.set_(),
}


def watch_storage(tensor):
    from torch.multiprocessing.reductions import StorageWeakRef

    return StorageWeakRef(tensor.untyped_storage())


@pytest.mark.parametrize("tensor_class", CLASSES)
@pytest.mark.parametrize("view", [usmem.asarray, usmem.from_dlpack])
@pytest.mark.parametrize("replace", REPLACEMENTS.values(), ids=REPLACEMENTS)
def test_a_view_keeps_the_storage_that_its_tensor_gave_up(replace, view, tensor_class):
    tensor = torch.Tensor._make_subclass(tensor_class, torch.arange(100.0))
    storage = watch_storage(tensor)
    x = view(tensor)
    replace(tensor)
    gc.collect()
    assert not storage.expired()
    assert x.tolist() == list(range(100))
    del x
    assert storage.expired()


def test_a_view_of_a_frozen_weight_survives_a_change_of_type():
    module = torch.nn.Linear(8, 8).requires_grad_(False)
    storage, expected = watch_storage(module.weight), module.weight.tolist()
    x = usmem.asarray(module.weight)
    module.half()
    assert not storage.expired()
    assert x.tolist() == expected


@on_each_device
def test_a_queued_copy_keeps_the_storage(queue):
    tensor = torch.arange(1 << 18, dtype=torch.int32)
    x = usmem.empty(1 << 18, "i4", queue=queue)
    usmem.copy_async(x, tensor)
    tensor.set_()
    assert np.array_equal(usmem.asnumpy(x), counting(1 << 18))


def shrunk(nbytes, cut=lambda tensor: tensor[2:], tensor_class=torch.Tensor):
    tensor = cut(torch.arange(8.0)).as_subclass(tensor_class)
    tensor.untyped_storage().resize_(nbytes)
    return tensor


def nested(**keywords):
    return torch.nested.nested_tensor([torch.ones(2), torch.ones(3)], **keywords)


def fake():
    from torch._subclasses.fake_tensor import FakeTensorMode

    return FakeTensorMode().from_tensor(torch.ones(4))[1:]


class Wrapper(torch.Tensor):
    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return NotImplemented


WITHOUT_BYTES = {
    "freed": (lambda: shrunk(0), "storage of 0 bytes"),
    "freed from the start": (lambda: shrunk(0, lambda tensor: tensor), "storage of 0 bytes"),
    "freed 0-d": (lambda: shrunk(0, lambda tensor: tensor[3]), "storage of 0 bytes"),
    "freed subclass": (lambda: shrunk(0, tensor_class=Overriding), "storage of 0 bytes"),
    "short": (lambda: shrunk(31), "storage of 31 bytes"),
    "short with gaps": (lambda: shrunk(24, lambda tensor: tensor[::3]), "storage of 24 bytes"),
    "sparse": (lambda: torch.ones(2).to_sparse(), "to_dense"),
    "compressed": (lambda: torch.ones(2, 2).to_sparse_csr(), "to_dense"),
    "mkldnn": (lambda: torch.ones(2).to_mkldnn(), "to_dense"),
    "nested": (nested, "unbind"),
    "jagged": (lambda: nested(layout=torch.jagged), "unbind"),
    "meta": (lambda: torch.ones(4, device="meta")[1:], "meta"),
    "quantized": (lambda: torch.quantize_per_tensor(torch.ones(2), 1, 0, torch.qint8), "dequant"),
    "fake": (fake, "FakeTensor"),
    "masked": (lambda: torch.masked.masked_tensor(torch.ones(2), torch.ones(2) > 0), "to_tensor"),
    "wrapper": (lambda: torch.Tensor._make_wrapper_subclass(Wrapper, (2,), (1,), 1), "Wrapper"),
    "functional": (lambda: torch._to_functional_tensor(torch.ones(4)[1:]), "no bytes"),
    "zero": (lambda: torch._efficientzerotensor(4)[1:], "clone"),
    "lazy": (torch.nn.UninitializedBuffer, "uninitialized"),
}


def assert_tensor_refused(tensor, cause):
    assert_refused(tensor, BufferError, cause)
    assert_refused([tensor], BufferError, cause)
    for call in (
        usmem.from_dlpack,
        lambda tensor: usmem.from_dlpack(tensor, copy=True),
        lambda tensor: usmem.from_dlpack(tensor, device="builtin"),
        lambda tensor: usmem.copy(tensor, 1),
        usmem.zeros(2).fill,
    ):
        with pytest.raises(BufferError, match=cause):
            call(tensor)


@pytest.mark.parametrize("name", WITHOUT_BYTES)
def test_a_tensor_without_bytes_for_each_element_is_refused(name):
    if name == "mkldnn" and not torch.backends.mkldnn.is_available():
        pytest.skip("this PyTorch has no oneDNN")
    make, cause = WITHOUT_BYTES[name]
    assert_tensor_refused(make(), cause)


@pytest.mark.parametrize("transform", ["vmap", "grad", "functionalize"])
def test_a_tensor_within_a_transform_is_refused(transform):
    seen = []

    def function(tensor):
        assert_tensor_refused(tensor.detach(), "torch.func")
        seen.append(True)
        return tensor.sum()

    getattr(torch.func, transform)(function)(torch.ones(2, 2))
    assert seen


@pytest.mark.parametrize("tensor_class", CLASSES)
def test_a_storage_that_is_just_large_enough_is_taken(tensor_class):
    assert_taken(shrunk(28, lambda tensor: tensor[::3], tensor_class), np.float32([0, 3, 6]))
    assert_taken(shrunk(8, lambda tensor: tensor[1].expand(9), tensor_class), np.ones(9, "f4"))
    assert_taken(shrunk(0, lambda tensor: tensor[4:4], tensor_class), np.float32([]))


class Forwarding:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_a_reversed_view_is_refused_to_torch_alone():
    values = counting((2, 3))
    x = usmem.asarray(values)[:, ::-1]
    for source in (x, x.T, Forwarding(x)):
        with pytest.raises(BufferError, match=r"negative strides.*x\.copy\(\)"):
            torch.from_dlpack(source)
    assert torch.from_dlpack(x.copy()).tolist() == values[:, ::-1].tolist()
    assert torch.from_dlpack(x, copy=True).tolist() == values[:, ::-1].tolist()

    class Layer(torch.nn.Module):
        def forward(self):
            return np.from_dlpack(x)

    assert Layer()().strides == (12, -4)


def test_a_reversed_axis_that_is_never_stepped_along_goes_to_torch():
    x = usmem.asarray(counting((2, 3)))[::-1]
    assert torch.from_dlpack(x[:1]).tolist() == [[3, 4, 5]]
    assert torch.from_dlpack(x[:, :0]).shape == (2, 0)

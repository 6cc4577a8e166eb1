"""Other libraries' CUDA arrays, where their exports mislead."""

import gc

import numpy as np
import pytest
from array_entries import assert_refused, assert_taken
from cuda_tools import needs_cuda

import usmem

pytestmark = needs_cuda

COUNT = 1 << 20


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8", "c16"])
@pytest.mark.parametrize("key", [np.s_[::-1], np.s_[:, ::-2], np.s_[::-3, 4::-1]], ids=str)
def test_a_reversed_cupy_array(cupy, key, dtype):
    values = np.arange(24).astype(dtype).reshape(4, 6)
    theirs = cupy.asarray(values)[key]
    assert_taken(theirs, values[key], "cuda")
    for x in (usmem.asarray(theirs), usmem.from_dlpack(theirs)):
        assert (x._pointer, x.byte_strides) == (theirs.data.ptr, theirs.strides)
    usmem.copy(theirs, values[key] + 1)
    assert np.array_equal(theirs.get(), values[key] + 1)


def test_cupy_views_our_reversed_array(cupy):
    x = usmem.asarray(np.arange(6.0), queue="cuda")[::-1]
    assert cupy.from_dlpack(x).tolist() == [5, 4, 3, 2, 1, 0]


REPLACEMENTS = {
    "data": lambda module: setattr(module.weight, "data", module.weight.new_zeros(3)),
    "set_": lambda module: module.weight.set_(module.weight.new_zeros(3)),
    "half": lambda module: module.half(),
    "cpu": lambda module: module.cpu(),
}


@pytest.mark.parametrize("view", [usmem.asarray, usmem.from_dlpack])
@pytest.mark.parametrize("replace", REPLACEMENTS.values(), ids=REPLACEMENTS)
def test_a_view_keeps_the_storage_that_its_tensor_gave_up(torch, replace, view):
    module = torch.nn.Linear(COUNT, 1, bias=False, device="cuda").requires_grad_(False)
    expected = module.weight.cpu().numpy()
    x = view(module.weight)
    replace(module)
    gc.collect()
    others = [torch.zeros(COUNT, device="cuda") for _ in range(8)]
    assert x._pointer not in [other.data_ptr() for other in others]
    assert np.array_equal(usmem.asnumpy(x), expected)
    held = torch.cuda.memory_allocated()
    x.queue.wait()
    del x
    assert torch.cuda.memory_allocated() == held - 4 * COUNT


@pytest.mark.parametrize("nbytes", [0, 31])
def test_a_freed_or_short_storage_is_refused(torch, nbytes):
    tensor = torch.arange(8.0, device="cuda")[2:]
    tensor.untyped_storage().resize_(nbytes)
    assert_refused(tensor, BufferError, f"storage of {nbytes} bytes", queue="cuda")
    with pytest.raises(BufferError, match="storage"):
        usmem.from_dlpack(tensor, copy=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_tensors_without_ordinary_storage_are_refused(torch):
    ones = torch.ones(3, device="cuda")
    for tensor, cause in [
        (torch.nested.nested_tensor([ones, ones[1:]], layout=torch.jagged), "unbind"),
        (ones.to_sparse(), "to_dense"),
        (torch.masked.masked_tensor(ones, ones > 0), "to_tensor"),
        (torch._efficientzerotensor(4, device="cuda")[1:], "no bytes|storage"),
    ]:
        assert_refused(tensor, BufferError, cause, queue="cuda")


def test_a_reversed_view_is_refused_to_torch(torch):
    x = usmem.asarray(np.arange(6).reshape(2, 3), queue="cuda")[:, ::-1]
    with pytest.raises(BufferError, match="negative strides"):
        torch.from_dlpack(x)
    assert torch.from_dlpack(x.copy()).tolist() == [[2, 1, 0], [5, 4, 3]]


def test_an_image_and_a_column_go_to_the_card():
    image, pa = pytest.importorskip("PIL.Image"), pytest.importorskip("pyarrow")
    values = np.arange(18, dtype="u1").reshape(2, 3, 3)
    assert_taken(image.fromarray(values), values, "cuda")
    assert_taken(pa.chunked_array([[2**53 + 1, 2]]), [2**53 + 1, 2], "cuda")
    assert_refused(pa.chunked_array([[1, None]]), BufferError, "nulls", queue="cuda")

"""take and put with PyTorch's tensors as the table, the indices and the result."""

import pytest

import usmem

torch = pytest.importorskip("torch")


def test_an_embedding_is_read_and_updated():
    weight = torch.nn.Embedding(50, 6).weight.detach()
    ids = torch.tensor([[49, 3], [3, 0]], dtype=torch.int32)
    found = usmem.take(weight, ids, dtype=torch.bfloat16, library="torch")
    assert torch.equal(found, weight[ids].bfloat16())
    expected = weight.clone()
    expected[:, [5, 1]] = torch.tensor([1.0, 2.0])
    usmem.put(weight, torch.tensor([5, 1]), torch.tensor([1.0, 2.0]), axis=1)
    assert torch.equal(weight, expected)


def test_a_tensor_of_one_index_keeps_its_axis():
    x = usmem.asarray(torch.arange(6).reshape(3, 2))
    assert x[torch.tensor([2])].tolist() == [[4, 5]]
    assert x[torch.tensor(2)].tolist() == [4, 5]
    with pytest.raises(IndexError, match="mask"):
        x[torch.tensor([True])]

// What DLPack does not tell of a PyTorch tensor. Its export holds the tensor, whose storage can be
// replaced, and gives an address even where there are no bytes.
#pragma once

#include "exchange/dlpack/places.hpp"
#include "support/common.hpp"

namespace usm::py {

bool is_torch_tensor(nb::handle object);
// The tensor itself, or its detach() if it requires a gradient.
nb::object without_gradient(nb::handle tensor);

// The tensor's storage, to hold as long as a view. Throws USMEM_ERROR_EXCHANGE, with the cause and
// the way out, unless the storage has the bytes of every element and they mean what they say.
nb::object checked_tensor_storage(nb::handle tensor);

// The same at the least cost, through a table that has `describe_object`. Nothing, and no error,
// wherever the function above must explain.
struct DescribedTensor {
  ForeignArray elements;
  nb::object storage;
};
std::optional<DescribedTensor> describe_plain_tensor(nb::handle tensor,
                                                     const dl::ExchangeTable& table);

}  // namespace usm::py

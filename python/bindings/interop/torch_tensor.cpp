#include "interop/torch_tensor.hpp"

#include "array/arguments.hpp"
#include "array/viewing.hpp"
#include "exchange/dlpack/dlpack.hpp"

namespace usm::py {
namespace {

struct {
  PyObject* is_neg;
  PyObject* is_conj;
  PyObject* requires_grad;
  PyObject* dispatch;
  PyObject* storage;
  PyObject* data_ptr;
  PyObject* nbytes;
} tensor_names;

nb::object ask_torch(nb::handle object, PyObject* name) {
  return checked(call_native_method(object.ptr(), name));
}

uintptr_t number_from_torch(nb::handle object, PyObject* method) {
  const size_t number = PyLong_AsSize_t(ask_torch(object, method).ptr());
  if (number == SIZE_MAX && PyErr_Occurred()) nb::raise_python_error();
  return number;
}

bool needs_gradient(nb::handle tensor) {
  return is_true(checked(PyObject_GetAttr(tensor.ptr(), tensor_names.requires_grad)));
}

// Masked, fake, jagged and distributed tensors are such subclasses. PyTorch's own is built in.
bool defines_own_operations(nb::handle tensor) {
  const auto dispatch = class_member(Py_TYPE(tensor.ptr()), tensor_names.dispatch);
  return dispatch.is_valid() && !PyCFunction_Check(dispatch.ptr());
}

// `address` is of index zero, which is the lowest, since PyTorch has no negative strides.
bool storage_holds(nb::handle storage, uintptr_t address, const Layout& layout) {
  const auto needed = static_cast<uintptr_t>(checked_extent(layout).size());
  if (needed == 0) return true;
  const uintptr_t start = number_from_torch(storage, tensor_names.data_ptr);
  const uintptr_t size = number_from_torch(storage, tensor_names.nbytes);
  return start != 0 && needed <= size && address - start <= size - needed;
}

template <class... Parts>
[[noreturn]] void refuse_tensor(const Parts&... cause_and_remedy) {
  fail(USMEM_ERROR_EXCHANGE, "cannot take a tensor that ", cause_and_remedy...);
}

void refuse_lazy_tensor(nb::handle tensor) {
  if (is_true(ask_torch(tensor, tensor_names.is_neg))) {
    refuse_tensor("has its negative bit set; pass tensor.resolve_neg()");
  }
  if (is_true(ask_torch(tensor, tensor_names.is_conj))) {
    refuse_tensor("has its conjugate bit set; pass tensor.resolve_conj()");
  }
  if (needs_gradient(tensor)) refuse_tensor("requires a gradient; pass tensor.detach()");
}

void refuse_unstrided_tensor(nb::handle tensor) {
  if (is_true(tensor.attr("is_nested"))) {
    refuse_tensor("is nested, so has no one shape; pass each of tensor.unbind(), or ",
                  "torch.nested.to_padded_tensor(tensor, value)");
  }
  if (defines_own_operations(tensor)) {
    refuse_tensor("is a ", class_name(tensor),
                  ", whose values come from its __torch_dispatch__ and not from its storage; pass "
                  "a plain tensor, such as to_tensor(value) of a masked one");
  }
  if (const std::string layout = short_repr(tensor.attr("layout")); layout != "torch.strided") {
    refuse_tensor("has the layout ", layout, "; pass tensor.to_dense()");
  }
  if (is_true(tensor.attr("is_quantized"))) {
    refuse_tensor("is quantized; pass tensor.dequantize(), or tensor.int_repr()");
  }
  if (is_true(tensor.attr("is_meta"))) {
    refuse_tensor("is on the meta device, so has no values; load or compute them first");
  }
}

nb::object whole_storage(nb::handle tensor) {
  nb::object storage = ask_torch(tensor, tensor_names.storage);
  const Dims shape = dims_from(tensor.attr("shape"), "'shape'");
  const int64_t itemsize = integer_from(tensor.attr("element_size")(), "'element_size'");
  const Layout layout{shape,
                      byte_strides(dims_from(tensor.attr("stride")(), "'stride'"), shape, itemsize),
                      itemsize};
  if (!storage_holds(storage, number_from_torch(tensor, tensor_names.data_ptr), layout)) {
    refuse_tensor("has shape ", to_string(shape), ", but whose storage of ",
                  number_from_torch(storage, tensor_names.nbytes),
                  " bytes does not hold all of its elements; it was freed or shrunk, so restore "
                  "its size and its values first");
  }
  return storage;
}

}  // namespace

bool is_torch_tensor(nb::handle object) {
  return class_has(object, tensor_names.is_neg) && class_has(object, tensor_names.is_conj);
}

nb::object without_gradient(nb::handle tensor) {
  return needs_gradient(tensor) ? tensor.attr("detach")() : nb::borrow(tensor);
}

nb::object checked_tensor_storage(nb::handle tensor) {
  try {
    refuse_lazy_tensor(tensor);
    // Another library's imitation of a tensor owns its memory itself.
    if (!class_has(tensor, tensor_names.storage)) return nb::borrow(tensor);
    refuse_unstrided_tensor(tensor);
    return whole_storage(tensor);
  } catch (const nb::python_error& error) {
    if (!is_refusal(error)) throw;
    const nb::str message(error.value());
    const std::string_view reason = text_of(message);
    refuse_tensor("has no bytes of its own (", reason.substr(0, reason.find('\n')),
                  "); pass tensor.clone(), outside torch.vmap and torch.func's other transforms");
  }
}

std::optional<DescribedTensor> describe_plain_tensor(nb::handle tensor,
                                                     const dl::ExchangeTable& table) try {
  if (defines_own_operations(tensor) || needs_gradient(tensor) ||
      is_true(ask_torch(tensor, tensor_names.is_neg))) {
    return std::nullopt;
  }
  nb::object storage = ask_torch(tensor, tensor_names.storage);
  dl::Tensor described{};
  if (table.describe_object(tensor.ptr(), &described) != 0) {
    clear_ordinary_error();
    return std::nullopt;
  }
  std::optional found = DescribedTensor{read_tensor(described), std::move(storage)};
  const ForeignArray& elements = found->elements;
  const Scalar scalar = elements.dtype.scalar;
  const bool is_complex = scalar == Scalar::complex64 || scalar == Scalar::complex128;
  const uintptr_t address = reinterpret_cast<uintptr_t>(described.data) + described.byte_offset;
  if ((is_complex && is_true(ask_torch(tensor, tensor_names.is_conj))) ||
      !storage_holds(found->storage, address, elements.layout)) {
    found.reset();
  }
  return found;
} catch (const nb::python_error& error) {
  if (!is_refusal(error)) throw;
  return std::nullopt;
}

void bind_torch_tensor() {
  tensor_names = {intern("is_neg"),          intern("is_conj"),
                  intern("requires_grad"),   intern("__torch_dispatch__"),
                  intern("untyped_storage"), intern("data_ptr"),
                  intern("nbytes")};
}

}  // namespace usm::py

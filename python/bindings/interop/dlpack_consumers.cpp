#include "interop/dlpack_consumers.hpp"

namespace usm::py {
namespace {

bool steps_backwards(const Layout& layout) {
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    if (layout.strides[axis] < 0 && layout.shape[axis] > 1) return layout.count() != 0;
  }
  return false;
}

// Any frame, since a wrapper's __dlpack__ may lie between. That module calls nothing but producers.
bool is_within_torch_import() {
  const nb::object module = imported_module("torch.utils.dlpack");
  nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  if (!module.is_valid() || !frame.is_valid()) return false;
  const nb::object globals = module.attr("__dict__");
  for (; !frame.is_none(); frame = frame.attr("f_back")) {
    if (globals.is(frame.attr("f_globals"))) return true;
  }
  return false;
}

}  // namespace

void refuse_reversed_for_torch(const Layout& layout) {
  if (!steps_backwards(layout) || !is_within_torch_import()) return;
  fail(USMEM_ERROR_EXCHANGE, "PyTorch cannot view negative strides, and this array's are ",
       to_string(layout.strides), " bytes; pass x.copy(), or usmem.asarray(x, order='C')");
}

// NumPy and dpnp both call from compiled code, with the same values for the same three keywords.
// Only their order differs. A wrong guess gives the right bytes under the other device type.
bool is_asked_by_dpnp(PyObject* keywords) {
  if (keywords == nullptr || tuple_size(keywords) != 3) return false;
  const auto name = [keywords](int index) { return text_of(tuple_item(keywords, index)); };
  return name(0) == "max_version" && name(1) == "dl_device" && name(2) == "copy" &&
         (imported_module("dpnp").is_valid() || imported_module("dpctl.tensor").is_valid());
}

}  // namespace usm::py

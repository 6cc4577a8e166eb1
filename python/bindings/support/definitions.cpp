#include "support/definitions.hpp"

namespace usm::py {
namespace {

bool python_drops_docstrings() {
  static const bool drops =
      nb::cast<int>(nb::handle(PySys_GetObject("flags")).attr("optimize")) >= 2;
  return drops;
}

}  // namespace

Described described(nb::handle scope, const char* name) {
  if (python_drops_docstrings()) return {};
  if (PyModule_Check(scope.ptr())) return {description_of(name)};
  static PyObject* const name_attribute = intern("__name__");
  return {description_of(text_of(nb::getattr(scope, name_attribute)), name)};
}

void add_getter(nb::handle type, const char* name, nb::handle getter) {
  const nb::handle property(reinterpret_cast<PyObject*>(&PyProperty_Type));
  type.attr(name) = property(getter, nb::none(), nb::none(), described(type, name).as.text);
}

}  // namespace usm::py

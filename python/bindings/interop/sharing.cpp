// share and open_shared, and what usmem.mpi needs to hand memory to an MPI library.
#include "exchange/ipc/sharing.hpp"

#include "array/viewing.hpp"
#include "dpctl/memory.hpp"
#include "support/definitions.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

Array viewed_operand(nb::handle object) {
  if (auto view = try_view(object)) return std::move(*view);
  fail(USMEM_ERROR_INVALID_TYPE, "expected an array or a memory object, not ", class_name(object));
}

nb::bytes share_object(nb::handle object) {
  const PyMemory* memory = as_memory(object);
  const std::string handle = memory ? share(memory->memory) : share(viewed_operand(object));
  return nb::bytes(handle.data(), handle.size());
}

nb::object open_shared_object(nb::handle handle) {
  if (PyObject_CheckBuffer(handle.ptr()) == 0) {
    fail(USMEM_ERROR_INVALID_TYPE, "'handle' must be the bytes that share() gave, not ",
         class_name(handle));
  }
  // A copy, since other threads run while the exporter is asked.
  const nb::bytes bytes(checked(PyBytes_FromObject(handle.ptr())));
  Opened opened = open_shared({bytes.c_str(), bytes.size()});
  return opened.is_array ? to_python(std::move(opened.array))
                         : to_python(std::move(opened.array.memory));
}

nb::object host_bytes_of(const PyArray& self) {
  if (!self.array.memory.is_host_accessible()) return nb::none();
  return host_bytes(spanned_bytes(self.array));
}

}  // namespace

void bind_sharing(nb::module_& module) {
  add_function(module, "share", share_object, "x"_a.none());
  add_function(module, "open_shared", open_shared_object, "handle"_a.none());
  module.def(
      "_export_to_host", [](nb::handle object) { export_to_host(viewed_operand(object).memory); },
      "x"_a.none());
  module.def("_host_bytes", host_bytes_of, "x"_a);
}

}  // namespace usm::py

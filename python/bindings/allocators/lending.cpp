// Loans for the allocators of CuPy and Numba, which are written in Python.
#include "memory/lending.hpp"

#include "device/discovery.hpp"
#include "runtime/handles.hpp"

namespace usm::py {

void bind_borrowing(nb::module_& module);
void bind_graph_capture();

void bind_lending(nb::module_& module) {
  bind_borrowing(module);
  bind_graph_capture();
  module.def("_cuda_default_queue", [](intptr_t ordinal) {
    Device& device = usm::adopt_device(USMEM_API_CUDA, reinterpret_cast<void*>(ordinal));
    return to_python(default_queue_of(device));
  });
  nb::class_<Loan>(module, "_Loan", "Device memory for another library, until this is dropped.")
      .def(
          "__init__",
          [](Loan* self, nb::handle queue, size_t size, bool any_queue) {
            new (self) Loan(*queue_from(queue), size,
                            any_queue ? Loan::Rule::any_queue : Loan::Rule::one_queue);
          },
          "queue"_a, "size"_a, "any_queue"_a)
      .def_prop_ro("pointer",
                   [](const Loan& self) { return reinterpret_cast<uintptr_t>(self.pointer()); });
}

}  // namespace usm::py

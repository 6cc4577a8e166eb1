// The same functions for pybind11 and nanobind, which spell `def` alike.
#pragma once

#include <usmem/usmem.hpp>

template <class Module>
void define_functions(Module& module) {
  module.def("transposed", [](const usmem::Array& x) { return x.permute({1, 0}); });
  module.def("upload", [](usmem::Array x, const usmem::Queue& queue) { return x.clone(queue); });
  module.def("tail", [](const usmem::Memory* memory) { return memory->slice(1, 2); });
  module.def("queue_of", [](const usmem::Memory& memory) { return memory.queue(); });
  module.def("fill_after", [](const usmem::Memory& memory, const usmem::Event& event) {
    return memory.fill_async(7, {}, {event});
  });
  module.def("corner", [](const usmem::Array& x) -> float {
    return x.accessor<const usmem::Float16, 2>().at(1, 0);
  });
  module.def("nothing", [] { return usmem::Array(); });
  module.def("overloaded", [](const usmem::Array&) { return "array"; });
  module.def("overloaded", [](const char*) { return "text"; });
}

#include "common.hpp"

namespace usm::py {

void bind_errors(nb::module_& module);
void bind_interpreter(nb::module_& module);
void bind_device(nb::module_& module);
void bind_device_properties(nb::module_& module);
void bind_context(nb::module_& module);
void bind_event(nb::module_& module);
void bind_queue(nb::module_& module);
void bind_queue_copies(nb::module_& module);
void bind_byte_operand(nb::module_& module);
void bind_sycl_interface(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_memory_members(nb::module_& module);
void bind_pool(nb::module_& module);
void bind_profiling(nb::module_& module);
void bind_lending(nb::module_& module);
void bind_numpy_allocator(nb::module_& module);
void bind_array(nb::module_& module);
void bind_tooling(nb::module_& module);
void bind_extension_table(nb::module_& module);
void bind_pickling(nb::module_& module);
void bind_sharing(nb::module_& module);
void bind_program(nb::module_& module);
void bind_pyopencl(nb::module_& module);

}  // namespace usm::py

// A class is bound before the files that add members to it.
NB_MODULE(_usmem, module) {
  using namespace usm::py;
  // Objects that are alive at exit are ordinary here: the runtime is never torn down.
  nb::set_leak_warnings(false);

  module.attr("__version__") = USMEM_VERSION_TEXT;
  bind_errors(module);
  bind_interpreter(module);
  bind_device(module);
  bind_device_properties(module);
  bind_context(module);
  bind_event(module);
  bind_queue(module);
  bind_queue_copies(module);
  bind_byte_operand(module);
  bind_sycl_interface(module);
  bind_memory(module);
  bind_memory_members(module);
  bind_pool(module);
  bind_profiling(module);
  bind_lending(module);
  bind_numpy_allocator(module);
  bind_array(module);
  bind_tooling(module);
  bind_extension_table(module);
  bind_pickling(module);  // after every class that it pickles
  bind_sharing(module);
  bind_program(module);
  bind_pyopencl(module);
}

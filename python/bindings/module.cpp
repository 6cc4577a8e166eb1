#include "common.hpp"

namespace usm::py {

void bind_errors(nb::module_& module);
void bind_interpreter(nb::module_& module);

}  // namespace usm::py

// A class is bound before the files that add members to it.
NB_MODULE(_usmem, module) {
  using namespace usm::py;
  // Objects that are alive at exit are ordinary here: the runtime is never torn down.
  nb::set_leak_warnings(false);

  bind_errors(module);
  bind_interpreter(module);
}

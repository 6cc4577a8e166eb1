#include <usmem/nanobind.hpp>

#include "functions.hpp"

NB_MODULE(with_nanobind, module) {
  usmem::nanobind_translate_errors();
  define_functions(module);
}

#include <usmem/pybind11.hpp>

#include "functions.hpp"

PYBIND11_MODULE(with_pybind11, module) {
  usmem::pybind11_translate_errors();
  define_functions(module);
}

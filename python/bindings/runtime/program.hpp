// Programs and kernels as Python objects.
#pragma once

#include <optional>
#include <string>

#include "exchange/dpctl/references.hpp"

namespace usm::py {

struct PyProgram {
  Ref<Program> program;
  dpctl::Loan reference;
};

struct PyKernel {
  Ref<Kernel> kernel;
  std::optional<std::string> alias;  // the name that SyclKernel_Make gave it
  dpctl::Loan reference;

  const std::string& name() const { return alias ? *alias : kernel->name(); }
};

}  // namespace usm::py

// Runs a plan with the back end's plain and pitched copies, for devices without kernels.
#pragma once

#include "device/backend.hpp"
#include "layout/plan.hpp"

namespace usm {

// The addresses are those of the caller's element zero.
void copy_by_rows(const Backend& backend, Handle queue, const CopyPlan& plan, const Address& dst,
                  const Address& src);

}  // namespace usm

// An item after planning: what the engines run.
#pragma once

#include "copy/request.hpp"

namespace usm {

// A change of byte order has become an axis of the plan. The addresses are those of element zero.
struct Move {
  End dst;
  End src;
  CopyPlan plan;
};

}  // namespace usm

// Python code that the runtime calls back, on the program's own thread.
#pragma once

#include <exception>

#include "support/interpreter.hpp"

namespace usm::py {

// Runs `action` with the interpreter attached, though the call may have released it. Does nothing
// on a thread that Python does not know, as the runtime's own are. Hold no lock.
inline void with_interpreter(FunctionRef<void()> action) {
  const MayAttach may_attach;
  std::exception_ptr thrown;
  if_attachable([&] {
    try {
      action();
    } catch (...) {
      thrown = std::current_exception();
    }
  });
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace usm::py

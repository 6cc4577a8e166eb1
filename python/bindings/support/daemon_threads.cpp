// Before 3.14, Python ends a daemon thread that wants the GIL during finalisation by unwinding its
// stack, from within any call into Python. Our frames would then drop references without the GIL,
// or abort at a noexcept. The linker sends the unwinder here before it enters a frame of this
// module (--wrap), and such a thread sleeps for good instead, as it does in later Pythons.
#include <unistd.h>
#include <unwind.h>

#include <cstdint>

#include "support/cpython.hpp"

extern "C" {

_Unwind_Reason_Code __real___gxx_personality_v0(int, _Unwind_Action, uint64_t, _Unwind_Exception*,
                                                _Unwind_Context*);

_Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions,
                                                uint64_t exception_class,
                                                _Unwind_Exception* exception,
                                                _Unwind_Context* context) {
  if ((actions & _UA_FORCE_UNWIND) != 0 && usm::py::interpreter_is_finalising()) {
    for (;;) pause();
  }
  return __real___gxx_personality_v0(version, actions, exception_class, exception, context);
}

}  // extern "C"

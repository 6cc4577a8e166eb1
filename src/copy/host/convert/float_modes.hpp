// Gives this thread IEEE 754's default arithmetic for a while, whatever modes it had.
#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace usm::hostcopy {

// Rounds to nearest, keeps subnormals and never traps. The old modes and flags come back.
class DefaultFloatModes {
 public:
  DefaultFloatModes(const DefaultFloatModes&) = delete;
  DefaultFloatModes& operator=(const DefaultFloatModes&) = delete;

#if defined(__x86_64__)
  // <cfenv> would save the x87 unit too, which takes longer than a small conversion.
  DefaultFloatModes() {
    const unsigned wanted = _MM_MASK_MASK | (saved_ & _MM_EXCEPT_MASK);
    if (saved_ != wanted) _mm_setcsr(wanted);
  }
  ~DefaultFloatModes() {
    if (_mm_getcsr() != saved_) _mm_setcsr(saved_);
  }

 private:
  unsigned saved_ = _mm_getcsr();
#else
  DefaultFloatModes() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatModes() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
#endif
};

}  // namespace usm::hostcopy

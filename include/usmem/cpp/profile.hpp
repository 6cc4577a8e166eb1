// Profiles, and the checking mode.
#pragma once

#include <string>
#include <usmem/cpp/handle.hpp>

namespace usmem {

class Profile
    : public detail::Handle<Profile, usmem_profile, usmem_profile_retain, usmem_profile_release> {
 public:
  static Profile start(size_t max_events = USMEM_PROFILE_EVENTS) {
    return take(detail::call<usmem_profile>(usmem_profile_start, max_events));
  }
  void stop() const { check(usmem_profile_stop(get())); }
  std::string text(int32_t format = USMEM_PROFILE_SUMMARY) const {
    return detail::call<const char*>(usmem_profile_text, get(), format);
  }
};

inline size_t check_memory() { return detail::call<size_t>(usmem_check_memory); }

}  // namespace usmem

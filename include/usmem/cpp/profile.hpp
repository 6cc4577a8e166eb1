/// @file
/// @defgroup cpp_profile usmem/cpp/profile.hpp
/// Profiles, and the checking mode.
#pragma once

#include <string>
#include <usmem/cpp/handle.hpp>

namespace usmem {

/// @addtogroup cpp_profile
/// @{

/// A recording of the allocations and copies of the whole process.
class Profile
    : public detail::Handle<Profile, usmem_profile, usmem_profile_retain, usmem_profile_release> {
 public:
  /// Starts a profile, which records until it is stopped or released.
  /// @param max_events The most events to keep one by one. Totals and peaks cover all events.
  /// @return The profile.
  /// @throws Error If usmem_profile_start() fails.
  static Profile start(size_t max_events = USMEM_PROFILE_EVENTS) {
    return take(detail::call<usmem_profile>(usmem_profile_start, max_events));
  }

  /// Ends a profile's recording.
  /// @throws Error If usmem_profile_stop() fails.
  void stop() const { check(usmem_profile_stop(get())); }

  /// Writes the report of a profile that has stopped.
  /// @param format `USMEM_PROFILE_SUMMARY` or another of the formats.
  /// @return The report.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The profile is still recording.
  std::string text(int32_t format = USMEM_PROFILE_SUMMARY) const {
    return detail::call<const char*>(usmem_profile_text, get(), format);
  }
};

/// Looks now for writes past the end of an allocation, and for writes to freed memory.
/// @return How many faults have been found since the process began.
/// @throws Error `USMEM_ERROR_UNSUPPORTED`: The environment variable `USMEM_CHECK` is not set.
inline size_t check_memory() { return detail::call<size_t>(usmem_check_memory); }

/// @}

}  // namespace usmem

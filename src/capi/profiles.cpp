// Profiles, and the checking mode.
#include "capi/barrier.hpp"
#include "memory/checking/checking.hpp"
#include "profile/profile.hpp"

using namespace usm;
using namespace usm::capi;

struct usmem_profile_s final : RefCounted {
  explicit usmem_profile_s(size_t max_events) : profile(max_events) {}
  trace::Profile profile;
};

usmem_status usmem_profile_start(size_t max_events, usmem_profile* out) {
  return barrier([&] {
    usmem_profile& result = need(out, "out");
    result = new usmem_profile_s(max_events);
  });
}

usmem_status usmem_profile_stop(usmem_profile profile) {
  return barrier([&] { need(profile, "profile").profile.stop(); });
}

usmem_status usmem_profile_text(usmem_profile profile, int32_t format, const char** borrowed) {
  return barrier([&] {
    const char*& result = need(borrowed, "borrowed");
    if (format < USMEM_PROFILE_SUMMARY || format > USMEM_PROFILE_JSON) {
      fail(USMEM_ERROR_INVALID_VALUE, "'format' is ", format,
           "; use USMEM_PROFILE_SUMMARY, _HTML, _PERFETTO or _JSON");
    }
    result = need(profile, "profile").profile.text(static_cast<trace::Format>(format)).c_str();
  });
}

void usmem_profile_retain(usmem_profile profile) { retain(profile); }
void usmem_profile_release(usmem_profile profile) { release(profile); }

usmem_status usmem_check_memory(size_t* faults) {
  return barrier([&] {
    size_t& result = need(faults, "faults");
    result = check_memory();
  });
}

/**
 * @file
 * @defgroup c_profiles usmem/c/profiles.h
 * Profiles, and the checking mode.
 * @{
 */
#ifndef USMEM_C_PROFILES_H
#define USMEM_C_PROFILES_H

#include <usmem/c/library.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A recording of the allocations and copies of the whole process. */
typedef struct usmem_profile_s* usmem_profile;

/** A `max_events` for usmem_profile_start() that suits most programs. */
#define USMEM_PROFILE_EVENTS 200000

/**
 * Starts a profile, which records until it is stopped or released.
 * @param max_events The most events to keep one by one. Totals and peaks cover all events.
 * @param[out] out The profile, for the caller to release.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_profile_start(size_t max_events, usmem_profile* out);

/**
 * Ends a profile's recording.
 * @param profile The profile.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_profile_stop(usmem_profile profile);

/** The formats of usmem_profile_text(). */
enum {
  USMEM_PROFILE_SUMMARY = 0,  /**< Plain text for a terminal. */
  USMEM_PROFILE_HTML = 1,     /**< A page that needs no other file. */
  USMEM_PROFILE_PERFETTO = 2, /**< A trace for Perfetto's viewer. */
  USMEM_PROFILE_JSON = 3      /**< The recording, for other programs. */
};

/**
 * Writes the report of a profile that has stopped.
 * @param profile The profile.
 * @param format `USMEM_PROFILE_SUMMARY` or another of the formats.
 * @param[out] borrowed The text, which lives as long as the profile.
 * @retval USMEM_ERROR_INVALID_VALUE The profile is still recording.
 */
usmem_status usmem_profile_text(usmem_profile profile, int32_t format, const char** borrowed);

/**
 * Adds a reference to a profile, for the caller to release. It cannot fail.
 * @param profile The profile. Nothing happens if it is NULL.
 */
void usmem_profile_retain(usmem_profile profile);

/**
 * Gives up a reference to a profile. It cannot fail.
 * @param profile The profile. Nothing happens if it is NULL.
 */
void usmem_profile_release(usmem_profile profile);

/**
 * Looks now for writes past the end of an allocation, and for writes to freed memory.
 * @param[out] faults How many faults have been found since the process began.
 * @retval USMEM_ERROR_UNSUPPORTED The environment variable `USMEM_CHECK` is not set.
 */
usmem_status usmem_check_memory(size_t* faults);

#ifdef __cplusplus
}
#endif

#endif
/** @} */

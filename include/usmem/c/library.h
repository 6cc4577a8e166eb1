/**
 * @file
 * @defgroup c_library usmem/c/library.h
 * The library's version, error messages, and the handles that other headers share.
 * @{
 */
#ifndef USMEM_C_LIBRARY_H
#define USMEM_C_LIBRARY_H

#include <usmem/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Grows when functions are added. A change that breaks callers changes the library's soname. */
#define USMEM_ABI_VERSION 4

/** A device. It lives as long as the process, and needs no release. */
typedef struct usmem_device_s* usmem_device;
/** Devices that can use each other's memory. */
typedef struct usmem_context_s* usmem_context;
/** Runs work on one device, in the order of submission. */
typedef struct usmem_queue_s* usmem_queue;
/** Stands for work on a queue, and completes when that work does. */
typedef struct usmem_event_s* usmem_event;
/** A view of memory, or of a region of a file, with an element type, a shape and strides. */
typedef struct usmem_array_s* usmem_array;
/** Code that was built for one device. */
typedef struct usmem_program_s* usmem_program;
/** One kernel of a program. */
typedef struct usmem_kernel_s* usmem_kernel;

/**
 * An owning view of bytes. It is a value, so that allocating needs nothing from the heap. All zeros
 * is null. Assignment moves the reference: use usmem_memory_retain() for a second one.
 */
typedef struct usmem_memory {
  void* opaque[6]; /**< Private to the library. */
} usmem_memory;

/**
 * Tells the owner of wrapped memory that usmem has finished with it. It is called exactly once, on
 * any thread, even if the call that was given it fails.
 * @param owner The pointer that was passed with the callback.
 */
typedef void (*usmem_release_fn)(void* owner);

/**
 * Gives the ABI version of the loaded library. It cannot fail.
 * @return At least the `USMEM_ABI_VERSION` of any header whose functions the library has.
 */
int32_t usmem_abi_version(void);

/**
 * Gives the release of the loaded library. It cannot fail.
 * @return Static text, such as "0.1.0".
 */
const char* usmem_version(void);

/**
 * Says why this thread's latest failed call failed. It cannot fail.
 * @return The message, borrowed until this thread's next failure. It is empty if there has been
 *   none.
 */
const char* usmem_last_error(void);

/**
 * Names a status. It cannot fail.
 * @param status Any value.
 * @return Static text, such as "USMEM_ERROR_OUT_OF_MEMORY", or "not a usmem status".
 */
const char* usmem_status_name(usmem_status status);

#ifdef __cplusplus
}
#endif

#endif
/** @} */

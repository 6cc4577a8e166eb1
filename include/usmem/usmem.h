/**
 * @file
 * @defgroup c_rules usmem/usmem.h
 * The whole C interface, for C99 and later. Link with `-lusmem`, or with `usmem::usmem` in CMake.
 *
 * These rules hold for every function, so its own comment does not repeat them.
 *
 * - It may be called from any thread.
 * - One that can fail returns a status, which is `USMEM_OK` on success. After a failure,
 *   usmem_last_error() says why, and the outputs are as they were.
 * - Each lists the errors that are particular to it. Any function can also give
 *   `USMEM_ERROR_INVALID_VALUE`, for an unknown constant or for a null handle or pointer that its
 *   comment does not allow, and `USMEM_ERROR_OUT_OF_MEMORY`. One that uses a device can give
 *   `USMEM_ERROR_DRIVER`, `USMEM_ERROR_DEVICE_LOST` or `USMEM_ERROR_FORKED`, and one that waits can
 *   give `USMEM_ERROR_INTERRUPTED`.
 * - A handle that comes through an output parameter is the caller's to release, unless it is said
 *   to be borrowed. Devices need no release.
 * - Handles keep their parents alive, so any order of release is safe. Releasing never waits:
 *   memory is not reused until the work queued on it is complete.
 * - Two devices, contexts or queues are the same object exactly when their handles are equal.
 */
#ifndef USMEM_USMEM_H
#define USMEM_USMEM_H

#include <usmem/c/arrays.h>
#include <usmem/c/batches.h>
#include <usmem/c/copies.h>
#include <usmem/c/devices.h>
#include <usmem/c/exchange.h>
#include <usmem/c/files.h>
#include <usmem/c/library.h>
#include <usmem/c/memory.h>
#include <usmem/c/native.h>
#include <usmem/c/pointers.h>
#include <usmem/c/pools.h>
#include <usmem/c/profiles.h>
#include <usmem/c/programs.h>
#include <usmem/c/queues.h>
#include <usmem/c/rows.h>
#include <usmem/c/sharing.h>

#endif

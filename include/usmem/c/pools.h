/**
 * @file
 * @defgroup c_pools usmem/c/pools.h
 * The pools that memory comes from.
 *
 * There is one for each context, device and kind. A pool takes large blocks, called slabs, from the
 * driver, and cuts allocations from them.
 * @{
 */
#ifndef USMEM_C_POOLS_H
#define USMEM_C_POOLS_H

#include <usmem/c/library.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The limit of a pool that has none. */
#define USMEM_NO_LIMIT SIZE_MAX

/** What usmem_pool_describe() tells. */
typedef struct usmem_pool_info {
  size_t in_use;               /**< Bytes in live allocations. */
  size_t reserved;             /**< Bytes taken from the driver. */
  size_t peak;                 /**< The highest that `in_use` has been. */
  uint64_t allocations;        /**< How many allocations the pool has served. */
  uint64_t driver_allocations; /**< How many it has asked of the driver. */
  size_t limit;                /**< The most that `reserved` may be, or `USMEM_NO_LIMIT`. */
  size_t budget;               /**< Free slabs beyond this many bytes go back to the driver. */
} usmem_pool_info;

/**
 * Reads a pool's counters and settings.
 * @param queue Gives the pool's context and device.
 * @param kind Device, shared or host memory.
 * @param[out] out The description.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_pool_describe(usmem_queue queue, usmem_kind kind, usmem_pool_info* out);

/**
 * Caps the memory that a pool takes from the driver. An allocation that would pass the cap fails.
 * @param queue Gives the pool's context and device.
 * @param kind Device, shared or host memory.
 * @param limit In bytes, or `USMEM_NO_LIMIT`.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_pool_set_limit(usmem_queue queue, usmem_kind kind, size_t limit);

/**
 * Sets how much free memory a pool keeps for reuse.
 * @param queue Gives the pool's context and device.
 * @param kind Device, shared or host memory.
 * @param budget In bytes. Free slabs beyond it go back to the driver.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_pool_set_budget(usmem_queue queue, usmem_kind kind, size_t budget);

/**
 * Gives every wholly free slab back to the driver.
 * @param queue Gives the pool's context and device.
 * @param kind Device, shared or host memory.
 * @param[out] freed How many bytes went back. Pass NULL if that is not wanted.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_pool_trim(usmem_queue queue, usmem_kind kind, size_t* freed);

#ifdef __cplusplus
}
#endif

#endif
/** @} */

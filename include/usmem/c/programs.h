/**
 * @file
 * @defgroup c_programs usmem/c/programs.h
 * Building and launching kernels.
 * @{
 */
#ifndef USMEM_C_PROGRAMS_H
#define USMEM_C_PROGRAMS_H

#include <usmem/c/library.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The formats of usmem_program_build(). */
enum {
  USMEM_CODE_SOURCE = 0,      /**< OpenCL C, or CUDA C++ on a CUDA queue. */
  USMEM_CODE_INTERMEDIATE = 1 /**< SPIR-V, or PTX on a CUDA queue. */
};

/**
 * Compiles a program.
 * @param queue Gives the device and the context to build for.
 * @param format `USMEM_CODE_SOURCE` or `USMEM_CODE_INTERMEDIATE`.
 * @param code The code.
 * @param size Its size in bytes.
 * @param options The compiler's options, or NULL.
 * @param[out] out The program, for the caller to release.
 * @retval USMEM_ERROR_BUILD The code does not compile, and the message holds the compiler's log; or
 *   the device runs no kernels.
 */
usmem_status usmem_program_build(usmem_queue queue, int32_t format, const void* code, size_t size,
                                 const char* options, usmem_program* out);

/**
 * Adds a reference to a program, for the caller to release. It cannot fail.
 * @param program The program. Nothing happens if it is NULL.
 */
void usmem_program_retain(usmem_program program);

/**
 * Gives up a reference to a program. It never waits, and cannot fail.
 * @param program The program. Nothing happens if it is NULL.
 */
void usmem_program_release(usmem_program program);

/**
 * Finds a kernel in a program.
 * @param program The program.
 * @param name The kernel's name.
 * @param[out] out The kernel, for the caller to release.
 * @retval USMEM_ERROR_INVALID_VALUE The program has no such kernel.
 */
usmem_status usmem_kernel_open(usmem_program program, const char* name, usmem_kernel* out);

/**
 * Reads a property of a kernel.
 * @param kernel The kernel.
 * @param key The name of a property of Python's kernels, such as "num_args" or "work_group_size".
 * @param[out] out The number.
 * @retval USMEM_ERROR_UNSUPPORTED The back end does not know the property.
 */
usmem_status usmem_kernel_number(usmem_kernel kernel, const char* key, int64_t* out);

/**
 * Adds a reference to a kernel, for the caller to release. It cannot fail.
 * @param kernel The kernel. Nothing happens if it is NULL.
 */
void usmem_kernel_retain(usmem_kernel kernel);

/**
 * Gives up a reference to a kernel. It never waits, and cannot fail.
 * @param kernel The kernel. Nothing happens if it is NULL.
 */
void usmem_kernel_release(usmem_kernel kernel);

/** The types of a usmem_argument. */
enum {
  USMEM_ARGUMENT_VALUE = 0,  /**< `size` bytes at `data`. */
  USMEM_ARGUMENT_MEMORY = 1, /**< `data` points to a usmem_memory. */
  USMEM_ARGUMENT_ARRAY = 2,  /**< `data` is an array. The kernel gets its element at index zero. */
  USMEM_ARGUMENT_LOCAL = 3   /**< `size` bytes of local memory. */
};

/** One argument of a kernel. */
typedef struct usmem_argument {
  int32_t type;     /**< A `USMEM_ARGUMENT_` constant, which says what the other fields mean. */
  const void* data; /**< The value, the memory or the array. */
  size_t size;      /**< The bytes of a value, or of local memory. */
} usmem_argument;

/** The work items of a launch, with the slowest axis first, as in SYCL. */
typedef struct usmem_range {
  size_t rank;      /**< The number of axes: 1, 2 or 3. */
  size_t global[3]; /**< The work items along each axis. */
  size_t local[3];  /**< Those of one group. If `local[0]` is 0, the back end chooses. */
} usmem_range;

/**
 * Starts a kernel, and does not wait. Memory among the arguments stays alive, and counts as in use,
 * until the kernel ends.
 * @param kernel The kernel.
 * @param queue A queue of the device and the context that the program was built for.
 * @param range The work items.
 * @param arguments The kernel's arguments, in order.
 * @param argument_count How many there are.
 * @param depends Events to complete first, of any back end.
 * @param count The length of `depends`.
 * @param[out] event An event for the work, for the caller to release. Pass NULL if it is not
 *   wanted.
 * @retval USMEM_ERROR_KERNEL_RANGE The device cannot run this range.
 * @retval USMEM_ERROR_KERNEL_LAUNCH The arguments do not fit the kernel, or it was built for
 *   another device.
 * @retval USMEM_ERROR_INVALID_VALUE The device cannot reach an argument's memory, or the kernel may
 *   write to read-only memory.
 */
usmem_status usmem_kernel_launch(usmem_kernel kernel, usmem_queue queue, const usmem_range* range,
                                 const usmem_argument* arguments, size_t argument_count,
                                 const usmem_event* depends, size_t count, usmem_event* event);

#ifdef __cplusplus
}
#endif

#endif
/** @} */

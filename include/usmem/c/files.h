/**
 * @file
 * @defgroup c_files usmem/c/files.h
 * Regions of files, as the source or the destination of a copy.
 * @{
 */
#ifndef USMEM_C_FILES_H
#define USMEM_C_FILES_H

#include <usmem/c/arrays.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Describes a region of a regular file as an array. Nothing is read yet.
 *
 * The array has no memory. It can be described and viewed, and be the source or the destination of
 * any function that copies. Other functions refuse it. A new array that is made from it goes to the
 * default device, unless a queue is named.
 *
 * A copy with a file is complete when its call returns, even an `_async` one. Writing touches only
 * the elements' own bytes, makes the file longer if need be, and does not flush it to the disk.
 *
 * Such a copy fails with `USMEM_ERROR_FILE_FORMAT` if the file ends before the source does, and
 * with `USMEM_ERROR_FILE` if the system refuses a call. Part of the destination may then have been
 * written, unless the file was too short from the start. It fails with `USMEM_ERROR_INVALID_VALUE`
 * if the descriptor is not open in that direction, or would write under `O_APPEND`.
 * @param descriptor An open file, which is borrowed: keep it open while the array or a view of it
 *   is used. Its position does not move.
 * @param offset Where the element at index zero is in the file, in bytes.
 * @param dtype The element type.
 * @param ndim The number of axes.
 * @param shape The extent of each axis.
 * @param strides The bytes from one element to the next along each axis, or NULL for C order.
 * @param[out] out The region, for the caller to release.
 * @retval USMEM_ERROR_INVALID_VALUE The file is a pipe, a socket or a folder, or is open with
 *   `O_DIRECT`; or an element would lie before its start.
 * @retval USMEM_ERROR_FILE The descriptor is not open.
 */
usmem_status usmem_array_from_file(int descriptor, int64_t offset, usmem_dtype dtype, size_t ndim,
                                   const int64_t* shape, const int64_t* strides, usmem_array* out);

#ifdef __cplusplus
}
#endif

#endif
/** @} */

/**
 * @file
 * @defgroup c_native usmem/c/native.h
 * Handles of CUDA, OpenCL and SYCL, in both directions.
 *
 * `usmem_api` lists each API's handles. A native handle that usmem gives is borrowed from the usmem
 * object. When usmem adopts one, it takes a reference if the API counts them. Otherwise, as in
 * CUDA, the native object must live as long as usmem uses it.
 * @{
 */
#ifndef USMEM_C_NATIVE_H
#define USMEM_C_NATIVE_H

#include <usmem/c/library.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Gets a device's native handle.
 * @param device The device.
 * @param api Whose handle it is.
 * @param[out] out The handle, borrowed.
 * @retval USMEM_ERROR_UNSUPPORTED The device is not of this API.
 */
usmem_status usmem_device_native(usmem_device device, usmem_api api, void** out);

/**
 * Gets a context's native handle.
 * @param context The context.
 * @param api Whose handle it is.
 * @param[out] out The handle, borrowed.
 * @retval USMEM_ERROR_UNSUPPORTED The context is not of this API.
 */
usmem_status usmem_context_native(usmem_context context, usmem_api api, void** out);

/**
 * Gets a queue's native handle. From then on, a wait for the queue also covers the work that other
 * code submits to it.
 * @param queue The queue.
 * @param api Whose handle it is.
 * @param[out] out The handle, borrowed.
 * @retval USMEM_ERROR_UNSUPPORTED The queue is not of this API.
 */
usmem_status usmem_queue_native(usmem_queue queue, usmem_api api, void** out);

/**
 * Gets an event's native handle.
 * @param event The event.
 * @param api Whose handle it is.
 * @param[out] out The handle, borrowed. It is NULL if the work was complete when its call returned.
 * @retval USMEM_ERROR_UNSUPPORTED The event is not of this API.
 */
usmem_status usmem_event_native(usmem_event event, usmem_api api, void** out);

/**
 * Gets the `cl_mem` of memory that has no address, after waiting for pending work.
 * @param memory The memory.
 * @param api Whose handle it is.
 * @param[out] buffer The buffer, borrowed.
 * @param[out] offset Where the memory starts in the buffer, in bytes.
 * @retval USMEM_ERROR_UNSUPPORTED The memory has an address, or is not of this API.
 */
usmem_status usmem_memory_native(const usmem_memory* memory, usmem_api api, void** buffer,
                                 size_t* offset);

/**
 * Finds the device for a native handle.
 * @param api Whose handle it is.
 * @param native The handle. For CUDA it is the device's ordinal, cast to a pointer.
 * @param[out] out The device.
 * @retval USMEM_ERROR_NO_DEVICE The API's back end is off.
 */
usmem_status usmem_device_adopt(usmem_api api, void* native, usmem_device* out);

/**
 * Makes a context from a native handle.
 * @param api Whose handle it is.
 * @param native The handle.
 * @param device The device, for a handle that names none. It may be NULL.
 * @param[out] out The context, for the caller to release.
 * @retval USMEM_ERROR_NO_DEVICE The API's back end is off.
 */
usmem_status usmem_context_adopt(usmem_api api, void* native, usmem_device device,
                                 usmem_context* out);

/**
 * Makes a queue from a native handle.
 * @param api Whose handle it is.
 * @param native The handle. For CUDA, NULL is the default stream.
 * @param device The device, for a handle that names none, such as CUDA's default streams. It may be
 *   NULL.
 * @param[out] out The queue, for the caller to release.
 * @retval USMEM_ERROR_NO_DEVICE The API's back end is off.
 */
usmem_status usmem_queue_adopt(usmem_api api, void* native, usmem_device device, usmem_queue* out);

/**
 * Makes an event from a native handle.
 * @param api Whose handle it is.
 * @param native The handle.
 * @param device The device, for a handle that names none. It may be NULL.
 * @param[out] out The event, for the caller to release.
 * @retval USMEM_ERROR_NO_DEVICE The API's back end is off.
 */
usmem_status usmem_event_adopt(usmem_api api, void* native, usmem_device device, usmem_event* out);

#ifdef __cplusplus
}
#endif

#endif
/** @} */

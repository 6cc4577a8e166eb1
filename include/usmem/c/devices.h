/**
 * @file
 * @defgroup c_devices usmem/c/devices.h
 * Finding devices, and asking about them.
 * @{
 */
#ifndef USMEM_C_DEVICES_H
#define USMEM_C_DEVICES_H

#include <usmem/c/library.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Lists the devices of every back end that works.
 * @param[out] devices The list, borrowed until this thread next calls this function.
 * @param[out] count Its length.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_get_devices(const usmem_device** devices, size_t* count);

/**
 * Finds a device by a filter string.
 * @param filter Such as "cuda:gpu:0" or "gpu,builtin". NULL gives the default device.
 * @param[out] out The best device that matches.
 * @retval USMEM_ERROR_NO_DEVICE No device matches, or the filter cannot be read.
 */
usmem_status usmem_device_select(const char* filter, usmem_device* out);

/**
 * Checks that a back end works.
 * @param name "builtin", "cuda", "opencl" or "sycl".
 * @retval USMEM_ERROR_NO_DEVICE It does not work. The message says why, and what to install.
 * @retval USMEM_ERROR_INVALID_VALUE No back end has this name.
 */
usmem_status usmem_backend_check(const char* name);

/**
 * Reads a property of a device that is text.
 * @param device The device.
 * @param key The name of a property of Python's `Device`, such as "name" or "filter_string".
 * @param[out] out The text, borrowed until this thread next calls this function.
 * @retval USMEM_ERROR_INVALID_TYPE The property is not text.
 * @retval USMEM_ERROR_UNSUPPORTED The back end does not know the property.
 */
usmem_status usmem_device_text(usmem_device device, const char* key, const char** out);

/**
 * Reads a property of a device that is one number, or a boolean.
 * @param device The device.
 * @param key The name of a property of Python's `Device`, such as "global_mem_size" or
 *   "has_aspect_fp64".
 * @param[out] out The number.
 * @retval USMEM_ERROR_INVALID_TYPE The property is text, or a list.
 * @retval USMEM_ERROR_UNSUPPORTED The back end does not know the property.
 */
usmem_status usmem_device_number(usmem_device device, const char* key, int64_t* out);

/**
 * Reads a property of a device that is a list of numbers.
 * @param device The device.
 * @param key The name of a property of Python's `Device`, such as "sub_group_sizes".
 * @param[out] values The list, borrowed until this thread next calls this function.
 * @param[out] count Its length.
 * @retval USMEM_ERROR_INVALID_TYPE The property is text.
 * @retval USMEM_ERROR_UNSUPPORTED The back end does not know the property.
 */
usmem_status usmem_device_numbers(usmem_device device, const char* key, const int64_t** values,
                                  size_t* count);

/** How usmem_device_split() divides a device. */
enum {
  USMEM_SPLIT_EQUALLY = 0,    /**< The one value is the compute units of each part. */
  USMEM_SPLIT_BY_COUNTS = 1,  /**< Each value is the compute units of one part. */
  USMEM_SPLIT_BY_AFFINITY = 2 /**< The one value is a bit of OpenCL's affinity domains. */
};

/**
 * Divides a device into sub-devices.
 * @param device The device.
 * @param how A `USMEM_SPLIT_` constant.
 * @param values The numbers that `how` describes.
 * @param value_count How many there are, at least 1.
 * @param[out] parts The sub-devices. The list is borrowed until this thread next calls this
 *   function.
 * @param[out] count Its length.
 * @retval USMEM_ERROR_UNSUPPORTED The device cannot be split.
 */
usmem_status usmem_device_split(usmem_device device, int32_t how, const int64_t* values,
                                size_t value_count, const usmem_device** parts, size_t* count);

/**
 * Finds the device that a sub-device was split from.
 * @param device The device.
 * @param[out] out The parent, or NULL if the device is no sub-device.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_device_parent(usmem_device device, usmem_device* out);

/**
 * Asks whether a device can reach another's device memory.
 * @param device The device.
 * @param peer The device that has the memory.
 * @param[out] out 1 or 0.
 * @retval USMEM_ERROR_INVALID_VALUE The two devices are the same.
 */
usmem_status usmem_device_can_access_peer(usmem_device device, usmem_device peer, int32_t* out);

/**
 * Lets a device reach another's device memory, or ends that.
 * @param device The device.
 * @param peer The device that has the memory.
 * @param enabled Whether to allow access.
 * @retval USMEM_ERROR_INVALID_VALUE The two devices are the same.
 * @retval USMEM_ERROR_UNSUPPORTED The devices have no peer access.
 */
usmem_status usmem_device_set_peer_access(usmem_device device, usmem_device peer, int32_t enabled);

#ifdef __cplusplus
}
#endif

#endif
/** @} */

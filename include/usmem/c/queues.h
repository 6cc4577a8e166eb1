/**
 * @file
 * @defgroup c_queues usmem/c/queues.h
 * Contexts, queues and events.
 * @{
 */
#ifndef USMEM_C_QUEUES_H
#define USMEM_C_QUEUES_H

#include <usmem/c/library.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Gets a device's default context.
 * @param device The device, or NULL for the default one.
 * @param[out] out The context, for the caller to release.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_context_default(usmem_device device, usmem_context* out);

/**
 * Makes a new context, which has pools of its own.
 * @param devices Its devices.
 * @param count How many there are.
 * @param[out] out The context, for the caller to release.
 * @retval USMEM_ERROR_INVALID_VALUE There are no devices, or they are of different platforms.
 */
usmem_status usmem_context_create(const usmem_device* devices, size_t count, usmem_context* out);

/**
 * Lists a context's devices.
 * @param context The context.
 * @param[out] devices The list, borrowed until this thread next calls this function.
 * @param[out] count Its length.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_context_devices(usmem_context context, const usmem_device** devices,
                                   size_t* count);

/**
 * Adds a reference to a context, for the caller to release. It cannot fail.
 * @param context The context. Nothing happens if it is NULL.
 */
void usmem_context_retain(usmem_context context);

/**
 * Gives up a reference to a context. It never waits, and cannot fail.
 * @param context The context. Nothing happens if it is NULL.
 */
void usmem_context_release(usmem_context context);

/**
 * Gets a device's default queue, which is the same on every call.
 * @param device The device, or NULL for the default one.
 * @param[out] out The queue, for the caller to release.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_queue_default(usmem_device device, usmem_queue* out);

/**
 * Makes a new queue.
 * @param context The context, or NULL for the device's default one.
 * @param device The device, or NULL for the context's first. With no context either, it is the
 *   default device.
 * @param properties `USMEM_QUEUE_` bits, or 0.
 * @param[out] out The queue, for the caller to release.
 * @retval USMEM_ERROR_INVALID_VALUE The device is not in the context, or a bit is unknown.
 */
usmem_status usmem_queue_create(usmem_context context, usmem_device device, uint32_t properties,
                                usmem_queue* out);

/**
 * Gets a queue's device.
 * @param queue The queue.
 * @param[out] out The device.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_queue_device(usmem_queue queue, usmem_device* out);

/**
 * Gets a queue's context.
 * @param queue The queue.
 * @param[out] borrowed The context, borrowed from the queue.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_queue_context(usmem_queue queue, usmem_context* borrowed);

/**
 * Gets the properties that a queue was made with.
 * @param queue The queue.
 * @param[out] out Its `USMEM_QUEUE_` bits.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_queue_properties(usmem_queue queue, uint32_t* out);

/**
 * Waits for all the work that has been submitted to a queue.
 * @param queue The queue.
 * @retval USMEM_ERROR_DRIVER The work failed.
 */
usmem_status usmem_queue_wait(usmem_queue queue);

/**
 * Holds a queue's later work back until some events are complete. It does not wait.
 * @param queue The queue.
 * @param depends Events to complete first, of any back end.
 * @param count The length of `depends`.
 * @param[out] event An event for the barrier and all the work before it, for the caller to release.
 *   Pass NULL if it is not wanted.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_queue_barrier(usmem_queue queue, const usmem_event* depends, size_t count,
                                 usmem_event* event);

/**
 * Adds a reference to a queue, for the caller to release. It cannot fail.
 * @param queue The queue. Nothing happens if it is NULL.
 */
void usmem_queue_retain(usmem_queue queue);

/**
 * Gives up a reference to a queue. It never waits, and cannot fail.
 * @param queue The queue. Nothing happens if it is NULL.
 */
void usmem_queue_release(usmem_queue queue);

/**
 * Waits until an event is complete.
 * @param event The event.
 * @retval USMEM_ERROR_DRIVER Its work failed.
 */
usmem_status usmem_event_wait(usmem_event event);

/**
 * Asks whether an event is complete, without waiting.
 * @param event The event.
 * @param[out] out 1 or 0.
 * @return `USMEM_OK`, or one of the errors that any function can give.
 */
usmem_status usmem_event_is_complete(usmem_event event, int32_t* out);

/**
 * Waits for an event, and gives its times in nanoseconds on the device's clock.
 * @param event The event.
 * @param[out] submitted When its work was submitted.
 * @param[out] started When the work began.
 * @param[out] ended When the work ended.
 * @retval USMEM_ERROR_UNSUPPORTED Its queue was made without `USMEM_QUEUE_PROFILING`.
 */
usmem_status usmem_event_times(usmem_event event, int64_t* submitted, int64_t* started,
                               int64_t* ended);

/**
 * Adds a reference to an event, for the caller to release. It cannot fail.
 * @param event The event. Nothing happens if it is NULL.
 */
void usmem_event_retain(usmem_event event);

/**
 * Gives up a reference to an event. It never waits, and cannot fail.
 * @param event The event. Nothing happens if it is NULL.
 */
void usmem_event_release(usmem_event event);

#ifdef __cplusplus
}
#endif

#endif
/** @} */

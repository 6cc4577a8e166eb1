/* dpctl's DPCTL functions, over <usmem/usmem.h>. They need neither SYCL nor Python.
 * Link with -lDPCTLSyclInterface.
 *
 * Rules for every function:
 *  - A reference or a string that it returns is the caller's, to pass to its type's _Delete once.
 *  - It only borrows its arguments, unless it is a _Delete or a free. Those take NULL.
 *  - On failure, as with a null reference or one of another type, it returns NULL, 0 or false.
 *    The reason goes to stderr if a driver failed, if the function has no result, or if
 *    DPCTL_VERBOSITY is set.
 *  - An error handler is never called: the wait that meets a failure prints it.
 */
#ifndef USMEM_DPCTL_SYCL_INTERFACE_H
#define USMEM_DPCTL_SYCL_INTERFACE_H

#include "syclinterface/dpctl_sycl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef void error_handler_callback(int code);

void DPCTLCString_Delete(const char* text);
/* "0.0.0", since no DPC++ compiler builds this library. */
const char* DPCTLService_GetDPCPPVersion(void);

/* Platforms */

DPCTLPlatformVectorRef DPCTLPlatform_GetPlatforms(void);
size_t DPCTLPlatformVector_Size(DPCTLPlatformVectorRef vector);
DPCTLSyclPlatformRef DPCTLPlatformVector_GetAt(DPCTLPlatformVectorRef vector, size_t index);
void DPCTLPlatformVector_Delete(DPCTLPlatformVectorRef vector);

DPCTLSyclPlatformRef DPCTLPlatform_Copy(DPCTLSyclPlatformRef platform);
void DPCTLPlatform_Delete(DPCTLSyclPlatformRef platform);
bool DPCTLPlatform_AreEq(DPCTLSyclPlatformRef first, DPCTLSyclPlatformRef second);
const char* DPCTLPlatform_GetName(DPCTLSyclPlatformRef platform);
const char* DPCTLPlatform_GetVendor(DPCTLSyclPlatformRef platform);
const char* DPCTLPlatform_GetVersion(DPCTLSyclPlatformRef platform);
/* One line at verbosity 0, the details at 1, and the devices too at 2. */
const char* DPCTLPlatformMgr_GetInfo(DPCTLSyclPlatformRef platform, size_t verbosity);

/* Devices */

DPCTLSyclDeviceSelectorRef DPCTLDefaultSelector_Create(void);
DPCTLSyclDeviceSelectorRef DPCTLCPUSelector_Create(void);
DPCTLSyclDeviceSelectorRef DPCTLGPUSelector_Create(void);
DPCTLSyclDeviceSelectorRef DPCTLAcceleratorSelector_Create(void);
/* `filter` is like "cuda:gpu:0". It is read when a device is made from the selector. */
DPCTLSyclDeviceSelectorRef DPCTLFilterSelector_Create(const char* filter);
void DPCTLDeviceSelector_Delete(DPCTLSyclDeviceSelectorRef selector);

/* The default device. */
DPCTLSyclDeviceRef DPCTLDevice_Create(void);
DPCTLSyclDeviceRef DPCTLDevice_CreateFromSelector(DPCTLSyclDeviceSelectorRef selector);
DPCTLSyclDeviceRef DPCTLDevice_Copy(DPCTLSyclDeviceRef device);
void DPCTLDevice_Delete(DPCTLSyclDeviceRef device);
bool DPCTLDevice_AreEq(DPCTLSyclDeviceRef first, DPCTLSyclDeviceRef second);
DPCTLSyclPlatformRef DPCTLDevice_GetPlatform(DPCTLSyclDeviceRef device);
const char* DPCTLDevice_GetName(DPCTLSyclDeviceRef device);
const char* DPCTLDevice_GetVendor(DPCTLSyclDeviceRef device);
const char* DPCTLDevice_GetDriverVersion(DPCTLSyclDeviceRef device);
bool DPCTLDevice_IsCPU(DPCTLSyclDeviceRef device);
bool DPCTLDevice_IsGPU(DPCTLSyclDeviceRef device);
bool DPCTLDevice_IsAccelerator(DPCTLSyclDeviceRef device);
uint32_t DPCTLDevice_GetMaxComputeUnits(DPCTLSyclDeviceRef device);
size_t DPCTLDevice_GetMaxWorkGroupSize(DPCTLSyclDeviceRef device);
uint64_t DPCTLDevice_GetGlobalMemSize(DPCTLSyclDeviceRef device);
uint64_t DPCTLDevice_GetLocalMemSize(DPCTLSyclDeviceRef device);
uint64_t DPCTLDevice_GetMaxMemAllocSize(DPCTLSyclDeviceRef device);

/* Contexts */

/* A new context. `properties` is not used. */
DPCTLSyclContextRef DPCTLContext_Create(DPCTLSyclDeviceRef device, error_handler_callback* handler,
                                        int properties);
/* The device's default context. */
DPCTLSyclContextRef DPCTLDeviceMgr_GetCachedContext(DPCTLSyclDeviceRef device);
DPCTLSyclContextRef DPCTLContext_Copy(DPCTLSyclContextRef context);
void DPCTLContext_Delete(DPCTLSyclContextRef context);
bool DPCTLContext_AreEq(DPCTLSyclContextRef first, DPCTLSyclContextRef second);
size_t DPCTLContext_DeviceCount(DPCTLSyclContextRef context);

/* Queues. Each runs its work in submission order, whatever its properties. */

typedef enum {
  DPCTL_DEFAULT_PROPERTY = 0,
  DPCTL_ENABLE_PROFILING = 1,
  DPCTL_IN_ORDER = 2
} DPCTLQueuePropertyType;

DPCTLSyclQueueRef DPCTLQueue_Create(DPCTLSyclContextRef context, DPCTLSyclDeviceRef device,
                                    error_handler_callback* handler, int properties);
/* In the device's default context. */
DPCTLSyclQueueRef DPCTLQueue_CreateForDevice(DPCTLSyclDeviceRef device,
                                             error_handler_callback* handler, int properties);
DPCTLSyclQueueRef DPCTLQueue_Copy(DPCTLSyclQueueRef queue);
void DPCTLQueue_Delete(DPCTLSyclQueueRef queue);
bool DPCTLQueue_AreEq(DPCTLSyclQueueRef first, DPCTLSyclQueueRef second);
DPCTLSyclContextRef DPCTLQueue_GetContext(DPCTLSyclQueueRef queue);
DPCTLSyclDeviceRef DPCTLQueue_GetDevice(DPCTLSyclQueueRef queue);
bool DPCTLQueue_IsInOrder(DPCTLSyclQueueRef queue);
bool DPCTLQueue_HasEnableProfiling(DPCTLSyclQueueRef queue);
void DPCTLQueue_Wait(DPCTLSyclQueueRef queue);

DPCTLSyclEventRef DPCTLQueue_SubmitBarrier(DPCTLSyclQueueRef queue);
DPCTLSyclEventRef DPCTLQueue_SubmitBarrierForEvents(DPCTLSyclQueueRef queue,
                                                    const DPCTLSyclEventRef* depends, size_t count);
/* Each side is unified shared memory, or host memory that must stay until the event completes. */
DPCTLSyclEventRef DPCTLQueue_Memcpy(DPCTLSyclQueueRef queue, void* dst, const void* src,
                                    size_t size);
DPCTLSyclEventRef DPCTLQueue_MemcpyWithEvents(DPCTLSyclQueueRef queue, void* dst, const void* src,
                                              size_t size, const DPCTLSyclEventRef* depends,
                                              size_t count);
/* These take memory of the queue's context. Here and above, a range that leaves its allocation
 * is refused. */
DPCTLSyclEventRef DPCTLQueue_Memset(DPCTLSyclQueueRef queue, void* pointer, uint8_t value,
                                    size_t size);
DPCTLSyclEventRef DPCTLQueue_Prefetch(DPCTLSyclQueueRef queue, const void* pointer, size_t size);
DPCTLSyclEventRef DPCTLQueue_MemAdvise(DPCTLSyclQueueRef queue, const void* pointer, size_t size,
                                       int advice);

/* Events */

typedef enum {
  DPCTL_UNKNOWN_STATUS = 0,
  DPCTL_SUBMITTED = 1,
  DPCTL_RUNNING = 2, /* never reported */
  DPCTL_COMPLETE = 3
} DPCTLSyclEventStatusType;

/* One that is complete. */
DPCTLSyclEventRef DPCTLEvent_Create(void);
DPCTLSyclEventRef DPCTLEvent_Copy(DPCTLSyclEventRef event);
void DPCTLEvent_Delete(DPCTLSyclEventRef event);
void DPCTLEvent_Wait(DPCTLSyclEventRef event);
void DPCTLEvent_WaitAndThrow(DPCTLSyclEventRef event);
DPCTLSyclEventStatusType DPCTLEvent_GetCommandExecutionStatus(DPCTLSyclEventRef event);

/* Kernels, whose first references come from <dpctl_capi.h> */

DPCTLSyclKernelBundleRef DPCTLKernelBundle_Copy(DPCTLSyclKernelBundleRef bundle);
void DPCTLKernelBundle_Delete(DPCTLSyclKernelBundleRef bundle);
DPCTLSyclKernelRef DPCTLKernel_Copy(DPCTLSyclKernelRef kernel);
void DPCTLKernel_Delete(DPCTLSyclKernelRef kernel);

/* Memory, from usmem's pools. A size of 0 gives NULL. An alignment is 0 or a power of two. */

typedef enum {
  DPCTL_USM_UNKNOWN = 0,
  DPCTL_USM_DEVICE = 1,
  DPCTL_USM_SHARED = 2,
  DPCTL_USM_HOST = 3
} DPCTLSyclUSMType;

DPCTLSyclUSMRef DPCTLmalloc_device(size_t size, DPCTLSyclQueueRef queue);
DPCTLSyclUSMRef DPCTLmalloc_shared(size_t size, DPCTLSyclQueueRef queue);
DPCTLSyclUSMRef DPCTLmalloc_host(size_t size, DPCTLSyclQueueRef queue);
DPCTLSyclUSMRef DPCTLaligned_alloc_device(size_t alignment, size_t size, DPCTLSyclQueueRef queue);
DPCTLSyclUSMRef DPCTLaligned_alloc_shared(size_t alignment, size_t size, DPCTLSyclQueueRef queue);
DPCTLSyclUSMRef DPCTLaligned_alloc_host(size_t alignment, size_t size, DPCTLSyclQueueRef queue);
/* These also free what usmem_malloc or sycl::malloc gave. sycl::free cannot free our memory. */
void DPCTLfree_with_queue(DPCTLSyclUSMRef pointer, DPCTLSyclQueueRef queue);
void DPCTLfree_with_context(DPCTLSyclUSMRef pointer, DPCTLSyclContextRef context);

DPCTLSyclUSMType DPCTLUSM_GetPointerType(DPCTLSyclUSMRef pointer, DPCTLSyclContextRef context);
DPCTLSyclDeviceRef DPCTLUSM_GetPointerDevice(DPCTLSyclUSMRef pointer, DPCTLSyclContextRef context);

#ifdef __cplusplus
}
#endif

#endif

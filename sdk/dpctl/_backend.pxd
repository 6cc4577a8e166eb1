# The types and functions of dpctl_sycl_interface.h, whose comments describe them.
#
# Extensions count on dpctl's files to make cythonize write C++. All of ours lead to this one.
# distutils: language = c++

from libc.stdint cimport uint8_t, uint32_t, uint64_t

cdef extern from "dpctl_sycl_interface.h" nogil:
    cdef struct DPCTLOpaqueSyclPlatform
    ctypedef DPCTLOpaqueSyclPlatform* DPCTLSyclPlatformRef
    cdef struct DPCTLPlatformVector
    ctypedef DPCTLPlatformVector* DPCTLPlatformVectorRef
    cdef struct DPCTLOpaqueSyclDeviceSelector
    ctypedef DPCTLOpaqueSyclDeviceSelector* DPCTLSyclDeviceSelectorRef
    cdef struct DPCTLOpaqueSyclDevice
    ctypedef DPCTLOpaqueSyclDevice* DPCTLSyclDeviceRef
    cdef struct DPCTLOpaqueSyclContext
    ctypedef DPCTLOpaqueSyclContext* DPCTLSyclContextRef
    cdef struct DPCTLOpaqueSyclQueue
    ctypedef DPCTLOpaqueSyclQueue* DPCTLSyclQueueRef
    cdef struct DPCTLOpaqueSyclEvent
    ctypedef DPCTLOpaqueSyclEvent* DPCTLSyclEventRef
    cdef struct DPCTLOpaqueSyclKernelBundle
    ctypedef DPCTLOpaqueSyclKernelBundle* DPCTLSyclKernelBundleRef
    cdef struct DPCTLOpaqueSyclKernel
    ctypedef DPCTLOpaqueSyclKernel* DPCTLSyclKernelRef
    cdef struct DPCTLOpaqueSyclUSM
    ctypedef DPCTLOpaqueSyclUSM* DPCTLSyclUSMRef
    ctypedef void error_handler_callback(int code)

    ctypedef enum _queue_property_type "DPCTLQueuePropertyType":
        _DEFAULT_PROPERTY "DPCTL_DEFAULT_PROPERTY"
        _ENABLE_PROFILING "DPCTL_ENABLE_PROFILING"
        _IN_ORDER "DPCTL_IN_ORDER"

    ctypedef enum _event_status_type "DPCTLSyclEventStatusType":
        _UNKNOWN_STATUS "DPCTL_UNKNOWN_STATUS"
        _SUBMITTED "DPCTL_SUBMITTED"
        _RUNNING "DPCTL_RUNNING"
        _COMPLETE "DPCTL_COMPLETE"

    ctypedef enum _usm_type "DPCTLSyclUSMType":
        _USM_UNKNOWN "DPCTL_USM_UNKNOWN"
        _USM_DEVICE "DPCTL_USM_DEVICE"
        _USM_SHARED "DPCTL_USM_SHARED"
        _USM_HOST "DPCTL_USM_HOST"

    void DPCTLCString_Delete(const char* text)
    const char* DPCTLService_GetDPCPPVersion()
    DPCTLPlatformVectorRef DPCTLPlatform_GetPlatforms()
    size_t DPCTLPlatformVector_Size(DPCTLPlatformVectorRef vector)
    DPCTLSyclPlatformRef DPCTLPlatformVector_GetAt(DPCTLPlatformVectorRef vector, size_t index)
    void DPCTLPlatformVector_Delete(DPCTLPlatformVectorRef vector)
    DPCTLSyclPlatformRef DPCTLPlatform_Copy(DPCTLSyclPlatformRef platform)
    void DPCTLPlatform_Delete(DPCTLSyclPlatformRef platform)
    bint DPCTLPlatform_AreEq(DPCTLSyclPlatformRef first, DPCTLSyclPlatformRef second)
    const char* DPCTLPlatform_GetName(DPCTLSyclPlatformRef platform)
    const char* DPCTLPlatform_GetVendor(DPCTLSyclPlatformRef platform)
    const char* DPCTLPlatform_GetVersion(DPCTLSyclPlatformRef platform)
    const char* DPCTLPlatformMgr_GetInfo(DPCTLSyclPlatformRef platform, size_t verbosity)
    DPCTLSyclDeviceSelectorRef DPCTLDefaultSelector_Create()
    DPCTLSyclDeviceSelectorRef DPCTLCPUSelector_Create()
    DPCTLSyclDeviceSelectorRef DPCTLGPUSelector_Create()
    DPCTLSyclDeviceSelectorRef DPCTLAcceleratorSelector_Create()
    DPCTLSyclDeviceSelectorRef DPCTLFilterSelector_Create(const char* filter)
    void DPCTLDeviceSelector_Delete(DPCTLSyclDeviceSelectorRef selector)
    DPCTLSyclDeviceRef DPCTLDevice_Create()
    DPCTLSyclDeviceRef DPCTLDevice_CreateFromSelector(DPCTLSyclDeviceSelectorRef selector)
    DPCTLSyclDeviceRef DPCTLDevice_Copy(DPCTLSyclDeviceRef device)
    void DPCTLDevice_Delete(DPCTLSyclDeviceRef device)
    bint DPCTLDevice_AreEq(DPCTLSyclDeviceRef first, DPCTLSyclDeviceRef second)
    DPCTLSyclPlatformRef DPCTLDevice_GetPlatform(DPCTLSyclDeviceRef device)
    const char* DPCTLDevice_GetName(DPCTLSyclDeviceRef device)
    const char* DPCTLDevice_GetVendor(DPCTLSyclDeviceRef device)
    const char* DPCTLDevice_GetDriverVersion(DPCTLSyclDeviceRef device)
    bint DPCTLDevice_IsCPU(DPCTLSyclDeviceRef device)
    bint DPCTLDevice_IsGPU(DPCTLSyclDeviceRef device)
    bint DPCTLDevice_IsAccelerator(DPCTLSyclDeviceRef device)
    uint32_t DPCTLDevice_GetMaxComputeUnits(DPCTLSyclDeviceRef device)
    size_t DPCTLDevice_GetMaxWorkGroupSize(DPCTLSyclDeviceRef device)
    uint64_t DPCTLDevice_GetGlobalMemSize(DPCTLSyclDeviceRef device)
    uint64_t DPCTLDevice_GetLocalMemSize(DPCTLSyclDeviceRef device)
    uint64_t DPCTLDevice_GetMaxMemAllocSize(DPCTLSyclDeviceRef device)
    DPCTLSyclContextRef DPCTLContext_Create(
        DPCTLSyclDeviceRef device, error_handler_callback* handler, int properties
    )
    DPCTLSyclContextRef DPCTLDeviceMgr_GetCachedContext(DPCTLSyclDeviceRef device)
    DPCTLSyclContextRef DPCTLContext_Copy(DPCTLSyclContextRef context)
    void DPCTLContext_Delete(DPCTLSyclContextRef context)
    bint DPCTLContext_AreEq(DPCTLSyclContextRef first, DPCTLSyclContextRef second)
    size_t DPCTLContext_DeviceCount(DPCTLSyclContextRef context)
    DPCTLSyclQueueRef DPCTLQueue_Create(
        DPCTLSyclContextRef context, DPCTLSyclDeviceRef device, error_handler_callback* handler,
        int properties
    )
    DPCTLSyclQueueRef DPCTLQueue_CreateForDevice(
        DPCTLSyclDeviceRef device, error_handler_callback* handler, int properties
    )
    DPCTLSyclQueueRef DPCTLQueue_Copy(DPCTLSyclQueueRef queue)
    void DPCTLQueue_Delete(DPCTLSyclQueueRef queue)
    bint DPCTLQueue_AreEq(DPCTLSyclQueueRef first, DPCTLSyclQueueRef second)
    DPCTLSyclContextRef DPCTLQueue_GetContext(DPCTLSyclQueueRef queue)
    DPCTLSyclDeviceRef DPCTLQueue_GetDevice(DPCTLSyclQueueRef queue)
    bint DPCTLQueue_IsInOrder(DPCTLSyclQueueRef queue)
    bint DPCTLQueue_HasEnableProfiling(DPCTLSyclQueueRef queue)
    void DPCTLQueue_Wait(DPCTLSyclQueueRef queue)
    DPCTLSyclEventRef DPCTLQueue_SubmitBarrier(DPCTLSyclQueueRef queue)
    DPCTLSyclEventRef DPCTLQueue_SubmitBarrierForEvents(
        DPCTLSyclQueueRef queue, const DPCTLSyclEventRef* depends, size_t count
    )
    DPCTLSyclEventRef DPCTLQueue_Memcpy(
        DPCTLSyclQueueRef queue, void* dst, const void* src, size_t size
    )
    DPCTLSyclEventRef DPCTLQueue_MemcpyWithEvents(
        DPCTLSyclQueueRef queue, void* dst, const void* src, size_t size,
        const DPCTLSyclEventRef* depends, size_t count
    )
    DPCTLSyclEventRef DPCTLQueue_Memset(
        DPCTLSyclQueueRef queue, void* pointer, uint8_t value, size_t size
    )
    DPCTLSyclEventRef DPCTLQueue_Prefetch(DPCTLSyclQueueRef queue, const void* pointer, size_t size)
    DPCTLSyclEventRef DPCTLQueue_MemAdvise(
        DPCTLSyclQueueRef queue, const void* pointer, size_t size, int advice
    )
    DPCTLSyclEventRef DPCTLEvent_Create()
    DPCTLSyclEventRef DPCTLEvent_Copy(DPCTLSyclEventRef event)
    void DPCTLEvent_Delete(DPCTLSyclEventRef event)
    void DPCTLEvent_Wait(DPCTLSyclEventRef event)
    void DPCTLEvent_WaitAndThrow(DPCTLSyclEventRef event)
    _event_status_type DPCTLEvent_GetCommandExecutionStatus(DPCTLSyclEventRef event)
    DPCTLSyclKernelBundleRef DPCTLKernelBundle_Copy(DPCTLSyclKernelBundleRef bundle)
    void DPCTLKernelBundle_Delete(DPCTLSyclKernelBundleRef bundle)
    DPCTLSyclKernelRef DPCTLKernel_Copy(DPCTLSyclKernelRef kernel)
    void DPCTLKernel_Delete(DPCTLSyclKernelRef kernel)
    DPCTLSyclUSMRef DPCTLmalloc_device(size_t size, DPCTLSyclQueueRef queue)
    DPCTLSyclUSMRef DPCTLmalloc_shared(size_t size, DPCTLSyclQueueRef queue)
    DPCTLSyclUSMRef DPCTLmalloc_host(size_t size, DPCTLSyclQueueRef queue)
    DPCTLSyclUSMRef DPCTLaligned_alloc_device(
        size_t alignment, size_t size, DPCTLSyclQueueRef queue
    )
    DPCTLSyclUSMRef DPCTLaligned_alloc_shared(
        size_t alignment, size_t size, DPCTLSyclQueueRef queue
    )
    DPCTLSyclUSMRef DPCTLaligned_alloc_host(size_t alignment, size_t size, DPCTLSyclQueueRef queue)
    void DPCTLfree_with_queue(DPCTLSyclUSMRef pointer, DPCTLSyclQueueRef queue)
    void DPCTLfree_with_context(DPCTLSyclUSMRef pointer, DPCTLSyclContextRef context)
    _usm_type DPCTLUSM_GetPointerType(DPCTLSyclUSMRef pointer, DPCTLSyclContextRef context)
    DPCTLSyclDeviceRef DPCTLUSM_GetPointerDevice(
        DPCTLSyclUSMRef pointer, DPCTLSyclContextRef context
    )

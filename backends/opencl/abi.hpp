// The part of the OpenCL ABI that we use. tests/unit/opencl checks it against the Khronos headers.
// Constants drop their CL_ prefix, so that this file can be included beside those headers.
#pragma once

#include <cstddef>
#include <cstdint>

struct _cl_platform_id;
struct _cl_device_id;
struct _cl_context;
struct _cl_command_queue;
struct _cl_mem;
struct _cl_program;
struct _cl_kernel;
struct _cl_event;

// clang-format off
#define USMEM_CL_ERRORS(X)                                                                         \
  X(SUCCESS, 0) X(DEVICE_NOT_FOUND, -1) X(DEVICE_NOT_AVAILABLE, -2) X(COMPILER_NOT_AVAILABLE, -3)  \
  X(MEM_OBJECT_ALLOCATION_FAILURE, -4) X(OUT_OF_RESOURCES, -5) X(OUT_OF_HOST_MEMORY, -6)           \
  X(PROFILING_INFO_NOT_AVAILABLE, -7) X(MEM_COPY_OVERLAP, -8) X(IMAGE_FORMAT_MISMATCH, -9)         \
  X(IMAGE_FORMAT_NOT_SUPPORTED, -10) X(BUILD_PROGRAM_FAILURE, -11) X(MAP_FAILURE, -12)             \
  X(MISALIGNED_SUB_BUFFER_OFFSET, -13) X(EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, -14)           \
  X(COMPILE_PROGRAM_FAILURE, -15) X(LINKER_NOT_AVAILABLE, -16) X(LINK_PROGRAM_FAILURE, -17)        \
  X(DEVICE_PARTITION_FAILED, -18) X(KERNEL_ARG_INFO_NOT_AVAILABLE, -19) X(INVALID_VALUE, -30)      \
  X(INVALID_DEVICE_TYPE, -31) X(INVALID_PLATFORM, -32) X(INVALID_DEVICE, -33)                      \
  X(INVALID_CONTEXT, -34) X(INVALID_QUEUE_PROPERTIES, -35) X(INVALID_COMMAND_QUEUE, -36)           \
  X(INVALID_HOST_PTR, -37) X(INVALID_MEM_OBJECT, -38) X(INVALID_IMAGE_FORMAT_DESCRIPTOR, -39)      \
  X(INVALID_IMAGE_SIZE, -40) X(INVALID_SAMPLER, -41) X(INVALID_BINARY, -42)                        \
  X(INVALID_BUILD_OPTIONS, -43) X(INVALID_PROGRAM, -44) X(INVALID_PROGRAM_EXECUTABLE, -45)         \
  X(INVALID_KERNEL_NAME, -46) X(INVALID_KERNEL_DEFINITION, -47) X(INVALID_KERNEL, -48)             \
  X(INVALID_ARG_INDEX, -49) X(INVALID_ARG_VALUE, -50) X(INVALID_ARG_SIZE, -51)                     \
  X(INVALID_KERNEL_ARGS, -52) X(INVALID_WORK_DIMENSION, -53) X(INVALID_WORK_GROUP_SIZE, -54)       \
  X(INVALID_WORK_ITEM_SIZE, -55) X(INVALID_GLOBAL_OFFSET, -56) X(INVALID_EVENT_WAIT_LIST, -57)     \
  X(INVALID_EVENT, -58) X(INVALID_OPERATION, -59) X(INVALID_GL_OBJECT, -60)                        \
  X(INVALID_BUFFER_SIZE, -61) X(INVALID_MIP_LEVEL, -62) X(INVALID_GLOBAL_WORK_SIZE, -63)           \
  X(INVALID_PROPERTY, -64) X(INVALID_IMAGE_DESCRIPTOR, -65) X(INVALID_COMPILER_OPTIONS, -66)       \
  X(INVALID_LINKER_OPTIONS, -67) X(INVALID_DEVICE_PARTITION_COUNT, -68) X(INVALID_PIPE_SIZE, -69)  \
  X(INVALID_DEVICE_QUEUE, -70) X(INVALID_SPEC_ID, -71) X(MAX_SIZE_RESTRICTION_EXCEEDED, -72)       \
  X(PLATFORM_NOT_FOUND_KHR, -1001)

#define USMEM_CL_CONSTANTS(X)                                                                      \
  X(COMPLETE, 0) X(PLATFORM_VERSION, 0x901) X(PLATFORM_NAME, 0x902) X(PLATFORM_VENDOR, 0x903)      \
  X(DEVICE_TYPE_CPU, 2) X(DEVICE_TYPE_GPU, 4) X(DEVICE_TYPE_ACCELERATOR, 8)                        \
  X(DEVICE_TYPE_ALL, 0xFFFFFFFF) X(DEVICE_TYPE, 0x1000) X(DEVICE_VENDOR_ID, 0x1001)                \
  X(DEVICE_MAX_COMPUTE_UNITS, 0x1002) X(DEVICE_MAX_WORK_ITEM_DIMENSIONS, 0x1003)                   \
  X(DEVICE_MAX_WORK_GROUP_SIZE, 0x1004) X(DEVICE_MAX_WORK_ITEM_SIZES, 0x1005)                      \
  X(DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, 0x1006) X(DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, 0x1007)     \
  X(DEVICE_PREFERRED_VECTOR_WIDTH_INT, 0x1008) X(DEVICE_PREFERRED_VECTOR_WIDTH_LONG, 0x1009)       \
  X(DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, 0x100A) X(DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, 0x100B)   \
  X(DEVICE_MAX_CLOCK_FREQUENCY, 0x100C) X(DEVICE_ADDRESS_BITS, 0x100D)                             \
  X(DEVICE_MAX_READ_IMAGE_ARGS, 0x100E) X(DEVICE_MAX_WRITE_IMAGE_ARGS, 0x100F)                     \
  X(DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010) X(DEVICE_IMAGE2D_MAX_WIDTH, 0x1011)                         \
  X(DEVICE_IMAGE2D_MAX_HEIGHT, 0x1012) X(DEVICE_IMAGE3D_MAX_WIDTH, 0x1013)                         \
  X(DEVICE_IMAGE3D_MAX_HEIGHT, 0x1014) X(DEVICE_IMAGE3D_MAX_DEPTH, 0x1015)                         \
  X(DEVICE_IMAGE_SUPPORT, 0x1016) X(DEVICE_MAX_PARAMETER_SIZE, 0x1017)                             \
  X(DEVICE_MAX_SAMPLERS, 0x1018) X(DEVICE_MEM_BASE_ADDR_ALIGN, 0x1019)                             \
  X(DEVICE_SINGLE_FP_CONFIG, 0x101B)                                                               \
  X(DEVICE_GLOBAL_MEM_CACHE_TYPE, 0x101C) X(DEVICE_GLOBAL_MEM_CACHELINE_SIZE, 0x101D)              \
  X(DEVICE_GLOBAL_MEM_CACHE_SIZE, 0x101E) X(DEVICE_GLOBAL_MEM_SIZE, 0x101F)                        \
  X(DEVICE_LOCAL_MEM_SIZE, 0x1023) X(DEVICE_ERROR_CORRECTION_SUPPORT, 0x1024)                      \
  X(DEVICE_PROFILING_TIMER_RESOLUTION, 0x1025) X(DEVICE_AVAILABLE, 0x1027)                         \
  X(DEVICE_COMPILER_AVAILABLE, 0x1028) X(DEVICE_NAME, 0x102B) X(DEVICE_VENDOR, 0x102C)             \
  X(DRIVER_VERSION, 0x102D) X(DEVICE_VERSION, 0x102F) X(DEVICE_EXTENSIONS, 0x1030)                 \
  X(DEVICE_PLATFORM, 0x1031) X(DEVICE_PREFERRED_VECTOR_WIDTH_HALF, 0x1034)                         \
  X(DEVICE_HOST_UNIFIED_MEMORY, 0x1035) X(DEVICE_NATIVE_VECTOR_WIDTH_CHAR, 0x1036)                 \
  X(DEVICE_NATIVE_VECTOR_WIDTH_SHORT, 0x1037) X(DEVICE_NATIVE_VECTOR_WIDTH_INT, 0x1038)            \
  X(DEVICE_NATIVE_VECTOR_WIDTH_LONG, 0x1039) X(DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, 0x103A)           \
  X(DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE, 0x103B) X(DEVICE_NATIVE_VECTOR_WIDTH_HALF, 0x103C)          \
  X(DEVICE_LINKER_AVAILABLE, 0x103E) X(DEVICE_IMAGE_MAX_BUFFER_SIZE, 0x1040)                       \
  X(DEVICE_PARENT_DEVICE, 0x1042) X(DEVICE_PARTITION_MAX_SUB_DEVICES, 0x1043)                      \
  X(DEVICE_SVM_CAPABILITIES, 0x1053) X(DEVICE_IL_VERSION, 0x105B)                                  \
  X(DEVICE_MAX_NUM_SUB_GROUPS, 0x105C) X(DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, 0x105D)    \
  X(DEVICE_SUB_GROUP_SIZES_INTEL, 0x4108) X(DEVICE_HOST_MEM_CAPABILITIES_INTEL, 0x4190)            \
  X(DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL, 0x4192)                                    \
  X(DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL, 0x4194)                                           \
  X(UNIFIED_SHARED_MEMORY_ACCESS_INTEL, 1) X(UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL, 8) \
  X(UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL, 4)                                              \
  X(DEVICE_SVM_COARSE_GRAIN_BUFFER, 1) X(DEVICE_SVM_FINE_GRAIN_BUFFER, 2)                          \
  X(DEVICE_SVM_FINE_GRAIN_SYSTEM, 4) X(DEVICE_PARTITION_EQUALLY, 0x1086)                           \
  X(DEVICE_PARTITION_BY_COUNTS, 0x1087) X(DEVICE_PARTITION_BY_AFFINITY_DOMAIN, 0x1088)             \
  X(DEVICE_LOCAL_MEM_TYPE, 0x1022) X(LOCAL, 1) X(GLOBAL, 2) X(DEVICE_DOUBLE_FP_CONFIG, 0x1032)     \
  X(DEVICE_HALF_FP_CONFIG, 0x1033) X(FP_DENORM, 1) X(FP_INF_NAN, 2) X(FP_ROUND_TO_NEAREST, 4)      \
  X(FP_ROUND_TO_ZERO, 8) X(FP_ROUND_TO_INF, 16) X(FP_FMA, 32) X(FP_SOFT_FLOAT, 64)                 \
  X(FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 128) X(DEVICE_PARTITION_PROPERTIES, 0x1044)                  \
  X(DEVICE_PARTITION_AFFINITY_DOMAIN, 0x1045) X(DEVICE_PARTITION_TYPE, 0x1046)                     \
  X(DEVICE_AFFINITY_DOMAIN_NUMA, 1) X(DEVICE_AFFINITY_DOMAIN_L4_CACHE, 2)                          \
  X(DEVICE_AFFINITY_DOMAIN_L3_CACHE, 4) X(DEVICE_AFFINITY_DOMAIN_L2_CACHE, 8)                      \
  X(DEVICE_AFFINITY_DOMAIN_L1_CACHE, 16) X(DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE, 32)          \
  X(DEVICE_ATOMIC_MEMORY_CAPABILITIES, 0x1063) X(DEVICE_ATOMIC_FENCE_CAPABILITIES, 0x1064)         \
  X(DEVICE_ATOMIC_ORDER_RELAXED, 1) X(DEVICE_ATOMIC_ORDER_ACQ_REL, 2)                              \
  X(DEVICE_ATOMIC_ORDER_SEQ_CST, 4) X(DEVICE_ATOMIC_SCOPE_WORK_GROUP, 16)                          \
  X(DEVICE_ATOMIC_SCOPE_DEVICE, 32) X(DEVICE_ATOMIC_SCOPE_ALL_DEVICES, 64)                         \
  X(KERNEL_PROGRAM, 0x1194)                                                                        \
  X(CONTEXT_DEVICES, 0x1081) X(QUEUE_CONTEXT, 0x1090)                                              \
  X(QUEUE_DEVICE, 0x1091) X(QUEUE_PROPERTIES, 0x1093) X(QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 1)    \
  X(QUEUE_PROFILING_ENABLE, 2) X(MEM_READ_WRITE, 1) X(MEM_READ_ONLY, 4) X(MEM_USE_HOST_PTR, 8)     \
  X(MEM_ALLOC_HOST_PTR, 16) X(MEM_SVM_FINE_GRAIN_BUFFER, 1024) X(MAP_READ, 1) X(MAP_WRITE, 2)      \
  X(MAP_WRITE_INVALIDATE_REGION, 4) X(MEM_HOST_WRITE_ONLY, 128) X(MEM_HOST_READ_ONLY, 256)         \
  X(MEM_HOST_NO_ACCESS, 512)                                                                       \
  X(MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 2) X(MEM_OBJECT_BUFFER, 0x10F0) X(MEM_TYPE, 0x1100)      \
  X(MEM_FLAGS, 0x1101) X(MEM_SIZE, 0x1102) X(MEM_HOST_PTR, 0x1103) X(MEM_CONTEXT, 0x1106)          \
  X(MEM_ASSOCIATED_MEMOBJECT, 0x1107) X(MEM_OFFSET, 0x1108) X(BUFFER_CREATE_TYPE_REGION, 0x1220)   \
  X(MEM_TYPE_HOST_INTEL, 0x4197) X(MEM_TYPE_DEVICE_INTEL, 0x4198) X(MEM_TYPE_SHARED_INTEL, 0x4199) \
  X(MEM_ALLOC_TYPE_INTEL, 0x419A) X(MEM_ALLOC_BASE_PTR_INTEL, 0x419B)                              \
  X(MEM_ALLOC_SIZE_INTEL, 0x419C) X(MEM_ALLOC_DEVICE_INTEL, 0x419D)                                \
  X(PROGRAM_CONTEXT, 0x1161) X(PROGRAM_SOURCE, 0x1164) X(PROGRAM_BUILD_OPTIONS, 0x1182)            \
  X(KERNEL_COMPILE_WORK_GROUP_SIZE, 0x11B1) X(KERNEL_LOCAL_MEM_SIZE, 0x11B2)                       \
  X(PROGRAM_DEVICES, 0x1163) X(PROGRAM_BINARY_SIZES, 0x1165) X(PROGRAM_BINARIES, 0x1166)           \
  X(PROGRAM_KERNEL_NAMES, 0x1168) X(PROGRAM_BUILD_LOG, 0x1183) X(KERNEL_NUM_ARGS, 0x1191)          \
  X(KERNEL_ARG_ADDRESS_QUALIFIER, 0x1196) X(KERNEL_ARG_TYPE_NAME, 0x1198)                          \
  X(KERNEL_ARG_TYPE_QUALIFIER, 0x1199) X(KERNEL_ARG_NAME, 0x119A)                                  \
  X(KERNEL_ARG_ADDRESS_LOCAL, 0x119C) X(KERNEL_ARG_ADDRESS_CONSTANT, 0x119D)                       \
  X(KERNEL_ARG_ADDRESS_PRIVATE, 0x119E) X(KERNEL_ARG_TYPE_CONST, 1) X(KERNEL_ARG_TYPE_PIPE, 8)     \
  X(KERNEL_WORK_GROUP_SIZE, 0x11B0) X(KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, 0x11B3)           \
  X(KERNEL_PRIVATE_MEM_SIZE, 0x11B4) X(KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 0x2033)              \
  X(KERNEL_MAX_NUM_SUB_GROUPS, 0x11B9) X(KERNEL_COMPILE_NUM_SUB_GROUPS, 0x11BA)                    \
  X(KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, 0x410A)                                                   \
  X(KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL, 0x4200)                                           \
  X(KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, 0x4201)                                         \
  X(KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, 0x4202) X(EVENT_COMMAND_QUEUE, 0x11D0)          \
  X(EVENT_COMMAND_EXECUTION_STATUS, 0x11D3) X(EVENT_CONTEXT, 0x11D4)                               \
  X(PROFILING_COMMAND_QUEUED, 0x1280) X(PROFILING_COMMAND_START, 0x1282)                           \
  X(PROFILING_COMMAND_END, 0x1283)

// The tails that most queries and commands share.
#define USMEM_CL_INFO cl_uint, size_t, void*, size_t*
#define USMEM_CL_EVENTS cl_uint, const cl_event*, cl_event*
#define USMEM_CL_RECT const size_t*, const size_t*, const size_t*, size_t, size_t, size_t, size_t

// OpenCL 1.2, which every loader must export.
#define USMEM_CL_CORE(X)                                                                           \
  X(clGetPlatformIDs, cl_int(cl_uint, cl_platform_id*, cl_uint*))                                  \
  X(clGetPlatformInfo, cl_int(cl_platform_id, USMEM_CL_INFO))                                      \
  X(clGetExtensionFunctionAddressForPlatform, void*(cl_platform_id, const char*))                  \
  X(clGetDeviceIDs, cl_int(cl_platform_id, cl_ulong, cl_uint, cl_device_id*, cl_uint*))            \
  X(clGetDeviceInfo, cl_int(cl_device_id, USMEM_CL_INFO))                                          \
  X(clCreateSubDevices, cl_int(cl_device_id, const intptr_t*, cl_uint, cl_device_id*, cl_uint*))   \
  X(clRetainDevice, cl_int(cl_device_id))                                                          \
  X(clCreateContext, cl_context(const intptr_t*, cl_uint, const cl_device_id*,                     \
                                void (*)(const char*, const void*, size_t, void*), void*, cl_int*)) \
  X(clGetContextInfo, cl_int(cl_context, USMEM_CL_INFO))                                           \
  X(clRetainContext, cl_int(cl_context))                                                           \
  X(clReleaseContext, cl_int(cl_context))                                                          \
  X(clCreateCommandQueue, cl_command_queue(cl_context, cl_device_id, cl_ulong, cl_int*))           \
  X(clGetCommandQueueInfo, cl_int(cl_command_queue, USMEM_CL_INFO))                                \
  X(clRetainCommandQueue, cl_int(cl_command_queue))                                                \
  X(clReleaseCommandQueue, cl_int(cl_command_queue))                                               \
  X(clFlush, cl_int(cl_command_queue))                                                             \
  X(clFinish, cl_int(cl_command_queue))                                                            \
  X(clCreateBuffer, cl_mem(cl_context, cl_ulong, size_t, void*, cl_int*))                          \
  X(clCreateSubBuffer, cl_mem(cl_mem, cl_ulong, cl_uint, const void*, cl_int*))                    \
  X(clGetMemObjectInfo, cl_int(cl_mem, USMEM_CL_INFO))                                             \
  X(clRetainMemObject, cl_int(cl_mem))                                                             \
  X(clReleaseMemObject, cl_int(cl_mem))                                                            \
  X(clEnqueueReadBuffer,                                                                           \
    cl_int(cl_command_queue, cl_mem, cl_uint, size_t, size_t, void*, USMEM_CL_EVENTS))             \
  X(clEnqueueWriteBuffer,                                                                          \
    cl_int(cl_command_queue, cl_mem, cl_uint, size_t, size_t, const void*, USMEM_CL_EVENTS))       \
  X(clEnqueueCopyBuffer,                                                                           \
    cl_int(cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t, USMEM_CL_EVENTS))             \
  X(clEnqueueReadBufferRect,                                                                       \
    cl_int(cl_command_queue, cl_mem, cl_uint, USMEM_CL_RECT, void*, USMEM_CL_EVENTS))              \
  X(clEnqueueWriteBufferRect,                                                                      \
    cl_int(cl_command_queue, cl_mem, cl_uint, USMEM_CL_RECT, const void*, USMEM_CL_EVENTS))        \
  X(clEnqueueCopyBufferRect,                                                                       \
    cl_int(cl_command_queue, cl_mem, cl_mem, USMEM_CL_RECT, USMEM_CL_EVENTS))                      \
  X(clEnqueueFillBuffer,                                                                           \
    cl_int(cl_command_queue, cl_mem, const void*, size_t, size_t, size_t, USMEM_CL_EVENTS))        \
  X(clEnqueueMapBuffer,                                                                            \
    void*(cl_command_queue, cl_mem, cl_uint, cl_ulong, size_t, size_t, USMEM_CL_EVENTS, cl_int*))  \
  X(clEnqueueUnmapMemObject, cl_int(cl_command_queue, cl_mem, void*, USMEM_CL_EVENTS))             \
  X(clEnqueueMigrateMemObjects,                                                                    \
    cl_int(cl_command_queue, cl_uint, const cl_mem*, cl_ulong, USMEM_CL_EVENTS))                   \
  X(clEnqueueMarkerWithWaitList, cl_int(cl_command_queue, USMEM_CL_EVENTS))                        \
  X(clEnqueueBarrierWithWaitList, cl_int(cl_command_queue, USMEM_CL_EVENTS))                       \
  X(clEnqueueNDRangeKernel, cl_int(cl_command_queue, cl_kernel, cl_uint, const size_t*,            \
                                   const size_t*, const size_t*, USMEM_CL_EVENTS))                 \
  X(clWaitForEvents, cl_int(cl_uint, const cl_event*))                                             \
  X(clGetEventInfo, cl_int(cl_event, USMEM_CL_INFO))                                               \
  X(clGetEventProfilingInfo, cl_int(cl_event, USMEM_CL_INFO))                                      \
  X(clRetainEvent, cl_int(cl_event))                                                               \
  X(clReleaseEvent, cl_int(cl_event))                                                              \
  X(clCreateProgramWithSource, cl_program(cl_context, cl_uint, const char**, const size_t*, cl_int*)) \
  X(clCreateProgramWithBinary, cl_program(cl_context, cl_uint, const cl_device_id*, const size_t*, \
                                          const unsigned char**, cl_int*, cl_int*))                \
  X(clBuildProgram, cl_int(cl_program, cl_uint, const cl_device_id*, const char*,                  \
                           void (*)(cl_program, void*), void*))                                    \
  X(clGetProgramInfo, cl_int(cl_program, USMEM_CL_INFO))                                           \
  X(clGetProgramBuildInfo, cl_int(cl_program, cl_device_id, USMEM_CL_INFO))                        \
  X(clReleaseProgram, cl_int(cl_program))                                                          \
  X(clCreateKernel, cl_kernel(cl_program, const char*, cl_int*))                                   \
  X(clRetainProgram, cl_int(cl_program))                                                           \
  X(clGetKernelInfo, cl_int(cl_kernel, USMEM_CL_INFO))                                             \
  X(clGetKernelArgInfo, cl_int(cl_kernel, cl_uint, USMEM_CL_INFO))                                 \
  X(clGetKernelWorkGroupInfo, cl_int(cl_kernel, cl_device_id, USMEM_CL_INFO))                      \
  X(clSetKernelArg, cl_int(cl_kernel, cl_uint, size_t, const void*))                               \
  X(clReleaseKernel, cl_int(cl_kernel))

// OpenCL 2.0 and 2.1, which an old loader lacks.
#define USMEM_CL_LATER(X)                                                                          \
  X(clSVMAlloc, void*(cl_context, cl_ulong, size_t, cl_uint))                                      \
  X(clSVMFree, void(cl_context, void*))                                                            \
  X(clEnqueueSVMMemcpy,                                                                            \
    cl_int(cl_command_queue, cl_uint, void*, const void*, size_t, USMEM_CL_EVENTS))                \
  X(clEnqueueSVMMemFill,                                                                           \
    cl_int(cl_command_queue, void*, const void*, size_t, size_t, USMEM_CL_EVENTS))                 \
  X(clSetKernelArgSVMPointer, cl_int(cl_kernel, cl_uint, const void*))                             \
  X(clSetKernelExecInfo, cl_int(cl_kernel, cl_uint, size_t, const void*))                          \
  X(clCreateProgramWithIL, cl_program(cl_context, const void*, size_t, cl_int*))                   \
  X(clGetKernelSubGroupInfo,                                                                       \
    cl_int(cl_kernel, cl_device_id, cl_uint, size_t, const void*, size_t, void*, size_t*))

// cl_intel_unified_shared_memory, which each platform resolves for itself.
#define USMEM_CL_USM(X)                                                                            \
  X(clHostMemAllocINTEL, void*(cl_context, const cl_ulong*, size_t, cl_uint, cl_int*))             \
  X(clDeviceMemAllocINTEL,                                                                         \
    void*(cl_context, cl_device_id, const cl_ulong*, size_t, cl_uint, cl_int*))                    \
  X(clSharedMemAllocINTEL,                                                                         \
    void*(cl_context, cl_device_id, const cl_ulong*, size_t, cl_uint, cl_int*))                    \
  X(clMemFreeINTEL, cl_int(cl_context, void*))                                                     \
  X(clGetMemAllocInfoINTEL, cl_int(cl_context, const void*, USMEM_CL_INFO))                        \
  X(clSetKernelArgMemPointerINTEL, cl_int(cl_kernel, cl_uint, const void*))                        \
  X(clEnqueueMemcpyINTEL,                                                                          \
    cl_int(cl_command_queue, cl_uint, void*, const void*, size_t, USMEM_CL_EVENTS))                \
  X(clEnqueueMemFillINTEL,                                                                         \
    cl_int(cl_command_queue, void*, const void*, size_t, size_t, USMEM_CL_EVENTS))                 \
  X(clEnqueueMigrateMemINTEL, cl_int(cl_command_queue, const void*, size_t, cl_ulong, USMEM_CL_EVENTS))
// clang-format on

namespace usm::opencl {

using cl_int = int32_t;
using cl_uint = uint32_t;
using cl_ulong = uint64_t;
using cl_platform_id = _cl_platform_id*;
using cl_device_id = _cl_device_id*;
using cl_context = _cl_context*;
using cl_command_queue = _cl_command_queue*;
using cl_mem = _cl_mem*;
using cl_program = _cl_program*;
using cl_kernel = _cl_kernel*;
using cl_event = _cl_event*;

#define USMEM_CL_DECLARE(name, value) inline constexpr cl_int name = (value);
USMEM_CL_ERRORS(USMEM_CL_DECLARE)
#undef USMEM_CL_DECLARE
#define USMEM_CL_DECLARE(name, value) inline constexpr cl_uint name = (value);
USMEM_CL_CONSTANTS(USMEM_CL_DECLARE)
#undef USMEM_CL_DECLARE

struct BufferRegion {
  size_t origin;
  size_t size;
};

}  // namespace usm::opencl

// The part of the CUDA driver and NVRTC ABIs that we use. The lists are macros so that a test can
// check every entry against the toolkit's headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace usm::cuda {

using Result = int;
using DevicePointer = unsigned long long;
using PhysicalHandle = unsigned long long;
using Flags = unsigned long long;
using NativeContext = struct OpaqueContext*;
using NativeStream = struct OpaqueStream*;
using NativeEvent = struct OpaqueEvent*;
using NativeModule = struct OpaqueModule*;
using NativeFunction = struct OpaqueFunction*;
using NativeGraph = struct OpaqueGraph*;
using NativeUserObject = struct OpaqueUserObject*;
using HostFunction = void (*)(void*);
using NativeSource = struct OpaqueSource*;

inline constexpr uintptr_t legacy_stream = 1;
inline constexpr uintptr_t per_thread_stream = 2;
inline constexpr unsigned portable_and_mapped = 3;

struct PitchedSide {
  size_t x;
  size_t y;
  int memory_type;
  const void* host;
  DevicePointer device;
  void* array;
  size_t pitch;
};

struct PitchedCopy {
  PitchedSide src;
  PitchedSide dst;
  size_t width;
  size_t rows;
};

struct Uuid {
  unsigned char bytes[16];
};

struct MemoryLocation {
  int type;
  int id;
};

struct PhysicalProperties {
  int type;
  int handle_types;
  MemoryLocation location;
  void* windows_attributes;
  unsigned char flags[8];
};

struct MemoryAccess {
  MemoryLocation location;
  int flags;
};

// clang-format off
#define USM_CUDA_CONSTANTS(X) \
  X(CUDA_SUCCESS, 0) \
  X(CUDA_ERROR_INVALID_VALUE, 1) \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2) \
  X(CUDA_ERROR_NOT_INITIALIZED, 3) \
  X(CUDA_ERROR_DEINITIALIZED, 4) \
  X(CUDA_ERROR_NO_DEVICE, 100) \
  X(CUDA_ERROR_INVALID_IMAGE, 200) \
  X(CUDA_ERROR_INVALID_CONTEXT, 201) \
  X(CUDA_ERROR_INVALID_HANDLE, 400) \
  X(CUDA_ERROR_NOT_FOUND, 500) \
  X(CUDA_ERROR_NOT_READY, 600) \
  X(CUDA_ERROR_ILLEGAL_ADDRESS, 700) \
  X(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 701) \
  X(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, 704) \
  X(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, 705) \
  X(CUDA_ERROR_CONTEXT_IS_DESTROYED, 709) \
  X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900) \
  X(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906) \
  X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1) \
  X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2) \
  X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3) \
  X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4) \
  X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5) \
  X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 6) \
  X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 7) \
  X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8) \
  X(CU_DEVICE_ATTRIBUTE_WARP_SIZE, 10) \
  X(CU_DEVICE_ATTRIBUTE_MAX_PITCH, 11) \
  X(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 13) \
  X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
  X(CU_DEVICE_ATTRIBUTE_INTEGRATED, 18) \
  X(CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, 19) \
  X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, 22) \
  X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT, 23) \
  X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, 24) \
  X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT, 25) \
  X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH, 26) \
  X(CU_DEVICE_ATTRIBUTE_ECC_ENABLED, 32) \
  X(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 36) \
  X(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 37) \
  X(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 38) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, 83) \
  X(CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED, 86) \
  X(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 88) \
  X(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 89) \
  X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
  X(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, 100) \
  X(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 102) \
  X(CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED, 103) \
  X(CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, 2) \
  X(CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, 3) \
  X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2) \
  X(CU_POINTER_ATTRIBUTE_BUFFER_ID, 7) \
  X(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8) \
  X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9) \
  X(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11) \
  X(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12) \
  X(CU_MEMORYTYPE_HOST, 1) \
  X(CU_MEMORYTYPE_DEVICE, 2) \
  X(CU_MEMORYTYPE_UNIFIED, 4) \
  X(CU_MEM_ATTACH_GLOBAL, 1) \
  X(CU_MEM_ADVISE_SET_READ_MOSTLY, 1) \
  X(CU_MEM_ADVISE_UNSET_ACCESSED_BY, 6) \
  X(CU_MEM_ALLOCATION_TYPE_PINNED, 1) \
  X(CU_MEM_ALLOC_GRANULARITY_MINIMUM, 0) \
  X(CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 1) \
  X(CU_MEM_LOCATION_TYPE_DEVICE, 1) \
  X(CU_MEM_ACCESS_FLAGS_PROT_READWRITE, 3) \
  X(CU_STREAM_NON_BLOCKING, 1) \
  X(CU_STREAM_CAPTURE_STATUS_NONE, 0) \
  X(CU_STREAM_CAPTURE_STATUS_ACTIVE, 1) \
  X(CU_STREAM_CAPTURE_MODE_RELAXED, 2) \
  X(CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, 1) \
  X(CU_GRAPH_USER_OBJECT_MOVE, 1) \
  X(CU_EVENT_DISABLE_TIMING, 2) \
  X(CU_JIT_ERROR_LOG_BUFFER, 5) \
  X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6) \
  X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0) \
  X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1) \
  X(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3) \
  X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)

// Exact symbol names, all in drivers since CUDA 11.0.
#define USM_CUDA_FUNCTIONS(X) \
  X(cuInit, unsigned) \
  X(cuDriverGetVersion, int*) \
  X(cuGetErrorName, Result, const char**) \
  X(cuGetErrorString, Result, const char**) \
  X(cuDeviceGetCount, int*) \
  X(cuDeviceGet, int*, int) \
  X(cuDeviceGetName, char*, int, int) \
  X(cuDeviceTotalMem_v2, size_t*, int) \
  X(cuDeviceGetAttribute, int*, int, int) \
  X(cuDeviceGetP2PAttribute, int*, int, int, int) \
  X(cuDevicePrimaryCtxRetain, NativeContext*, int) \
  X(cuCtxGetCurrent, NativeContext*) \
  X(cuCtxPushCurrent_v2, NativeContext) \
  X(cuCtxPopCurrent_v2, NativeContext*) \
  X(cuCtxGetDevice, int*) \
  X(cuCtxEnablePeerAccess, NativeContext, unsigned) \
  X(cuCtxDisablePeerAccess, NativeContext) \
  X(cuThreadExchangeStreamCaptureMode, int*) \
  X(cuMemGetInfo_v2, size_t*, size_t*) \
  X(cuMemAlloc_v2, DevicePointer*, size_t) \
  X(cuMemAllocManaged, DevicePointer*, size_t, unsigned) \
  X(cuMemHostAlloc, void**, size_t, unsigned) \
  X(cuMemFree_v2, DevicePointer) \
  X(cuMemFreeHost, void*) \
  X(cuMemGetAllocationGranularity, size_t*, const PhysicalProperties*, int) \
  X(cuMemCreate, PhysicalHandle*, size_t, const PhysicalProperties*, Flags) \
  X(cuMemRelease, PhysicalHandle) \
  X(cuMemExportToShareableHandle, void*, PhysicalHandle, int, Flags) \
  X(cuMemImportFromShareableHandle, PhysicalHandle*, void*, int) \
  X(cuMemAddressReserve, DevicePointer*, size_t, size_t, DevicePointer, Flags) \
  X(cuMemAddressFree, DevicePointer, size_t) \
  X(cuMemMap, DevicePointer, size_t, size_t, PhysicalHandle, Flags) \
  X(cuMemUnmap, DevicePointer, size_t) \
  X(cuMemSetAccess, DevicePointer, size_t, const MemoryAccess*, size_t) \
  X(cuMemGetAccess, Flags*, const MemoryLocation*, DevicePointer) \
  X(cuPointerGetAttributes, unsigned, int*, void**, DevicePointer) \
  X(cuMemcpyAsync, DevicePointer, DevicePointer, size_t, NativeStream) \
  X(cuMemcpyPeerAsync, DevicePointer, NativeContext, DevicePointer, NativeContext, size_t, \
    NativeStream) \
  X(cuMemcpyDtoH_v2, void*, DevicePointer, size_t) \
  X(cuMemcpy2DAsync_v2, const PitchedCopy*, NativeStream) \
  X(cuMemsetD8Async, DevicePointer, unsigned char, size_t, NativeStream) \
  X(cuMemPrefetchAsync, DevicePointer, size_t, int, NativeStream) \
  X(cuMemAdvise, DevicePointer, size_t, int, int) \
  X(cuStreamCreate, NativeStream*, unsigned) \
  X(cuStreamDestroy_v2, NativeStream) \
  X(cuStreamGetCtx, NativeStream, NativeContext*) \
  X(cuStreamIsCapturing, NativeStream, int*) \
  X(cuStreamQuery, NativeStream) \
  X(cuLaunchHostFunc, NativeStream, HostFunction, void*) \
  X(cuStreamSynchronize, NativeStream) \
  X(cuStreamWaitEvent, NativeStream, NativeEvent, unsigned) \
  X(cuEventCreate, NativeEvent*, unsigned) \
  X(cuEventDestroy_v2, NativeEvent) \
  X(cuEventRecord, NativeEvent, NativeStream) \
  X(cuEventQuery, NativeEvent) \
  X(cuEventElapsedTime, float*, NativeEvent, NativeEvent) \
  X(cuModuleLoadDataEx, NativeModule*, const void*, unsigned, int*, void**) \
  X(cuModuleUnload, NativeModule) \
  X(cuModuleGetFunction, NativeFunction*, NativeModule, const char*) \
  X(cuFuncGetAttribute, int*, int, NativeFunction) \
  X(cuFuncSetAttribute, NativeFunction, int, int) \
  X(cuLaunchKernel, NativeFunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, NativeStream, void**, void**)

// The first four are from CUDA 11.3, and the others from 11.4 and 12.4.
#define USM_CUDA_OPTIONAL_FUNCTIONS(X) \
  X(cuStreamGetCaptureInfo_v2, NativeStream, int*, uint64_t*, NativeGraph*, \
    const struct OpaqueNode* const**, size_t*) \
  X(cuUserObjectCreate, NativeUserObject*, void*, HostFunction, unsigned, unsigned) \
  X(cuUserObjectRelease, NativeUserObject, unsigned) \
  X(cuGraphRetainUserObject, NativeGraph, NativeUserObject, unsigned, unsigned) \
  X(cuDeviceGetUuid_v2, Uuid*, int) \
  X(cuFuncGetParamInfo, NativeFunction, size_t, size_t*, size_t*)

// All in NVRTC since 11.2.
#define USM_NVRTC_FUNCTIONS(X) \
  X(nvrtcVersion, int*, int*) \
  X(nvrtcGetNumSupportedArchs, int*) \
  X(nvrtcGetSupportedArchs, int*) \
  X(nvrtcCreateProgram, NativeSource*, const char*, const char*, int, const char* const*, \
    const char* const*) \
  X(nvrtcDestroyProgram, NativeSource*) \
  X(nvrtcCompileProgram, NativeSource, int, const char* const*) \
  X(nvrtcGetProgramLogSize, NativeSource, size_t*) \
  X(nvrtcGetProgramLog, NativeSource, char*) \
  X(nvrtcGetCUBINSize, NativeSource, size_t*) \
  X(nvrtcGetCUBIN, NativeSource, char*) \
  X(nvrtcGetPTXSize, NativeSource, size_t*) \
  X(nvrtcGetPTX, NativeSource, char*)
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses)
#define USM_CUDA_CONSTANT(name, value) inline constexpr int name = value;
#define USM_CUDA_SLOT(name, ...) Result (*name)(__VA_ARGS__) = nullptr;
// NOLINTEND(bugprone-macro-parentheses)

USM_CUDA_CONSTANTS(USM_CUDA_CONSTANT)

struct Driver {
  USM_CUDA_FUNCTIONS(USM_CUDA_SLOT)
  USM_CUDA_OPTIONAL_FUNCTIONS(USM_CUDA_SLOT)
};

struct Nvrtc {
  USM_NVRTC_FUNCTIONS(USM_CUDA_SLOT)
  const char* (*nvrtcGetErrorString)(Result) = nullptr;
};

}  // namespace usm::cuda

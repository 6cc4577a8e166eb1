/* The references of dpctl's C interface, as usmem provides it.
 *
 * On a SYCL device, each but the platform's and the selector's is the address of a sycl:: object.
 * On any other device they are opaque. A DPCTLSyclUSMRef is always the memory's own address.
 */
#ifndef USMEM_DPCTL_TYPES_H
#define USMEM_DPCTL_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct DPCTLOpaqueSyclPlatform* DPCTLSyclPlatformRef;
typedef struct DPCTLPlatformVector* DPCTLPlatformVectorRef;
typedef struct DPCTLOpaqueSyclDeviceSelector* DPCTLSyclDeviceSelectorRef;
typedef struct DPCTLOpaqueSyclDevice* DPCTLSyclDeviceRef;
typedef struct DPCTLOpaqueSyclContext* DPCTLSyclContextRef;
typedef struct DPCTLOpaqueSyclQueue* DPCTLSyclQueueRef;
typedef struct DPCTLOpaqueSyclEvent* DPCTLSyclEventRef;
typedef struct DPCTLOpaqueSyclKernelBundle* DPCTLSyclKernelBundleRef;
typedef struct DPCTLOpaqueSyclKernel* DPCTLSyclKernelRef;
typedef struct DPCTLOpaqueSyclUSM* DPCTLSyclUSMRef;

/* Programs mark their own declarations with these, which mean nothing to a compiler. */
#define __dpctl_give
#define __dpctl_take
#define __dpctl_keep
#define __dpctl_null

#endif

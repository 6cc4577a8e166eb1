/* dpctl's C interface to its Python objects, for usmem's. It needs no SYCL, and no library.
 *
 * A function that fails, as for an object of another type or a null reference, sets a Python
 * exception and returns NULL or 0. Only the _Make functions need the interpreter attached.
 */
#ifndef USMEM_DPCTL_CAPI_H
#define USMEM_DPCTL_CAPI_H

#include "syclinterface/dpctl_sycl_types.h"
#include "usmem_dpctl_table.h"

/* Sets an exception if usmem cannot be imported. The rest imports it too, if this was not called.
 */
static inline void import_dpctl(void) { usmem_dpctl_import(); }

/* The objects have no fields to read: use the functions. */
#define USMEM_DPCTL_OBJECT(name) \
  struct name {                  \
    PyObject ob_base;            \
  }
USMEM_DPCTL_OBJECT(PySyclDeviceObject);
USMEM_DPCTL_OBJECT(PySyclContextObject);
USMEM_DPCTL_OBJECT(PySyclQueueObject);
USMEM_DPCTL_OBJECT(PySyclEventObject);
USMEM_DPCTL_OBJECT(PySyclProgramObject);
USMEM_DPCTL_OBJECT(PySyclKernelObject);
USMEM_DPCTL_OBJECT(Py_MemoryObject);
USMEM_DPCTL_OBJECT(PyMemoryUSMDeviceObject);
USMEM_DPCTL_OBJECT(PyMemoryUSMSharedObject);
USMEM_DPCTL_OBJECT(PyMemoryUSMHostObject);
#undef USMEM_DPCTL_OBJECT

/* For PyObject_TypeCheck(object, &PySyclQueueType), and "O!" in PyArg_ParseTuple. */
#define PySyclDeviceType (*usmem_dpctl_class(USMEM_DPCTL_DEVICE))
#define PySyclContextType (*usmem_dpctl_class(USMEM_DPCTL_CONTEXT))
#define PySyclQueueType (*usmem_dpctl_class(USMEM_DPCTL_QUEUE))
#define PySyclEventType (*usmem_dpctl_class(USMEM_DPCTL_EVENT))
#define PySyclProgramType (*usmem_dpctl_class(USMEM_DPCTL_PROGRAM))
#define PySyclKernelType (*usmem_dpctl_class(USMEM_DPCTL_KERNEL))
#define Py_MemoryType (*usmem_dpctl_class(USMEM_DPCTL_MEMORY))
#define PyMemoryUSMDeviceType (*usmem_dpctl_class(USMEM_DPCTL_MEMORY_DEVICE))
#define PyMemoryUSMSharedType (*usmem_dpctl_class(USMEM_DPCTL_MEMORY_SHARED))
#define PyMemoryUSMHostType (*usmem_dpctl_class(USMEM_DPCTL_MEMORY_HOST))
/* dpctl's base classes, which here are the classes themselves. */
#define Py_SyclDeviceType PySyclDeviceType
#define Py_SyclContextType PySyclContextType
#define Py_SyclQueueType PySyclQueueType
#define Py_SyclEventType PySyclEventType

/* For each class, as for queues:
 *   DPCTLSyclQueueRef SyclQueue_GetQueueRef(struct PySyclQueueObject*)   borrowed from the object
 *   struct PySyclQueueObject* SyclQueue_Make(DPCTLSyclQueueRef)          the reference stays yours
 */
#define USMEM_DPCTL_GET(Class, Name, type)                                             \
  static inline DPCTLSycl##Name##Ref Sycl##Class##_Get##Name##Ref(                     \
      struct PySycl##Class##Object* object) {                                          \
    return (DPCTLSycl##Name##Ref)USMEM_DPCTL_CALL(reference, type, (PyObject*)object); \
  }
#define USMEM_DPCTL_GET_AND_MAKE(Class, Name, type)                                             \
  USMEM_DPCTL_GET(Class, Name, type)                                                            \
  static inline struct PySycl##Class##Object* Sycl##Class##_Make(DPCTLSycl##Name##Ref object) { \
    return (struct PySycl##Class##Object*)USMEM_DPCTL_CALL(make, type, object, 0);              \
  }
USMEM_DPCTL_GET_AND_MAKE(Device, Device, USMEM_DPCTL_DEVICE)
USMEM_DPCTL_GET_AND_MAKE(Context, Context, USMEM_DPCTL_CONTEXT)
USMEM_DPCTL_GET_AND_MAKE(Queue, Queue, USMEM_DPCTL_QUEUE)
USMEM_DPCTL_GET_AND_MAKE(Event, Event, USMEM_DPCTL_EVENT)
USMEM_DPCTL_GET_AND_MAKE(Program, KernelBundle, USMEM_DPCTL_PROGRAM)
USMEM_DPCTL_GET(Kernel, Kernel, USMEM_DPCTL_KERNEL)
#undef USMEM_DPCTL_GET_AND_MAKE
#undef USMEM_DPCTL_GET

/* `name` is what get_function_name() will give. */
static inline struct PySyclKernelObject* SyclKernel_Make(DPCTLSyclKernelRef kernel,
                                                         const char* name) {
  return (struct PySyclKernelObject*)USMEM_DPCTL_CALL(make, USMEM_DPCTL_KERNEL, kernel,
                                                      name ? name : "default_name");
}

/* A program's names in dpctl's development branch. */
#define PySyclKernelBundleObject PySyclProgramObject
#define PySyclKernelBundleType PySyclProgramType
#define SyclKernelBundle_GetKernelBundleRef SyclProgram_GetKernelBundleRef
#define SyclKernelBundle_Make SyclProgram_Make

/* Waits for the work that usmem has queued on the memory. An OpenCL buffer has no address. */
static inline DPCTLSyclUSMRef Memory_GetUsmPointer(struct Py_MemoryObject* memory) {
  return (DPCTLSyclUSMRef)USMEM_DPCTL_CALL(memory_pointer, (PyObject*)memory);
}
static inline size_t Memory_GetNumBytes(struct Py_MemoryObject* memory) {
  return USMEM_DPCTL_CALL(memory_size, (PyObject*)memory);
}
/* These three are borrowed from the object. */
static inline DPCTLSyclContextRef Memory_GetContextRef(struct Py_MemoryObject* memory) {
  return (DPCTLSyclContextRef)USMEM_DPCTL_CALL(memory_context, (PyObject*)memory);
}
static inline DPCTLSyclQueueRef Memory_GetQueueRef(struct Py_MemoryObject* memory) {
  return (DPCTLSyclQueueRef)USMEM_DPCTL_CALL(memory_queue, (PyObject*)memory);
}
/* A std::shared_ptr<void> whose copies keep the memory. NULL, with no exception, for a view that
 * has a `reference_obj`. */
static inline void* Memory_GetOpaquePointer(struct Py_MemoryObject* memory) {
  return USMEM_DPCTL_CALL(memory_shared_ptr, (PyObject*)memory);
}

/* A memory object over memory of the queue's context. It keeps `owner` alive. With None or NULL it
 * frees the pointer instead, which must be from a DPCTL allocation function, usmem_malloc or
 * sycl::malloc, and stays the caller's on failure. */
static inline PyObject* Memory_Make(DPCTLSyclUSMRef pointer, size_t size, DPCTLSyclQueueRef queue,
                                    PyObject* owner) {
  return USMEM_DPCTL_CALL(make_memory, pointer, size, queue, owner);
}

#endif

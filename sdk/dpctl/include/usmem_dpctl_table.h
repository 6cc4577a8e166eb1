/* What usmem's Python module gives the headers and .pxd files of this folder. Use those. */
#ifndef USMEM_DPCTL_TABLE_H
#define USMEM_DPCTL_TABLE_H

#include <Python.h>

#define USMEM_DPCTL_CAPSULE "usmem._usmem._DPCTL_C_API"

/* Python's classes. Those before the memory classes have references. */
enum {
  USMEM_DPCTL_DEVICE = 1,
  USMEM_DPCTL_CONTEXT,
  USMEM_DPCTL_QUEUE,
  USMEM_DPCTL_EVENT,
  USMEM_DPCTL_PROGRAM,
  USMEM_DPCTL_KERNEL,
  USMEM_DPCTL_MEMORY,
  USMEM_DPCTL_MEMORY_DEVICE,
  USMEM_DPCTL_MEMORY_SHARED,
  USMEM_DPCTL_MEMORY_HOST,
  USMEM_DPCTL_CLASS_COUNT
};

/* It only grows at its end. A function that fails sets an exception, and gives NULL or 0. Those
 * that give a PyObject need the interpreter attached. */
typedef struct usmem_dpctl_table {
  size_t size;
  PyTypeObject* classes[USMEM_DPCTL_CLASS_COUNT];

  void* (*reference)(int type, PyObject* object);
  /* The sycl:: object of a reference. It fails on other devices. */
  void* (*sycl_object)(int type, void* reference);
  /* `make` borrows the reference, and `take` deletes it. `name` is a kernel's, or NULL. */
  PyObject* (*make)(int type, void* reference, const char* name);
  PyObject* (*take)(int type, void* reference, const char* name);

  void* (*memory_pointer)(PyObject* memory);
  void* (*memory_shared_ptr)(PyObject* memory);
  void* (*memory_context)(PyObject* memory);
  void* (*memory_queue)(PyObject* memory);
  size_t (*memory_size)(PyObject* memory);
  PyObject* (*make_memory)(void* pointer, size_t size, void* queue, PyObject* owner);
  /* Calls `release(owner)` exactly once, on any thread, even if it fails. */
  PyObject* (*make_owned_memory)(void* pointer, size_t size, void* queue, void (*release)(void*),
                                 void* owner);
  /* A DPCTLSyclUSMType, or -1; and the device. */
  int (*pointer_type)(void* pointer, void* context);
  PyObject* (*pointer_device)(void* pointer, void* context);

  /* Drops a reference to an object from any thread, and never waits for the interpreter. */
  void (*release_later)(void* object);
} usmem_dpctl_table;

/* Imports usmem at first use. NULL, with an exception set, if that fails. */
static inline const usmem_dpctl_table* usmem_dpctl_import(void) {
  static const usmem_dpctl_table* imported;
  const usmem_dpctl_table* table = __atomic_load_n(&imported, __ATOMIC_ACQUIRE);
  if (!table) {
    const PyGILState_STATE state = PyGILState_Ensure();
    table = (const usmem_dpctl_table*)PyCapsule_Import(USMEM_DPCTL_CAPSULE, 0);
    if (table && table->size >= sizeof(usmem_dpctl_table)) {
      __atomic_store_n(&imported, table, __ATOMIC_RELEASE);
    } else if (table) {
      PyErr_SetString(PyExc_ImportError, "this module was built for a newer usmem; upgrade usmem");
    }
    PyGILState_Release(state);
  }
  return __atomic_load_n(&imported, __ATOMIC_ACQUIRE);
}

#define USMEM_DPCTL_CALL(function, ...) \
  (usmem_dpctl_import() ? usmem_dpctl_import()->function(__VA_ARGS__) : 0)

/* Without usmem, a class that no argument has, so that type checks fail. */
static inline PyTypeObject* usmem_dpctl_class(int type) {
  return usmem_dpctl_import() ? usmem_dpctl_import()->classes[type] : &PyDictIterKey_Type;
}

#endif

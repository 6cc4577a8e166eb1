/* For Python extension modules, in C or C++: between usmem's Python objects and the handles of
 * <usmem/usmem.h>. The module and Python share one runtime, and so its pools and queues.
 *
 * Call these with the interpreter attached. They import usmem at first use. Each returns -1 or
 * NULL with a Python exception set if it fails.
 */
#ifndef USMEM_PYTHON_H
#define USMEM_PYTHON_H

#include <Python.h>
#include <usmem/usmem.h>

/* What a memory object holds. Release `memory` when done: until then it keeps the rest valid. */
typedef struct usmem_py_view {
  usmem_memory memory;
  void* pointer; /* NULL in an OpenCL buffer */
  size_t size;
  usmem_kind kind;
  int32_t readonly;
  usmem_queue queue;     /* borrowed */
  usmem_context context; /* borrowed */
} usmem_py_view;

#define USMEM_PY_CAPSULE "usmem._usmem._C_API"

/* It only grows at its end. Use it through the functions below. */
typedef struct usmem_py_table {
  size_t size;
  int (*is_memory)(PyObject*);
  int (*view_memory)(PyObject*, usmem_py_view*);
  int (*get_array)(PyObject*, usmem_array*);
  int (*get_queue)(PyObject*, usmem_queue*);
  PyObject* (*from_pointer)(void*, size_t, usmem_queue, PyObject*);
  PyObject* (*from_memory)(const usmem_memory*);
  PyObject* (*from_array)(usmem_array);
  PyObject* (*from_queue)(usmem_queue);
  PyObject* (*from_event)(usmem_event);
  void (*set_error)(usmem_status, const char*);
  int (*get_event)(PyObject*, usmem_event*);
} usmem_py_table;

#ifdef __cplusplus
#define USMEM_PY_NULL nullptr
#else
#define USMEM_PY_NULL NULL
#endif

static inline const usmem_py_table* usmem_py_import(void) {
  static const usmem_py_table* imported;
  const usmem_py_table* table = __atomic_load_n(&imported, __ATOMIC_ACQUIRE);
  if (table) return table;
  table = (const usmem_py_table*)PyCapsule_Import(USMEM_PY_CAPSULE, 0);
  if (table && table->size < sizeof(usmem_py_table)) {
    PyErr_SetString(PyExc_ImportError, "this module was built for a newer usmem; upgrade usmem");
    return USMEM_PY_NULL;
  }
  __atomic_store_n(&imported, table, __ATOMIC_RELEASE);
  return table;
}

/* 1 for a MemoryUSMShared, MemoryUSMHost or MemoryUSMDevice, else 0. */
static inline int usmem_py_is_memory(PyObject* object) {
  return usmem_py_import() ? usmem_py_import()->is_memory(object) : -1;
}

/* Waits for the work pending on a memory object, so that its pointer is ready for use. */
static inline int usmem_py_view_memory(PyObject* object, usmem_py_view* out) {
  return usmem_py_import() ? usmem_py_import()->view_memory(object, out) : -1;
}

/* A view of anything that usmem.asarray can view. Never copies, and waits for nothing. */
static inline int usmem_py_get_array(PyObject* object, usmem_array* out) {
  return usmem_py_import() ? usmem_py_import()->get_array(object, out) : -1;
}

/* Anything that `queue=` takes. */
static inline int usmem_py_get_queue(PyObject* object, usmem_queue* out) {
  return usmem_py_import() ? usmem_py_import()->get_queue(object, out) : -1;
}

/* An event of usmem's, or one of another library that usmem.Event takes. */
static inline int usmem_py_get_event(PyObject* object, usmem_event* out) {
  return usmem_py_import() ? usmem_py_import()->get_event(object, out) : -1;
}

/* A memory object over memory of the queue's context. It keeps `owner` alive. With a NULL or None
 * owner it frees the pointer, which must be from usmem_malloc, and stays the caller's on failure.
 */
static inline PyObject* usmem_py_from_pointer(void* pointer, size_t size, usmem_queue queue,
                                              PyObject* owner) {
  return usmem_py_import() ? usmem_py_import()->from_pointer(pointer, size, queue, owner)
                           : USMEM_PY_NULL;
}

/* Each object takes a reference of its own. */
static inline PyObject* usmem_py_from_memory(const usmem_memory* memory) {
  return usmem_py_import() ? usmem_py_import()->from_memory(memory) : USMEM_PY_NULL;
}
static inline PyObject* usmem_py_from_array(usmem_array array) {
  return usmem_py_import() ? usmem_py_import()->from_array(array) : USMEM_PY_NULL;
}
static inline PyObject* usmem_py_from_queue(usmem_queue queue) {
  return usmem_py_import() ? usmem_py_import()->from_queue(queue) : USMEM_PY_NULL;
}
static inline PyObject* usmem_py_from_event(usmem_event event) {
  return usmem_py_import() ? usmem_py_import()->from_event(event) : USMEM_PY_NULL;
}

/* Sets the exception that usmem itself raises for this status. */
static inline void usmem_py_set_error(usmem_status status, const char* message) {
  if (usmem_py_import()) usmem_py_import()->set_error(status, message);
}

#endif

/**
 * @file
 * @defgroup c_python usmem/python.h
 * For Python extension modules, in C or C++: between usmem's Python objects and its C handles.
 *
 * The module and Python share one runtime, and so its pools and queues. Call these functions with
 * the interpreter attached (holding the GIL, where there is one). There is nothing to initialise:
 * they import usmem at first use, and raise `ImportError` if it is missing or older than this
 * header.
 * @{
 */
#ifndef USMEM_PYTHON_H
#define USMEM_PYTHON_H

#include <Python.h>
#include <usmem/usmem.h>

/** What a memory object holds. */
typedef struct usmem_py_view {
  usmem_memory memory;   /**< Release it when done. Until then it keeps the rest valid. */
  void* pointer;         /**< The address, or NULL in an OpenCL buffer. */
  size_t size;           /**< In bytes. */
  usmem_kind kind;       /**< Device, shared or host memory. */
  int32_t readonly;      /**< Whether it must not be written. */
  usmem_queue queue;     /**< The memory's queue. Borrowed. */
  usmem_context context; /**< The queue's context. Borrowed. */
} usmem_py_view;

/* How the functions below reach usmem. The table only grows at its end. */
/** @cond */
#define USMEM_PY_CAPSULE "usmem._usmem._C_API"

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
/** @endcond */

/**
 * Asks whether an object is a `MemoryUSMShared`, `MemoryUSMHost` or `MemoryUSMDevice`.
 * @param object Any object.
 * @return 1 or 0, or -1 with an exception set.
 */
static inline int usmem_py_is_memory(PyObject* object) {
  return usmem_py_import() ? usmem_py_import()->is_memory(object) : -1;
}

/**
 * Looks into a memory object. It waits for pending work, so the pointer is ready for use.
 * @param object A memory object.
 * @param[out] out What it holds. The caller releases its `memory`.
 * @return 0, or -1 with an exception set: `TypeError` for an object of another type.
 */
static inline int usmem_py_view_memory(PyObject* object, usmem_py_view* out) {
  return usmem_py_import() ? usmem_py_import()->view_memory(object, out) : -1;
}

/**
 * Views an object as an array. It never copies, and waits for nothing.
 * @param object Anything that `usmem.asarray` can view, such as a NumPy or PyTorch array.
 * @param[out] out The view, for the caller to release. It keeps the elements alive.
 * @return 0, or -1 with an exception set: `TypeError` for an object of another type, or what
 *   `usmem.asarray` would raise.
 */
static inline int usmem_py_get_array(PyObject* object, usmem_array* out) {
  return usmem_py_import() ? usmem_py_import()->get_array(object, out) : -1;
}

/**
 * Gets the queue that an object names.
 * @param object Anything that `queue=` takes, including None and a filter string.
 * @param[out] out The queue, for the caller to release.
 * @return 0, or -1 with an exception set: `TypeError` for an object of another type, or
 *   `usmem.DeviceCreationError` if no device matches.
 */
static inline int usmem_py_get_queue(PyObject* object, usmem_queue* out) {
  return usmem_py_import() ? usmem_py_import()->get_queue(object, out) : -1;
}

/**
 * Gets the event that an object stands for.
 * @param object An event of usmem's, or one of another library that `usmem.Event` takes.
 * @param[out] out The event, for the caller to release.
 * @return 0, or -1 with an exception set: `TypeError` for an object of another type.
 */
static inline int usmem_py_get_event(PyObject* object, usmem_event* out) {
  return usmem_py_import() ? usmem_py_import()->get_event(object, out) : -1;
}

/**
 * Makes a memory object over an address.
 * @param pointer The first byte, in memory of the queue's context.
 * @param size The size in bytes.
 * @param queue The object's queue.
 * @param owner An object to keep alive for as long as the memory is used. With NULL or None, the
 *   memory object frees the pointer, which must be from usmem_malloc(). After a failure the pointer
 *   is still the caller's.
 * @return A new reference, or NULL with an exception set: `ValueError` if the bytes are not the
 *   context's, or there is no owner and usmem cannot free them.
 */
static inline PyObject* usmem_py_from_pointer(void* pointer, size_t size, usmem_queue queue,
                                              PyObject* owner) {
  return usmem_py_import() ? usmem_py_import()->from_pointer(pointer, size, queue, owner)
                           : USMEM_PY_NULL;
}

/**
 * Makes a memory object from a handle.
 * @param memory It stays the caller's: the object takes a reference of its own.
 * @return A new reference, or NULL with an exception set: `ValueError` for a null handle.
 */
static inline PyObject* usmem_py_from_memory(const usmem_memory* memory) {
  return usmem_py_import() ? usmem_py_import()->from_memory(memory) : USMEM_PY_NULL;
}

/**
 * Makes a `usmem.Array` from a handle.
 * @param array It stays the caller's: the object takes a reference of its own.
 * @return A new reference, or NULL with an exception set: `ValueError` for a null handle or a
 *   region of a file.
 */
static inline PyObject* usmem_py_from_array(usmem_array array) {
  return usmem_py_import() ? usmem_py_import()->from_array(array) : USMEM_PY_NULL;
}

/**
 * Makes a `usmem.Queue` from a handle.
 * @param queue It stays the caller's: the object takes a reference of its own.
 * @return A new reference, or NULL with an exception set: `ValueError` for a null handle.
 */
static inline PyObject* usmem_py_from_queue(usmem_queue queue) {
  return usmem_py_import() ? usmem_py_import()->from_queue(queue) : USMEM_PY_NULL;
}

/**
 * Makes a `usmem.Event` from a handle.
 * @param event It stays the caller's: the object takes a reference of its own.
 * @return A new reference, or NULL with an exception set: `ValueError` for a null handle.
 */
static inline PyObject* usmem_py_from_event(usmem_event event) {
  return usmem_py_import() ? usmem_py_import()->from_event(event) : USMEM_PY_NULL;
}

/**
 * Sets the exception that usmem itself raises for a status.
 * @param status The status of a failed call.
 * @param message The text of the exception, such as that of usmem_last_error().
 */
static inline void usmem_py_set_error(usmem_status status, const char* message) {
  if (usmem_py_import()) usmem_py_import()->set_error(status, message);
}

#endif
/** @} */

/* An extension module that calls every entry of the release's <usmem/python.h>. */
#include <usmem/python.h>

static int failed(usmem_status status) {
  if (status != USMEM_OK) usmem_py_set_error(status, usmem_last_error());
  return status != USMEM_OK;
}

static PyObject* is_memory(PyObject* module, PyObject* object) {
  const int answer = usmem_py_is_memory(object);
  return answer < 0 ? NULL : PyBool_FromLong(answer);
}

static PyObject* view(PyObject* module, PyObject* object) {
  usmem_py_view seen;
  if (usmem_py_view_memory(object, &seen) != 0) return NULL;
  PyObject* result =
      Py_BuildValue("iniiNN", *(char*)seen.pointer, (Py_ssize_t)seen.size, seen.kind, seen.readonly,
                    usmem_py_from_queue(seen.queue), usmem_py_from_memory(&seen.memory));
  usmem_memory_release(&seen.memory);
  return result;
}

static PyObject* transposed(PyObject* module, PyObject* object) {
  const int64_t axes[] = {1, 0};
  usmem_array array = NULL;
  usmem_array turned = NULL;
  if (usmem_py_get_array(object, &array) != 0) return NULL;
  PyObject* result =
      failed(usmem_array_permute(array, 2, axes, &turned)) ? NULL : usmem_py_from_array(turned);
  usmem_array_release(turned);
  usmem_array_release(array);
  return result;
}

static PyObject* sevens(PyObject* module, PyObject* object) {
  enum { size = 200 };
  usmem_queue queue = NULL;
  usmem_event event = NULL;
  void* pointer = NULL;
  PyObject* result = NULL;
  if (usmem_py_get_queue(object, &queue) != 0) return NULL;
  if (!failed(usmem_queue_barrier(queue, NULL, 0, &event)) &&
      !failed(usmem_malloc(queue, USMEM_KIND_HOST, size, 0, &pointer))) {
    memset(pointer, 7, size);
    result = Py_BuildValue("NN", usmem_py_from_pointer(pointer, size, queue, NULL),
                           usmem_py_from_event(event));
  }
  usmem_event_release(event);
  usmem_queue_release(queue);
  return result;
}

static PyMethodDef methods[] = {{"is_memory", is_memory, METH_O},
                                {"view", view, METH_O},
                                {"transposed", transposed, METH_O},
                                {"sevens", sevens, METH_O},
                                {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "old_extension", NULL, -1, methods};

PyMODINIT_FUNC PyInit_old_extension(void) { return PyModule_Create(&definition); }

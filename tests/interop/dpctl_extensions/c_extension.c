/* An extension in C that knows only dpctl's interface. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <string.h>

#include "dpctl_capi.h"
#include "dpctl_sycl_interface.h"

#define MEMORY(object) ((struct Py_MemoryObject*)(object))
#define QUEUE_REF(object) SyclQueue_GetQueueRef((struct PySyclQueueObject*)(object))

static PyObject* class_name(PyObject* module, PyObject* object) {
  const struct {
    PyTypeObject* type;
    const char* name;
  } classes[] = {{&PySyclDeviceType, "device"},
                 {&PySyclContextType, "context"},
                 {&PySyclQueueType, "queue"},
                 {&PySyclEventType, "event"},
                 {&PySyclKernelType, "kernel"},
                 {&PySyclProgramType, "program"},
                 {&PyMemoryUSMHostType, "host"},
                 {&PyMemoryUSMSharedType, "shared"},
                 {&PyMemoryUSMDeviceType, "device memory"}};
  for (size_t i = 0; i < sizeof classes / sizeof *classes; ++i) {
    if (PyObject_TypeCheck(object, classes[i].type)) return PyUnicode_FromString(classes[i].name);
  }
  Py_RETURN_NONE;
}

/* A new object, from a copy of this one's reference that is deleted at once. */
#define REMAKE(Class, Name, ...)                                                                 \
  if (PyObject_TypeCheck(object, &PySycl##Class##Type)) {                                        \
    DPCTLSycl##Name##Ref copy =                                                                  \
        DPCTL##Name##_Copy(Sycl##Class##_Get##Name##Ref((struct PySycl##Class##Object*)object)); \
    PyObject* made = (PyObject*)Sycl##Class##_Make(copy, ##__VA_ARGS__);                         \
    DPCTL##Name##_Delete(copy);                                                                  \
    return made;                                                                                 \
  }

static PyObject* remade(PyObject* module, PyObject* object) {
  REMAKE(Device, Device)
  REMAKE(Context, Context)
  REMAKE(Queue, Queue)
  REMAKE(Event, Event)
  REMAKE(Program, KernelBundle)
  REMAKE(Kernel, Kernel, "renamed")
  Py_RETURN_NONE;
}

/* Its address, size, kind, queue, context and device, and whether it shares ownership. */
static PyObject* describe(PyObject* module, PyObject* args) {
  PyObject* memory;
  if (!PyArg_ParseTuple(args, "O!", &Py_MemoryType, &memory)) return NULL;
  DPCTLSyclUSMRef pointer = Memory_GetUsmPointer(MEMORY(memory));
  DPCTLSyclContextRef context = Memory_GetContextRef(MEMORY(memory));
  DPCTLSyclDeviceRef device = DPCTLUSM_GetPointerDevice(pointer, context);
  PyObject* facts = Py_BuildValue(
      "NniNNNN", PyLong_FromVoidPtr(pointer), (Py_ssize_t)Memory_GetNumBytes(MEMORY(memory)),
      (int)DPCTLUSM_GetPointerType(pointer, context),
      SyclQueue_Make(Memory_GetQueueRef(MEMORY(memory))), SyclContext_Make(context),
      SyclDevice_Make(device), PyBool_FromLong(Memory_GetOpaquePointer(MEMORY(memory)) != NULL));
  DPCTLDevice_Delete(device);
  return facts;
}

static void finish(DPCTLSyclEventRef event) {
  DPCTLEvent_Wait(event);
  DPCTLEvent_Delete(event);
}

/* Memory of a DPCTLSyclUSMType that holds these bytes, and that Python frees. */
static PyObject* allocate(PyObject* module, PyObject* args) {
  PyObject* queue_object;
  int kind;
  Py_ssize_t alignment, size;
  const char* bytes;
  if (!PyArg_ParseTuple(args, "O!iny#", &PySyclQueueType, &queue_object, &kind, &alignment, &bytes,
                        &size)) {
    return NULL;
  }
  DPCTLSyclQueueRef queue = QUEUE_REF(queue_object);
#define ALLOCATE(name) \
  (alignment ? DPCTLaligned_alloc_##name(alignment, size, queue) : DPCTLmalloc_##name(size, queue))
  DPCTLSyclUSMRef pointer = kind == DPCTL_USM_DEVICE   ? ALLOCATE(device)
                            : kind == DPCTL_USM_SHARED ? ALLOCATE(shared)
                                                       : ALLOCATE(host);
  if (pointer == NULL) return PyErr_NoMemory();
  finish(DPCTLQueue_Memcpy(queue, pointer, bytes, size));
  return Memory_Make(pointer, size, queue, Py_None);
}

static PyObject* view(PyObject* module, PyObject* args) {
  PyObject *memory, *owner;
  Py_ssize_t start, size;
  if (!PyArg_ParseTuple(args, "O!nnO", &Py_MemoryType, &memory, &start, &size, &owner)) return NULL;
  char* pointer = (char*)Memory_GetUsmPointer(MEMORY(memory)) + start;
  return Memory_Make((DPCTLSyclUSMRef)pointer, size, Memory_GetQueueRef(MEMORY(memory)), owner);
}

/* Sets the first half, and copies it over the second, on two queues of its own. */
static PyObject* fill_in_halves(PyObject* module, PyObject* args) {
  PyObject* memory;
  unsigned char value;
  if (!PyArg_ParseTuple(args, "O!b", &Py_MemoryType, &memory, &value)) return NULL;
  char* pointer = (char*)Memory_GetUsmPointer(MEMORY(memory));
  const size_t half = Memory_GetNumBytes(MEMORY(memory)) / 2;
  DPCTLSyclContextRef context = DPCTLQueue_GetContext(Memory_GetQueueRef(MEMORY(memory)));
  DPCTLSyclDeviceRef device = DPCTLQueue_GetDevice(Memory_GetQueueRef(MEMORY(memory)));
  DPCTLSyclQueueRef first = DPCTLQueue_Create(context, device, NULL, DPCTL_IN_ORDER);
  DPCTLSyclQueueRef second = DPCTLQueue_Create(context, device, NULL, DPCTL_ENABLE_PROFILING);
  DPCTLContext_Delete(context);
  DPCTLDevice_Delete(device);

  DPCTLSyclEventRef set = DPCTLQueue_Memset(first, pointer, value, half);
  DPCTLSyclEventRef copied =
      DPCTLQueue_MemcpyWithEvents(second, pointer + half, pointer, half, &set, 1);
  PyObject* result =
      Py_BuildValue("NNN", SyclEvent_Make(copied), SyclQueue_Make(first), SyclQueue_Make(second));
  DPCTLEvent_Delete(set);
  DPCTLEvent_Delete(copied);
  DPCTLQueue_Delete(first);
  DPCTLQueue_Delete(second);
  return result;
}

/* The memory's bytes by way of scratch memory, without the GIL. */
static PyObject* read_through_scratch(PyObject* module, PyObject* args) {
  PyObject* memory;
  if (!PyArg_ParseTuple(args, "O!", &Py_MemoryType, &memory)) return NULL;
  const size_t size = Memory_GetNumBytes(MEMORY(memory));
  PyObject* bytes = PyBytes_FromStringAndSize(NULL, size);
  if (bytes == NULL) return NULL;
  DPCTLSyclQueueRef queue = Memory_GetQueueRef(MEMORY(memory));
  DPCTLSyclContextRef context = Memory_GetContextRef(MEMORY(memory));
  DPCTLSyclUSMRef source = Memory_GetUsmPointer(MEMORY(memory));
  PyThreadState* state = PyEval_SaveThread();
  DPCTLSyclUSMRef device = DPCTLmalloc_device(size, queue), host = DPCTLmalloc_host(size, queue);
  finish(DPCTLQueue_Memcpy(queue, device, source, size));
  DPCTLEvent_Delete(DPCTLQueue_Memcpy(queue, host, device, size));
  DPCTLQueue_Wait(queue);
  memcpy(PyBytes_AS_STRING(bytes), host, size);
  DPCTLfree_with_queue(device, queue);
  DPCTLfree_with_context(host, context);
  PyEval_RestoreThread(state);
  return bytes;
}

static PyObject* same_context(PyObject* module, PyObject* args) {
  struct PySyclContextObject *first, *second;
  if (!PyArg_ParseTuple(args, "O!O!", &PySyclContextType, &first, &PySyclContextType, &second)) {
    return NULL;
  }
  return PyBool_FromLong(
      DPCTLContext_AreEq(SyclContext_GetContextRef(first), SyclContext_GetContextRef(second)));
}

static PyObject* platform_texts(PyObject* module, PyObject* verbosity) {
  DPCTLPlatformVectorRef platforms = DPCTLPlatform_GetPlatforms();
  PyObject* texts = PyList_New(DPCTLPlatformVector_Size(platforms));
  for (Py_ssize_t i = 0; texts != NULL && i < PyList_GET_SIZE(texts); ++i) {
    DPCTLSyclPlatformRef platform = DPCTLPlatformVector_GetAt(platforms, i);
    const char* text = DPCTLPlatformMgr_GetInfo(platform, PyLong_AsSize_t(verbosity));
    PyList_SET_ITEM(texts, i, PyUnicode_FromString(text));
    DPCTLCString_Delete(text);
    DPCTLPlatform_Delete(platform);
  }
  DPCTLPlatformVector_Delete(platforms);
  return texts;
}

/* Checks no type, so only usmem's build may get anything but a queue. */
static PyObject* unchecked_queue(PyObject* module, PyObject* object) {
  return (PyObject*)SyclQueue_Make(QUEUE_REF(object));
}

#define METHOD(name, flags) \
  { #name, name, flags, NULL }
static PyMethodDef methods[] = {METHOD(class_name, METH_O),
                                METHOD(remade, METH_O),
                                METHOD(describe, METH_VARARGS),
                                METHOD(allocate, METH_VARARGS),
                                METHOD(view, METH_VARARGS),
                                METHOD(fill_in_halves, METH_VARARGS),
                                METHOD(read_through_scratch, METH_VARARGS),
                                METHOD(same_context, METH_VARARGS),
                                METHOD(platform_texts, METH_O),
                                METHOD(unchecked_queue, METH_O),
                                {NULL}};
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "c_extension", NULL, -1, methods};

PyMODINIT_FUNC PyInit_c_extension(void) {
  import_dpctl();
  return PyModule_Create(&definition);
}

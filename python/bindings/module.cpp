#include "support/common.hpp"
#include "support/errors.hpp"

namespace usm::py {

void bind_errors(nb::module_& module);
void bind_interpreter(nb::module_& module);
void bind_device(nb::module_& module);
void bind_device_properties(nb::module_& module);
void bind_context(nb::module_& module);
void bind_event(nb::module_& module);
void bind_queue(nb::module_& module);
void bind_queue_copies(nb::module_& module);
void bind_byte_operand(nb::module_& module);
void bind_sycl_interface(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_memory_members(nb::module_& module);
void bind_pool(nb::module_& module);
void bind_profiling(nb::module_& module);
void bind_lending(nb::module_& module);
void bind_numpy_allocator(nb::module_& module);
void bind_array(nb::module_& module);
void bind_file_array(nb::module_& module);
void bind_file_batches(nb::module_& module);
void bind_trees(nb::module_& module);
void bind_tooling(nb::module_& module);
void bind_extension_table(nb::module_& module);
void bind_pickling(nb::module_& module);
void bind_sharing(nb::module_& module);
void bind_program(nb::module_& module);
void bind_pyopencl(nb::module_& module);
void bind_dpctl_extension_interface(nb::module_& module);

namespace {

// A class is bound before the files that add members to it.
void bind_all(nb::module_ module) {
  // Objects that are alive at exit are ordinary here: the runtime is never torn down.
  nb::set_leak_warnings(false);

  module.attr("__version__") = USMEM_VERSION_TEXT;
  bind_errors(module);
  bind_interpreter(module);
  bind_device(module);
  bind_context(module);
  bind_device_properties(module);
  bind_event(module);
  bind_queue(module);
  bind_queue_copies(module);
  bind_byte_operand(module);
  bind_sycl_interface(module);
  bind_memory(module);
  bind_memory_members(module);
  bind_pool(module);
  bind_profiling(module);
  bind_lending(module);
  bind_numpy_allocator(module);
  bind_array(module);
  bind_file_array(module);
  bind_file_batches(module);
  bind_trees(module);
  bind_tooling(module);
  bind_extension_table(module);
  bind_pickling(module);  // after every class that it pickles
  bind_sharing(module);
  bind_program(module);
  bind_pyopencl(module);
  bind_dpctl_extension_interface(module);
}

// The classes and the runtime's hooks exist once in a process, so every import gives the same
// module. NB_MODULE would make another, in any interpreter, and bind everything again.
PyObject* bound_module = nullptr;
bool interpreter_has_ended = false;

PyObject* create_module(PyObject* spec, PyModuleDef*) {
  const bool is_main_interpreter = PyInterpreterState_GetID(PyInterpreterState_Get()) == 0;
  if (!is_main_interpreter || interpreter_has_ended) {
    PyErr_SetString(PyExc_ImportError,
                    "usmem cannot be imported in a subinterpreter, or after Python has been "
                    "restarted; import it in the main interpreter, or in another process");
    return nullptr;
  }
  if (bound_module != nullptr) return Py_NewRef(bound_module);
  const nb::object name = nb::steal(PyObject_GetAttrString(spec, "name"));
  return name.is_valid() ? PyModule_NewObject(name.ptr()) : nullptr;
}

int execute_module(PyObject* module) {
  if (module == bound_module) return 0;
  if (!nb::register_module(module)) return -1;
  return guarded(-1, [module] {
    bind_all(nb::borrow<nb::module_>(module));
    bound_module = Py_NewRef(module);
    Py_AtExit([] { interpreter_has_ended = true; });
    return 0;
  });
}

}  // namespace
}  // namespace usm::py

PyMODINIT_FUNC PyInit__usmem() {
  static PyModuleDef_Slot slots[] = {
      {Py_mod_create, reinterpret_cast<void*>(usm::py::create_module)},
      {Py_mod_exec, reinterpret_cast<void*>(usm::py::execute_module)},
#ifdef Py_GIL_DISABLED
      {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
      {}};
  static PyModuleDef definition{
      .m_base = PyModuleDef_HEAD_INIT, .m_name = "_usmem", .m_slots = slots};
  return PyModuleDef_Init(&definition);
}

// Profiles and the checking mode, and the Python call sites that both name.
#include <Python.h>
#include <frameobject.h>
#include <usmem/usmem.h>

#include <algorithm>
#include <cstring>

#include "memory/checking/checking.hpp"
#include "profile/profile.hpp"
#include "support/definitions.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

// These allocate and copy on their caller's behalf.
constexpr std::string_view helper_packages[] = {"usmem", "numpy", "cupy",   "torch",
                                                "numba", "copy",  "pickle", "numba_cuda"};
PyObject* module_name_key = nullptr;

PyFrameObject* as_frame(nb::handle frame) { return reinterpret_cast<PyFrameObject*>(frame.ptr()); }

#ifdef Py_LIMITED_API
nb::object globals_of(nb::handle frame) { return frame.attr("f_globals"); }
nb::object caller_of(nb::handle frame) {
  const nb::object caller = frame.attr("f_back");
  return caller.is_none() ? nb::object() : caller;
}
std::pair<nb::object, nb::object> file_and_function_of(nb::handle code) {
  return {code.attr("co_filename"), code.attr("co_name")};
}
#else
nb::object globals_of(nb::handle frame) {
#if PY_VERSION_HEX >= 0x030B0000
  return nb::steal(PyFrame_GetGlobals(as_frame(frame)));
#else
  return nb::borrow(as_frame(frame)->f_globals);
#endif
}
nb::object caller_of(nb::handle frame) {
  return nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetBack(as_frame(frame))));
}
std::pair<nb::handle, nb::handle> file_and_function_of(nb::handle code) {
  const auto* fields = reinterpret_cast<PyCodeObject*>(code.ptr());
  return {fields->co_filename, fields->co_name};
}
#endif

bool is_helper_frame(nb::handle frame) {
  const nb::object name = nb::borrow(PyDict_GetItem(globals_of(frame).ptr(), module_name_key));
  const char* text = name.is_valid() ? PyUnicode_AsUTF8AndSize(name.ptr(), nullptr) : nullptr;
  if (text == nullptr) return false;
  const std::string_view package(text, std::strcspn(text, "."));
  return std::ranges::find(helper_packages, package) != std::end(helper_packages);
}

// A file name may hold bytes that are not UTF-8. `encoded` then keeps what this refers to.
std::string_view name_bytes(PyObject* name, nb::object& encoded) {
  Py_ssize_t size = 0;
  if (const char* text = PyUnicode_AsUTF8AndSize(name, &size)) return {text, size_t(size)};
  PyErr_Clear();
  encoded = checked(PyUnicode_AsEncodedString(name, "utf-8", "backslashreplace"));
  return bytes_data(encoded.ptr());
}

const trace::Site* site_of_frames() {
  nb::object chosen = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  if (!chosen.is_valid()) return nullptr;
  while (is_helper_frame(chosen)) {
    PyErr_Clear();
    nb::object caller = caller_of(chosen);
    if (!caller.is_valid()) break;
    chosen = std::move(caller);
  }
  const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(as_frame(chosen))));
  const auto [file, function] = file_and_function_of(code);
  nb::object file_bytes, function_bytes;
  return &trace::site_at(name_bytes(file.ptr(), file_bytes),
                         name_bytes(function.ptr(), function_bytes),
                         std::max(PyFrame_GetLineNumber(as_frame(chosen)), 0));
}

const trace::Site* python_site() noexcept {
  const trace::Site* site = nullptr;
  if_attachable([&] {
    const nb::error_scope keep_current_error;
#if PY_VERSION_HEX < 0x030C0000
    // Making a frame object could start a collection, and so run Python code inside an allocator.
    const bool collects = PyGC_Disable() != 0;
#endif
    report_if_fails("finding a call site", [&] { site = site_of_frames(); });
#if PY_VERSION_HEX < 0x030C0000
    if (collects) PyGC_Enable();
#endif
  });
  return site;
}

}  // namespace

void bind_profiling(nb::module_& module) {
  module_name_key = intern("__name__");
  trace::set_site_hook(python_site);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] { finish_checks(); }));

  const auto text_in = [](trace::Format format) {
    return [format](trace::Profile& self) { return make_str(self.text(format)); };
  };
  nb::class_<trace::Profile>(module, "_Recorder", "Records from its making until stop().")
      .def(nb::init<size_t>(), "max_events"_a)
      .def("stop", &trace::Profile::stop)
      .def("summary", text_in(trace::Format::summary))
      .def("html", text_in(trace::Format::html))
      .def("perfetto", text_in(trace::Format::perfetto))
      .def("json", text_in(trace::Format::json));
  module.attr("_PROFILE_EVENTS") = USMEM_PROFILE_EVENTS;
  add_function(module, "check_memory", check_memory);
}

}  // namespace usm::py

// Profiles and the checking mode, and the Python call sites that both name.
#include <Python.h>
#include <frameobject.h>
#include <usmem/usmem.h>

#include <algorithm>
#include <cstring>

#include "memory/checking/checking.hpp"
#include "profile/profile.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

// These allocate and copy on their caller's behalf.
constexpr std::string_view helper_packages[] = {"usmem", "numpy", "cupy",   "torch",
                                                "numba", "copy",  "pickle", "numba_cuda"};
PyObject* module_name_key = nullptr;

bool is_helper_frame(PyFrameObject* frame) {
#if PY_VERSION_HEX >= 0x030B0000
  const nb::object globals = nb::steal(PyFrame_GetGlobals(frame));
#else
  const nb::object globals = nb::borrow(frame->f_globals);
#endif
  const nb::object name = nb::borrow(PyDict_GetItem(globals.ptr(), module_name_key));
  const char* text = name.is_valid() ? PyUnicode_AsUTF8(name.ptr()) : nullptr;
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
  return PyBytes_AS_STRING(encoded.ptr());
}

const trace::Site* site_of_frames() {
  nb::object chosen = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  const auto frame_of = [](nb::handle held) {
    return reinterpret_cast<PyFrameObject*>(held.ptr());
  };
  if (!chosen.is_valid()) return nullptr;
  while (is_helper_frame(frame_of(chosen))) {
    PyErr_Clear();
    nb::object caller = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetBack(frame_of(chosen))));
    if (!caller.is_valid()) break;
    chosen = std::move(caller);
  }
  PyCodeObject* code = PyFrame_GetCode(frame_of(chosen));
  const nb::object keeps_code = nb::steal(reinterpret_cast<PyObject*>(code));
  nb::object file, function;
  return &trace::site_at(name_bytes(code->co_filename, file), name_bytes(code->co_name, function),
                         std::max(PyFrame_GetLineNumber(frame_of(chosen)), 0));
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
  module.def("check_memory", check_memory,
             "Under USMEM_CHECK, looks at every guard and all freed memory now. Prints what it "
             "finds, and returns the number of faults since the process began.");
}

}  // namespace usm::py

// Exception classes, and the translation of C++ exceptions into them.
#include "support/errors.hpp"

#include <array>
#include <cerrno>
#include <cstring>

#include "memory/pool/borrowing.hpp"

#include "base/open_file.hpp"
#include "support/descriptions.hpp"

namespace usm::py {
namespace {

std::array<PyObject*, USMEM_ERROR_FILE_FORMAT + 1> status_exceptions;
std::array<PyObject*, 3> creation_exceptions;
PyObject* unavailable_exception;
PyObject* lender_exhausted_exception;

void set_error_text(PyObject* type, const char* message) noexcept {
  // A driver's message, or a compiler's log, need not be UTF-8.
  const nb::object text = nb::steal(PyUnicode_DecodeUTF8(
      message, static_cast<Py_ssize_t>(std::strlen(message)), "backslashreplace"));
  if (text.is_valid()) PyErr_SetObject(type, text.ptr());
}

// OSError chooses its subclass by the number.
void set_file_error(const FileError& error) noexcept {
  errno = error.number();
  PyErr_SetFromErrnoWithFilename(PyExc_OSError, error.path());
}

void set_runtime_error(const Error& error) noexcept {
  if (const auto* failed = dynamic_cast<const FileError*>(&error)) return set_file_error(*failed);
  // The signal handler that interrupted a wait has already set its own exception.
  if (error.status() == USMEM_ERROR_INTERRUPTED && PyErr_Occurred()) return;
  const bool is_lenders = dynamic_cast<const LenderExhausted*>(&error) != nullptr;
  set_error_text(is_lenders ? lender_exhausted_exception : exception_for(error.status()),
                 error.what());
}

PyObject* builtin_class(nb::exception_type type) {
  switch (type) {
    case nb::exception_type::stop_iteration:
      return PyExc_StopIteration;
    case nb::exception_type::index_error:
      return PyExc_IndexError;
    case nb::exception_type::key_error:
      return PyExc_KeyError;
    case nb::exception_type::value_error:
      return PyExc_ValueError;
    case nb::exception_type::type_error:
      return PyExc_TypeError;
    case nb::exception_type::buffer_error:
      return PyExc_BufferError;
    case nb::exception_type::import_error:
      return PyExc_ImportError;
    case nb::exception_type::attribute_error:
      return PyExc_AttributeError;
    default:
      return PyExc_RuntimeError;
  }
}

}  // namespace

PyObject* exception_for(usmem_status status) {
  const auto index = static_cast<size_t>(status);
  return index < status_exceptions.size() ? status_exceptions[index] : PyExc_RuntimeError;
}

PyObject* creation_error(Creating what) { return creation_exceptions[static_cast<size_t>(what)]; }

PyObject* unavailable_error() { return unavailable_exception; }

void set_lender_exhausted_error(nb::handle type) {
  lender_exhausted_exception = type.inc_ref().ptr();
}

void set_python_error() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    set_runtime_error(error);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const nb::builtin_exception& error) {
    set_error_text(builtin_class(error.type()), error.what());
  } catch (const nb::cast_error&) {
    set_error_text(PyExc_TypeError, "an argument has the wrong type");
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    set_error_text(PyExc_RuntimeError, error.what());
  }
}

void bind_errors(nb::module_& module) {
  const auto define = [&module](const char* name, PyObject* base) {
    const char* doc = description_of(name).text;
    const nb::object type =
        checked(PyErr_NewExceptionWithDoc(concat("usmem.", name).c_str(), doc, base, nullptr));
    module.attr(name) = type;
    return type.inc_ref().ptr();
  };

  auto& of = status_exceptions;
  of.fill(PyExc_RuntimeError);
  of[USMEM_ERROR_INVALID_VALUE] = of[USMEM_ERROR_OUT_OF_BOUNDS] = PyExc_ValueError;
  of[USMEM_ERROR_INVALID_TYPE] = PyExc_TypeError;
  of[USMEM_ERROR_EXCHANGE] = PyExc_BufferError;
  of[USMEM_ERROR_INTERRUPTED] = PyExc_KeyboardInterrupt;
  of[USMEM_ERROR_OUT_OF_MEMORY] = define("USMAllocationError", PyExc_MemoryError);
  of[USMEM_ERROR_UNSUPPORTED] = define("UnsupportedError", PyExc_NotImplementedError);
  of[USMEM_ERROR_NO_DEVICE] = define("DeviceCreationError", PyExc_Exception);
  of[USMEM_ERROR_DRIVER] = define("DriverError", PyExc_RuntimeError);
  of[USMEM_ERROR_DEVICE_LOST] = define("DeviceLostError", of[USMEM_ERROR_DRIVER]);
  of[USMEM_ERROR_BUILD] = define("ProgramCompilationError", PyExc_Exception);
  of[USMEM_ERROR_KERNEL_RANGE] = define("KernelInvalidRangeError", PyExc_Exception);
  of[USMEM_ERROR_KERNEL_LAUNCH] = define("KernelSubmitError", PyExc_Exception);
  of[USMEM_ERROR_FILE] = PyExc_OSError;
  of[USMEM_ERROR_FILE_FORMAT] = define("FileFormatError", PyExc_ValueError);
  const nb::tuple both =
      nb::make_tuple(nb::handle(of[USMEM_ERROR_UNSUPPORTED]), nb::handle(PyExc_AttributeError));
  unavailable_exception = define("UnavailablePropertyError", both.ptr());
  creation_exceptions = {define("SubDeviceCreationError", PyExc_Exception),
                         define("ContextCreationError", PyExc_Exception),
                         define("QueueCreationError", PyExc_Exception)};

  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      set_runtime_error(error);
    }
  });
}

}  // namespace usm::py

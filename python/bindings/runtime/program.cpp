// Program, Kernel and Queue.submit. usmem/program.py has the rest of usmem.program.
#include "runtime/program.hpp"

#include "array/ndarray.hpp"
#include "array/viewing.hpp"
#include "runtime/handles.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

std::string contiguous_bytes(nb::handle object) {
  const Buffer buffer(object, PyBUF_CONTIG_RO);
  return {static_cast<const char*>(buffer.data()), buffer.size()};
}

bool is_ctypes_value(nb::handle object) {
  // Scalars, structs and arrays share a base class that ctypes does not name.
  for (PyTypeObject* type = Py_TYPE(object.ptr()); type != nullptr;
       type = USM_TYPE_SLOT(type, tp_base)) {
    if (class_is_named(type, "_ctypes._CData")) return true;
  }
  return false;
}

Memory kernel_memory(const Array& array, size_t index) {
  if (!is_dense(array.layout) || extent_of(array.layout).begin != 0) {
    fail(USMEM_ERROR_INVALID_VALUE, "kernel argument ", index, " has shape ",
         to_string(array.layout.shape), " and byte strides ", to_string(array.layout.strides),
         ", but a kernel is given only an address; pass x.copy(), or x.usm_data and the strides");
  }
  const auto nbytes = static_cast<size_t>(array.layout.nbytes());
  return array.memory.slice(nbytes == 0 ? 0 : static_cast<size_t>(array.offset), nbytes);
}

KernelArgument kernel_argument(nb::handle object, size_t index) {
  if (const auto array = own_array(object)) return kernel_memory(*array, index);
  if (is_ctypes_value(object)) return ValueArgument{contiguous_bytes(object)};
  if (is_numpy_scalar(object)) return ValueArgument{contiguous_bytes(object.attr("tobytes")())};
  if (const auto* local = unwrap<LocalArgument>(object)) return *local;
  if (const auto* value = unwrap<ValueArgument>(object)) return *value;
  if (const auto array = try_view(object); array && !array->memory.allocation->is_pageable()) {
    return kernel_memory(*array, index);
  }
  fail(USMEM_ERROR_INVALID_TYPE, "kernel argument ", index, " is a ", class_name(object),
       "; give a number its width, as in numpy.int32(1) or ctypes.c_float(1), move host data with "
       "asarray(x, queue=queue), or wrap a struct in RawKernelArg");
}

nb::tuple launch_sequence(nb::handle object, const char* what) {
  if (!PyList_Check(object.ptr()) && !PyTuple_Check(object.ptr())) {
    fail(USMEM_ERROR_INVALID_TYPE, "'", what, "' must be a list or a tuple, not ",
         class_name(object));
  }
  return nb::tuple(object);
}

std::vector<int64_t> range_sizes(nb::handle object, const char* what) {
  if (const auto size = try_integer(object, what)) return {*size};
  std::vector<int64_t> sizes;
  for (const nb::handle size : launch_sequence(object, what)) {
    sizes.push_back(integer_from(size, what));
  }
  return sizes;
}

template <bool Wait>
nb::object submit_kernel(const PyQueue& self, const PyKernel& kernel, nb::handle arguments,
                         nb::handle global, nb::handle local, nb::handle after) {
  std::vector<KernelArgument> converted;
  for (const nb::handle argument : launch_sequence(arguments, "args")) {
    converted.push_back(kernel_argument(argument, converted.size()));
  }
  KernelRange range{range_sizes(global, "gS")};
  if (!local.is_none()) range.local = range_sizes(local, "lS");
  std::vector<Event> depends = events_from(after);
  Event event = kernel.kernel->launch(*self.queue, converted, range, depends);
  if (Wait) {
    event.wait();
    run_deferred_releases();
  }
  return to_python(std::move(event), self.queue.get(), std::move(depends));
}

PyProgram build_program(nb::handle queue, int32_t format, std::string_view code,
                        const nb::str& options) {
  if (queue.is_none()) fail(USMEM_ERROR_INVALID_TYPE, "a program is built for a queue, not None");
  return {make_ref<Program>(*queue_from(queue), format, code, std::string(text_of(options)))};
}

void bind_kernel_class(nb::module_& module) {
  Class<PyKernel> kernel(module, "Kernel");
  const auto name = [](const PyKernel& self) { return make_str(self.name()); };
  kernel.def("get_function_name", name)
      .def_prop_ro("name", name)
      .def("get_num_args", [](const PyKernel& self) { return self.kernel->property("num_args"); })
      .def("__repr__", [](const PyKernel& self) {
        return make_str(concat("<usmem.program.Kernel '", self.name(), "'>"));
      });
  for (const char* key : {"num_args", "work_group_size", "preferred_work_group_size_multiple",
                          "private_mem_size", "max_num_sub_groups", "max_sub_group_size",
                          "compile_num_sub_groups", "compile_sub_group_size"}) {
    kernel.def_prop_ro(key, [key](const PyKernel& self) { return self.kernel->property(key); });
  }
  kernel.attr("__module__") = "usmem.program";
}

void bind_program_class(nb::module_& module) {
  Class<PyProgram> program(module, "Program");
  const auto get_kernel = [](const PyProgram& self, const nb::str& name) {
    return PyKernel{make_ref<Kernel>(*self.program, std::string(text_of(name)))};
  };
  const auto has_kernel = [](const PyProgram& self, const nb::str& name) {
    return self.program->has_kernel(std::string(text_of(name)));
  };
  program.def("get_kernel", get_kernel, "kernel_name"_a)
      .def("get_sycl_kernel", get_kernel, "kernel_name"_a)
      .def("has_kernel", has_kernel, "kernel_name"_a)
      .def("has_sycl_kernel", has_kernel, "kernel_name"_a);
  program.attr("__module__") = "usmem.program";

  add_function(
      module, "create_program_from_source",
      [](nb::handle queue, const nb::str& source, const nb::str& options) {
        return build_program(queue, USMEM_BE_SOURCE, text_of(source), options);
      },
      "q"_a.none(), "src"_a, "copts"_a = "");
  add_function(
      module, "create_program_from_spirv",
      [](nb::handle queue, nb::handle code, const nb::str& options) {
        const std::string bytes =
            nb::isinstance<nb::str>(code) ? std::string(text_of(code)) : contiguous_bytes(code);
        return build_program(queue, USMEM_BE_INTERMEDIATE, bytes, options);
      },
      "q"_a.none(), "IL"_a, "copts"_a = "");
  module.def("_create_program_from_sycl_source", [](nb::handle queue, const nb::str& fields) {
    return build_program(queue, USMEM_BE_SYCL_SOURCE, text_of(fields), nb::str(""));
  });
}

}  // namespace

void bind_program(nb::module_& module) {
  bind_kernel_class(module);
  bind_program_class(module);

  Class<LocalArgument>(module, "LocalArgument")
      .def(
          "__init__", [](LocalArgument* self, size_t nbytes) { new (self) LocalArgument{nbytes}; },
          "nbytes"_a)
      .def_ro("nbytes", &LocalArgument::nbytes);
  nb::class_<ValueArgument>(module, "ValueArgument")
      .def(
          "__init__",
          [](ValueArgument* self, const nb::bytes& value) {
            new (self) ValueArgument{contiguous_bytes(value)};
          },
          "value"_a);

  const auto define = [](const char* name, auto function) {
    bound_class<PyQueue>().def(name, function, "kernel"_a, "args"_a, "gS"_a, "lS"_a = nb::none(),
                               "dEvents"_a = nb::none());
  };
  define("submit", &submit_kernel<true>);
  define("submit_async", &submit_kernel<false>);
}

}  // namespace usm::py

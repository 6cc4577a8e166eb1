#include "programs.hpp"

#include "opencl/program.hpp"
#include "queues.hpp"

namespace usm::sycl_be {
namespace {

struct Program {
  sycl::context context;
  opencl::cl_device_id device;
  opencl::HeldProgram native;
};

struct Kernel {
  Kernel(const Program& program, const char* name)
      : signature(program.native.get(), program.device, name), native(wrap(program, name)) {}

  static sycl::kernel wrap(const Program& program, const char* name) {
    const opencl::HeldKernel made(opencl::api.clCreateKernel.create(program.native.get(), name));
    return sycl::make_kernel<sycl::backend::opencl>(made.get(), program.context);
  }

  opencl::Launcher signature;  // checks arguments and answers queries
  sycl::kernel native;
};

void set_argument(sycl::handler& command, int index, const usmem_be_argument& argument) {
  if (argument.type == USMEM_BE_ARG_MEMORY) {
    // SYCL takes only an rvalue for a USM pointer.
    command.set_arg(index, static_cast<void*>(argument.address.pointer));
  } else if (argument.type == USMEM_BE_ARG_LOCAL) {
    command.set_arg(index, sycl::local_accessor<uint8_t, 1>(argument.size, command));
  } else {
    command.set_arg(index,
                    sycl::ext::oneapi::experimental::raw_kernel_arg(argument.value, argument.size));
  }
}

// SYCL puts the fastest axis last.
template <int Rank>
void set_range(sycl::handler& command, const usmem_be_range& range, const sycl::kernel& kernel) {
  sycl::range<Rank> global;
  sycl::range<Rank> local;
  for (int axis = 0; axis < Rank; ++axis) {
    global[Rank - 1 - axis] = range.global[axis];
    local[Rank - 1 - axis] = range.local[axis];
  }
  if (range.local[0] == 0) return command.parallel_for(global, kernel);
  command.parallel_for(sycl::nd_range<Rank>(global, local), kernel);
}

}  // namespace

void build(Handle context, Handle handle, int32_t format, const void* code, size_t size,
           const char* options, Handle* program) {
  const Device& device = as<Device>(handle);
  if (!device.opencl_id) {
    fail(USMEM_ERROR_BUILD,
         "the SYCL plug-in builds programs only where OpenCL is beneath SYCL; select this device "
         "with an 'opencl' filter");
  }
  const Context& owner = as<Context>(context);
  const opencl::cl_device_id id = device.opencl_id;
  *program = new Program{owner.native, id,
                         opencl::build_program(owner.opencl_context, id, format,
                                               {static_cast<const char*>(code), size}, options)};
}

usmem_be_value query_program(Handle handle, std::string_view key) {
  const Program& program = as<Program>(handle);
  return opencl::query_program(program.native.get(), program.device, key);
}

void release_program(Handle program) { delete &as<Program>(program); }

void open_kernel(Handle program, const char* name, Handle* kernel) {
  *kernel = checked("open the kernel", [&] { return new Kernel(as<Program>(program), name); });
}

usmem_be_value query_kernel(Handle kernel, std::string_view key) {
  return as<Kernel>(kernel).signature.query(key);
}

void release_kernel(Handle kernel) { delete &as<Kernel>(kernel); }

void launch(Handle queue, Handle handle, const usmem_be_range* range,
            const usmem_be_argument* arguments, size_t count) {
  const Kernel& kernel = as<Kernel>(handle);
  kernel.signature.check({arguments, count});
  kernel.signature.try_values({arguments, count});
  const auto work = [&](sycl::queue& native, const Events& after) {
    return native.submit([&](sycl::handler& command) {
      command.depends_on(after);
      for (size_t i = 0; i < count; ++i) set_argument(command, static_cast<int>(i), arguments[i]);
      if (range->rank == 1) set_range<1>(command, *range, kernel.native);
      if (range->rank == 2) set_range<2>(command, *range, kernel.native);
      if (range->rank == 3) set_range<3>(command, *range, kernel.native);
    });
  };
  submit(as<Queue>(queue), "launch the kernel", work, false, USMEM_ERROR_KERNEL_LAUNCH);
}

}  // namespace usm::sycl_be

#include "programs.hpp"

#include <optional>

#include "beneath.hpp"
#include "contexts.hpp"
#include "devices.hpp"
#include "opencl/program.hpp"
#include "queues.hpp"
#include "sycl_source.hpp"

namespace usm::sycl_be {
namespace {

struct Program {
  sycl::context context;
  const Device& device;
  opencl::HeldProgram native;    // null for SYCL source, whose kernels may each have their own
  std::optional<Bundle> bundle;  // of `native`, it is made at first use
  std::once_flag bundle_made;
};

const Device& opencl_device_of(const Device& device) {
  if (!device.opencl_id) {
    fail(USMEM_ERROR_BUILD,
         "the SYCL plug-in has programs only where OpenCL is beneath SYCL; select this device "
         "with an 'opencl' filter");
  }
  bind_opencl();
  return device;
}

opencl::HeldProgram program_beneath(const sycl::kernel& kernel) {
  const opencl::HeldKernel beneath(sycl::get_native<sycl::backend::opencl>(kernel));
  auto* program =
      opencl::api.clGetKernelInfo.get<opencl::cl_program>(beneath.get(), opencl::KERNEL_PROGRAM);
  opencl::api.clRetainProgram(program);
  return opencl::HeldProgram(program);
}

struct Kernel {
  Kernel(const Program& program, const char* name)
      : device(program.device),
        signature(program.native.get(), device.opencl_id, name),
        native(wrap(program, name)) {}
  Kernel(const Device& device, const sycl::kernel& kernel)
      : device(device),
        signature(program_beneath(kernel).get(), device.opencl_id,
                  kernel.get_info<sycl::info::kernel::function_name>()),
        native(kernel) {}

  static sycl::kernel wrap(const Program& program, const char* name) {
    const opencl::HeldKernel made(opencl::api.clCreateKernel.create(program.native.get(), name));
    return sycl::make_kernel<sycl::backend::opencl>(made.get(), program.context);
  }

  const Device& device;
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
  const Device& device = opencl_device_of(as<Device>(handle));
  const Context& owner = as<Context>(context);
  const std::string_view text(static_cast<const char*>(code), size);
  if (format == USMEM_BE_SYCL_SOURCE) {
    *program = new Program{owner.native, device, {}, build_sycl(owner.native, device.native, text)};
    return;
  }
  *program = new Program{
      owner.native, device,
      opencl::build_program(owner.opencl_context, device.opencl_id, format, text, options)};
}

void* native_program(Handle handle) {
  Program& program = as<Program>(handle);
  std::call_once(program.bundle_made, [&] {
    if (program.bundle) return;
    program.bundle =
        sycl::make_kernel_bundle<sycl::backend::opencl, sycl::bundle_state::executable>(
            program.native.get(), program.context);
  });
  return &*program.bundle;  // NOLINT(bugprone-unchecked-optional-access)
}

void* native_kernel(Handle kernel) { return &as<Kernel>(kernel).native; }

Handle adopt_program(const Bundle& bundle) {
  const Device& device = opencl_device_of(*device_of(bundle.get_devices().front()));
  std::vector<opencl::HeldProgram> beneath;
  for (auto* program : sycl::get_native<sycl::backend::opencl>(bundle))
    beneath.emplace_back(program);
  if (beneath.size() != 1) {
    fail(USMEM_ERROR_UNSUPPORTED, "this kernel bundle holds ", beneath.size(),
         " device images, and a program is one; return its kernels instead");
  }
  return new Program{bundle.get_context(), device, std::move(beneath[0]), bundle};
}

Handle adopt_kernel(const sycl::kernel& kernel) {
  return new Kernel(opencl_device_of(*device_of(kernel.get_kernel_bundle().get_devices().front())),
                    kernel);
}

usmem_be_value query_program(Handle handle, std::string_view key) {
  const Program& program = as<Program>(handle);
  if (key == "context") return be::number_value(be::handle_number(context_of(program.context)));
  if (key == "device") return be::number_value(be::handle_number(&program.device));
  if (!program.native) fail_unknown_key("kernel bundle", key);
  return opencl::query_program(program.native.get(), program.device.opencl_id, key);
}

void release_program(Handle program) { delete &as<Program>(program); }

void open_kernel(Handle handle, const char* name, Handle* kernel) {
  Program& program = as<Program>(handle);
  *kernel = checked("open the kernel", [&] {
    if (program.native) return new Kernel(program, name);
    auto& bundle = as<Bundle>(native_program(handle));
    if (!bundle.ext_oneapi_has_kernel(name)) {
      fail(USMEM_ERROR_INVALID_VALUE, "the program has no kernel '", name,
           "'; one that is not extern \"C\" must be among its registered_names");
    }
    return new Kernel(program.device, bundle.ext_oneapi_get_kernel(name));
  });
}

usmem_be_value query_kernel(Handle handle, std::string_view key) {
  const Kernel& kernel = as<Kernel>(handle);
  if (key == "name") return be::text_value(kernel.signature.name());
  if (key != "program") return kernel.signature.query(key);
  return be::number_value(be::handle_number(
      new Program{kernel.native.get_context(), kernel.device, program_beneath(kernel.native)}));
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

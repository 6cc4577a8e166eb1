#include "opencl/program.hpp"

#include <algorithm>

namespace usm::opencl {
namespace {

cl_program create_from_spirv(cl_context context, cl_device_id device, std::string_view code) {
  if (!loads_spirv(device)) {
    fail(USMEM_ERROR_BUILD, "the device '", api.clGetDeviceInfo.text(device, DEVICE_NAME),
         "' does not load SPIR-V; build from OpenCL C, or use a runtime that does, such as "
         "intel-opencl-rt");
  }
  constexpr size_t header_size = 20;
  if (code.size() < header_size || code.size() % 4 != 0 || !code.starts_with("\x03\x02\x23\x07")) {
    fail(USMEM_ERROR_BUILD, "these ", code.size(),
         " bytes are not a SPIR-V module, which is whole 32-bit words that begin with 0x07230203");
  }
  return api.clCreateProgramWithIL.create(context, code.data(), code.size());
}

cl_program create_program(cl_context context, cl_device_id device, int32_t format,
                          std::string_view code) {
  if (format == USMEM_BE_INTERMEDIATE) return create_from_spirv(context, device, code);
  if (format == USMEM_BE_SOURCE) {
    // A length of 0 would mean "up to the terminator".
    if (code.empty()) code = "\n";
    const char* text = code.data();
    const size_t size = code.size();
    return api.clCreateProgramWithSource.create(context, 1U, &text, &size);
  }
  const auto* bytes = reinterpret_cast<const unsigned char*>(code.data());
  const size_t size = code.size();
  return api.clCreateProgramWithBinary.create(context, 1U, &device, &size, &bytes, nullptr);
}

std::string program_binary(cl_program program, cl_device_id device) {
  const auto devices = api.clGetProgramInfo.list<cl_device_id>(program, PROGRAM_DEVICES);
  const auto sizes = api.clGetProgramInfo.list<size_t>(program, PROGRAM_BINARY_SIZES);
  std::vector<std::string> binaries(sizes.size());
  std::vector<char*> targets;
  for (size_t i = 0; i < sizes.size(); ++i) {
    binaries[i].resize(sizes[i]);
    targets.push_back(binaries[i].data());
  }
  api.clGetProgramInfo(program, PROGRAM_BINARIES, targets.size() * sizeof(char*), targets.data(),
                       nullptr);
  // Some runtimes list a sub-device's root in its place.
  const size_t index =
      devices.size() == 1 ? 0 : std::find(devices.begin(), devices.end(), device) - devices.begin();
  if (index >= binaries.size() || binaries[index].empty()) {
    fail(USMEM_ERROR_UNSUPPORTED, "the OpenCL runtime gives no binary for this program");
  }
  return std::move(binaries[index]);
}

const char* argument_sort(int32_t type) {
  if (type == USMEM_BE_ARG_MEMORY) return "memory or an array";
  return type == USMEM_BE_ARG_LOCAL ? "local memory" : "a scalar or a struct";
}

bool is_range_error(cl_int code) {
  return code == INVALID_WORK_DIMENSION || code == INVALID_WORK_GROUP_SIZE ||
         code == INVALID_WORK_ITEM_SIZE || code == INVALID_GLOBAL_WORK_SIZE;
}

std::array<size_t, 3> required_group_of(cl_kernel kernel, cl_device_id device) {
  return api.clGetKernelWorkGroupInfo.get<std::array<size_t, 3>>(kernel, device,
                                                                 KERNEL_COMPILE_WORK_GROUP_SIZE);
}

}  // namespace

bool loads_spirv(cl_device_id device) {
  return api.clCreateProgramWithIL && device_version(device) >= 210 &&
         !api.clGetDeviceInfo.text(device, DEVICE_IL_VERSION).empty();
}

HeldProgram build_program(cl_context context, cl_device_id device, int32_t format,
                          std::string_view code, const char* options) {
  HeldProgram program;
  try {
    program = HeldProgram(create_program(context, device, format, code));
  } catch (const Error& error) {
    fail(error.status() == USMEM_ERROR_DRIVER ? USMEM_ERROR_BUILD : error.status(), error.what());
  }
  std::string all_options = options != nullptr ? options : "";
  if (format == USMEM_BE_SOURCE) all_options += " -cl-kernel-arg-info";
  const cl_int status =
      api.clBuildProgram.raw(program.get(), 1, &device, all_options.c_str(), nullptr, nullptr);
  if (status == SUCCESS) return program;
  std::string log;
  try {
    log = api.clGetProgramBuildInfo.text(program.get(), device, PROGRAM_BUILD_LOG);
  } catch (const Error& error) {
    log = concat("there is no log: ", error.what());
  }
  fail(USMEM_ERROR_BUILD, "clBuildProgram failed with ", error_name(status), ":\n", log);
}

usmem_be_value query_program(cl_program program, cl_device_id device, std::string_view key) {
  if (key == "binary") return be::text_value(program_binary(program, device));
  if (key == "kernel_names") {
    return be::text_value(api.clGetProgramInfo.text(program, PROGRAM_KERNEL_NAMES));
  }
  fail(USMEM_ERROR_UNSUPPORTED, "an OpenCL program has no property '", key, "'");
}

Launcher::Launcher(cl_program program, cl_device_id device, std::string name)
    : program_(program),
      device_(device),
      name_(std::move(name)),
      local_memory_(api.clGetDeviceInfo.get<cl_ulong>(device, DEVICE_LOCAL_MEM_SIZE)) {
  cl_int status = SUCCESS;
  kernel_ = HeldKernel(api.clCreateKernel.raw(program, name_.c_str(), &status));
  if (status == INVALID_KERNEL_NAME) {
    const std::string names = api.clGetProgramInfo.text(program, PROGRAM_KERNEL_NAMES);
    fail(USMEM_ERROR_INVALID_VALUE, "the program has no kernel '", name_, "'; it has ",
         names.empty() ? "none" : names);
  }
  api.clCreateKernel.check(status);
  required_group_ = required_group_of(kernel_.get(), device);
  own_local_memory_ =
      api.clGetKernelWorkGroupInfo.get<cl_ulong>(kernel_.get(), device, KERNEL_LOCAL_MEM_SIZE);
  const auto count = api.clGetKernelInfo.get<cl_uint>(kernel_.get(), KERNEL_NUM_ARGS);
  for (cl_uint index = 0; index < count; ++index) parameters_.push_back(read_parameter(index));
}

Launcher::Parameter Launcher::read_parameter(cl_uint index) const {
  const auto& info = api.clGetKernelArgInfo;
  cl_uint space = 0;
  const cl_int status =
      info.raw(kernel_.get(), index, KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, nullptr);
  if (status == KERNEL_ARG_INFO_NOT_AVAILABLE) return {};
  info.check(status);

  Parameter parameter;
  parameter.type = space == KERNEL_ARG_ADDRESS_PRIVATE ? USMEM_BE_ARG_VALUE
                   : space == KERNEL_ARG_ADDRESS_LOCAL ? USMEM_BE_ARG_LOCAL
                                                       : USMEM_BE_ARG_MEMORY;
  try {
    const auto qualifiers = info.get<cl_ulong>(kernel_.get(), index, KERNEL_ARG_TYPE_QUALIFIER);
    parameter.is_const =
        space == KERNEL_ARG_ADDRESS_CONSTANT || (qualifiers & KERNEL_ARG_TYPE_CONST) != 0;
    const std::string type = info.text(kernel_.get(), index, KERNEL_ARG_TYPE_NAME);
    const bool is_image =
        type.ends_with("_t") &&
        (type.starts_with("image1d") || type.starts_with("image2d") || type.starts_with("image3d"));
    parameter.is_opaque =
        is_image || type == "sampler_t" || (qualifiers & KERNEL_ARG_TYPE_PIPE) != 0;
    parameter.type_name = type;
    parameter.declaration = concat(type, ' ', info.text(kernel_.get(), index, KERNEL_ARG_NAME));
  } catch (const Error&) {
    // A binary may keep the address space and not the names, which only adorn messages.
    parameter.declaration.clear();
  }
  return parameter;
}

// PoCL checks the sizes of some built-in types only, and reads past the end of a short value.
bool Launcher::accepts_any_size(cl_uint index) const {
  const Parameter& parameter = parameters_[index];
  if (parameter.type != USMEM_BE_ARG_VALUE || parameter.is_opaque || parameter.type_name.empty()) {
    return false;
  }
  const uint16_t zero = 0;
  const std::lock_guard lock(arguments_lock_);
  return api.clSetKernelArg.raw(kernel_.get(), index, 1, &zero) == SUCCESS &&
         api.clSetKernelArg.raw(kernel_.get(), index, 2, &zero) == SUCCESS;
}

// OpenCL reports no type's size, but does report a kernel's group size, which may be a sizeof.
std::vector<int64_t> Launcher::unchecked_value_sizes() const {
  std::vector<int64_t> sizes(parameters_.size());
  std::vector<cl_uint> unchecked;
  std::string probes = "\n\n";
  for (cl_uint index = 0; index < parameters_.size(); ++index) {
    if (!accepts_any_size(index)) continue;
    unchecked.push_back(index);
    probes += concat("__attribute__((reqd_work_group_size(sizeof(", parameters_[index].type_name,
                     "), 1, 1))) __kernel void usmem_size_", index, "(void) {}\n");
  }
  if (unchecked.empty()) return sizes;
  HeldProgram probe;
  try {
    probe = build_program(
        api.clGetProgramInfo.get<cl_context>(program_, PROGRAM_CONTEXT), device_, USMEM_BE_SOURCE,
        api.clGetProgramInfo.text(program_, PROGRAM_SOURCE) + probes,
        api.clGetProgramBuildInfo.text(program_, device_, PROGRAM_BUILD_OPTIONS).c_str());
  } catch (const Error& error) {
    // The program has no source, or the type has no name that can be written.
    if (error.status() != USMEM_ERROR_BUILD) throw;
    return sizes;
  }
  for (const cl_uint index : unchecked) {
    const HeldKernel kernel(
        api.clCreateKernel.create(probe.get(), concat("usmem_size_", index).c_str()));
    sizes[index] = static_cast<int64_t>(required_group_of(kernel.get(), device_)[0]);
  }
  return sizes;
}

void Launcher::allow_indirect_usm() {
  const cl_uint yes = 1;
  for (const cl_uint kind :
       {KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL, KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
        KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL}) {
    api.clSetKernelExecInfo(kernel_.get(), kind, sizeof yes, &yes);
  }
}

// 0 on a device without sub-groups.
int64_t Launcher::sub_group_info(cl_uint what) const {
  if (!api.clGetKernelSubGroupInfo || device_version(device_) < 210 ||
      api.clGetDeviceInfo.get<cl_uint>(device_, DEVICE_MAX_NUM_SUB_GROUPS) == 0) {
    return 0;
  }
  if (what == KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL &&
      !has_extension(device_, "cl_intel_required_subgroup_size")) {
    return 0;
  }
  const auto group =
      api.clGetKernelWorkGroupInfo.get<size_t>(kernel_.get(), device_, KERNEL_WORK_GROUP_SIZE);
  const bool takes_group = what == KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE;
  return api.clGetKernelSubGroupInfo.get<int64_t>(
      kernel_.get(), device_, what, takes_group ? sizeof group : 0, takes_group ? &group : nullptr);
}

usmem_be_value Launcher::query(std::string_view key) const {
  const auto group_info = [this](cl_uint what) {
    return be::number_value(
        api.clGetKernelWorkGroupInfo.get<int64_t>(kernel_.get(), device_, what));
  };
  const auto sub_group = [this](cl_uint what) { return be::number_value(sub_group_info(what)); };
  if (key == "num_args") return be::number_value(static_cast<int64_t>(parameters_.size()));
  if (key == "work_group_size") return group_info(KERNEL_WORK_GROUP_SIZE);
  if (key == "preferred_work_group_size_multiple") {
    return group_info(KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
  }
  if (key == "private_mem_size") return group_info(KERNEL_PRIVATE_MEM_SIZE);
  if (key == "max_num_sub_groups") return sub_group(KERNEL_MAX_NUM_SUB_GROUPS);
  if (key == "max_sub_group_size") return sub_group(KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE);
  if (key == "compile_num_sub_groups") return sub_group(KERNEL_COMPILE_NUM_SUB_GROUPS);
  if (key == "compile_sub_group_size") return sub_group(KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL);
  if (key == "value_sizes") return be::numbers_value(unchecked_value_sizes());
  if (key == "const_args") {
    std::vector<int64_t> flags;
    flags.reserve(parameters_.size());
    for (const Parameter& parameter : parameters_) {
      flags.push_back(parameter.declaration.empty() ? -1 : int{parameter.is_const});
    }
    return be::numbers_value(std::move(flags));
  }
  fail(USMEM_ERROR_UNSUPPORTED, "an OpenCL kernel has no property '", key, "'");
}

std::string Launcher::describe(size_t index) const {
  const std::string& declaration = parameters_[index].declaration;
  return concat("argument ", index, declaration.empty() ? "" : concat(" (", declaration, ")"),
                " of kernel '", name_, "'");
}

void Launcher::check(std::span<const usmem_be_argument> arguments) const {
  if (arguments.size() != parameters_.size()) {
    fail(USMEM_ERROR_KERNEL_LAUNCH, "kernel '", name_, "' takes ", parameters_.size(),
         " arguments, and was given ", arguments.size());
  }
  size_t local = own_local_memory_;
  if (local > local_memory_) {
    fail(USMEM_ERROR_KERNEL_LAUNCH, "kernel '", name_, "' declares ", local,
         " bytes of local memory, and the device has ", local_memory_);
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (parameters_[i].is_opaque) {
      fail(USMEM_ERROR_KERNEL_LAUNCH, describe(i),
           " is an image, a sampler or a pipe, and usmem passes none; run it with PyOpenCL");
    }
    const int32_t wanted = parameters_[i].type;
    if (wanted >= 0 && wanted != arguments[i].type) {
      fail(USMEM_ERROR_KERNEL_LAUNCH, describe(i), " takes ", argument_sort(wanted),
           ", and was given ", argument_sort(arguments[i].type));
    }
    if (arguments[i].type != USMEM_BE_ARG_LOCAL) continue;
    if (arguments[i].size > local_memory_ - local) {
      fail(USMEM_ERROR_KERNEL_LAUNCH, describe(i), " asks for ", arguments[i].size,
           " bytes of local memory, and the device has ", local_memory_ - local, " left");
    }
    local += arguments[i].size;
  }
}

void Launcher::set_arguments(std::span<const usmem_be_argument> arguments,
                             const SetMemory& set_memory) const {
  for (cl_uint i = 0; i < arguments.size(); ++i) {
    const usmem_be_argument& argument = arguments[i];
    try {
      if (argument.type == USMEM_BE_ARG_MEMORY) {
        set_memory(kernel_.get(), i);
      } else {
        api.clSetKernelArg(kernel_.get(), i, argument.size,
                           argument.type == USMEM_BE_ARG_VALUE ? argument.value : nullptr);
      }
    } catch (const Error& error) {
      fail(USMEM_ERROR_KERNEL_LAUNCH, describe(i), " does not accept ",
           argument_sort(argument.type), " of ", argument.size, " bytes: ", error.what());
    }
  }
}

void Launcher::try_values(std::span<const usmem_be_argument> arguments) const {
  const std::lock_guard lock(arguments_lock_);
  set_arguments(arguments, [](cl_kernel, cl_uint) {});
}

void Launcher::launch(cl_command_queue queue, const usmem_be_range& range,
                      std::span<const usmem_be_argument> arguments, const SetMemory& set_memory,
                      cl_event* event) {
  const std::lock_guard lock(arguments_lock_);
  set_arguments(arguments, set_memory);
  const size_t* group = range.local[0] != 0 ? range.local : required_group_.data();
  const cl_int status =
      api.clEnqueueNDRangeKernel.raw(queue, kernel_.get(), range.rank, nullptr, range.global,
                                     group[0] != 0 ? group : nullptr, 0, nullptr, event);
  if (status == SUCCESS) return;
  const auto [x, y, z] = required_group_;
  const std::string rule =
      x != 0 ? concat("; its source asks for groups of [", z, ", ", y, ", ", x, "]")
             : "; see its work_group_size, and the device's max_work_item_sizes3d";
  fail(is_range_error(status) ? USMEM_ERROR_KERNEL_RANGE : USMEM_ERROR_KERNEL_LAUNCH,
       "cannot launch kernel '", name_, "': clEnqueueNDRangeKernel failed with ",
       error_name(status), is_range_error(status) ? rule : "");
}

}  // namespace usm::opencl

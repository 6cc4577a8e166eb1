#include "cuda/program.hpp"

#include <elf.h>

#include <cstring>

#include "cuda/compiler.hpp"
#include "layout/copy_kernel.hpp"

namespace usm::cuda {
namespace {

struct FatBinaryHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t body_size;
};

template <class Part>
bool read_part(std::string_view image, uint64_t offset, Part& part) {
  if (offset > image.size() || image.size() - offset < sizeof part) return false;
  std::memcpy(&part, image.data() + offset, sizeof part);
  return true;
}

bool lies_within(std::string_view image, uint64_t offset, uint64_t size) {
  return offset <= image.size() && size <= image.size() - offset;
}

bool is_whole_cubin(std::string_view image) {
  Elf64_Ehdr header;
  return read_part(image, 0, header) &&
         lies_within(image, header.e_shoff, uint64_t{header.e_shnum} * header.e_shentsize) &&
         lies_within(image, header.e_phoff, uint64_t{header.e_phnum} * header.e_phentsize);
}

bool is_whole_fat_binary(std::string_view image) {
  FatBinaryHeader header;
  return read_part(image, 0, header) && lies_within(image, header.header_size, header.body_size);
}

// The driver is given no size, so it would read past the end of an image that was cut short.
void check_image(std::string_view image) {
  if (image.starts_with("\x03\x02\x23\x07")) {
    fail(USMEM_ERROR_BUILD, "a CUDA device cannot load SPIR-V; give it PTX, a cubin or CUDA C++");
  }
  if (image.empty() || (image.starts_with(ELFMAG) && !is_whole_cubin(image)) ||
      (image.starts_with("\x50\xed\x55\xba") && !is_whole_fat_binary(image))) {
    fail(USMEM_ERROR_BUILD, "the CUDA binary of ", image.size(), " bytes is cut short");
  }
}

std::vector<size_t> read_parameter_sizes(NativeFunction function, size_t most) {
  std::vector<size_t> sizes;
  while (sizes.size() < most) {
    size_t offset = 0;
    size_t size = 0;
    const Result result = driver.cuFuncGetParamInfo(function, sizes.size(), &offset, &size);
    if (result == CUDA_ERROR_INVALID_VALUE) break;  // past the last one
    check("cuFuncGetParamInfo", result);
    sizes.push_back(size);
  }
  return sizes;
}

}  // namespace

Program::Program(Device& device, std::string image) : device_(device), image_(std::move(image)) {
  check_image(image_);
  const Current current(device);
  std::string log(8192, '\0');
  int keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log.data(), reinterpret_cast<void*>(log.size())};
  const Result result =
      driver.cuModuleLoadDataEx(&module_, image_.c_str(), std::size(keys), keys, values);
  if (result == CUDA_SUCCESS) return;
  if (is_sticky(result) || result == CUDA_ERROR_OUT_OF_MEMORY) {
    fail_call("cuModuleLoadDataEx", result);
  }
  fail(USMEM_ERROR_BUILD, "cuModuleLoadDataEx failed with ", describe(result), " on an sm_",
       device.architecture(), " card", log[0] ? ":\n" : "", log.c_str());
}

Program::~Program() {
  report_if_fails("unloading a CUDA module", [this] {
    const Current current(device_);
    const Result result = driver.cuModuleUnload(module_);
    if (!is_sticky(result)) check_release("cuModuleUnload", result);
  });
}

Kernel::Kernel(Program& program, std::string name) : program_(program), name_(std::move(name)) {
  Device& device = program.device();
  const Current current(device);
  const Result result = driver.cuModuleGetFunction(&function_, program.native(), name_.c_str());
  if (result == CUDA_ERROR_NOT_FOUND || name_.empty()) {
    fail(USMEM_ERROR_INVALID_VALUE, "the program has no kernel named '", name_,
         "'; in CUDA C++, declare it extern \"C\" __global__");
  }
  check("cuModuleGetFunction", result);
  max_threads_ = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  local_limit_ = attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  // Only a call that fails tells the count, and compute-sanitizer reports it. We know our own.
  const size_t most = name_ == copy_kernel_name      ? copy_kernel_parameters
                      : name_ == table_kernel_name   ? copy_kernel_parameters + 1
                      : name_ == indexed_kernel_name ? indexed_kernel_parameters
                                                     : SIZE_MAX;
  if (driver.cuFuncGetParamInfo) parameter_sizes_ = read_parameter_sizes(function_, most);
  for (int axis = 0; axis < 3; ++axis) {
    max_groups_[axis] = device.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis);
    max_group_size_[axis] = device.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis);
  }
}

int Kernel::attribute(int which) const {
  const Current current(program_->device());
  int value = 0;
  USM_CUDA_CALL(cuFuncGetAttribute, &value, which, function_);
  return value;
}

usmem_be_value Kernel::query(std::string_view key) const {
  const int warp = program_->device().attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  if (key == "num_args" && parameter_sizes_) return be::number_value(parameter_sizes_->size());
  if (key == "work_group_size") return be::number_value(max_threads_);
  if (key == "max_num_sub_groups") return be::number_value((max_threads_ + warp - 1) / warp);
  if (key == "preferred_work_group_size_multiple" || key == "max_sub_group_size") {
    return be::number_value(warp);
  }
  if (key == "private_mem_size") {
    return be::number_value(attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
  }
  // Zero says that the source did not ask for one, which CUDA C++ cannot.
  if (key == "compile_num_sub_groups" || key == "compile_sub_group_size") {
    return be::number_value(0);
  }
  fail_unanswered("kernel", key);
}

void build(Handle /*context*/, Handle handle, int32_t format, const void* code, size_t size,
           const char* options, Handle* program) {
  auto& device = as<Device>(handle);
  const std::string_view given(static_cast<const char*>(code), size);
  *program = new Program(device, format == USMEM_BE_SOURCE
                                     ? compile(given, options ? options : "", device.architecture())
                                     : std::string(given));
}

void open_kernel(Handle program, const char* name, Handle* kernel) {
  *kernel = new Kernel(as<Program>(program), name);
}

}  // namespace usm::cuda

#include "proof/fault_kernels.hpp"

#include "copy/device/launch.hpp"
#include "layout/copy_kernel.hpp"
#include "unit/kernels/scratch.hpp"

namespace usm::testing {
namespace {

void run_add(const usmem_be_range& range, std::span<char* const> arguments) {
  for (size_t item = 0; item < range.global[0]; ++item) {
    arguments[0][item] = static_cast<char>(arguments[0][item] + *arguments[1]);
  }
}

// What kernels/gather.cl does.
void run_gather(size_t element, std::span<char* const> arguments) {
  kernel::Launch launch{};
  std::memcpy(&launch, arguments[2], sizeof launch);
  std::vector<kernel::Step> steps(launch.rank);
  std::memcpy(steps.data(), arguments[2] + offsetof(kernel::GatherParameters, steps),
              steps.size() * sizeof(kernel::Step));
  for (uint64_t item = 0; item < launch.items; ++item) {
    uint64_t index = item;
    uint64_t dst = launch.dst;
    uint64_t src = launch.src;
    for (const kernel::Step& step : steps) {
      index = ((index * step.multiplier >> 32) + index) >> step.shift;
      dst += index * step.dst;
      src += index * step.src;
    }
    std::memcpy(arguments[0] + dst, arguments[1] + src, element);
  }
}

testdev::KernelBody compile_for_test(std::string_view source, std::string_view name) {
  if (name == "add" && source == "add") return run_add;
  constexpr std::string_view macro = "#define ELEMENT ";
  if (name != copy_kernel_name || !source.starts_with("#define KERNEL_GATHER")) return nullptr;
  const size_t element =
      std::stoul(std::string(source.substr(source.find(macro) + macro.size(), 2)));
  return [element](const usmem_be_range&, auto arguments) { run_gather(element, arguments); };
}

}  // namespace

void install_test_compiler() {
  static const kernel_test::ScratchFolder scratch;
  const std::filesystem::path cache = scratch.path / "cache";
  std::filesystem::remove_all(cache);
  setenv("USMEM_CACHE_DIR", cache.c_str(), 1);
  testdev::set_compiler(compile_for_test);
}

}  // namespace usm::testing

#include "proof/fault_kernels.hpp"

#include "copy/device/launch.hpp"
#include "layout/copy_kernel.hpp"
#include "proof/fault_rows.hpp"
#include "unit/kernels/scratch.hpp"

namespace usm::testing {
namespace {

void run_add(const usmem_be_range& range, std::span<char* const> arguments) {
  for (size_t item = 0; item < range.global[0]; ++item) {
    arguments[0][item] = static_cast<char>(arguments[0][item] + *arguments[1]);
  }
}

template <class Visit>
void for_each_address(std::span<char* const> arguments, size_t steps_offset, const Visit& visit) {
  for_each_item(arguments, steps_offset,
                [&](int64_t dst, int64_t src) { visit(arguments[0] + dst, arguments[1] + src); });
}

// What kernels/gather.cl does.
testdev::KernelBody gathering(size_t element) {
  return [element](const usmem_be_range&, auto arguments) {
    for_each_address(arguments, offsetof(kernel::GatherParameters, steps),
                     [&](char* dst, const char* src) { std::memcpy(dst, src, element); });
  };
}

// What kernels/convert_blocks.cl does to dense integers that are not negative.
testdev::KernelBody resizing(size_t to, size_t from, size_t block) {
  return [=](const usmem_be_range&, auto arguments) {
    for_each_address(arguments, offsetof(kernel::ConvertParameters, steps),
                     [&](char* dst, const char* src) {
                       std::memset(dst, 0, block * to);
                       for (size_t index = 0; index < block; ++index) {
                         std::memcpy(dst + index * to, src + index * from, std::min(to, from));
                       }
                     });
  };
}

// What kernels/batch.cl does, with conversions as above.
testdev::KernelBody batching(bool is_strided, size_t to, size_t from) {
  return [=](const usmem_be_range&, auto arguments) {
    const auto word = [&](size_t index) {
      uint64_t value = 0;
      std::memcpy(&value, arguments[2] + index * sizeof value, sizeof value);
      return value;
    };
    for (size_t number = 0; number < word(0); ++number) {
      const size_t entry = 3 + number * (is_strided ? 4 : 3);
      const uint64_t items = word(entry) >> 32;
      char* dst = arguments[0] + (word(1) + word(entry + 1));
      const char* src = arguments[1] + (word(2) + word(entry + 2));
      if (!is_strided) std::memcpy(dst, src, items);
      for (uint64_t item = 0; is_strided && item < items; ++item) {
        const size_t walk = word(entry + 3);
        uint64_t index = item;
        uint64_t target = 0;
        uint64_t origin = 0;
        for (size_t step = walk + 1; step <= walk + 3 * word(walk); step += 3) {
          index = ((index * (word(step + 2) & UINT32_MAX) >> 32) + index) >> (word(step + 2) >> 32);
          target += index * word(step);
          origin += index * word(step + 1);
        }
        std::memset(dst + target, 0, to);
        std::memcpy(dst + target, src + origin, std::min(to, from));
      }
    }
  };
}

testdev::KernelBody compile_for_test(std::string_view source, std::string_view name) {
  if (name == "add" && source == "add") return run_add;
  if (name != copy_kernel_name && name != indexed_kernel_name) return nullptr;
  const auto macro = [&](const char* macro_name) {
    const std::string heading = concat("#define ", macro_name, ' ');
    return std::stoul(std::string(source.substr(source.find(heading) + heading.size(), 2)));
  };
  if (source.starts_with("#define KERNEL_INDEX_SCAN")) return scan_indices;
  if (source.starts_with("#define KERNEL_INDEXED"))
    return moving_rows(macro("ELEMENT"), macro("INDEXES_DST") != 0);
  if (source.starts_with("#define KERNEL_GATHER")) return gathering(macro("ELEMENT"));
  if (source.starts_with("#define KERNEL_BATCH")) {
    const bool converts = source.find("#define CONVERTS\n") != std::string_view::npos;
    return batching(source.starts_with("#define KERNEL_BATCH\n#define FORM_STRIDED"),
                    macro("ELEMENT"), macro(converts ? "SRC_ELEMENT" : "ELEMENT"));
  }
  if (!source.starts_with("#define KERNEL_CONVERT_BLOCKS")) return nullptr;
  return resizing(macro("ELEMENT"), macro("SRC_ELEMENT"), macro("INNER"));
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

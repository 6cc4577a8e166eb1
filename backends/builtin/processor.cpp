#include "builtin/processor.hpp"

#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <memory>
#include <optional>

#include "base/error.hpp"
#include "base/workers.hpp"

namespace usm::builtin {
namespace {

constexpr int64_t dlpack_cpu = 1;

// The value of the first line of a /proc file that reads "field : value".
std::optional<std::string> proc_field(const char* path, std::string_view field) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path, "re"), std::fclose);
  std::array<char, 4096> buffer{};
  while (file && std::fgets(buffer.data(), buffer.size(), file.get())) {
    const std::string_view line = buffer.data();
    const size_t start = line.find_first_not_of(": \t", line.find(':'));
    if (line.starts_with(field) && start != std::string_view::npos) {
      return std::string(line.substr(start, line.find('\n') - start));
    }
  }
  return std::nullopt;
}

std::optional<std::string> text_property(std::string_view key) {
  if (key == "name") return proc_field("/proc/cpuinfo", "model name").value_or("CPU");
  if (key == "vendor") return proc_field("/proc/cpuinfo", "vendor_id");
  if (key == "backend") return "builtin";
  if (key == "device_type") return "cpu";
  if (key == "platform_name") return "usmem built-in";
  if (key == "platform_vendor") return "usmem";
  if (key == "platform_version" || key == "driver_version" || key == "version" ||
      key == "backend_version") {
    return USMEM_BUILD_VERSION;
  }
  if (key == "partition_properties") return "partition_equally partition_by_counts";
  if (key == "partition_affinity_domains") return "";
  if (key == "partition_type_affinity_domain") return "not_applicable";
  return std::nullopt;
}

std::optional<int64_t> memory_property(std::string_view key) {
  struct sysinfo system {};
  const auto positive = [](int64_t value) {
    return value > 0 ? std::optional(value) : std::nullopt;
  };
  if (key == "global_mem_size" && sysinfo(&system) == 0) return system.totalram * system.mem_unit;
  if (key == "max_mem_alloc_size" && sysinfo(&system) == 0) {
    return (system.totalram + system.totalswap) * system.mem_unit;
  }
  if (key == "free_memory") {
    if (const auto kib = proc_field("/proc/meminfo", "MemAvailable")) return std::stoll(*kib) << 10;
  }
#ifdef _SC_LEVEL3_CACHE_SIZE
  if (key == "global_mem_cache_size") {
    return positive(std::max(sysconf(_SC_LEVEL2_CACHE_SIZE), sysconf(_SC_LEVEL3_CACHE_SIZE)));
  }
  if (key == "global_mem_cache_line_size") return positive(sysconf(_SC_LEVEL1_DCACHE_LINESIZE));
#endif
  return std::nullopt;
}

std::optional<int64_t> number_property(std::string_view key) {
  constexpr std::array<std::string_view, 10> present{"runs_on_host",
                                                     "has_pointers",
                                                     "has_aspect_cpu",
                                                     "has_aspect_fp16",
                                                     "has_aspect_fp64",
                                                     "has_aspect_queue_profiling",
                                                     "has_aspect_usm_device_allocations",
                                                     "has_aspect_usm_shared_allocations",
                                                     "has_aspect_usm_host_allocations",
                                                     "has_aspect_usm_system_allocations"};
  if (std::find(present.begin(), present.end(), key) != present.end()) return 1;
  if (key.starts_with("has_aspect_")) return 0;
  if (key == "platform" || key == "dlpack_device_id") return 0;
  if (key == "dlpack_device" || key == "dlpack_shared" || key == "dlpack_host") return dlpack_cpu;
  if (key == "allocation_alignment") return 64;
  if (key == "is_available") return 1;
  if (key == "address_bits") return 8 * sizeof(void*);
  if (key == "max_compute_units") return thread_count();
  if (key == "max_clock_frequency") {
    if (const auto mhz = proc_field("/proc/cpuinfo", "cpu MHz")) return std::stoll(*mhz);
  }
  if (timespec step{};
      key == "profiling_timer_resolution" && clock_getres(CLOCK_MONOTONIC, &step) == 0) {
    return step.tv_nsec;
  }
  return memory_property(key);
}

}  // namespace

usmem_be_value describe_processor(std::string_view key) {
  if (auto text = text_property(key)) return be::text_value(std::move(*text));
  if (const auto number = number_property(key)) return be::number_value(*number);
  fail(USMEM_ERROR_UNSUPPORTED, "the built-in CPU device has no '", key, "'");
}

}  // namespace usm::builtin

// The back ends, and what must be known of each before its driver is loaded. All else is asked
// through its table. No other code names a back end.
#pragma once

#include <usmem/backend.h>

#include <array>
#include <string_view>

namespace usm {

const usmem_backend& builtin_table();
const usmem_backend& test_table();
const usmem_backend& cuda_table();
const usmem_backend& opencl_table();

// What a device answers to "backend", and a filter string begins with. Several back ends may serve
// one driver's devices.
struct DriverFacts {
  std::string_view name;
  int preference = 0;               // added to its devices' scores
  bool has_many_platforms = false;  // so a platform's name is part of a device's identity
};

inline constexpr std::array<DriverFacts, 6> known_drivers{{
    {.name = "builtin"},
    {.name = "cuda", .preference = 40},
    {.name = "opencl", .has_many_platforms = true},
    {.name = "level_zero", .preference = 10},
    {.name = "hip"},
    {.name = "test"},
}};

struct BackendFacts {
  std::string_view name;
  const usmem_backend& (*table)() = nullptr;        // null for a plug-in
  std::array<std::string_view, 4> other_drivers{};  // which it serves, beside its namesake
  int preference = 0;                               // added to its devices' scores
  bool is_host = false;        // its device has ordinary memory, and no driver for a fork to break
  bool is_for_tests = false;   // it is off, and not spoken of, unless USMEM_BACKENDS names it
  bool has_best_gpus = false;  // nothing outscores them, so finding one ends a search

  usmem_api api = 0;                      // whose handles it adopts
  const char* api_name = "";              // in messages
  std::array<int32_t, 4> dlpack_types{};  // which DLPack device type is its own, by usmem_kind
};

// In the order in which their devices are numbered. SYCL's come first, as dpctl numbers them.
inline constexpr std::array<BackendFacts, 5> known_backends{{
    {.name = "sycl",
     .other_drivers = {"cuda", "opencl", "level_zero", "hip"},
     .preference = 20,
     .api = USMEM_API_SYCL,
     .api_name = "oneAPI",
     .dlpack_types = {0, 14}},
    {.name = "cuda",
     .table = cuda_table,
     .has_best_gpus = true,
     .api = USMEM_API_CUDA,
     .api_name = "CUDA",
     .dlpack_types = {0, 2, 13, 3}},
    {.name = "builtin", .table = builtin_table, .preference = 10, .is_host = true},
    {.name = "opencl",
     .table = opencl_table,
     .api = USMEM_API_OPENCL,
     .api_name = "OpenCL",
     .dlpack_types = {0, 4}},
    {.name = "test", .table = test_table, .is_for_tests = true},
}};

}  // namespace usm

// A class of copy plans that one compiled kernel serves, and that kernel's source.
#pragma once

#include <cstdint>
#include <string>

#include "layout/dtype.hpp"

namespace usm {

// Each is a file in kernels/, which also explains its forms.
enum class KernelKind : uint8_t {
  gather,
  rows,
  channels,
  transpose,
  planes,
  staggered,
  tile,
  convert_blocks,
  convert_transpose,
  indexed,
  index_scan,
  batch
};
enum class KernelForm : uint8_t { plain, shifted, repeated, strided, split, join, packed, turned };
// Where the axis lies along which coefficients vary: across blocks or tiles, or within them too.
enum class Varies : uint8_t { nowhere, across, inner, outer };

// The macros of kernels/converting.cl and of the kernels that use it.
struct ConvertingVariant {
  DType to;
  DType from;
  bool saturate = false;
  uint8_t working_bytes = 0;
  Varies varies = Varies::nowhere;
  bool table = false;
  bool exchanges = false;
  uint8_t dst_access = 0;
  uint8_t src_access = 0;
  uint8_t dst_run = 0;
  uint16_t src_run = 0;
  uint16_t inner = 0;
  uint16_t outer = 0;

  bool operator==(const ConvertingVariant&) const = default;
};

struct KernelVariant {
  KernelKind kind = KernelKind::gather;
  KernelForm form = KernelForm::plain;
  uint8_t element = 1;
  uint8_t rank = 0;  // the most steps that it walks
  bool wide = false;
  uint8_t slots = 0;  // loads in flight in each thread
  uint8_t channels = 0;
  uint8_t src_vectors = 0;
  uint8_t dst_vectors = 0;
  bool converts = false;
  bool takes_indices = false;
  bool indexes_dst = false;
  uint8_t access = 0;  // the bytes of a load
  bool cells = false;
  uint16_t lanes = 0;
  uint16_t threads = 0;
  uint16_t tile_bytes = 0;
  ConvertingVariant converting;

  bool operator==(const KernelVariant&) const = default;
};

// Compiles as CUDA C++ and as OpenCL C, without options.
std::string kernel_source(const KernelVariant& variant);

}  // namespace usm

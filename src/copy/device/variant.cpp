#include "copy/device/variant.hpp"

#include "base/error.hpp"

namespace usm {

std::string kernel_source(const KernelVariant& variant) {
  static constexpr const char* kinds[] = {"GATHER", "ROWS", "CHANNELS", "TRANSPOSE", "TILE"};
  static constexpr const char* forms[] = {"PLAIN", "SHIFTED", "REPEATED", "STRIDED",
                                          "SPLIT", "JOIN",    "PACKED"};
  std::string source = concat("#define KERNEL_", kinds[static_cast<int>(variant.kind)],
                              "\n#define FORM_", forms[static_cast<int>(variant.form)], '\n');
  const std::pair<const char*, int> macros[] = {{"ELEMENT", variant.element},
                                                {"RANK", variant.rank},
                                                {"WIDE", variant.wide},
                                                {"SLOTS", variant.slots},
                                                {"CHANNELS", variant.channels},
                                                {"SRC_VECTORS", variant.src_vectors},
                                                {"DST_VECTORS", variant.dst_vectors},
                                                {"THREADS", variant.threads},
                                                {"TILE_BYTES", variant.tile_bytes}};
  for (const auto& [name, value] : macros) source += concat("#define ", name, ' ', value, '\n');
  source +=
#include "kernel_source.inc"
      ;
  return source;
}

}  // namespace usm

#include "copy/device/variant.hpp"

#include <span>

#include "base/error.hpp"
#include "copy/device/rule.hpp"

namespace usm {
namespace {

std::string definitions_of(std::span<const std::pair<const char*, int>> macros) {
  std::string text;
  for (const auto& [name, value] : macros) text += concat("#define ", name, ' ', value, '\n');
  return text;
}

std::string initializer_of(const kernel::Format& format) {
  return concat('{', format.kind, ", ", format.bytes, ", ", format.parts, ", ", format.swapped,
                ", ", format.fraction_bits, ", ", format.bias, '}');
}

std::string conversion_macros(const ConvertingVariant& variant) {
  static constexpr const char* varies[] = {"NOWHERE", "ACROSS", "INNER", "OUTER"};
  const kernel::Rule rule = kernel::rule_of(variant);
  const std::pair<const char*, int> macros[] = {{"HAS_FLOAT64", kernel::uses_float64(rule)},
                                                {"WORKING_BYTES", variant.working_bytes},
                                                {"SRC_ELEMENT", rule.from.bytes * rule.from.parts},
                                                {"SRC_PART", rule.from.bytes},
                                                {"DST_PART", rule.to.bytes},
                                                {"TABLE", variant.table},
                                                {"EXCHANGES", variant.exchanges},
                                                {"DST_ACCESS", variant.dst_access},
                                                {"SRC_ACCESS", variant.src_access},
                                                {"DST_RUN", variant.dst_run},
                                                {"SRC_RUN", variant.src_run},
                                                {"INNER", variant.inner},
                                                {"OUTER", variant.outer}};
  return concat("#define CONVERTS\n#define VARIES_", varies[static_cast<int>(variant.varies)],
                "\n#define RULE {", initializer_of(rule.to), ", ", initializer_of(rule.from), ", ",
                rule.saturate, ", ", rule.working_bytes, "}\n", definitions_of(macros));
}

}  // namespace

std::string kernel_source(const KernelVariant& variant) {
  static constexpr const char* kinds[] = {
      "GATHER", "ROWS",           "CHANNELS",          "TRANSPOSE", "PLANES",     "STAGGERED",
      "TILE",   "CONVERT_BLOCKS", "CONVERT_TRANSPOSE", "INDEXED",   "INDEX_SCAN", "BATCH"};
  static constexpr const char* forms[] = {"PLAIN", "SHIFTED", "REPEATED", "STRIDED",
                                          "SPLIT", "JOIN",    "PACKED",   "TURNED"};
  std::string source = concat("#define KERNEL_", kinds[static_cast<int>(variant.kind)],
                              "\n#define FORM_", forms[static_cast<int>(variant.form)], '\n');
  const std::pair<const char*, int> macros[] = {{"ELEMENT", variant.element},
                                                {"RANK", variant.rank},
                                                {"WIDE", variant.wide},
                                                {"SLOTS", variant.slots},
                                                {"CHANNELS", variant.channels},
                                                {"SRC_VECTORS", variant.src_vectors},
                                                {"DST_VECTORS", variant.dst_vectors},
                                                {"ACCESS", variant.access},
                                                {"CELLS", variant.cells},
                                                {"LANES", variant.lanes},
                                                {"INDEXES_DST", variant.indexes_dst},
                                                {"THREADS", variant.threads},
                                                {"TILE_BYTES", variant.tile_bytes}};
  source += definitions_of(macros);
  if (variant.converts) source += conversion_macros(variant.converting);
  source +=
#include "kernel_source.inc"
      ;
  return source;
}

}  // namespace usm

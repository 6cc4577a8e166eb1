// Chooses where a staged copy converts its elements. Pure.
#pragma once

#include <algorithm>

#include "layout/conversion.hpp"

namespace usm {

// The source's device as it fills a buffer, the host threads, or the sink's device as it drains
// one.
enum class Converter : uint8_t { source, host, sink };

// The narrower type crosses the link. Where the choice is no device behind a link, or one that
// cannot give the exact bits, the host converts.
inline Converter preferred_converter(const Conversion& conversion, int64_t count,
                                     bool has_sink_device) {
  // Below this, the host is done sooner than a kernel can be found and started.
  constexpr int64_t least_device_converted_bytes = int64_t{256} << 10;
  // Between equal sizes the link carries the same either way, and only the host's work is spared.
  constexpr int64_t least_equal_device_converted_bytes = int64_t{4} << 20;
  const int64_t to = conversion.to.itemsize();
  const int64_t from = conversion.from.itemsize();
  const int64_t bytes = count * std::max(to, from);
  if (bytes < (to == from ? least_equal_device_converted_bytes : least_device_converted_bytes)) {
    return Converter::host;
  }
  return to > from || (to == from && has_sink_device) ? Converter::sink : Converter::source;
}

}  // namespace usm

// The processor and its sub-devices. A sub-device has a context, pools and queues of its own, but
// copies with the same threads as the whole.
#pragma once

#include <usmem/backend.hpp>

#include "base/ref.hpp"

namespace usm::builtin {

// Which context owns a pointer is kept above the table, so a context is only an identity.
struct ContextObject final : RefCounted {
  ContextObject(const usmem_be_handle* members, size_t count) {
    for (size_t i = 0; i < count; ++i) devices.push_back(be::handle_number(members[i]));
  }
  std::vector<int64_t> devices;
};

usmem_be_handle whole_processor();
ContextObject* default_context_of(usmem_be_handle device);
usmem_be_value describe_device(usmem_be_handle device, std::string_view key);
void split_device(usmem_be_handle device, int32_t how, const int64_t* values, size_t count,
                  usmem_be_value* devices);

}  // namespace usm::builtin

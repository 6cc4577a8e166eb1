#include "os/call_stack.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <memory>

namespace usm {
namespace {

std::string demangled(const char* symbol) {
  if (symbol == nullptr) return "";
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  return name && std::string_view(symbol).starts_with("_Z") ? name.get() : symbol;
}

_Unwind_Reason_Code look_at_frame(_Unwind_Context* frame, void* visitor) {
  const auto& go_on = *static_cast<std::function<bool(uintptr_t)>*>(visitor);
  // A return address lies just beyond its call.
  return go_on(_Unwind_GetIP(frame) - 1) ? _URC_NO_REASON : _URC_NORMAL_STOP;
}

}  // namespace

void walk_calls(std::function<bool(uintptr_t call)> go_on) {
  _Unwind_Backtrace(look_at_frame, &go_on);
}

std::optional<CodeOrigin> origin_of_code(uintptr_t address) {
  Dl_info info{};
  link_map* object = nullptr;
  if (!dladdr1(reinterpret_cast<void*>(address), &info, reinterpret_cast<void**>(&object),
               RTLD_DL_LINKMAP)) {
    return std::nullopt;
  }
  return CodeOrigin{object->l_name, info.dli_fname, address - object->l_addr,
                    demangled(info.dli_sname)};
}

}  // namespace usm

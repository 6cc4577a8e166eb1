// A shared library opened at run time. It is never closed: drivers do not survive unloading.
#pragma once

#include <string>
#include <vector>

namespace usm {

class Library {
 public:
  // Opens the first name that loads. Throws USMEM_ERROR_NO_DEVICE with the loader's reason.
  explicit Library(const std::vector<std::string>& names);

  const std::string& name() const { return name_; }
  // Null if the symbol is missing.
  void* find(const char* symbol) const noexcept;

  template <class Function>
  void bind_optional(Function*& slot, const char* symbol) const {
    slot = reinterpret_cast<Function*>(find(symbol));
  }
  template <class Function>
  void bind(Function*& slot, const char* symbol) const {
    bind_optional(slot, symbol);
    if (slot == nullptr) fail_missing(symbol);
  }

 private:
  [[noreturn]] void fail_missing(const char* symbol) const;

  void* handle_ = nullptr;
  std::string name_;
};

// The folder that holds the usmem runtime, from which installed neighbours are found.
std::string runtime_directory();

}  // namespace usm

// Lets a back end be written with exceptions. Header-only, so a plug-in links nothing of ours.
#pragma once

#include <usmem/backend.h>

#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace usm {

class Error : public std::runtime_error {
 public:
  Error(usmem_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  usmem_status status() const noexcept { return status_; }

 private:
  usmem_status status_;
};

// Joins strings and integers. Pointers print in hexadecimal.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_same_v<Part, char> || std::is_convertible_v<Part, std::string_view>) {
      text += part;
    } else if constexpr (std::is_pointer_v<Part>) {
      std::string digits;
      for (auto rest = reinterpret_cast<uintptr_t>(part); rest != 0 || digits.empty(); rest >>= 4) {
        digits.insert(digits.begin(), "0123456789abcdef"[rest & 15]);
      }
      text += "0x" + digits;
    } else {
      text += std::to_string(part);
    }
  };
  (append(parts), ...);
  return text;
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(usmem_status status, const Parts&... parts) {
  throw Error(status, concat(parts...));
}

namespace be {

inline std::string& error_text() {
  thread_local std::string text;
  return text;
}

inline const char* last_error() { return error_text().c_str(); }

// Call inside a catch block.
inline usmem_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    error_text() = error.what();
    return error.status();
  } catch (const std::bad_alloc&) {
    error_text() = "out of memory";
    return USMEM_ERROR_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    error_text() = error.what();
    return USMEM_ERROR_DRIVER;
  }
}

// entry<f> is the table entry for `void f(...)`, which reports failure by throwing.
template <auto Function>
struct Entry;
template <class... Args, void (*Function)(Args...)>
struct Entry<Function> {
  static usmem_status call(Args... args) noexcept {
    try {
      Function(args...);
      return USMEM_OK;
    } catch (const std::exception&) {
      return status_of_exception();
    }
  }
};
template <auto Function>
inline constexpr auto entry = &Entry<Function>::call;

inline usmem_be_value text_value(std::string text) {
  thread_local std::string kept;
  kept = std::move(text);
  return {kept.c_str(), nullptr, kept.size()};
}

inline usmem_be_value numbers_value(std::vector<int64_t> numbers) {
  thread_local std::vector<int64_t> kept;
  kept = std::move(numbers);
  return {nullptr, kept.data(), kept.size()};
}

inline usmem_be_value number_value(int64_t number) { return numbers_value({number}); }

inline int64_t handle_number(const void* handle) { return reinterpret_cast<intptr_t>(handle); }

inline usmem_be_address advance(usmem_be_address address, int64_t bytes) {
  address.offset += static_cast<size_t>(bytes);
  if (address.pointer != nullptr) address.pointer = static_cast<char*>(address.pointer) + bytes;
  return address;
}

}  // namespace be
}  // namespace usm

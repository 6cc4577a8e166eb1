/// @file
/// @defgroup cpp_backend usmem/backend.hpp
/// Lets a back end be written with exceptions. It is header-only, so a plug-in links nothing of
/// usmem's. Error, `concat` and `fail` are in the namespace `usm`, and the rest in `usm::be`.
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

/// @addtogroup cpp_backend
/// @{

/// What a back end throws, and `entry` turns into a status.
class Error : public std::runtime_error {
 public:
  /// Makes an error.
  /// @param status A `USMEM_ERROR_` constant.
  /// @param message The text for `what()`.
  Error(usmem_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  /// Says what kind of failure this is.
  /// @return A `USMEM_ERROR_` constant.
  usmem_status status() const noexcept { return status_; }

 private:
  usmem_status status_;
};

/// Joins the parts of a message.
/// @param parts Strings, numbers, and pointers, which are written in hexadecimal.
/// @return The text.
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

/// Throws an error.
/// @param status A `USMEM_ERROR_` constant.
/// @param parts The message, as for concat().
/// @throws Error Always.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(usmem_status status, const Parts&... parts) {
  throw Error(status, concat(parts...));
}

/// @}

namespace be {

/// @addtogroup cpp_backend
/// @{

/// Holds the message of this thread's latest failure.
/// @return The thread's own string.
inline std::string& error_text() {
  thread_local std::string text;
  return text;
}

/// The table's `last_error`.
/// @return The text of error_text(), valid until this thread's next failure.
inline const char* last_error() { return error_text().c_str(); }

/// Turns the `std::exception` that is being handled into a status, and keeps its message. Call it
/// inside a catch block.
/// @return An Error's own status, `USMEM_ERROR_OUT_OF_MEMORY` for `std::bad_alloc`, or else
///   `USMEM_ERROR_DRIVER`.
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

/// @cond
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
/// @endcond

/// The table's entry for a function that reports failure by throwing. The entry takes the same
/// arguments, and returns a status.
/// @tparam Function A function that returns `void`.
template <auto Function>
inline constexpr auto entry = &Entry<Function>::call;

/// Answers a query with text.
/// @param text The answer.
/// @return A value that is valid until this thread next calls this function.
inline usmem_be_value text_value(std::string text) {
  thread_local std::string kept;
  kept = std::move(text);
  return {kept.c_str(), nullptr, kept.size()};
}

/// Answers a query with a list of numbers.
/// @param numbers The answer.
/// @return A value that is valid until this thread next answers with numbers.
inline usmem_be_value numbers_value(std::vector<int64_t> numbers) {
  thread_local std::vector<int64_t> kept;
  kept = std::move(numbers);
  return {nullptr, kept.data(), kept.size()};
}

/// Answers a query with one number.
/// @param number The answer.
/// @return A value that is valid until this thread next answers with numbers.
inline usmem_be_value number_value(int64_t number) { return numbers_value({number}); }

/// Turns a handle into a number, for the answer to a query.
/// @param handle The handle.
/// @return Its address.
inline int64_t handle_number(const void* handle) { return reinterpret_cast<intptr_t>(handle); }

/// Moves a place in memory.
/// @param address The place.
/// @param bytes How far, which may be negative.
/// @return The new place.
inline usmem_be_address advance(usmem_be_address address, int64_t bytes) {
  address.offset += static_cast<size_t>(bytes);
  if (address.pointer != nullptr) address.pointer = static_cast<char*>(address.pointer) + bytes;
  return address;
}

/// @}

}  // namespace be
}  // namespace usm

// Many copies as one piece of work. A call that throws because of its arguments has changed no
// data.
#pragma once

#include <span>
#include <string>

#include "copy/cast_options.hpp"

namespace usm {

// A fault in one item of a list. what() is "pair 3: " or "array 3: ", and then the cause.
class ItemError : public Error {
 public:
  ItemError(const char* noun, size_t position, const Error& cause)
      : Error(cause.status(), concat(noun, " ", position, ": ", cause.what())),
        position_(position),
        cause_(cause) {}

  size_t position() const { return position_; }
  // The same error without the position, for a caller that has a better name for the item.
  const Error& cause() const { return cause_; }

 private:
  size_t position_;
  Error cause_;
};

enum class Destinations : uint8_t {
  any,
  fresh,  // the caller has just allocated them, so they share bytes with nothing
};

// Borrowed for the call.
struct ArrayPair {
  const Array* dst;
  const Array* src;
};

// convert() for each pair, as if every source were read before any destination is written.
// The options have no scale or bias. Throws an ItemError for a pair that convert() would refuse,
// and for the later of two whose destinations share bytes.
void copy_many(std::span<const ArrayPair> pairs, const CastOptions& options, Queue* queue = nullptr,
               Destinations destinations = Destinations::any);
Event copy_many_async(std::span<const ArrayPair> pairs, const CastOptions& options,
                      Queue* queue = nullptr, std::span<const Event> depends = {},
                      Destinations destinations = Destinations::any);

// The same for two lists, which must be equally long.
void copy_many(std::span<const Array> dsts, std::span<const Array> srcs, const CastOptions& options,
               Queue* queue = nullptr, Destinations destinations = Destinations::any);
Event copy_many_async(std::span<const Array> dsts, std::span<const Array> srcs,
                      const CastOptions& options, Queue* queue = nullptr,
                      std::span<const Event> depends = {},
                      Destinations destinations = Destinations::any);

void check_pair_counts(size_t dsts, size_t srcs);

}  // namespace usm

// Device memory for the coefficients that do not fit in a kernel's parameters.
#pragma once

#include <list>

#include "base/lock.hpp"
#include "copy/device/launch.hpp"
#include "device/backend.hpp"

namespace usm {

// Tables are kept for later launches, since freeing one may wait for the whole device.
// Safe to use from many threads.
class CoefficientTables {
 public:
  // Past this many bytes of tables, a caller waits until the work on one of them has ended.
  static constexpr size_t budget = size_t{32} << 20;

  CoefficientTables(const Backend& backend, Handle context, Handle device);
  ~CoefficientTables();

  // Puts the coefficients on the device in the queue's order. They stay there until the work that
  // `submit` gives to the queue has ended.
  void use(Handle queue, const Conversion& conversion, const CoefficientRange& range,
           FunctionRef<void(const usmem_be_argument&)> submit);

 private:
  class Table;
  using Tables = std::list<Table>;

  Tables take_any(size_t bytes);

  const Backend& backend_;
  Handle context_;
  Handle device_;
  ShortLock lock_;
  Tables tables_;  // that no thread has taken; the least recently used first
};

}  // namespace usm

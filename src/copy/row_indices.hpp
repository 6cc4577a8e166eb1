// The row indices of one end of a request, which then has one item, and waits.
#pragma once

#include "copy/device/indexed.hpp"
#include "copy/index_list.hpp"
#include "copy/move.hpp"
#include "copy/route.hpp"

namespace usm {

class RowIndices : public IndexedEnd {
 public:
  // `list` is checked, and outlives this object.
  RowIndices(const Indexing& indexing, const Array& table, IndexList& list)
      : IndexedEnd{indexing, table.address(), extent_of(table.layout)}, list_(list) {}

  // Puts the indices where this engine reads them.
  void place_for(const Move& move, Engine engine, Queue& runner);
  // What `on_device` points into, or null.
  const Memory* device_memory() const { return device_memory_; }

 private:
  void place_on_device_of(Queue& queue);

  IndexList& list_;
  const Memory* device_memory_ = nullptr;
};

}  // namespace usm

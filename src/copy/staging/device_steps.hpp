// What a device does with the boxes of a load. Pure.
#pragma once

#include <utility>
#include <vector>

#include "copy/staging/loads.hpp"

namespace usm {

// What the device does for one box, or for several that lie at even steps on both sides.
struct DeviceStep {
  CopyShape shape;  // between the device's memory and the packed box
  Address device;
  int64_t staged;                // from the buffer's start to element zero
  const Conversion* conversion;  // null unless the device converts
  CoefficientWalk walk;
  int64_t start;  // of the bytes in the buffer
  int64_t end;
  const IndexedEnd* rows;  // of the device's side, or null

  const RunChain* chain;

  // The device's runs of a step that has a chain. Their `start` is in the buffer.
  void for_each_run(RunChain::Visit visit) const;
  // The destination and the source.
  std::pair<Address, Address> ends(const Address& buffer, bool uploads) const {
    const Address packed = be::advance(buffer, staged);
    return uploads ? std::pair(device, packed) : std::pair(packed, device);
  }
};

// How many copies the device would make, with none of them in a table.
size_t count_of_copies(std::span<const DeviceStep> steps);

// Boxes that make up much of the load are merged, as the images of one batch are.
std::vector<DeviceStep> device_steps(const Load& load, Side device_side);

}  // namespace usm

#include "copy/row_indices.hpp"

namespace usm {

void RowIndices::place_on_device_of(Queue& queue) {
  const Array& indices = list_.on_device_of(queue);
  on_device = indices.address();
  device_memory_ = &indices.memory;
}

void RowIndices::place_for(const Move& move, Engine engine, Queue& runner) {
  if (engine == Engine::kernel) return place_on_device_of(runner);
  on_host = list_.on_host().address().pointer;
  const End& end = indexing.is_of_destination() ? move.dst : move.src;
  if (engine != Engine::staging || end.kind != EndKind::device) return;
  // A device that has no room for scratch falls back on the host's indices.
  Queue& queue = *end.memory->queue;
  if (!copy_kernels_of(queue.context(), queue.device()).available()) return;
  place_on_device_of(queue);
  wait_for_access(*device_memory_, Access::read);
}

}  // namespace usm

#include "copy/device/captured_table.hpp"

#include <vector>

#include "memory/memory.hpp"
#include "memory/pool/pool.hpp"

namespace usm {

Address captured_table(CapturedCall& call, size_t bytes, FunctionRef<void(void*)> write) {
  std::vector<uint64_t> words((bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t));
  write(words.data());
  const Ref<Queue> aside = Queue::create(call.queue().context(), call.queue().device());
  // A lender could take it from the graph's own pool, where it must know of every live block.
  const Ref<Allocation> table = pool_of(*aside, USMEM_KIND_DEVICE).allocate_own(*aside, bytes);
  const Address from{words.data(), 0, words.data(), USMEM_KIND_UNKNOWN};
  aside->backend().call(&usmem_backend::copy, aside->handle(), &table->address(), &from, bytes,
                        uint32_t{USMEM_BE_WAIT});
  call.keep(*table);
  return table->address();
}

}  // namespace usm

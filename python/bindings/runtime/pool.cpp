// usmem.pool(): statistics and limits of the allocators.
#include "memory/pool/pool.hpp"

#include "memory/memory.hpp"
#include "runtime/handle_class.hpp"

namespace usm::py {
namespace {

struct PyPool {
  Ref<Context> context;  // keeps `pool` alive
  Pool* pool;
  Device* device;
  usmem_kind kind;
};

size_t pool_bytes_from(nb::handle value, const char* name) {
  const int64_t bytes = integer_from(value, name);
  if (bytes < 0) fail(USMEM_ERROR_INVALID_VALUE, name, " cannot be negative, but is ", bytes);
  return static_cast<size_t>(bytes);
}

void bind_pool_stats(nb::module_& module) {
  Class<PoolStats>(module, "PoolStats")
      .def_ro("in_use", &PoolStats::in_use)
      .def_ro("reserved", &PoolStats::reserved)
      .def_ro("peak", &PoolStats::peak)
      .def_ro("allocations", &PoolStats::allocations)
      .def_ro("driver_allocations", &PoolStats::driver_allocations)
      .def(
          "__repr__",
          [](const PoolStats& stats) {
            return make_str(concat("PoolStats(in_use=", stats.in_use, ", reserved=", stats.reserved,
                                   ", peak=", stats.peak, ", allocations=", stats.allocations,
                                   ", driver_allocations=", stats.driver_allocations, ")"));
          })
      .attr("__module__") = "usmem";
}

}  // namespace

void bind_pool(nb::module_& module) {
  bind_pool_stats(module);

  Class<PyPool> type(module, "Pool");
  type.attr("__module__") = "usmem";
  compare_by(type, [](const PyPool& self) { return self.pool; });
  type.def_prop_ro("device", [](const PyPool& self) { return to_python(*self.device); });
  type.def_prop_ro("context", [](const PyPool& self) { return to_python(*self.context); });
  type.def_prop_ro("usm_type", [](const PyPool& self) { return kind_name(self.kind); });
  type.def("stats", [](const PyPool& self) { return self.pool->stats(); });
  type.def("trim", [](const PyPool& self) { return self.pool->trim(); });
  type.def_prop_rw(
      "limit",
      [](const PyPool& self) {
        const auto limit = self.pool->limit();
        return limit ? nb::cast(*limit) : nb::none();
      },
      [](const PyPool& self, nb::handle value) {
        self.pool->set_limit(value.is_none() ? std::nullopt
                                             : std::optional(pool_bytes_from(value, "limit")));
      },
      nb::for_setter("value"_a.none()));
  type.def_prop_rw(
      "budget", [](const PyPool& self) { return self.pool->budget(); },
      [](const PyPool& self, nb::handle value) {
        self.pool->set_budget(pool_bytes_from(value, "budget"));
      });
  type.def("__repr__", [](const PyPool& self) {
    const PoolStats stats = self.pool->stats();
    return make_str(concat("<usmem.Pool of ", kind_name(self.kind), " memory on ",
                           self.device->label(), ": ", stats.in_use, " of ", stats.reserved,
                           " bytes in use>"));
  });

  add_function(
      module, "pool",
      [](nb::handle queue_argument, const nb::str& usm_type) {
        const usmem_kind kind = parse_kind(text_of(usm_type));
        const Ref<Queue> queue = queue_from(queue_argument);
        return PyPool{queue->context(), &pool_of(*queue, kind), &queue->device(), kind};
      },
      "queue"_a = nb::none(), "usm_type"_a = "device");
}

}  // namespace usm::py

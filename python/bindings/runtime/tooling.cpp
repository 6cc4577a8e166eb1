// What `usmem doctor` and `usmem bench` ask of the runtime.
#include "copy/copy.hpp"
#include "device/discovery.hpp"
#include "os/library.hpp"
#include "runtime/handles.hpp"

namespace usm::py {

void bind_tooling(nb::module_& module) {
  module.def("_backend_reports", [] {
    nb::list reports;
    for (const BackendReport& report : backend_reports()) {
      nb::list devices;
      for (Device* device : report.devices) devices.append(to_python(*device));
      reports.append(nb::make_tuple(make_str(report.name), report.backend != nullptr,
                                    make_str(report.reason), devices));
    }
    return reports;
  });
  module.def(
      "_staging_bytes", [](nb::handle queue) { return staging_bytes(*queue_from(queue)); },
      "queue"_a);
  module.def("_runtime_directory", [] { return make_str(runtime_directory()); });
}

}  // namespace usm::py

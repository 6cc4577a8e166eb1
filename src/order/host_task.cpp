#include "order/host_task.hpp"

namespace usm {
namespace {

using HostTask = std::function<void()>;

const char* run_host_task(void* data) {
  // Held until the task's captures are gone too, since they may release driver handles.
  const ExitGuard guard;
  const std::unique_ptr<HostTask> task(static_cast<HostTask*>(data));
  try {
    if (!guard) return "the work was not run, because the process is exiting";
    (*task)();
    return nullptr;
  } catch (const std::exception&) {
    be::status_of_exception();
    return be::last_error();
  }
}

}  // namespace

void submit_host_task(Queue& queue, std::function<void()> task) {
  auto held = std::make_unique<HostTask>(std::move(task));
  queue.backend().call(&usmem_backend::run_on_host, queue.handle(), run_host_task,
                       static_cast<void*>(held.get()));
  static_cast<void>(held.release());
}

}  // namespace usm

#include "program/program.hpp"

#include <algorithm>
#include <memory>
#include <mutex>

#include "base/blocking.hpp"
#include "device/discovery.hpp"
#include "order/reaper.hpp"
#include "order/submission.hpp"

namespace usm {
namespace {

std::string range_text(const std::vector<int64_t>& sizes) {
  std::string text;
  for (const int64_t size : sizes) text += concat(text.empty() ? "" : ", ", size);
  return "[" + text + "]";
}

// Nothing if it overflows.
std::optional<int64_t> work_items(const std::vector<int64_t>& sizes) {
  int64_t product = 1;
  for (const int64_t size : sizes) {
    if (__builtin_mul_overflow(product, size, &product)) return std::nullopt;
  }
  return product;
}

bool is_reached(const Ticket& ticket) { return ticket.timeline->reached(ticket.count); }

// A kernel that touches another card's memory without peer access ruins its whole context.
bool gain_access(Device& device, const Allocation& allocation) {
  Device& owner = allocation.device();
  if (allocation.address().kind != USMEM_KIND_DEVICE || &owner.root() == &device.root() ||
      !device.backend().has(&usmem_backend::peer)) {
    return true;
  }
  if (!device.peer(owner, USMEM_BE_PEER_QUERY)) return false;
  device.peer(owner, USMEM_BE_PEER_ON);
  return true;
}

// For a key whose answer is a new reference to an object of `type`.
OwnedHandle owner_of_adopted(const OwnedHandle& adopted, int32_t adopted_type, int32_t type,
                             const char* key) {
  const Backend& backend = adopted.backend();
  return {backend, type, backend.handles(adopted_type, adopted.get(), key).at(0)};
}

}  // namespace

Program::Program(OwnedHandle adopted)
    : context_(
          Context::wrap(owner_of_adopted(adopted, USMEM_BE_PROGRAM, USMEM_BE_CONTEXT, "context"))),
      device_(
          device_of(adopted.backend(),
                    adopted.backend().handles(USMEM_BE_PROGRAM, adopted.get(), "device").at(0))),
      handle_(std::move(adopted)) {}

Program::Program(Queue& queue, int32_t format, std::string_view code, const std::string& options)
    : context_(queue.context()), device_(queue.device()) {
  const Backend& backend = queue.backend();
  if (!backend.has(&usmem_backend::build)) {
    fail(USMEM_ERROR_BUILD, device_.label(),
         " runs no kernels; `pip install intel-opencl-rt`, or the system package pocl-opencl-icd, "
         "gives a CPU device that does: Queue('opencl:cpu')");
  }
  if (options.find('\0') != std::string::npos) {
    fail(USMEM_ERROR_INVALID_VALUE, "a compiler's options cannot hold a null character");
  }
  const Blocking blocking;
  handle_ = open_handle(backend, USMEM_BE_PROGRAM, &usmem_backend::build, context_->handle(),
                        device_.handle(), format, code.data(), code.size(), options.c_str());
}

OwnedHandle Program::open_kernel(const std::string& name) const {
  if (name.find('\0') != std::string::npos) {
    fail(USMEM_ERROR_INVALID_VALUE, "a kernel's name cannot hold a null character");
  }
  const Blocking blocking;
  return open_handle(handle_.backend(), USMEM_BE_KERNEL, &usmem_backend::open_kernel, handle(),
                     name.c_str());
}

bool Program::has_kernel(const std::string& name) const {
  try {
    open_kernel(name);
    return true;
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_INVALID_VALUE) throw;
    return false;
  }
}

Kernel::Kernel(Program& program, std::string name)
    : program_(program), name_(std::move(name)), handle_(program.open_kernel(name_)) {
  const Backend& backend = handle_.backend();
  // NVIDIA's OpenCL runs larger groups than it reports for a kernel, so the back end judges those.
  largest_group_ = program.device().number("max_work_group_size");
  const Blocking blocking;
  const auto numbers = [&](const char* key) {
    auto value = backend.query(USMEM_BE_KERNEL, handle(), key);
    return value ? std::get<std::vector<int64_t>>(std::move(*value)) : std::vector<int64_t>();
  };
  const_arguments_ = numbers("const_args");
  value_sizes_ = numbers("value_sizes");
}

Ref<Kernel> Kernel::adopt(usmem_api api, void* native) {
  const OwnedHandle adopted = adopt_handle(USMEM_BE_KERNEL, api, native, nullptr);
  const auto program =
      make_ref<Program>(owner_of_adopted(adopted, USMEM_BE_KERNEL, USMEM_BE_PROGRAM, "program"));
  const auto name = adopted.backend().text(USMEM_BE_KERNEL, adopted.get(), "name");
  return make_ref<Kernel>(*program, name.value_or(""));
}

// CUDA does not promise that a kernel survives the unloading of its module.
Kernel::~Kernel() {
  std::vector<Ticket> running = launches_.tickets();
  std::erase_if(running, is_reached);
  if (running.empty() || !handle_.backend().can_release()) return;
  report_if_fails("dropping a running kernel", [&] {
    release_after(std::move(running),
                  Owner(std::make_unique<OwnedHandle>(std::move(handle_)).release(),
                        [](void* held) noexcept { delete static_cast<OwnedHandle*>(held); }));
  });
}

void Kernel::note_launch(const Ticket& ticket) const {
  std::unique_lock guard(launches_lock_);
  launches_.add(*ticket.timeline, ticket.count);
  if (!launches_.is_crowded()) return;
  guard.unlock();
  launches_.prune(launches_lock_);
}

int64_t Kernel::property(const char* key) const {
  std::string why_not;
  const auto value = handle_.backend().query(USMEM_BE_KERNEL, handle(), key, &why_not);
  if (!value) fail(USMEM_ERROR_UNSUPPORTED, why_not);
  return std::get<std::vector<int64_t>>(*value).at(0);
}

usmem_be_range Kernel::checked_range(const KernelRange& range) const {
  const auto refuse = [&](const auto&... reason) {
    fail(USMEM_ERROR_KERNEL_RANGE, "cannot run kernel '", name_, "' over the range ",
         range_text(range.global), range.local ? " in groups of " + range_text(*range.local) : "",
         ": ", reason...);
  };
  const size_t rank = range.global.size();
  if (rank < 1 || rank > 3) refuse("a range has 1, 2 or 3 dimensions");
  if (*std::min_element(range.global.begin(), range.global.end()) < 0) refuse("a size is negative");
  if (!work_items(range.global)) refuse("the number of work items overflows");

  usmem_be_range checked{static_cast<int32_t>(rank), {1, 1, 1}, {}};
  std::reverse_copy(range.global.begin(), range.global.end(), checked.global);
  if (!range.local) return checked;

  const std::vector<int64_t>& local = *range.local;
  if (local.size() != rank) {
    fail(USMEM_ERROR_INVALID_VALUE, "the global range ", range_text(range.global),
         " and the local range ", range_text(local), " must have as many dimensions");
  }
  for (size_t axis = 0; axis < rank; ++axis) {
    if (local[axis] < 1) refuse("each local size must be at least 1");
    if (range.global[axis] % local[axis] != 0) {
      refuse(local[axis], " does not divide ", range.global[axis],
             "; round the global range up, and test the index in the kernel");
    }
  }
  if (largest_group_ && work_items(local).value_or(INT64_MAX) > *largest_group_) {
    refuse("a group on this device holds at most ", *largest_group_, " work items");
  }
  std::fill_n(checked.local, 3, 1);
  std::reverse_copy(local.begin(), local.end(), checked.local);
  return checked;
}

Access Kernel::checked_access(const Queue& queue, const Memory& memory, size_t index) const {
  const Allocation& allocation = *memory.allocation;
  if (&allocation.context() != &queue.context()) {
    fail(USMEM_ERROR_INVALID_VALUE, "argument ", index, " of kernel '", name_,
         "' is memory of another context, on ", allocation.device().label(),
         "; move it with asarray(x, queue=queue)");
  }
  if (!gain_access(queue.device(), allocation)) {
    fail(USMEM_ERROR_INVALID_VALUE, "argument ", index, " of kernel '", name_, "' is on ",
         allocation.device().label(), ", which ", queue.device().label(),
         " cannot reach as a peer; move it with asarray(x, queue=queue)");
  }
  const int64_t is_const = index < const_arguments_.size() ? const_arguments_[index] : -1;
  if (memory.readonly && is_const == 0) {
    fail(USMEM_ERROR_INVALID_VALUE, "argument ", index, " of kernel '", name_,
         "' is read-only, and the kernel may write to it; declare the parameter const");
  }
  return memory.readonly || is_const == 1 ? Access::read : Access::write;
}

void Kernel::check_value_sizes(std::span<const KernelArgument> arguments) const {
  if (arguments.size() != value_sizes_.size()) return;  // the back end reports a wrong count
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto* value = std::get_if<ValueArgument>(&arguments[i]);
    if (!value || value_sizes_[i] == 0 || value_sizes_[i] == std::ssize(value->bytes)) continue;
    fail(USMEM_ERROR_KERNEL_LAUNCH, "argument ", i, " of kernel '", name_, "' takes ",
         value_sizes_[i], " bytes, and was given ", value->bytes.size());
  }
}

Event Kernel::launch(Queue& queue, std::span<const KernelArgument> arguments,
                     const KernelRange& range, std::span<const Event> depends) const {
  if (&queue.context() != &program_->context() || &queue.device() != &program_->device()) {
    fail(USMEM_ERROR_KERNEL_LAUNCH, "kernel '", name_,
         "' was built for another context or device (", program_->device().label(),
         ") than this queue's (", queue.device().label(), "); build its program on this queue");
  }
  const usmem_be_range checked = checked_range(range);
  check_value_sizes(arguments);

  Submission work(queue, depends);
  SmallVector<usmem_be_argument, 8> passed;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (const auto* memory = std::get_if<Memory>(&arguments[i])) {
      work.use(*memory->allocation, checked_access(queue, *memory, i));
      passed.push_back({USMEM_BE_ARG_MEMORY, memory->nbytes, nullptr, memory->address()});
    } else if (const auto* value = std::get_if<ValueArgument>(&arguments[i])) {
      passed.push_back({USMEM_BE_ARG_VALUE, value->bytes.size(), value->bytes.data()});
    } else {
      // OpenCL refuses local memory of no bytes.
      const size_t nbytes = std::max<size_t>(std::get<LocalArgument>(arguments[i]).nbytes, 1);
      passed.push_back({USMEM_BE_ARG_LOCAL, nbytes});
    }
  }
  // A runtime may compile the kernel for this group size, or run it, before it returns.
  const Blocking blocking;
  work.begin();
  if (work_items(range.global) != 0) {
    queue.backend().call(&usmem_backend::launch, queue.handle(), handle(), &checked, passed.data(),
                         passed.size());
  }
  Event done = work.event();
  note_launch(done.ticket());
  return done;
}

}  // namespace usm

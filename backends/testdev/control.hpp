// What a test controls on the test back end, which USMEM_BACKENDS must name to be listed.
//
// It has two devices, test:accelerator:0 and :1, in one default context. Their device memory
// faults when the host touches it. Work runs as late as it can: only when a test steps its queue,
// or something waits for it. A missing dependency therefore shows as wrong data, every time.
#pragma once

#include <usmem/backend.h>

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace usm::testdev {

// Runs the queue's oldest pending copy, fill or kernel, and what that depends on. False if there is
// none.
bool step(usmem_be_handle queue);
void run_all();
size_t pending_operations();

// The bytes that each device can hand out, all kinds together.
void set_capacity(size_t bytes);
// Slabs that are allocated now, and handles that are open now.
size_t allocated_bytes();
size_t live_handles();

// As on a discrete Intel GPU, a shared allocation goes to the device whole when work on it is
// queued, and comes back whole, over whatever the host wrote meanwhile. Pools ask when they are
// made.
void set_shared_migrates_whole(bool migrates);

// As another library pins host memory of its own. Like CUDA, a device refuses a copy that begins in
// such a range and leaves it.
void pin(const void* start, size_t size);
void unpin(const void* start);

// A kernel gets the bytes of each argument: a copy of a value, or the memory itself.
using KernelBody = std::function<void(const usmem_be_range&, std::span<char* const> arguments)>;
// Empty if the source has no kernel of that name.
using Compiler = std::function<KernelBody(std::string_view source, std::string_view name)>;
// The devices run no kernels until a test gives them this. A context asks once for its copy
// kernels.
void set_compiler(Compiler compiler);

// Makes the call after `skip` more of them fail, once. `operation` is a name in the table,
// "load" for building from a binary, or empty for any. USMEM_ERROR_DEVICE_LOST also loses the
// device, at that call.
void fail_call(const std::string& operation, size_t skip = 0,
               usmem_status status = USMEM_ERROR_DRIVER);
// Withdraws that failure. True if it had happened already.
bool disarm_failure();
std::string last_failed_call();
// Every call that reaches the device fails, and pending work is dropped, until reset().
void lose_device();
// How often the operation has been called.
size_t call_count(const std::string& operation);

// Runs pending work, and restores all of the above to their defaults.
void reset();

}  // namespace usm::testdev

// The kernels on a real back end, with nothing of the runtime above them.
#pragma once

#include <gtest/gtest.h>

#include <map>

#include "copy/device/copy_kernels.hpp"
#include "roster.hpp"
#include "support/ci.hpp"
#include "unit/kernels/scratch.hpp"

namespace usm::kernel_test {

using Buffer = std::vector<uint8_t>;
inline constexpr int64_t guard = 64;

inline Buffer random_bytes(int64_t count, uint32_t seed) {
  Buffer bytes(count);
  for (uint8_t& byte : bytes) byte = (seed = seed * 1664525 + 1013904223) >> 24;
  return bytes;
}

// The table of the back end under test, with its builds and its memory counted.
struct Spy {
  static inline const usmem_backend* real = nullptr;
  static inline std::atomic<int> builds[3];
  static inline bool refuses_binaries = false;
  static inline bool hides_binaries = true;
  static inline bool hides_progress = false;
  // The first event that is asked about from now on never completes, or fails.
  enum class FirstEvent : uint8_t { as_it_is, stalls, fails };
  static inline FirstEvent first_event = FirstEvent::as_it_is;
  static inline Handle singled_out = nullptr;
  static inline std::map<std::string, int64_t> answers;  // in place of the device's own
  static inline std::atomic<int64_t> allocated;

  static usmem_backend table(const usmem_backend& of) {
    real = &of;
    for (auto& count : builds) count = 0;
    refuses_binaries = false;
    hides_binaries = true;
    hides_progress = false;
    first_event = FirstEvent::as_it_is;
    singled_out = nullptr;
    answers.clear();
    allocated = 0;
    usmem_backend table = of;
    table.build = [](Handle context, Handle device, int32_t format, const void* code, size_t size,
                     const char* options, Handle* program) -> usmem_status {
      ++builds[format];
      if (format == USMEM_BE_BINARY && refuses_binaries) return USMEM_ERROR_BUILD;
      return real->build(context, device, format, code, size, options, program);
    };
    table.query = [](int32_t type, Handle object, const char* key,
                     usmem_be_value* out) -> usmem_status {
      // PoCL compiles a kernel once more to hand its binary over.
      if (hides_binaries && type == USMEM_BE_PROGRAM) return USMEM_ERROR_UNSUPPORTED;
      const auto answer = answers.find(key);
      if (answer == answers.end()) return real->query(type, object, key, out);
      *out = {nullptr, &answer->second, 1};
      return USMEM_OK;
    };
    table.wait = [](Handle event, int64_t timeout_ns, int32_t* done) -> usmem_status {
      *done = 0;
      if (first_event == FirstEvent::fails) {
        first_event = FirstEvent::as_it_is;
        return USMEM_ERROR_DRIVER;
      }
      if (first_event == FirstEvent::stalls && singled_out == nullptr) singled_out = event;
      if (first_event == FirstEvent::stalls && event == singled_out) return USMEM_OK;
      return hides_progress && timeout_ns == 0 ? USMEM_OK : real->wait(event, timeout_ns, done);
    };
    table.allocate = [](Handle context, Handle device, usmem_kind kind, size_t size, Address* out) {
      allocated += static_cast<int64_t>(size);
      return real->allocate(context, device, kind, size, out);
    };
    table.free = [](Handle context, Handle device, const Address* memory, size_t size) {
      allocated -= static_cast<int64_t>(size);
      return real->free(context, device, memory, size);
    };
    return table;
  }
};

struct Rig {
  Rig(const Backend& backend, Handle device)
      : backend(backend),
        device(device),
        context(open_handle(backend, USMEM_BE_CONTEXT, &usmem_backend::open_context, &device,
                            size_t{1}, uint32_t{0})),
        queue(open_handle(backend, USMEM_BE_QUEUE, &usmem_backend::open_queue, context.get(),
                          device, uint32_t{0})),
        kernels(backend, context.get(), device) {}

  struct Block {
    Block(Rig& rig, size_t size) : rig(rig), size(size) {
      rig.backend.call(&usmem_backend::allocate, rig.context.get(), rig.device, USMEM_KIND_DEVICE,
                       size, &address);
    }
    ~Block() {
      report_if_fails("free", [&] {
        rig.backend.call(&usmem_backend::free, rig.context.get(), rig.device, &address, size);
      });
    }
    Address at(int64_t offset) const { return be::advance(address, offset); }
    void write(int64_t offset, Buffer bytes) const {
      move(at(offset), {nullptr, 0, bytes.data(), USMEM_KIND_UNKNOWN}, bytes.size());
    }
    Buffer read(int64_t offset, size_t count) const {
      Buffer bytes(count);
      move({nullptr, 0, bytes.data(), USMEM_KIND_UNKNOWN}, at(offset), count);
      return bytes;
    }
    void move(const Address& to, const Address& from, size_t count) const {
      rig.backend.call(&usmem_backend::copy, rig.queue.get(), &to, &from, count,
                       uint32_t{USMEM_BE_WAIT});
    }

    Rig& rig;
    size_t size;
    Address address{};
  };

  const Backend& backend;
  Handle device;
  OwnedHandle context;
  OwnedHandle queue;
  CopyKernels kernels;
};

class OnDevices : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const usmem_backend& table = GetParam() == "cuda" ? cuda_table() : opencl_table();
    if (table.start() != USMEM_OK) {
      if (GetParam() == "cuda") GTEST_SKIP() << table.last_error();
      USM_SKIP_UNLESS_CI(table.last_error());
    }
    backend_.emplace(GetParam(), Spy::table(table));
    for (Handle device : backend_->handles(USMEM_BE_BACKEND, nullptr, "devices")) {
      if (backend_->text(USMEM_BE_DEVICE, device, "kernel_dialect")) devices_.push_back(device);
    }
    if (devices_.empty()) USM_SKIP_UNLESS_CI("no " + GetParam() + " device has a compiler");
    static const ScratchFolder shared_cache;
    setenv("USMEM_CACHE_DIR", shared_cache.path.c_str(), 1);
  }

  template <class Check>
  void on_each_device(Check check) {
    for (Handle device : devices_) {
      SCOPED_TRACE(*backend_->text(USMEM_BE_DEVICE, device, "name"));
      Rig rig(*backend_, device);
      check(rig);
    }
  }

  std::optional<Backend> backend_;
  std::vector<Handle> devices_;
};

inline int setting(const char* name, int otherwise) {
  const auto text = environment(name);
  return text ? std::stoi(*text) : otherwise;
}

}  // namespace usm::kernel_test

#include "memory/checking/checking.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/blocking.hpp"
#include "base/text.hpp"
#include "memory/checking/checker.hpp"
#include "order/reaper.hpp"
#include "os/threads.hpp"

namespace usm {
namespace {

constexpr size_t leaks_listed = 20;

enum class CheckSetting : uint8_t { off, report, abort };

std::atomic<size_t> faults_reported{0};
std::atomic<bool> checking_has_begun{false};
std::atomic<bool> last_check_done{false};

// With the contexts that keep them. A context that is going drains its own.
std::vector<std::pair<Ref<Context>, Checker*>> usable_checkers() {
  std::vector<std::pair<Ref<Context>, Checker*>> found;
  for (const Ref<Context>& context : Context::all()) {
    if (context->backend().is_inherited()) continue;
    for (Pool* pool : pools_in(*context)) {
      found.emplace_back(context, static_cast<Checker*>(pool->inspector()));
    }
  }
  return found;
}

void list_leaks() {
  std::vector<Leak> leaks;
  for (const auto& [context, checker] : usable_checkers()) checker->add_live(leaks);
  if (leaks.empty()) return;
  std::ranges::sort(leaks, std::greater(), &Leak::bytes);
  Leak total{};
  for (const Leak& leak : leaks) {
    total.bytes += leak.bytes;
    total.count += leak.count;
  }
  std::string text = concat("usmem: leak: ", describe_bytes(total.bytes), " in ",
                            counted(total.count, "allocation"), " not freed at exit\n");
  for (const Leak& leak : std::span(leaks).first(std::min(leaks.size(), leaks_listed))) {
    text += concat("  ", describe_bytes(leak.bytes), " of ", kind_name(leak.pool->kind),
                   " memory on ", leak.pool->device.label(), " in ",
                   counted(leak.count, "allocation"), " from ", leak.site->text(), '\n');
  }
  if (leaks.size() > leaks_listed) {
    text += concat("  and ", counted(leaks.size() - leaks_listed, "more call site"), '\n');
  }
  std::fputs(text.c_str(), stderr);
}

void verify_every_pool() {
  for (const auto& [context, checker] : usable_checkers()) checker->verify_all();
}

// Drivers register exit handlers as they go, so only the main thread's thread-local objects are
// sure to end before them all. Ours have ended too by then, so the check needs another thread.
struct LastCheck {
  ~LastCheck() {
    if (checks_are_finished() || !checking_has_begun.load()) return;
    report_if_fails("checking memory at exit", [] { std::thread(finish_checks).join(); });
  }
};

[[gnu::constructor]] void schedule_last_check() {
  if (!is_main_thread()) return;
  thread_local const LastCheck check;
}

// After the program's static objects have gone, so that what they held is no leak.
[[gnu::destructor]] void report_at_exit() {
  if (!checking_has_begun.load()) return;
  last_check_done.store(true);
  release_completed();
  report_if_fails("checking memory at exit", verify_every_pool);
  report_if_fails("listing leaks", list_leaks);
}

CheckSetting check_setting() {
  static const CheckSetting setting = [] {
    const std::string word = split_words(environment("USMEM_CHECK").value_or("0"), '\n')[0];
    if (word == "0") return CheckSetting::off;
    if (word != "1" && word != "abort") {
      fail(USMEM_ERROR_INVALID_VALUE, "USMEM_CHECK is '", word,
           "'; it must be '0', '1' or 'abort'");
    }
    checking_has_begun.store(true);
    return word == "1" ? CheckSetting::report : CheckSetting::abort;
  }();
  return setting;
}

}  // namespace

bool checking_is_on() { return check_setting() != CheckSetting::off; }

size_t check_memory() {
  if (!checking_is_on()) {
    fail(USMEM_ERROR_UNSUPPORTED, "memory has no guards to check; start with USMEM_CHECK=1");
  }
  const Blocking blocking;
  release_ready();
  for (const auto& [context, checker] : usable_checkers()) {
    checker->wait_for_dropped();
    checker->verify_all();
  }
  return faults_reported.load();
}

void finish_checks() noexcept {
  if (checks_are_finished() || !checking_has_begun.load()) return;
  report_if_fails("checking memory at exit", [] {
    const Blocking blocking;
    release_ready();
    verify_every_pool();
  });
  last_check_done.store(true);
}

bool checks_are_finished() noexcept { return last_check_done.load(); }

void report_fault(const std::string& text) {
  ++faults_reported;
  std::fputs(concat("usmem: ", text, '\n').c_str(), stderr);
  if (check_setting() == CheckSetting::abort) std::abort();
}

}  // namespace usm

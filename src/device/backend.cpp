#include "device/backend.hpp"

#include <algorithm>
#include <cstring>
#include <ctime>

namespace usm {

Backend::Backend(std::string name, const usmem_backend& table, bool survives_fork)
    : name_(std::move(name)), survives_fork_(survives_fork) {
  if (table.size < offsetof(usmem_backend, native)) {
    fail(USMEM_ERROR_NO_DEVICE, "the ", name_, " back end's table is incomplete; reinstall it");
  }
  // An older plug-in has a shorter table, and lacks the operations added since.
  std::memcpy(&table_, &table, std::min(table.size, sizeof table_));
  call(&usmem_backend::start);
  watch_exit();
  can_be_lost_ = loss().has_value();
}

std::optional<std::string_view> Backend::loss() const noexcept {
  usmem_be_value value{};
  if (table_.query(USMEM_BE_BACKEND, nullptr, "loss", &value) != USMEM_OK) return std::nullopt;
  return std::string_view(value.text, value.count);
}

// No driver tells of a loss, and asking costs more than an allocation. But tearing a device down
// takes far longer than 4 ms, so an answer is good for the period of that length in which it came.
bool Backend::look_for_loss() const noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  const int64_t period = (int64_t{now.tv_sec} << 8) + (now.tv_nsec >> 22);
  if (period == intact_in_period_.load(std::memory_order_relaxed) || is_exiting()) return false;
  if (!loss().value_or("").empty()) return true;
  intact_in_period_.store(period, std::memory_order_relaxed);
  return false;
}

void Backend::fail_lost() const { fail(USMEM_ERROR_DEVICE_LOST, loss().value_or("")); }

std::optional<Value> Backend::query(int32_t type, Handle object, const char* key,
                                    std::string* why_not) const {
  check_usable();
  usmem_be_value value{};
  const usmem_status status = table_.query(type, object, key, &value);
  if (status == USMEM_ERROR_UNSUPPORTED) {
    if (why_not) *why_not = table_.last_error();
    return std::nullopt;
  }
  if (status != USMEM_OK) fail(status, table_.last_error());
  if (value.text != nullptr) return std::string(value.text, value.count);
  return std::vector<int64_t>(value.numbers, value.numbers + value.count);
}

std::optional<int64_t> Backend::number(int32_t type, Handle object, const char* key) const {
  const auto value = query(type, object, key);
  if (!value) return std::nullopt;
  return std::get<std::vector<int64_t>>(*value).at(0);
}

std::optional<std::string> Backend::text(int32_t type, Handle object, const char* key) const {
  auto value = query(type, object, key);
  if (!value) return std::nullopt;
  return std::get<std::string>(std::move(*value));
}

std::vector<Handle> Backend::handles(int32_t type, Handle object, const char* key) const {
  std::string why_not;
  const auto value = query(type, object, key, &why_not);
  if (!value) fail(USMEM_ERROR_UNSUPPORTED, why_not);
  std::vector<Handle> found;
  for (const int64_t number : std::get<std::vector<int64_t>>(*value)) {
    found.push_back(reinterpret_cast<Handle>(number));
  }
  return found;
}

void* Backend::native(int32_t type, Handle object, usmem_api api) const {
  void* found = nullptr;
  call(&usmem_backend::native, type, object, api, &found);
  return found;
}

void Backend::release(int32_t type, Handle object) const noexcept {
  if (!can_release()) return;
  report_if_fails("releasing a driver handle",
                  [&] { call(&usmem_backend::release, type, object); });
}

void Backend::fail_unsupported() const {
  fail(USMEM_ERROR_UNSUPPORTED, "the ", name_, " back end does not offer this operation");
}

void Backend::fail_inherited() const {
  fail(USMEM_ERROR_FORKED, "the ", name_,
       " driver was started before this process forked, and cannot be used in the child; start "
       "processes with the 'spawn' method, as in multiprocessing.get_context('spawn')");
}

}  // namespace usm

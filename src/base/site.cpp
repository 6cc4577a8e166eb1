#include "base/site.hpp"

#include <bit>
#include <map>
#include <mutex>
#include <unordered_map>

#include "base/error.hpp"
#include "base/lock.hpp"
#include "base/process.hpp"
#include "os/call_stack.hpp"

namespace usm::trace {
namespace {

constexpr size_t most_sites = 16384;
constexpr size_t longest_site_text = 400;

// By line, function and file: the order in which they differ soonest.
struct SiteOrder {
  using is_transparent = void;
  using Key = std::tuple<int32_t, std::string_view, std::string_view>;
  bool operator()(const Key& one, const Key& other) const { return one < other; }
};

struct SiteTable {
  ShortLock lock;
  std::map<std::tuple<int32_t, std::string, std::string>, Site, SiteOrder> sites;
  std::unordered_map<uintptr_t, const Site*> by_address;  // null within usmem
  const Site overflow{"(other call sites)", "", 0};
  const Site unknown{"(unknown)", "", 0};
};

std::atomic<SiteHook> site_hook{nullptr};

// The length of the printable UTF-8 character at the start, or 0.
size_t character_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
  return code >= least[length] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 ? length : 0;
}

std::string printable(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string clean;
  while (!text.empty()) {
    const size_t length = character_length(text);
    const auto byte = static_cast<uint8_t>(text[0]);
    clean += length ? text.substr(0, length) : concat("\\x", digits[byte >> 4], digits[byte & 15]);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return clean;
}

const Site* resolve_address(uintptr_t address) {
  const std::optional<CodeOrigin> origin = origin_of_code(address);
  if (!origin) return &immortal<SiteTable>().unknown;
  const std::string_view name = origin->library.substr(origin->library.rfind('/') + 1);
  for (const char* ours : {"libusmem.so", "libusmem_runtime.so", "_usmem."}) {
    if (name.starts_with(ours)) return nullptr;
  }
  return &site_at(concat(origin->file, '+', reinterpret_cast<void*>(origin->offset)),
                  origin->function, 0);
}

const Site* site_of_address(uintptr_t address) {
  auto& table = immortal<SiteTable>();
  std::unique_lock guard(table.lock);
  if (const auto found = table.by_address.find(address); found != table.by_address.end()) {
    return found->second;
  }
  guard.unlock();
  const Site* site = resolve_address(address);
  guard.lock();
  if (table.by_address.size() < 2 * most_sites) table.by_address.emplace(address, site);
  return site;
}

}  // namespace

std::string Site::text() const {
  return concat(file, line ? concat(':', line) : "", function.empty() ? "" : " in ", function);
}

const Site& site_at(std::string_view file, std::string_view function, int32_t line) {
  file.remove_prefix(file.size() - std::min(file.size(), longest_site_text));
  function = function.substr(0, longest_site_text);
  const SiteOrder::Key key(line, function, file);
  auto& table = immortal<SiteTable>();
  const std::lock_guard guard(table.lock);
  if (const auto found = table.sites.find(key); found != table.sites.end()) return found->second;
  if (table.sites.size() == most_sites) return table.overflow;
  return table.sites.emplace(key, Site{printable(file), printable(function), line}).first->second;
}

bool is_overflow_site(const Site& site) { return &site == &immortal<SiteTable>().overflow; }

void set_site_hook(SiteHook hook) noexcept { site_hook.store(hook); }

const Site& current_site() {
  const SiteHook hook = site_hook.load(std::memory_order_acquire);
  const Site* site = hook ? hook() : nullptr;
  if (site == nullptr) {
    walk_calls([&site](uintptr_t call) {
      site = site_of_address(call);
      return site == nullptr;
    });
  }
  return site ? *site : immortal<SiteTable>().unknown;
}

}  // namespace usm::trace

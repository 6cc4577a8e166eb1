// Records every allocation, free and transfer of the process, from its making until stop().
#pragma once

#include "profile/report/recording.hpp"

namespace usm::trace {

enum class Format : uint8_t { summary, html, perfetto, json };

// Several may record at once.
class Profile {
 public:
  explicit Profile(size_t most_entries);
  ~Profile() { stop(); }
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;

  // Waits for no transfer: those under way are listed as unfinished. May be called again.
  void stop() noexcept;
  // Lives as long as this. Throws unless it has stopped.
  const std::string& text(Format format);

 private:
  Recording recording_;
  std::atomic<bool> stopped_{false};
  LongLock writing_;
  std::array<std::string, 4> texts_;
};

// Tells every profile that is recording.
void note_transfer(const Transfer& transfer) noexcept;

}  // namespace usm::trace

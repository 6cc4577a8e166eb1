// The processor time that a container allows this process.
#pragma once

#include <optional>
#include <string>

namespace usm {

// The tightest cgroup (v1 or v2) quota on the process or its ancestors, in cores, rounded up.
// `root` is put before /proc and the mount points.
std::optional<int> cpu_quota(const std::string& root = "");

}  // namespace usm

#include "os/cpu_quota.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <sstream>

namespace usm {
namespace {

bool lists_cpu_controller(const std::string& names) {
  return ("," + names + ",").find(",cpu,") != std::string::npos;
}

std::optional<std::string> own_cgroup(const std::string& root, bool version_2) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (getline(file, id, ':') && getline(file, controllers, ':') && getline(file, path)) {
    if (version_2 ? controllers.empty() : lists_cpu_controller(controllers)) return path;
  }
  return std::nullopt;
}

// No quota is spelled "max" or -1. Either, like a missing file, leaves nothing positive here.
std::optional<int> quota_of_cgroup(const std::string& folder, bool version_2) {
  int64_t quota = 0;
  int64_t period = 0;
  if (version_2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::min<int64_t>((quota - 1) / period + 1, std::numeric_limits<int>::max());
}

}  // namespace

std::optional<int> cpu_quota(const std::string& root) {
  std::optional<int> tightest;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; getline(mounts, line);) {
    std::istringstream fields(line);
    std::string skipped;
    std::string mounted_group;
    std::string mount_point;
    std::string type;
    std::string options;
    fields >> skipped >> skipped >> skipped >> mounted_group >> mount_point;
    while (fields >> skipped && skipped != "-") continue;
    fields >> type >> skipped >> options;
    const bool version_2 = type == "cgroup2";
    if (!version_2 && !(type == "cgroup" && lists_cpu_controller(options))) continue;

    // A container mounts its own group, so that part of the path is not below the mount point.
    std::string path = own_cgroup(root, version_2).value_or("");
    if (mounted_group != "/" && path.starts_with(mounted_group))
      path.erase(0, mounted_group.size());
    const std::string top = root + mount_point;
    while (true) {
      const auto quota = quota_of_cgroup(top + path, version_2);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      const size_t slash = path.rfind('/');
      if (slash == std::string::npos) break;
      path.erase(slash);
    }
  }
  return tightest;
}

}  // namespace usm

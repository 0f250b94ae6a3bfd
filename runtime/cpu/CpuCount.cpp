#include "runtime/cpu/CpuCount.h"

#include "runtime/launcher/Cpu.h"

#include <algorithm>
#include <atomic>
#include <climits>
#include <fstream>

namespace opweld {
namespace {

/// No limit is written as "max" in version 2 and as -1 in version 1.
int quotaIn(const std::string &folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0)
    return INT_MAX;
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, INT_MAX));
}

/// In a container only the mount's top may exist, and it then holds the container's quota.
int quotaUpFrom(const std::string &mount, std::string group) {
  int limit = quotaIn(mount);
  for (; group.size() > 1 && group.front() == '/'; group.resize(group.rfind('/')))
    limit = std::min(limit, quotaIn(mount + group));
  return limit;
}

} // namespace

int cgroupCpuLimit(const std::string &root) {
  int limit = INT_MAX;
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    if (controllers.empty())
      limit = std::min(limit, quotaUpFrom(root + "/sys/fs/cgroup", group));
    else if (("," + controllers + ",").find(",cpu,") != std::string::npos)
      limit = std::min(limit, quotaUpFrom(root + "/sys/fs/cgroup/cpu", group));
  }
  return limit;
}

int availableCpus() {
  static constinit std::atomic<int> limit = 0;
  if (limit == 0)
    limit = cgroupCpuLimit("");
  return std::min(launcher::affinityCount(), limit.load());
}

} // namespace opweld

// How many threads the process can keep busy.

#ifndef OPWELD_RUNTIME_CPU_CPUCOUNT_H
#define OPWELD_RUNTIME_CPU_CPUCOUNT_H

#include <string>

namespace opweld {

/// The CPUs in the affinity mask, or fewer if a cgroup's quota allows less.
int availableCpus();

/// The tightest quota of the process's cgroups and their parents, version 1 or 2, in CPUs rounded
/// up; `INT_MAX` if there is none. The folders `proc` and `sys` are looked for under `root`.
int cgroupCpuLimit(const std::string &root);

} // namespace opweld

#endif // OPWELD_RUNTIME_CPU_CPUCOUNT_H

// For tests that change a process's limits, or end it.

#ifndef OPWELD_TEST_COMPILER_API_CHILDREN_H
#define OPWELD_TEST_COMPILER_API_CHILDREN_H

#include <algorithm>
#include <csignal>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace opweld::test {

/// The status that `wait` gives for a child which exits with what `body` returns.
int statusOfChild(auto body) noexcept {
  pid_t child = fork();
  if (child == 0) {
    for (int signal : {SIGSEGV, SIGABRT})
      std::signal(signal, SIG_DFL);
    prctl(PR_SET_DUMPABLE, 0);
    _exit(body());
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

inline void setLimit(int resource, rlim_t value) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = std::min(value, limit.rlim_max);
  setrlimit(resource, &limit);
}

} // namespace opweld::test

#endif // OPWELD_TEST_COMPILER_API_CHILDREN_H

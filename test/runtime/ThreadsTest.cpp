#include "runtime/cpu/CpuCount.h"
#include "runtime/cpu/ThreadPool.h"
#include "runtime/launcher/Run.h"
#include "test/Catch.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <filesystem>
#include <fstream>
#include <sched.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace opweld;

/// Returns only if `count` threads really take part. The last to leave outlasts the caller's
/// spinning.
static void meetOnThreads(int count) {
  std::atomic<int> absent = count;
  auto meet = [](void *context, int index) {
    auto &left = *static_cast<std::atomic<int> *>(context);
    for (--left; left > 0;)
      std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(index));
  };
  runOnThreadPool(nullptr, count, meet, &absent);
}

TEST_CASE("the pool runs each index once, also beyond its threads") {
  for (int count : {0, 1, 2, 3, 17})
    for (int round = 0; round < 2000; ++round) {
      std::vector<int> visits(count);
      runOnThreadPool(
          nullptr, count, [](void *v, int i) { ++static_cast<int *>(v)[i]; }, visits.data());
      REQUIRE(std::ranges::count(visits, 1) == count);
    }
}

TEST_CASE("sleeping workers and callers are woken") {
  for (int round = 0; round < 5; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    meetOnThreads(4);
  }
  SUCCEED("every meeting ended");
}

TEST_CASE("the child of a fork gets workers of its own") {
  meetOnThreads(3);
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    meetOnThreads(3);
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("a thread walks its share forwards in a few ranges, then takes others' ends") {
  constexpr int64_t kWork = int64_t{1} << 30;
  std::array<launcher::WorkQueue, 2> queues{};
  launcher::WorkStealer shares(kWork, {queues.data(), queues.size()});
  int ranges = 0;
  for (int64_t reached = kWork / 2; reached < kWork; ++ranges) {
    launcher::WorkRange range = shares.take(1);
    REQUIRE(range.begin == reached);
    reached = range.end;
  }
  CHECK(ranges < 10);
  CHECK(shares.take(1).end == kWork / 2);
  CHECK(shares.take(0).end == kWork / 8);
}

TEST_CASE("the default thread count follows the affinity mask") {
  int cpus = 0;
  std::thread([&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    cpus = availableCpus();
  }).join();
  CHECK(cpus == 1);
}

TEST_CASE("the tightest cgroup quota limits the CPUs") {
  namespace fs = std::filesystem;
  fs::path root = fs::temp_directory_path() / ("opweld-cgroup-" + std::to_string(getpid()));
  auto write = [&](const char *path, const char *text) {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  };
  write("proc/self/cgroup", "0::/pod/job\n");
  write("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  CHECK(cgroupCpuLimit(root) == INT_MAX);
  write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  CHECK(cgroupCpuLimit(root) == 3);

  write("proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  CHECK(cgroupCpuLimit(root) == INT_MAX);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  CHECK(cgroupCpuLimit(root) == 1);
  fs::remove_all(root);
}

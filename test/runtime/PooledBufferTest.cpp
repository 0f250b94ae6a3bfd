#include "runtime/cpu/PooledBuffer.h"
#include "test/runtime/Images.h"

#include <latch>
#include <optional>
#include <sys/mman.h>
#include <thread>

using namespace opweld;
using namespace opweld::test;

namespace {

constexpr int64_t kMiB = 1 << 20;

/// Far enough in to be clear of the notes that an allocator leaves in free memory.
void *touch(void *memory) { return std::memset(static_cast<char *>(memory) + 3 * kMiB, 1, 1); }

/// Whether the page that `touch` wrote still takes memory.
bool isResident(void *memory) {
  unsigned char facts = 0;
  return mincore(memory, 1, &facts) == 0 && (facts & 1) != 0;
}

void *useOnce(int64_t bytes, const void *module) {
  return touch(PooledBuffer(PooledBuffer::Workspace, bytes, module).data());
}

/// Stands for a module.
struct Owner {
  ~Owner() { PooledBuffer::freeAllOf(this); }
};

} // namespace

TEST_CASE("a module's workspace and scratch memory go with it") {
  static std::array<void *, 2> used;
  ModuleImage image =
      vectorAdd(number(1), [](void *const *buffers, const int64_t *, int64_t, int64_t,
                              void *scratch) { used = {touch(buffers[2]), touch(scratch)}; });
  image.programs[0].workspaceBytes = firstCall(image).scratchBytes = number(4 * kMiB);
  firstCall(image).buffers[2] = {BufferRef::Kind::Workspace, number(0)};
  {
    Module module = take(Module::load(image));
    take(Vectors(1).launch(module));
    CHECK(std::ranges::all_of(used, isResident));
  }
  CHECK(std::ranges::none_of(used, isResident));
}

TEST_CASE("modules share memory, which goes with the one that it was allocated for") {
  Owner small;
  std::optional<Owner> large(std::in_place);
  void *memory = useOnce(8 * kMiB, &*large);
  {
    PooledBuffer lent(PooledBuffer::Workspace, 64, &small);
    CHECK(touch(lent.data()) == memory);
    large.reset();
    CHECK(isResident(memory));
  }
  CHECK_FALSE(isResident(memory));
}

TEST_CASE("a thread takes the idle workspace of another") {
  Owner module;
  void *first = useOnce(8 * kMiB, &module);
  void *second = nullptr;
  std::jthread([&] { second = useOnce(8 * kMiB, &module); }).join();
  CHECK(second == first);
}

// A sanitizer's allocator takes its time with what is freed.
#ifndef OPWELD_SANITIZED
TEST_CASE("all threads together keep no more than the bound") {
  constexpr int kThreads = 6;
  Owner module;
  std::array<void *, kThreads> memory{};
  std::latch allHold(kThreads);
  std::latch allIdle(kThreads);
  std::latch counted(1);
  std::array<std::jthread, kThreads> threads;
  for (int i = 0; i < kThreads; ++i)
    threads[i] = std::jthread([&, i] {
      {
        PooledBuffer lent(PooledBuffer::Workspace, kMaxPooledBytes / 4, &module);
        memory[i] = touch(lent.data());
        allHold.arrive_and_wait();
      }
      allIdle.count_down();
      counted.wait();
    });
  allIdle.wait();
  CHECK(std::ranges::count_if(memory, isResident) == 4);
  CHECK_FALSE(isResident(useOnce(kMaxPooledBytes + 1, &module)));
  // Only if the four make way is there room for this.
  CHECK(isResident(useOnce(kMaxPooledBytes, &module)));
  counted.count_down();
}
#endif

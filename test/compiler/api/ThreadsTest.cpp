#include "test/compiler/api/Graphs.h"

#include <atomic>
#include <latch>
#include <pthread.h>
#include <thread>

namespace opweld::test {
namespace {

constexpr int kThreads = 8;

/// Starts `work(thread)` on all threads together, and counts those for which it is true.
template <typename Work>
int countSuccesses(Work work) {
  std::atomic<int> successes = 0;
  std::latch start(kThreads);
  std::vector<std::thread> threads(kThreads);
  for (int i = 0; i < kThreads; ++i)
    threads[i] = std::thread([&, i] {
      start.arrive_and_wait();
      successes += work(i) ? 1 : 0;
    });
  for (std::thread &thread : threads)
    thread.join();
  return successes;
}

// ctest also runs this alone, so that the threads race to set the compiler up.
TEST_CASE("eight threads compile and launch at once", "[cold]") {
  TemporaryFolder cache;
  auto work = [&](int thread) {
    bool right = true;
    for (int round = 0; round < 4; ++round) {
      // Pairs of threads meet in the cache. The widest rows are enough work for the pool.
      int64_t columns = 33 + thread / 2 + round * 1500;
      CompileOptions options{.cache = round % 2 == 0 ? "off" : cache.path};
      if ((thread + round) % 2 == 0)
        right &= bool(compile(rowOp(-1, columns), uncached(OPWELD_CUDA_SIM)));
      Result<Module> module = compile(rowOp(-1, columns), options);
      for (int64_t rows : {1, 7, 24})
        right &= module && givesSoftmax(*module, rows, columns, {.threads = 3});
    }
    return right;
  };
  CHECK(countSuccesses(work) == kThreads);
}

TEST_CASE("eight threads launch one binding, each with a workspace of the runtime") {
  CompileOptions unfused = uncached();
  unfused.fuse = false;
  Binding binding = compile(rowOp(64, 1000), unfused).value().bindSymbols().value();
  REQUIRE(binding.workspaceBytes() > 0);
  auto work = [&](int thread) {
    std::vector<float> x = ramp(64000);
    std::ranges::rotate(x, x.begin() + thread);
    std::vector<float> y(x.size());
    bool right = true;
    for (int round = 0; round < 10; ++round)
      right &= binding.launch({x.data()}, {y.data()}) && isSoftmax(x, y, 1000);
    return right;
  };
  CHECK(countSuccesses(work) == kThreads);
}

TEST_CASE("a thread with a small stack compiles a long chain") {
  constexpr int kOps = 400;
  std::string text = "func.func @main(%v0: tensor<8xf32>) -> tensor<8xf32> {\n";
  for (int i = 0; i < kOps; ++i)
    text += fmt::format("%v{} = gk.map add %v{}, %v0 : tensor<8xf32>\n", i + 1, i);
  text += fmt::format("return %v{} : tensor<8xf32>\n}}", kOps);
  auto compileChain = [](void *given) -> void * {
    return compile({"chain", *static_cast<std::string *>(given)}, uncached()) ? given : nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 10);
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, compileChain, &text) == 0);
  void *compiled = nullptr;
  pthread_join(thread, &compiled);
  pthread_attr_destroy(&attributes);
  CHECK(compiled);
}

TEST_CASE("each thread has its own last error") {
  std::latch failed(kThreads);
  auto work = [&](int thread) {
    std::string name = std::to_string(thread);
    (void)check({name, "{"});
    failed.arrive_and_wait();
    return std::string_view(opweld_last_error()).starts_with(name + ":");
  };
  CHECK(countSuccesses(work) == kThreads);
}

} // namespace
} // namespace opweld::test

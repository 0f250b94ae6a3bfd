#include "runtime/cpu/Features.h"
#include "test/Allocations.h"
#include "test/FloatModes.h"
#include "test/runtime/Images.h"

#include <atomic>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>
#include <unistd.h>
#include <utility>

using namespace opweld;
using namespace opweld::test;
using Kind = BufferRef::Kind;

constexpr int64_t kLarge = 100003;

TEST_CASE("any size gives the right result on any number of threads") {
  Module module = take(Module::load(vectorAdd(SizeExpr::symbol(0))));
  for (size_t size : {0, 1, 1000, 30000, 1000003})
    for (int threads : {0, 1, 2, 5, 33}) {
      Vectors vectors(size);
      take(vectors.launch(module, {threads}));
      REQUIRE(vectors.holdsSum());
    }
}

TEST_CASE("every task of every call runs exactly once") {
  CpuKernel countVisits = [](void *const *buffers, const int64_t *first, int64_t begin, int64_t end,
                             void *) {
    for (int64_t i = begin; i < end; ++i)
      std::atomic_ref(static_cast<float *>(buffers[2])[*first + i]) += 1;
  };
  std::mt19937_64 random(2);
  for (int round = 0; round < 200; ++round) {
    ModuleImage image = vectorAdd(SizeExpr::symbol(0), countVisits);
    Call call = firstCall(image);
    std::vector<Call> &calls = image.programs[0].launches[0].calls;
    calls.resize(1 + random() % 20);
    int64_t total = 0;
    for (Call &slot : calls) {
      auto tasks = static_cast<int64_t>(random() % (round % 2 ? 4 : 500));
      call.parameters = {number(std::exchange(total, total + tasks))};
      call.tasks = number(tasks);
      call.work = number(static_cast<int64_t>(random() >> (6 + random() % 58)));
      slot = call;
    }
    Vectors vectors(total);
    take(vectors.launch(take(Module::load(image)), {1 + round % 7}));
    REQUIRE(std::ranges::count(vectors.z, 0.0F) == total);
  }
}

TEST_CASE("launches run in order through the workspace, with constants and scratch") {
  CpuKernel addThroughScratch = [](void *const *buffers, const int64_t *, int64_t begin,
                                   int64_t end, void *scratch) {
    auto *constant = static_cast<float *>(buffers[1]);
    bool aligned = (reinterpret_cast<uintptr_t>(scratch) | reinterpret_cast<uintptr_t>(constant)) %
                       kBufferAlignment ==
                   0;
    for (int64_t i = begin; aligned && i < end; ++i) {
      volatile float &slot = static_cast<float *>(scratch)[999];
      slot = static_cast<float *>(buffers[0])[kLarge - 1 - i];
      static_cast<float *>(buffers[2])[i] = slot + *constant;
    }
  };
  ModuleImage image = vectorAdd(number(kLarge), addThroughScratch);
  Program &program = image.programs[0];
  program.constants.resize(64);
  program.constants.insert(program.constants.end(), {0, 0, 0x80, 0x3e}); // 0.25
  program.workspaceBytes = number(64 + 4 * kLarge);
  firstCall(image).scratchBytes = number(4000);
  firstCall(image).buffers[1] = {Kind::Constant, number(64)};
  program.launches.push_back(program.launches[0]);
  program.launches[0].calls[0].buffers[2] = {Kind::Workspace, number(64)};
  program.launches[1].calls[0].buffers[0] = {Kind::Workspace, number(64)};
  Vectors vectors(kLarge);
  take(vectors.launch(take(Module::load(image)), {4}));
  CHECK(vectors.holdsSum());
}

TEST_CASE("a caller's parallel_for gets only large launches, and may launch while it waits") {
  struct Pool {
    Module module = take(Module::load(vectorAdd(SizeExpr::symbol(0))));
    Vectors nested{50000};
    int count = 0;
  } pool;
  auto backwards = [](void *opaque, int count, launcher::ParallelBody body, void *context) {
    Pool &self = *static_cast<Pool *>(opaque);
    self.count = count;
    take(self.nested.launch(self.module));
    while (count-- > 0)
      body(context, count);
  };
  take(Vectors(100).launch(pool.module, {3, backwards, &pool}));
  CHECK(pool.count == 0);
  Vectors large(kLarge);
  take(large.launch(pool.module, {3, backwards, &pool}));
  CHECK(pool.count == 3);
  CHECK(large.holdsSum());
  CHECK(pool.nested.holdsSum());
}

TEST_CASE("a repeated launch allocates nothing") {
  Module module = take(Module::load(vectorAdd(number(kLarge))));
  Vectors vectors(kLarge);
  take(vectors.launch(module, {3}));
  int64_t before = allocations;
  bool launched = static_cast<bool>(vectors.launch(module, {3}));
  int64_t after = allocations;
  CHECK(launched);
  CHECK(after == before);
}

TEST_CASE("many threads launch one module at once") {
  Module module = take(Module::load(vectorAdd(SizeExpr::symbol(0))));
  std::atomic<int> correct = 0;
  {
    std::array<std::jthread, 8> callers;
    for (std::jthread &caller : callers)
      caller = std::jthread([&] {
        for (int round = 0; round < 50; ++round) {
          Vectors vectors(30000 + 1000 * round);
          correct += vectors.launch(module, {3}) && vectors.holdsSum() ? 1 : 0;
        }
      });
  }
  CHECK(correct == 8 * 50);
}

TEST_CASE("kernels keep subnormals in a thread that flushes them") {
  constexpr uint64_t kFlushAndRoundUp = kFlushToZero | kRoundUp;
  Module module = take(Module::load(vectorAdd(SizeExpr::symbol(0))));
  for (size_t size : {int64_t{4}, kLarge}) {
    Vectors vectors(size);
    std::ranges::fill(vectors.y, 1e-44F);
    uint64_t saved = FloatControl::read();
    FloatControl::write(saved | kFlushAndRoundUp);
    Status status = vectors.launch(module, {8});
    uint64_t after = FloatControl::read();
    FloatControl::write(saved);
    CHECK(status);
    CHECK((after & kFlushAndRoundUp) == kFlushAndRoundUp);
    CHECK(vectors.holdsSum());
  }
}

TEST_CASE("a written buffer may overlap no other") {
  ModuleImage image = vectorAdd(number(16));
  image.programs[0].workspaceBytes = number(64);
  Module module = take(Module::load(image));
  auto binding = take(module.bindSymbols({}));
  alignas(kBufferAlignment) std::array<std::byte, 512> memory{};
  auto launch = [&](int x, int y, int z, int workspace = 448, size_t workspaceBytes = 64) {
    std::array<void *, 2> inputs{&memory[x], y < 0 ? nullptr : &memory[y]};
    std::array<void *, 1> outputs{&memory[z]};
    return outcome(
        module.launch(*binding, {inputs, outputs, {&memory[workspace], workspaceBytes}}));
  };
  CHECK(launch(0, 0, 64) == "ok");
  CHECK(launch(64, 68, 0) == "ok");
  CHECK(launch(0, 4, 64) == "output 0 (z) is written, so it may not overlap input 1 (y)");
  CHECK(launch(60, 128, 0) == "output 0 (z) is written, so it may not overlap input 0 (x)");
  CHECK(launch(0, 64, 132, 192) == "the workspace is written, so it may not overlap output 0 (z)");
  CHECK(launch(0, -1, 64) == "input 1 (y) is a null pointer");
  CHECK(launch(0, 2, 128) == "ok");
  CHECK(launch(0, 0, 130) == "output 0 (z) is not aligned to 4 bytes");
  CHECK(launch(0, 0, 64, 260) == "the workspace is not aligned to 64 bytes");
  CHECK(launch(0, 0, 64, 256, 63) == "found 63 bytes of workspace, expected 64");
  CHECK(outcome(module.launch(*binding, {})) == "found 0 inputs, expected 2");
  CHECK(failsWith(take(Module::load(image)).launch(*binding, {}), "another module"));
}

TEST_CASE("an overlap is found among many buffers in any order") {
  std::mt19937_64 random(3);
  for (size_t count : {3, 10, 11, 40, 300}) {
    ModuleImage image = vectorAdd(number(4));
    image.signature.inputs.resize(count, image.signature.inputs[0]);
    Module module = take(Module::load(image));
    auto binding = take(module.bindSymbols({}));
    std::vector<std::array<float, 4>> memory(count + 1);
    std::vector<void *> addresses(memory.size());
    std::ranges::transform(memory, addresses.begin(), [](auto &tensor) { return tensor.data(); });
    for (int round = 0; round < 20; ++round) {
      std::ranges::shuffle(addresses, random);
      auto inputs = std::span(addresses).first(count);
      take(module.launch(*binding, {inputs, std::span(addresses).last(1)}));
      size_t shared = random() % count;
      REQUIRE(failsWith(module.launch(*binding, {inputs, inputs.subspan(shared, 1)}),
                        "may not overlap input " + std::to_string(shared) + " "));
    }
  }
}

TEST_CASE("the first program that the machine can run is loaded") {
  ModuleImage image = vectorAdd(number(4));
  Program native = image.programs[0];
  native.arch = "native";
  native.features = hostCpuFeatures();
  image.programs[0].features = {kBasicFeature, "avx9000", "warp"};
  CHECK(outcome(Module::load(image)) == "this machine cannot run the module: its code for basic "
                                        "needs avx9000, warp, which the CPU lacks");
  image.programs.push_back(native);
  image.programs.push_back(vectorAdd(number(4)).programs[0]);
  CHECK(take(Module::load(image)).program().arch == "native");
}

#ifdef __x86_64__
TEST_CASE("the host's features are those that the C++ compiler detects") {
  CHECK(hostHasCpuFeature("avx2") == !!__builtin_cpu_supports("avx2"));
  CHECK(hostHasCpuFeature("fma") == !!__builtin_cpu_supports("fma"));
  CHECK(hostHasCpuFeature("bmi2") == !!__builtin_cpu_supports("bmi2"));
  CHECK(hostHasCpuFeature("avx512vl") == !!__builtin_cpu_supports("avx512vl"));
  CHECK(hostHasCpuFeature("avx512vbmi2") == !!__builtin_cpu_supports("avx512vbmi2"));
  CHECK(hostHasCpuFeature("avx512bf16") == !!__builtin_cpu_supports("avx512bf16"));
  CHECK(!hostHasCpuFeature("neon"));
}
#endif

TEST_CASE("kernels are named for profilers only on request") {
  std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  ModuleImage image = vectorAdd(number(4));
  image.signature.name = "two\nlines";
  take(Module::load(image));
  CHECK_FALSE(std::filesystem::exists(path));
  setenv("OPWELD_PERF_MAP", "1", 1);
  take(Module::load(image));
  unsetenv("OPWELD_PERF_MAP");
  std::string line;
  std::getline(std::ifstream(path), line);
  std::filesystem::remove(path);
  CHECK(line.ends_with("000 10 two lines:jump"));
}

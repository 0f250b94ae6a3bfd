#include "test/Allocations.h"
#include "test/compiler/api/Graphs.h"

#include <fstream>
#include <malloc.h>
#include <unistd.h>

#ifdef OPWELD_SANITIZED
#include <sanitizer/allocator_interface.h>
#endif

namespace opweld::test {
namespace {

struct Footprint {
  Footprint() {
#ifdef OPWELD_SANITIZED
    // A sanitizer has its own allocator, and its records fill pages and mappings.
    heap = static_cast<int64_t>(__sanitizer_get_current_allocated_bytes());
#else
    int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> resident;
    resident *= getpagesize();
    for (std::ifstream maps("/proc/self/maps"); maps.ignore(INT_MAX, '\n').good();)
      ++mappings;
    struct mallinfo2 facts = mallinfo2();
    heap = static_cast<int64_t>(facts.uordblks + facts.hblkhd);
#endif
  }

  int64_t heap = 0;
  int64_t resident = 0;
  int64_t mappings = 0;
};

/// The allocator's caches count as heap in use, and take a while to fill.
template <typename Step>
void checkFlat(const char *what, int warmUps, int steps, Step step, bool reports) {
  for (int i = 0; i < warmUps; ++i)
    step(i);
  Footprint before;
  for (int i = 0; i < steps; ++i)
    step(warmUps + i);
  Footprint after;
  std::string growth = fmt::format(
      "{} {}: heap {:+} bytes, resident {:+} bytes, mappings {:+}", steps, what,
      after.heap - before.heap, after.resident - before.resident, after.mappings - before.mappings);
  if (reports)
    WARN(growth);
  INFO(growth);
  CHECK(after.heap - before.heap < 32 << 10);
  CHECK(after.resident - before.resident < 4 << 20);
  CHECK(after.mappings - before.mappings < 8);
}

void checkRounds(int rounds, int launches, bool reports) {
  auto compileAndFree = [](int round) {
    Source graph = rowOp(-1, 17 + round % 10, round / 10 % 2 == 0 ? "Softmax" : "LogSoftmax");
    opweld_target target = round % 5 == 0 ? OPWELD_CUDA_SIM : OPWELD_CPU;
    (void)compile(graph, uncached(target)).value().bindSymbols({round}).value();
    (void)compile(rowOp(round, 2, "Op" + std::to_string(round)), uncached());
  };
  checkFlat("rounds of compiling and freeing", 40, rounds, compileAndFree, reports);

  Module module = compile(rowOp(-1, 16), uncached()).value();
  std::vector<float> x = ramp(64);
  std::vector<float> y(64);
  auto bindAndLaunch = [&](int launch) {
    module.bindSymbols({launch % 5}).value().launch({x.data()}, {y.data()}).value();
  };
  checkFlat("bindings and launches", 10, launches, bindAndLaunch, reports);
}

TEST_CASE("memory stays flat over compiles and launches") { checkRounds(60, 20000, false); }

TEST_CASE("memory stays flat over a long run", "[.long]") { checkRounds(2000, 1000000, true); }

TEST_CASE("a warm launch allocates nothing") {
  CompileOptions unfused = uncached();
  unfused.fuse = false;
  Binding binding = compile(rowOp(-1, 512), unfused).value().bindSymbols({512}).value();
  std::vector<float> x = ramp(512 * 512);
  std::vector<float> y(x.size());
  auto call = [&] {
    return binding.fits({layout(OPWELD_FLOAT32, {512, 512})}) &&
           binding.launch({x.data()}, {y.data()}, {.threads = 2});
  };
  REQUIRE(call());
  int64_t before = allocations;
  bool launched = call();
  int64_t made = allocations - before;
  CHECK(launched);
  CHECK(made == 0);
}

TEST_CASE("loading and binding survive the failure of any allocation") {
  std::string bytes = emit(rowOp(-1, 4), OPWELD_STAGE_MODULE, uncached()).value();
  const int64_t rows = 3;
  int refusals = 0;
  for (bool failed = true; failed; ++refusals) {
    opweld_module *module = nullptr;
    opweld_binding *binding = nullptr;
    failingAllocation = allocations + refusals;
    opweld_status status = opweld_module_load(bytes.data(), bytes.size(), nullptr, &module);
    if (status == OPWELD_OK)
      status = opweld_bind_symbols(module, &rows, 1, &binding);
    failed = allocations > std::exchange(failingAllocation, -1);
    REQUIRE((status == OPWELD_OK || (failed && status == OPWELD_OUT_OF_MEMORY)));
    REQUIRE((binding != nullptr) == (status == OPWELD_OK));
    opweld_module_free(module);
    opweld_binding_free(binding);
  }
  CHECK(refusals > 20);
}

} // namespace
} // namespace opweld::test

// What the compiler does to the process around it, and the process to the compiler.

#include "test/FloatModes.h"
#include "test/compiler/api/Children.h"
#include "test/compiler/api/Graphs.h"

#include <cfenv>
#include <thread>

namespace opweld::test {
namespace {

using namespace std::chrono_literals;

Source scaledBy(std::string_view factor) {
  std::string tensor = R"("shape": [1], "data_type": "float64")";
  return {"scale.json",
          fmt::format(R"({{"name": "Mul", "input_desc": [[{{{0}}}], [{{{0}, "value": {1}}}]],
                           "output_desc": [{{{0}}}]}})",
                      tensor, factor)};
}

/// What a signal would run, and on which stack.
std::vector<uintptr_t> signalHandlers() {
  std::vector<uintptr_t> handlers;
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    handlers.push_back(reinterpret_cast<uintptr_t>(action.sa_handler));
  }
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  handlers.push_back(reinterpret_cast<uintptr_t>(stack.ss_sp));
  return handlers;
}

/// Compiles and launches until the process ends, or it is told to stop.
std::jthread keepBusy(opweld_target target) {
  return std::jthread([target](const std::stop_token &token) {
    while (!token.stop_requested()) {
      Module module = compile(rowOp(-1, 4000), uncached(target)).value();
      if (target == OPWELD_CPU && !givesSoftmax(module, 16, 4000, {.threads = 2}))
        std::abort();
    }
  });
}

TEST_CASE("the caller's floating-point mode reaches no constant, and is given back") {
  int rounding = GENERATE(FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO);
  // A long text is compiled on another thread.
  size_t padding = GENERATE(0, 1 << 20);
  for (auto [text, factor] : {std::pair("0.1", 0.1), {"0.3", 0.3}, {"1e-310", 1e-310}}) {
    Source graph = scaledBy(text + std::string(padding, ' '));
    std::fesetround(rounding);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW);
    uint64_t mode = FloatControl::read() | kFlushToZero;
    FloatControl::write(mode);
    Result<Module> module = compile(graph, uncached());
    bool isBack = FloatControl::read() == mode && std::fegetround() == rounding;
    std::fesetenv(FE_DFL_ENV);
    CHECK(isBack);
    double x = 1;
    double y = 0;
    module.value().bindSymbols().value().launch({&x}, {&y}).value();
    CHECK(y == factor);
  }
}

// An abandoned compilation leaks, so it stays in a child.
TEST_CASE("a callback on the calling thread interrupts a compilation, and later ones work") {
  Source graph = longChain(1500);
  graph.text.append(GENERATE(0, 1 << 20), ' ');
  CHECK(statusOfChild([&] {
          int polls = 0;
          bool isSound = true;
          CompileOptions options = uncached();
          options.interrupted = [&, caller = std::this_thread::get_id()] {
            isSound &= std::this_thread::get_id() == caller && check(rowOp(2, 2));
            polls += 1;
            return polls == 2;
          };
          Result<Module> module = compile(graph, options);
          if (module || module.error().status != OPWELD_INTERRUPTED || !isSound)
            return 1;
          return givesSoftmax(compile(rowOp(3, 8), uncached()).value(), 3, 8) ? 0 : 2;
        }) == 0);
}

// ctest runs the rest in a process of their own, so that each child meets LLVM's first setup.

TEST_CASE("compiling leaves the process's signal handlers as they were", "[.fresh]") {
  TemporaryFolder cache;
  CHECK(statusOfChild([&] {
          std::vector<uintptr_t> before = signalHandlers();
          for (opweld_target target : {OPWELD_CPU, OPWELD_CUDA_SIM})
            emitObject(longChain(2), "chain", {.target = target, .cache = cache.path}).value();
          return !check({"broken.mlir", "func.func @main( {"}) && signalHandlers() == before ? 0
                                                                                             : 1;
        }) == 0);
}

TEST_CASE("a process exits while other threads compile and launch", "[.fresh]") {
  for (auto delay = 1ms; delay < 100ms; delay *= 2)
    CHECK(statusOfChild([&] {
            keepBusy(OPWELD_CPU).detach();
            keepBusy(OPWELD_CUDA_SIM).detach();
            // The last thing that `exit` does is to flush this, after all destructors.
            auto linger = [](void *, const char *, size_t size) {
              std::this_thread::sleep_for(50ms);
              return static_cast<ssize_t>(size);
            };
            std::fputc('x', fopencookie(nullptr, "w", {.write = linger}));
            std::this_thread::sleep_for(delay);
            std::exit(0);
            return 1;
          }) == 0);
}

TEST_CASE("the child of a fork beside the first compilations can compile", "[.fresh]") {
  for (auto delay = 0us; delay < 30ms; delay += 200us + delay / 2) {
    CAPTURE(delay.count());
    CHECK(statusOfChild([&] {
            std::jthread cpu = keepBusy(OPWELD_CPU);
            std::jthread gpu = keepBusy(OPWELD_CUDA_SIM);
            std::this_thread::sleep_for(delay);
            int status = statusOfChild([] {
              alarm(60);
              Module module = compile(rowOp(-1, 4000), uncached()).value();
              return compile(rowOp(2, 2), uncached(OPWELD_CUDA_SIM)) &&
                             givesSoftmax(module, 16, 4000, {.threads = 2})
                         ? 0
                         : 1;
            });
            return status == 0 ? 0 : 1;
          }) == 0);
  }
}

} // namespace
} // namespace opweld::test

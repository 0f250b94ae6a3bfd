#include "test/compiler/api/Children.h"
#include "test/compiler/api/Graphs.h"

#include <dlfcn.h>
#include <malloc.h>
#include <thread>
#include <utility>

namespace {
/// Counts down, and the allocation that finds it at 0 fails.
constinit thread_local int64_t allocationsLeft = -1;
/// Runs just before that.
std::function<void()> beforeFailing;
} // namespace

extern "C" void *glibcMalloc(size_t bytes) __asm__("__libc_malloc");
extern "C" [[gnu::visibility("default")]] void *countedMalloc(size_t bytes) __asm__("malloc");

/// Whether the allocation fails again if it is repeated at once.
static constinit thread_local bool failsTwice = false;
static constinit thread_local size_t justFailed = 0;

void *countedMalloc(size_t bytes) {
  if (failsTwice && std::exchange(justFailed, 0) == bytes && bytes != 0)
    return nullptr;
  if (allocationsLeft < 0)
    return glibcMalloc(bytes);
  if (--allocationsLeft >= 0)
    return glibcMalloc(bytes);
  if (beforeFailing)
    beforeFailing();
  justFailed = bytes;
  return nullptr;
}

namespace opweld::test {
namespace {

/// With a second heap, from a side thread, each allocation would first try to grow a full one.
[[gnu::constructor]] void keepToOneHeap() { mallopt(M_ARENA_MAX, 1); }

/// Uses up the heap but for `bytes`, and forbids more. Unlike a cap on address space, this one
/// leaves the stack alone.
void leaveOnly(size_t bytes) {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  void *volatile kept = std::malloc(bytes);
  setLimit(RLIMIT_DATA, 1);
  size_t taken = 0;
  // Small blocks are cached by size.
  for (size_t size = 1 << 16; size > 0; size -= size > 1024 ? size / 2 : 8)
    for (void *volatile block = kept; block; block = std::malloc(size))
      if (taken += size; taken > size_t{1} << 30)
        std::abort(); // This system does not apply the limit.
  if (bytes > 0)
    std::free(kept);
}

/// Through the C interface, since the C++ one allocates for itself, and then throws as `new` does.
opweld_status compileInC(const Source &graph, opweld_target target) {
  opweld_source source{graph.name.c_str(), graph.text.data(), graph.text.size()};
  opweld_compile_options options{.size = sizeof options, .target = target, .cache = "off"};
  opweld_buffer *module = nullptr;
  opweld_status status = opweld_emit(&source, &options, OPWELD_STAGE_MODULE, &module);
  opweld_buffer_free(module);
  return status;
}

bool compilesOrIsRefused(const Source &graph, opweld_target target) {
  return compileInC(graph, target) == OPWELD_OK ||
         std::string_view(opweld_last_error()).find("an earlier") != std::string::npos;
}

/// On this thread, once LLVM is set up.
int64_t allocationsToCompile(const Source &graph) {
  REQUIRE(compileInC(graph, OPWELD_CPU) == OPWELD_OK);
  allocationsLeft = INT64_MAX;
  compileInC(graph, OPWELD_CPU);
  return INT64_MAX - std::exchange(allocationsLeft, -1);
}

// These come first, so that the failures meet LLVM's one-time initialisations.
TEST_CASE("a small allocation that fails only once leaves no compilation half set up") {
  Source graph = rowOp(4, 40);
  for (int64_t count = 200; count < 12'000; count += count / 8) {
    CAPTURE(count);
    CHECK(statusOfChild([&] {
            alarm(60);
            allocationsLeft = count;
            compileInC(graph, OPWELD_CPU);
            allocationsLeft = -1;
            return compileInC(graph, OPWELD_CPU);
          }) == 0);
  }
}

TEST_CASE("a thread that waits for a failing compilation ends too, and both threads can exit") {
  Source graph = rowOp(4, 40);
  int refusals = 0;
  for (int64_t count = 20; count < 12'000; count += count / 4) {
    int status = statusOfChild([&] {
      alarm(60);
      std::thread second;
      opweld_status secondStatus = OPWELD_INTERNAL;
      beforeFailing = [&] {
        second = std::thread([&] { secondStatus = compileInC(graph, OPWELD_CPU); });
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      };
      opweld_status firstStatus = OPWELD_INTERNAL;
      std::thread([&] {
        failsTwice = true;
        allocationsLeft = count;
        firstStatus = compileInC(graph, OPWELD_CPU);
      }).join();
      second.join();
      return firstStatus == OPWELD_OUT_OF_MEMORY ? secondStatus : OPWELD_INTERNAL;
    });
    CAPTURE(count, status);
    REQUIRE((status == 0 || status == W_EXITCODE(OPWELD_OUT_OF_MEMORY, 0)));
    refusals += status != 0 ? 1 : 0;
  }
  CHECK(refusals > 0);
}

TEST_CASE("a small allocation that fails once LLVM is set up ends only its own compilation") {
  Source graph = rowOp(4, 40);
  int64_t step = allocationsToCompile(graph) / 12;
  REQUIRE(step > 100);
  for (int64_t count = step; count < 12 * step; count += step) {
    CAPTURE(count);
    CHECK(statusOfChild([&] {
            allocationsLeft = count;
            return compileInC(graph, OPWELD_CPU) == OPWELD_OUT_OF_MEMORY
                       ? compileInC(graph, OPWELD_CPU)
                       : OPWELD_INTERNAL;
          }) == 0);
  }
}

TEST_CASE("the process's new handler serves the process, and no compilation") {
  Source graph = rowOp(4, 40);
  int64_t most = allocationsToCompile(graph) * 11 / 12;
  CHECK(std::get_new_handler() == nullptr);
  constexpr int kHandled = 42;
  auto compileAndFail = [&](int64_t count) {
    std::set_new_handler([] { _exit(kHandled); });
    allocationsLeft = count;
    return compileInC(graph, OPWELD_CPU);
  };
  for (int64_t count = 0; count < most; count += 1 + count / 2) {
    CAPTURE(count);
    CHECK(statusOfChild([&] { return compileAndFail(count); }) ==
          W_EXITCODE(OPWELD_OUT_OF_MEMORY, 0));
  }
  CHECK(statusOfChild([&] {
          compileAndFail(most / 2);
          allocationsLeft = 0;
          void *volatile memory = ::operator new(8);
          ::operator delete(memory);
          return 0;
        }) == W_EXITCODE(kHandled, 0));
}

TEST_CASE("with no memory left, a thread's first call into a library from dlopen is an error") {
  TemporaryFolder folder;
  Dl_info linked{};
  REQUIRE(dladdr(opweld_version(), &linked));
  std::string path = folder.path + "/runtime.so";
  std::filesystem::copy_file(linked.dli_fname, path);
  CHECK(statusOfChild([&] {
          void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_DEEPBIND);
          auto *save =
              reinterpret_cast<decltype(&opweld_module_save)>(dlsym(library, "opweld_module_save"));
          leaveOnly(0);
          return save(nullptr, nullptr);
        }) == W_EXITCODE(OPWELD_OUT_OF_MEMORY, 0));
}

TEST_CASE("a compilation that exhausts memory at any point is an error") {
  Source graph = rowOp(-1, 40);
  opweld_target target = GENERATE(OPWELD_CPU, OPWELD_CUDA);
  Module module = compile(graph, uncached()).value();
  REQUIRE(compileInC(graph, target) == OPWELD_OK);
  int refusals = 0;
  for (size_t bytes = 4096;; bytes += 1000 + bytes / 16, ++refusals) {
    int status = statusOfChild([&] {
      leaveOnly(bytes);
      opweld_status first = compileInC(graph, target);
      setLimit(RLIMIT_DATA, RLIM_INFINITY);
      return compilesOrIsRefused(graph, target) && givesSoftmax(module, 3, 40, {.threads = 1})
                 ? first
                 : OPWELD_INTERNAL;
    });
    if (status == 0)
      break;
    CAPTURE(bytes);
    REQUIRE(status == W_EXITCODE(OPWELD_OUT_OF_MEMORY, 0));
  }
  CHECK(refusals > 30);
}

TEST_CASE("a thread's first launch with no memory left is an error") {
  Binding binding = compile(rowOp(4, 8), uncached()).value().bindSymbols({}).value();
  std::vector<float> x = ramp(32);
  std::vector<float> y(32);
  void *input = x.data();
  void *output = y.data();
  CHECK(statusOfChild([&] {
          leaveOnly(0);
          return opweld_launch(binding.get(), &input, &output, nullptr);
        }) == W_EXITCODE(OPWELD_OUT_OF_MEMORY, 0));
}

TEST_CASE("after one large allocation has failed, compiling goes on but a builder ends") {
  std::string step = R"({"tensor_name": "x", "shape": [1], "data_type": "bool", "other": [0)";
  for (int i = 0; i < 1 << 20; ++i)
    step += ",0";
  step += "]}";
  CHECK(statusOfChild([&] {
          {
            Builder builder = Builder::create("g", uncached()).value();
            leaveOnly(28 << 20);
            Result<std::string> first = builder.add(step);
            if (first || first.error().status != OPWELD_OUT_OF_MEMORY || builder.add("{}"))
              return 1;
          }
          setLimit(RLIMIT_DATA, RLIM_INFINITY);
          return compile(rowOp(4, 8), uncached()) ? 0 : 2;
        }) == 0);
}

} // namespace
} // namespace opweld::test

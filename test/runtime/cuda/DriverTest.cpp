#include "runtime/cuda/Device.h"
#include "runtime/weights/Checksums.h"
#include "test/runtime/Images.h"
#include "test/runtime/cuda/mock/MockDriver.h"

#include <cstring>
#include <tuple>

namespace opweld::test {
namespace {

using Calls = std::vector<std::string>;

/// Two kernels with a workspace between them; the first also reads constants.
Program program(const std::string &arch) {
  using Kind = BufferRef::Kind;
  std::string ptx = ".version 7.0\n.target " + arch;
  Call first{0,
             {{Kind::Input, number(0)}, {Kind::Constant, number(1)}, {Kind::Workspace, number(64)}},
             {number(-7)},
             number(100000),
             number(1),
             number(0)};
  Call second{1, {{Kind::Output, number(0)}}, {}, number(3), number(1), number(512)};
  Call empty{1, {}, {}, number(0), number(1), number(0)};
  return {.target = TargetKind::Cuda,
          .arch = arch,
          .code = {ptx.begin(), ptx.end()},
          .functions = {{.name = "first", .threads = 128}, {.name = "second", .threads = 32}},
          .constants = {'a', 'b', 'c'},
          .launches = {{{first, empty}}, {{second}}},
          .workspaceBytes = number(128)};
}

ModuleImage image(std::vector<Program> programs = {program("sm_80")}) {
  TensorSpec vector{"", DataType::Float32, {number(16)}};
  return {{.inputs = {{vector}}, .outputs = {{vector}}}, std::move(programs)};
}

class Fixture {
public:
  Fixture() {
    REQUIRE(outcome(cuda::systemDriver()) == "ok");
    mock = {};
  }
  ~Fixture() {
    mock.failing.clear();
    mock.capturing = nullptr;
    for (CUcontext popped = nullptr; cuCtxPopCurrent(&popped) == CUDA_SUCCESS;) {
    }
  }

  Status launch(const Module &loaded, void *stream = nullptr, bool hasWorkspace = true) {
    std::array<void *, 1> inputs{memory.data()};
    std::array<void *, 1> outputs{&memory[64]};
    std::span workspace = hasWorkspace ? std::span(memory).subspan(128) : std::span<std::byte>();
    return loaded.launch(*take(loaded.bindSymbols({})), {inputs, outputs, workspace},
                         {.stream = stream});
  }

  /// Launches on a stream that is being captured meanwhile.
  Status capture(const Module &loaded, std::span<const int64_t> symbols, bool skipsChecks = false) {
    std::array<void *, 1> inputs{memory.data()};
    std::array<void *, 1> outputs{&memory[64]};
    mock.launches.clear();
    mock.capturing = reinterpret_cast<CUstream>(this);
    Status status = loaded.launch(*take(loaded.bindSymbols(symbols)),
                                  {inputs, outputs, std::span(memory).subspan(128)},
                                  {.stream = mock.capturing, .skipsChecks = skipsChecks});
    mock.capturing = nullptr;
    return status;
  }

  CUcontext enterSecondDevice() {
    auto *context = reinterpret_cast<CUcontext>(&secondDevice);
    cuCtxPushCurrent(context);
    return context;
  }

  MockDriver &mock = mockDriver();
  int secondDevice = 1;
  alignas(64) std::array<std::byte, 256> memory{};
};

TEST_CASE_METHOD(Fixture, "a launch only queues kernels, on the caller's context and stream") {
  CUcontext context = enterSecondDevice();
  Module loaded = take(Module::load(image()));
  mock.calls.clear();
  int stream = 0;
  take(launch(loaded, &stream));
  CHECK(mock.calls == Calls{"cuCtxGetCurrent", "cuLaunchKernel", "cuLaunchKernel"});
  const MockLaunch &first = mock.launches.at(0);
  const MockLaunch &second = mock.launches.at(1);
  CHECK(std::tie(first.kernel, first.blocks, first.threads, first.sharedBytes) ==
        std::tuple("first", 100000U, 128U, 0U));
  CHECK(std::tie(second.kernel, second.blocks, second.threads, second.sharedBytes) ==
        std::tuple("second", 3U, 32U, 512U));
  CHECK(first.context == context);
  CHECK(static_cast<void *>(second.stream) == &stream);
  CHECK(first.words[0] == cuda::addressOf(memory.data()));
  CHECK(std::memcmp(cuda::pointerTo(first.words[1]), "bc", 2) == 0);
  CHECK(first.words[2] == cuda::addressOf(&memory[192]));
  CHECK(static_cast<int64_t>(first.words[3]) == -7);
  CHECK(second.words[0] == cuda::addressOf(&memory[64]));
}

TEST_CASE_METHOD(Fixture, "a kernel gets as much shared memory as the device has left") {
  ModuleImage greedy = image();
  greedy.programs[0].launches[1].calls[0].scratchBytes = number(500000);
  take(launch(take(Module::load(greedy))));
  // Of 99 KiB, less the kernel's own 1,000 bytes and the padding.
  CHECK(mock.launches.at(1).sharedBytes == 98 * 1024);
}

TEST_CASE_METHOD(Fixture, "weights are uploaded and prepared once, at loading") {
  using Kind = BufferRef::Kind;
  std::string weights = std::string(64, 'p') + "read";
  ModuleImage made = image();
  made.weights.parameters = {{"packed", 0, 64}, {"plain", 64, 4}};
  extend(made.weights, weights);
  made.preparedBytes = 128;
  Call &first = made.programs[0].launches[0].calls[0];
  first.buffers = {{Kind::Parameter, number(1)}, {Kind::Prepared, number(64)}};
  Call pack = first;
  pack.buffers[0].position = number(0);
  made.preparations = made.programs;
  made.preparations[0].launches = {{{pack}}};
  {
    Module loaded = take(Module::load(made, SharedBytes::borrow(weights)));
    REQUIRE(mock.launches.size() == 1);
    // The code, the constants, one parameter and what is prepared.
    CHECK(mock.liveObjects == 4);
    mock.calls.clear();
    take(launch(loaded));
    CHECK(mock.calls == Calls{"cuCtxGetCurrent", "cuCtxPushCurrent", "cuLaunchKernel",
                              "cuLaunchKernel", "cuCtxPopCurrent"});
    CHECK(std::memcmp(cuda::pointerTo(mock.launches.at(1).words[0]), "read", 4) == 0);
    CHECK(mock.launches[1].words[1] == mock.launches[0].words[1]);
  }
  CHECK(mock.liveObjects == 0);
}

TEST_CASE_METHOD(Fixture, "a module's first launch can be captured, at sizes that are new to it") {
  ModuleImage made = image();
  made.signature.symbolCount = 1;
  made.signature.inputs[0].shape = {SizeExpr::symbol(0)};
  firstCall(made).parameters = {SizeExpr::symbol(0)};
  Module loaded = take(Module::load(made));
  for (int64_t size : {3, 16}) {
    CHECK(outcome(capture(loaded, std::array{size})) == "ok");
    REQUIRE(mock.launches.size() == 2);
    // A replay has only these words: the caller's memory, the module's constants and the sizes.
    const std::vector<uint64_t> &words = mock.launches[0].words;
    CHECK(std::memcmp(cuda::pointerTo(words[1]), "bc", 2) == 0);
    CHECK(words[2] == cuda::addressOf(&memory[192]));
    CHECK(static_cast<int64_t>(words[3]) == size);
  }
  CHECK_FALSE(mock.isCaptureSpoiled);
}

TEST_CASE_METHOD(Fixture, "checks on the data are refused in a capture, unless they are skipped") {
  ModuleImage made = image();
  made.signature.checks = {"an index is out of range"};
  made.programs[0].launches[0].checks = {{0, number(0)}};
  Module loaded = take(Module::load(made));
  memory[128] = std::byte{1};
  CHECK(failsWith(launch(loaded), "an index is out of range"));
  CHECK(failsWith(capture(loaded, {}), "set skip_gpu_checks"));
  CHECK(mock.launches.empty());
  CHECK(outcome(capture(loaded, {}, /*skipsChecks=*/true)) == "ok");
  CHECK(mock.launches.size() == 2);
  CHECK_FALSE(mock.isCaptureSpoiled);
}

TEST_CASE_METHOD(Fixture, "the mock holds a capture to the driver's rules") {
  Module loaded = take(Module::load(image()));
  mock.capturing = reinterpret_cast<CUstream>(this);
  CHECK(failsWith(launch(loaded), "cuLaunchKernel failed with CUDA error 906"));
  CHECK(failsWith(Module::load(image()), "cuModuleLoadDataEx failed with CUDA error 900"));
  CHECK(mock.isCaptureSpoiled);
  mock.capturing = nullptr;
}

TEST_CASE_METHOD(Fixture, "without a context the primary one is used, and nothing is left behind") {
  take(launch(take(Module::load(image()))));
  CHECK(static_cast<void *>(mock.launches.at(0).context) == &mock.primaryContext);
  CUcontext current = nullptr;
  cuCtxGetCurrent(&current);
  CHECK(current == nullptr);
  CHECK(mock.liveObjects == 0);
}

TEST_CASE_METHOD(Fixture, "the first program that the device can run is loaded") {
  ModuleImage several = image({program("sm_100"), program("sm_90"), program("sm_75")});
  CHECK(take(Module::load(several)).program().arch == "sm_75");
  CHECK(failsWith(Module::load(image({program("sm_86")})), "sm_86 does not run on this device"));
  enterSecondDevice();
  CHECK(take(Module::load(several)).program().arch == "sm_90");
  CHECK(mock.ptx == ".version 7.0\n.target sm_90");
  CHECK(take(Module::load(image({program("sm_80a"), program("sm_90a")}))).program().arch ==
        "sm_90a");
}

TEST_CASE_METHOD(Fixture, "a launch that cannot work is refused before its first kernel") {
  Module loaded = take(Module::load(image()));
  CHECK(failsWith(launch(loaded, nullptr, false), "needs a workspace of 128 bytes"));
  ModuleImage huge = image();
  huge.programs[0].launches[1].calls[0].tasks = number(int64_t{1} << 32);
  CHECK(failsWith(launch(take(Module::load(huge))), "kernel second: found 4294967296 blocks"));
  firstCall(huge).parameters.resize(510, number(0));
  CHECK(failsWith(Module::load(huge), "more arguments than a GPU kernel takes"));
  enterSecondDevice();
  CHECK(failsWith(launch(loaded), "loaded in another CUDA context"));
  CHECK(mock.launches.empty());
}

TEST_CASE_METHOD(Fixture, "memory on another GPU is refused, but not what all GPUs can reach") {
  enterSecondDevice();
  Module loaded = take(Module::load(image()));
  CHECK(loaded.gpu() == 1);
  for (auto [offset, name] : {std::pair(0, "input 0"), {64, "output 0"}, {128, "the workspace"}}) {
    MockMemory &place = mock.memory[cuda::addressOf(&memory[offset])];
    mock.launches.clear();
    CHECK(outcome(launch(loaded)) ==
          name + std::string(" is on GPU 0, but the module was loaded on GPU 1"));
    CHECK(mock.launches.empty());
    for (MockMemory reachable :
         {MockMemory{.isManaged = true}, {.type = CU_MEMORYTYPE_HOST}, {.device = 1}}) {
      place = reachable;
      CHECK(outcome(launch(loaded)) == "ok");
    }
  }
}

TEST_CASE_METHOD(Fixture, "every failing call is reported by name, and leaks nothing") {
  mock.failure = CUDA_ERROR_UNKNOWN;
  for (const char *function :
       {"cuCtxGetCurrent", "cuDeviceGet", "cuDevicePrimaryCtxRetain", "cuDeviceGetAttribute",
        "cuCtxPushCurrent", "cuModuleLoadDataEx", "cuModuleGetFunction", "cuMemAlloc",
        "cuMemcpyHtoD", "cuStreamSynchronize", "cuLaunchKernel"}) {
    CHECK(mock.liveObjects == 0);
    mock.failing = function;
    Result<Module> loaded = Module::load(image());
    CHECK(failsWith(loaded ? launch(*loaded) : loaded.error(),
                    function + std::string(" failed with CUDA_ERROR_UNKNOWN")));
  }
  mock.failure = CUDA_ERROR_ECC_UNCORRECTABLE;
  CHECK(outcome(launch(take(Module::load(image())))) ==
        "kernel first: cuLaunchKernel failed with CUDA error 214");
}

TEST_CASE_METHOD(Fixture, "PTX that the driver rejects is reported with the JIT's log") {
  ModuleImage broken = image();
  broken.programs[0].code = {'?'};
  CHECK(failsWith(Module::load(broken), "CUDA_ERROR_INVALID_PTX\nline 1: no .version directive"));
}

TEST_CASE_METHOD(Fixture, "a missing driver, a wrong library and a missing device are told apart") {
  CHECK(failsWith(cuda::openDriver("libcuda-absent.so"), "no NVIDIA driver was found: libcuda-"));
  CHECK(failsWith(cuda::openDriver("libm.so.6"), "the NVIDIA driver libm.so.6 lacks cu"));
  mock.failing = "cuInit";
  CHECK(outcome(cuda::openDriver("libcuda.so.1")) ==
        "no usable CUDA device was found: cuInit failed with CUDA_ERROR_NO_DEVICE");
}

} // namespace
} // namespace opweld::test

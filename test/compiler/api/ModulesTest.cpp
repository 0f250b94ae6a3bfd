#include "test/FloatModes.h"
#include "test/compiler/api/Graphs.h"

#include <algorithm>
#include <cstring>
#include <fstream>

namespace opweld::test {
namespace {

namespace fs = std::filesystem;

#ifdef __x86_64__
/// Makes the module need a CPU feature that does not exist, and mends its checksum.
std::string withoutFeature(std::string bytes, const std::string &feature) {
  for (size_t at = bytes.find(feature); at != std::string::npos; at = bytes.find(feature))
    bytes[at] = 'z';
  uint32_t crc = ~0U;
  for (unsigned char byte : bytes.substr(12)) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit)
      crc = crc >> 1 ^ (crc & 1) * 0xedb88320;
  }
  crc = ~crc;
  std::memcpy(&bytes[8], &crc, sizeof crc);
  return bytes;
}
#endif

std::vector<int64_t> listOf(Span<int64_t> numbers) { return {numbers.begin(), numbers.end()}; }

TEST_CASE("a binding resolves what the signature leaves open") {
  Module module = compile(rowOp(-1, 40), uncached()).value();
  CHECK(module.symbolCount() == 1);
  const TensorInfo &declared = module.inputs().at(0);
  CHECK(declared.role == OPWELD_READ);
  CHECK(listOf(declared.shape) == std::vector<int64_t>{OPWELD_DYNAMIC, 40});
  CHECK(listOf(declared.strides) == std::vector<int64_t>{40, 1});
  CHECK(declared.bytes == OPWELD_DYNAMIC);
  CHECK(declared.declaredShape == "[s0, 40]");

  Binding binding = module.bind({layout(OPWELD_FLOAT32, {3, 40})}).value();
  const TensorInfo &output = binding.outputs().at(0);
  CHECK(output.role == OPWELD_WRITTEN);
  CHECK(listOf(output.shape) == std::vector<int64_t>{3, 40});
  CHECK(output.bytes == 480);
  CHECK(listOf(binding.symbols()) == std::vector<int64_t>{3});
  CHECK(module.bindSymbols({3000}).value().work() > binding.work());

  const std::array<int64_t, 2> columnMajor{1, 3};
  CHECK(binding.fits({layout(OPWELD_FLOAT32, {3, 40})}));
  CHECK_FALSE(binding.fits({layout(OPWELD_FLOAT32, {4, 40})}));
  CHECK_FALSE(binding.fits({layout(OPWELD_FLOAT16, {3, 40})}));
  CHECK_FALSE(binding.fits({layout(OPWELD_FLOAT32, {3, 40}, columnMajor.data())}));
  checkRefused(module.bind({layout(OPWELD_FLOAT32, {3, 40}, columnMajor.data())}), OPWELD_INVALID,
               "has strides [1, 3], expected [40, 1]");
}

TEST_CASE("a layout outlives the lists that it was made from") {
  std::vector<Layout> layouts;
  for (int64_t rank : {2, 20}) {
    std::vector<int64_t> strides(rank, 1);
    strides[0] = 40;
    layouts.push_back(layout(OPWELD_FLOAT32, std::vector<int64_t>(rank, 40), strides.data()));
  }
  Layout kept = layout(OPWELD_FLOAT32, {40, 40});
  Binding binding = compile(rowOp(-1, 40), uncached()).value().bindSymbols({40}).value();
  CHECK(binding.fits({kept}));
  CHECK(binding.fits({layouts[0]}));
  CHECK_FALSE(binding.fits(std::vector(20, kept)));
  opweld_layout high = layouts[1].get();
  CHECK(listOf({high.shape, high.rank}) == std::vector<int64_t>(20, 40));
  CHECK(high.strides[19] == 1);
}

TEST_CASE("a binding outlives its module") {
  Binding binding = compile(rowOp(2, 9), uncached()).value().bindSymbols().value();
  std::vector<float> x = ramp(18);
  std::vector<float> y(18);
  binding.launch({x.data()}, {y.data()}).value();
  CHECK(isSoftmax(x, y, 9));
}

#ifdef __x86_64__
TEST_CASE("a module takes the best architecture that runs, or is refused by name") {
  CompileOptions options = uncached();
  options.archs = {"x86-64-v3", "x86-64-v4"};
  std::string bytes = emit(rowOp(4, 40), OPWELD_STAGE_MODULE, options).value();
  Module best = Module::load(bytes).value();
  CHECK(best.arch() == (__builtin_cpu_supports("avx512vl") ? "x86-64-v4" : "x86-64-v3"));
  CHECK(givesSoftmax(best, 4, 40));

  Module named = Module::load(bytes, {"x86-64-v3"}).value();
  CHECK(named.arch() == "x86-64-v3");
  CHECK(named.bytes() == bytes);
  CHECK(givesSoftmax(named, 4, 40));
  checkRefused(Module::inspect(bytes, {"sm_90"}), OPWELD_INVALID,
               "no code for sm_90, only for x86-64-v4, x86-64-v3");

  bytes = withoutFeature(bytes, "avx512bw");
  checkRefused(Module::load(bytes, {"x86-64-v4"}), OPWELD_UNAVAILABLE, "zvx512bw");
  Module older = Module::load(bytes).value();
  CHECK(older.arch() == "x86-64-v3");
  CHECK(givesSoftmax(older, 4, 40));

  bytes = withoutFeature(bytes, "popcnt");
  checkRefused(Module::load(bytes), OPWELD_UNAVAILABLE, "its code for x86-64-v3 needs zopcnt");
  Binding inspected = Module::inspect(bytes).value().bindSymbols().value();
  CHECK(inspected.outputs().at(0).bytes == 640);
  std::vector<float> x(160);
  std::vector<float> y(160);
  checkRefused(inspected.launch({x.data()}, {y.data()}), OPWELD_INVALID, "only inspected");
}
#endif

TEST_CASE("saving replaces a file whole, behind its link and with its permissions") {
  TemporaryFolder folder;
  std::string path = folder.path + "/a.weld";
  std::string link = folder.path + "/link.weld";
  std::ofstream(path) << "older";
  checkRefused(Module::loadFile(path), OPWELD_INVALID, "a.weld: not an opweld module");
  fs::permissions(path, fs::perms::owner_all);
  fs::create_symlink(path, link);

  Module module = compile(rowOp(4, 40), uncached()).value();
  module.save(link).value();
  CHECK(fs::is_symlink(link));
  CHECK(fs::status(path).permissions() == fs::perms::owner_all);
  CHECK(Module::loadFile(path).value().bytes() == module.bytes());

  checkRefused(module.save(folder.path + "/missing/a.weld"), OPWELD_IO, "a.weld: cannot write");
  checkRefused(module.save(folder.path), OPWELD_IO, "cannot write");
  checkRefused(Module::loadFile(folder.path), OPWELD_IO, "cannot read");
  CHECK(std::distance(fs::directory_iterator(folder.path), {}) == 2);
}

TEST_CASE("a module stands for the graph inside it") {
  Source graph = rowOp(4, 40);
  Source module{"m.weld", emit(graph, OPWELD_STAGE_MODULE, uncached()).value()};
  CHECK(Module::inspect(module.text).value().source() == graph.text);
  CHECK(explain(module).value() == explain(graph).value());
  module.text.pop_back();
  checkRefused(explain(module), OPWELD_INVALID, "m.weld: the module is cut short");
}

TEST_CASE("a broken file of ops is an error, and not a plain no") {
  CHECK(findOp("Softmax").value());
  CHECK_FALSE(findOp("Frobnicate").value());
  CompileOptions broken{.ops = {{"mine.mlir", "func.func @Mine("}}};
  checkRefused(findOp("Mine", broken), OPWELD_INVALID, "mine.mlir:1:");
  CHECK_FALSE(hasOp("Frobnicate"));
  CHECK(std::string_view(opweld_last_error()).empty());
  CHECK_FALSE(hasOp("Mine", broken));
  CHECK(std::string_view(opweld_last_error()).starts_with("mine.mlir:1:"));
}

TEST_CASE("an op that opweld lacks is told from a wrong graph") {
  CHECK(hasOp("Softmax"));
  CHECK_FALSE(hasOp("Frobnicate"));
  CHECK(check(rowOp(4, 40)));
  checkRefused(check(rowOp(4, 40, "Frobnicate")), OPWELD_UNSUPPORTED, "unknown op \"Frobnicate\"");
  checkRefused(check(rowOp(4, 40, "Add")), OPWELD_INVALID, "graph.json: Add");
  CHECK_THROWS_AS(compile({"cut.json", "{"}, uncached()).value(), Exception);
}

TEST_CASE("a builder infers an op's output") {
  Builder builder = Builder::create("built").value();
  std::string x = R"({"tensor_name": "x", "shape": [2, 7], "data_type": "float32"})";
  builder.add(x).value();
  std::string neg = R"({"name": "Neg", "output_desc": [{"tensor_name": "y"}], "input_desc": [)";
  std::string step = builder.add(neg + x + "]}").value();
  std::erase(step, ' ');
  CHECK(step.find("[2,7]") < step.rfind("[2,7]"));
}

TEST_CASE("a launch uses the caller's pool and workspace") {
  CompileOptions unfused = uncached();
  unfused.fuse = false;
  Module module = compile(rowOp(512, 512), unfused).value();
  size_t bytes = module.bindSymbols().value().workspaceBytes();
  Device::Buffer workspace = Device::open(OPWELD_CPU).value().allocate(bytes).value();
  auto *start = static_cast<char *>(workspace.get());
  std::fill_n(start, bytes, 0);

  int mostTasks = 0;
  auto backwards = [&](int count, auto task) {
    mostTasks = std::max(mostTasks, count);
    while (count > 0)
      task(--count);
  };
  LaunchOptions options{.threads = 3, .workspace = start, .workspaceBytes = bytes};
  options.usePool(backwards);
  CHECK(givesSoftmax(module, 512, 512, options));
  CHECK(mostTasks == 3);
  CHECK(std::any_of(start, start + bytes, std::identity()));
  --options.workspaceBytes;
  CHECK_FALSE(givesSoftmax(module, 512, 512, options));
}

TEST_CASE("the same code runs a module on the host and on a GPU") {
  opweld_target target = GENERATE(OPWELD_CPU, OPWELD_CUDA_SIM);
  Device device = Device::open(target).value();
  Binding binding = compile(rowOp(3, 40), uncached(target)).value().bindSymbols().value();
  std::vector<float> x = ramp(120);
  std::vector<float> y(120);
  Device::Buffer in = device.allocate(480).value();
  Device::Buffer out = device.allocate(480).value();
  device.upload(out.get(), x.data(), 480).value();
  device.copy(in.get(), out.get(), 480).value();
  CHECK(device.time([&] { return binding.launch({in.get()}, {out.get()}); }).value() >= 0);
  device.synchronize().value();
  device.download(y.data(), out.get(), 480).value();
  CHECK(isSoftmax(x, y, 40));

  checkRefused(device.time([&] { return binding.launch({}, {}); }), OPWELD_INVALID, "0 inputs");
  checkRefused(device.allocate(SIZE_MAX), OPWELD_OUT_OF_MEMORY, "out of memory");
}

TEST_CASE("the caller's floating-point mode changes no module, and is kept") {
  std::string expected = emit(rowOp(4, 40), OPWELD_STAGE_MODULE, uncached()).value();
  uint64_t usual = FloatControl::read();
  uint64_t odd = (usual & ~FloatControl::kFlags) | kRoundUp | kFlushToZero;
  FloatControl::write(odd);
  Result<std::string> found = emit(rowOp(4, 40), OPWELD_STAGE_MODULE, uncached());
  uint64_t after = FloatControl::read() & ~FloatControl::kFlags;
  FloatControl::write(usual);
  CHECK((found.value() == expected));
  CHECK(after == odd);
}

} // namespace
} // namespace opweld::test

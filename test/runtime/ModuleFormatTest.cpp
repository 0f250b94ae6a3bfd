#include "runtime/ModuleFormat.h"
#include "runtime/Validate.h"
#include "runtime/weights/Checksums.h"
#include "test/runtime/Images.h"

#include <cstring>
#include <random>

using namespace opweld;
using namespace opweld::test;
using namespace std::string_literals;

constexpr size_t kHeaderBytes = 24;

/// No member of it has its default value everywhere.
static ModuleImage richImage() {
  ModuleImage image = vectorAdd(SizeExpr::symbol(0));
  Signature &signature = image.signature;
  signature.inputs[1].strides = {number(3)};
  signature.inputs[1].updated = true;
  signature.outputs.push_back({signature.inputs[1], OutputSpec::Kind::Alias, 1});
  signature.outputs.push_back({{"p", DataType::BFloat16, {}}, OutputSpec::Kind::Placeholder});
  signature.equalities = {{SizeExpr::symbol(0), number(8)}};
  Program &program = image.programs[0];
  program.constants = {0, 200, 255};
  program.workspaceBytes = number(128);
  Call &call = firstCall(image);
  call.function = addKernel(program, addFloats);
  call.parameters = {number(INT64_MIN), number(-1)};
  call.scratchBytes = number(64);
  call.buffers.push_back({BufferRef::Kind::Workspace, number(64)});
  image.programs.push_back({.target = TargetKind::Cuda, .arch = "sm_90"});
  image.source = "a\0\xff"s;
  return image;
}

/// A file with a correct header around `body`.
static std::string sealed(const std::string &body) {
  std::string bytes = serializeModule({}).substr(0, kHeaderBytes) + body;
  uint64_t length = body.size();
  std::memcpy(&bytes[16], &length, sizeof length);
  uint32_t checksum = moduleChecksum(std::string_view(bytes).substr(12));
  std::memcpy(&bytes[8], &checksum, sizeof checksum);
  return bytes;
}

TEST_CASE("a module reads back as it was written") {
  ModuleImage written = richImage();
  ModuleImage read = take(parseModule(serializeModule(written)));
  CHECK(serializeModule(read) == serializeModule(written));
  CHECK(read.source == written.source);
  CHECK(read.signature.name == "add");
  CHECK(read.signature.inputs[1].strides == std::vector{number(3)});
  CHECK(read.signature.outputs[1].input == 1);
  CHECK(read.signature.outputs[2].kind == OutputSpec::Kind::Placeholder);
  CHECK(read.signature.outputs[2].type == DataType::BFloat16);
  CHECK(read.signature.equalities[0].right == number(8));
  CHECK(read.programs[0].features == written.programs[0].features);
  CHECK(read.programs[0].constants == written.programs[0].constants);
  CHECK(read.programs[0].workspaceBytes == number(128));
  CHECK(read.programs[0].functions[1].offset == 16);
  CHECK(read.programs[1].target == TargetKind::Cuda);
  CHECK(firstCall(read).function == 1);
  CHECK(firstCall(read).parameters == firstCall(written).parameters);
  CHECK(firstCall(read).work == firstCall(written).work);
  CHECK(firstCall(read).scratchBytes == number(64));
  Vectors vectors(8);
  Module add = take(Module::load(take(parseModule(serializeModule(vectorAdd(number(8)))))));
  take(vectors.launch(add));
  CHECK(vectors.holdsSum());
}

TEST_CASE("the checksum is CRC-32") { CHECK(moduleChecksum("123456789") == 0xcbf43926); }

TEST_CASE("the weights' checksum is CRC-32C, in one piece or several") {
  CHECK(weightChecksum("123456789") == 0xe3069283);
  CHECK(weightChecksum("6789", weightChecksum("12345")) == 0xe3069283);
}

TEST_CASE("version 1 stays readable, with unknown fields skipped and absent ones defaulted") {
  std::string input = "\x01\x01x"
                      "\x02\x01\x03"
                      "\x03\x03\x00\x80\x01"
                      "\x63\x02??"s;
  std::string signature = "\x03\x0f"s + input;
  ModuleImage image = take(parseModule(sealed("\x01\x11"s + signature + "\x02\x00\x40\x01?"s)));
  REQUIRE(image.signature.inputs.size() == 1);
  CHECK(image.signature.inputs[0].name == "x");
  CHECK(image.signature.inputs[0].type == DataType::Int32);
  CHECK(image.signature.inputs[0].shape == std::vector{number(128)});
  CHECK(image.programs.at(0).workspaceBytes == number(0));
}

TEST_CASE("a module that is cut, extended or changed anywhere is refused") {
  std::string bytes = serializeModule(richImage());
  for (size_t i = 0; i < bytes.size(); ++i) {
    REQUIRE(failsWith(parseModule(bytes.substr(0, i)), i < 5 ? "not an opweld" : "cut short"));
    std::string changed = bytes;
    changed[i] = static_cast<char>(changed[i] ^ (1 << i % 8));
    REQUIRE_FALSE(parseModule(changed));
  }
  CHECK(failsWith(parseModule(bytes + "\n"), "too long"));
  bytes[12] = 9;
  CHECK(failsWith(parseModule(bytes), "format version 9"));
}

TEST_CASE("a garbled body with a good checksum is refused or safe to bind") {
  std::string body = serializeModule(richImage()).substr(kHeaderBytes);
  std::mt19937 random(1);
  int refused = 0;
  int bound = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string garbled = body;
    for (int change = 0; change <= round % 3; ++change)
      garbled[random() % body.size()] = static_cast<char>(random() % (round % 2 ? 8 : 256));
    Result<ModuleImage> image = parseModule(sealed(garbled));
    Result<Module> module = image ? Module::load(*image) : image.error();
    refused += module ? 0 : 1;
    bound += module && module->bindSymbols(std::array<int64_t, 1>{8}) ? 1 : 0;
  }
  CHECK(refused > 1000);
  CHECK(bound > 100);
}

TEST_CASE("an index or expression that leads nowhere is refused with its place") {
  auto refuses = [](std::string_view words, void (*damage)(ModuleImage &)) {
    ModuleImage image = richImage();
    damage(image);
    return failsWith(validate(image), words);
  };
  CHECK(refuses("program 0: launch 0: call 0: its function",
                [](ModuleImage &m) { firstCall(m).function = 2; }));
  CHECK(refuses("buffer 0: its input",
                [](ModuleImage &m) { firstCall(m).buffers[0].position = number(-1); }));
  CHECK(refuses("buffer 2: its output",
                [](ModuleImage &m) { firstCall(m).buffers[2].position = number(2); }));
  CHECK(refuses("ill-formed", [](ModuleImage &m) { firstCall(m).tasks = SizeExpr::symbol(1); }));
  CHECK(refuses("outside the code",
                [](ModuleImage &m) { m.programs[0].functions[1].size = UINT64_MAX; }));
  CHECK(refuses("output 1: it is not the alias",
                [](ModuleImage &m) { m.signature.outputs[1].input = 0; }));
  CHECK(refuses("one stride for each axis",
                [](ModuleImage &m) { m.signature.inputs[1].strides.emplace_back(); }));
  CHECK(refuses("a symbol is not", [](ModuleImage &m) { m.signature.symbolCount = 2; }));
  CHECK(refuses("no program", [](ModuleImage &m) { m.programs.clear(); }));
}

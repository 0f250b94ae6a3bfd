#include "test/runtime/Images.h"

using namespace opweld;
using namespace opweld::test;
using Op = SizeExpr::Op;
using Sizes = std::vector<int64_t>;

static auto bindPair(const Module &module, const Sizes &x, const Sizes &y,
                     const Sizes &xStrides = {}, const Sizes &yStrides = {}) {
  return module.bind(std::array{InputLayout{DataType::Float32, x, xStrides},
                                InputLayout{DataType::Float32, y, yStrides}});
}

TEST_CASE("output shapes and the workspace follow the inputs") {
  ModuleImage image = vectorAdd(SizeExpr::symbol(0));
  SizeExpr twice = join(SizeExpr::symbol(0), Op::Mul, number(2));
  image.signature.outputs[0].shape = {twice, number(3)};
  image.programs[0].workspaceBytes = twice;
  Module module = take(Module::load(image));
  auto binding = take(bindPair(module, {5}, {5}));
  CHECK(binding->outputs[0].shape == Sizes{10, 3});
  CHECK(binding->outputs[0].bytes == 120);
  CHECK(binding->workspaceBytes == 10);
  CHECK(take(bindPair(module, {0}, {0}))->launches.size == 0);
  CHECK(failsWith(bindPair(module, {INT64_MAX / 8}, {INT64_MAX / 8}), "the limit is 2^48 bytes"));
}

TEST_CASE("a wrong input is refused with what was found and expected") {
  Module fixed = take(Module::load(vectorAdd(number(4))));
  CHECK(outcome(bindPair(fixed, {4}, {5})) == "input 1 (y) has shape [5], expected [4]");
  CHECK(outcome(bindPair(fixed, {2, 2}, {4})) == "input 0 (x) has shape [2, 2], expected [4]");
  CHECK(outcome(bindPair(fixed, {4}, {4}, {2})) == "input 0 (x) has strides [2], expected [1]");
  CHECK(outcome(fixed.bind({})) == "found 0 inputs, expected 2");
  Sizes four{4};
  InputLayout doubles{DataType::Float64, four, {}, "a.npy"};
  CHECK(outcome(fixed.bind(std::array{doubles, doubles})) ==
        "a.npy: input 0 (x) has type float64, expected float32");

  Module open = take(Module::load(vectorAdd(SizeExpr::symbol(0))));
  CHECK(outcome(bindPair(open, {4}, {5})) ==
        "input 1 (y) has shape [5], expected [4] to agree with input 0 (x) of shape [4]");
  CHECK(outcome(bindPair(open, {-4}, {-4})) == "input 0 (x) has shape [-4], expected [s0]");
}

TEST_CASE("the equalities that the compiler relied on are checked") {
  ModuleImage image = vectorAdd(SizeExpr::symbol(0));
  SizeExpr even = join(join(SizeExpr::symbol(0), Op::FloorDiv, number(2)), Op::Mul, number(2));
  image.signature.equalities = {{even, SizeExpr::symbol(0)}};
  Module module = take(Module::load(image));
  CHECK(bindPair(module, {6}, {6}));
  CHECK(outcome(bindPair(module, {7}, {7})) == "the graph needs ((s0 / 2) * 2) = s0, but they are "
                                               "6 and 7, with the run-time sizes s0 = 7");
}

TEST_CASE("a stride can be a symbol, and counts only where it is stepped along") {
  ModuleImage image = vectorAdd(SizeExpr::symbol(0));
  image.signature.symbolCount = 3;
  image.signature.inputs[0].strides = {SizeExpr::symbol(1)};
  image.signature.inputs[1].shape = {SizeExpr::symbol(2)};
  image.signature.inputs[1].strides = {SizeExpr::symbol(1)};
  image.signature.inputs[1].updated = true;
  Module module = take(Module::load(image));
  auto binding = take(bindPair(module, {1}, {4}, {99}, {3}));
  CHECK(binding->symbols == Sizes{1, 3, 4});
  CHECK(binding->inputs[1].bytes == 40);
  CHECK(failsWith(bindPair(module, {2}, {4}, {99}, {3}), "has strides [3], expected [99]"));
  CHECK(failsWith(bindPair(module, {2}, {4}, {-1}, {-1}), "expected none below 0"));
  CHECK(failsWith(bindPair(module, {2}, {4}, {0}, {0}), "share memory"));
}

TEST_CASE("an updated input's axes must nest, in any order") {
  ModuleImage image = vectorAdd(number(4));
  InputSpec &input = image.signature.inputs[1];
  input.shape = {number(3), number(1), number(4)};
  input.updated = true;
  auto loadWith = [&](int64_t first, int64_t unused, int64_t last) {
    input.strides = {number(first), number(unused), number(last)};
    return Module::load(image);
  };
  CHECK(loadWith(4, 0, 1));
  CHECK(loadWith(1, 1, 3));
  CHECK(loadWith(7, 2, 2));
  CHECK(failsWith(loadWith(3, 9, 1), "the strides [3, 9, 1] let its elements share memory"));
  CHECK(failsWith(loadWith(1, 9, 2), "share memory"));
  CHECK(failsWith(loadWith(5, 9, 5), "share memory"));
}

TEST_CASE("a size may overflow in a call that has no tasks") {
  ModuleImage image = vectorAdd(SizeExpr::symbol(0));
  firstCall(image).parameters = {join(number(INT64_MAX), Op::Add, number(1))};
  Module module = take(Module::load(image));
  CHECK(bindPair(module, {0}, {0}));
  CHECK(failsWith(bindPair(module, {1}, {1}), "a size does not fit in 64 bits"));
}

TEST_CASE("a module without symbols has one binding") {
  Module module = take(Module::load(vectorAdd(number(4))));
  CHECK(take(bindPair(module, {4}, {4})) == take(module.bindSymbols({})));
}

TEST_CASE("a buffer outside the workspace or the constants is refused") {
  ModuleImage image = vectorAdd(number(4));
  firstCall(image).buffers[0] = {BufferRef::Kind::Workspace, number(64)};
  CHECK(failsWith(Module::load(image), "outside the workspace"));
  firstCall(image).buffers[0].kind = BufferRef::Kind::Constant;
  CHECK(failsWith(Module::load(image), "outside the constants"));
}

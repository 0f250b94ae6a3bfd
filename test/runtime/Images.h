// Module images made by hand, whose kernels are C++ functions of the test.

#ifndef OPWELD_TEST_RUNTIME_IMAGES_H
#define OPWELD_TEST_RUNTIME_IMAGES_H

#include "runtime/Module.h"
#include "test/Catch.h"

#include <array>
#include <cstring>

namespace opweld::test {

inline SizeExpr number(int64_t value) { return SizeExpr::constant(value); }

inline SizeExpr join(SizeExpr left, SizeExpr::Op op, const SizeExpr &right) {
  left.steps.insert(left.steps.end(), right.steps.begin(), right.steps.end());
  left.steps.push_back({op, 0});
  return left;
}

#ifdef __x86_64__
constexpr const char *kBasicFeature = "sse2";
/// jmp *2(%rip); ud2
constexpr std::array<uint8_t, 8> kJumpToNextWord{0xff, 0x25, 2, 0, 0, 0, 0x0f, 0x0b};
#else
constexpr const char *kBasicFeature = "neon";
/// ldr x16, .+8; br x16
constexpr std::array<uint8_t, 8> kJumpToNextWord{0x50, 0, 0, 0x58, 0, 0x02, 0x1f, 0xd6};
#endif

/// Adds machine code that jumps to `kernel`, and returns its function's number.
inline uint32_t addKernel(Program &program, CpuKernel kernel) {
  std::vector<uint8_t> &code = program.code;
  program.functions.push_back({"jump", code.size(), 16});
  code.insert(code.end(), kJumpToNextWord.begin(), kJumpToNextWord.end());
  for (int shift = 0; shift < 64; shift += 8)
    code.push_back(static_cast<uint8_t>(reinterpret_cast<uintptr_t>(kernel) >> shift));
  return static_cast<uint32_t>(program.functions.size() - 1);
}

inline void addFloats(void *const *buffers, const int64_t * /*parameters*/, int64_t begin,
                      int64_t end, void * /*scratch*/) {
  // Inputs need not be aligned.
  auto load = [&](int input, int64_t i) {
    float value = 0;
    std::memcpy(&value, static_cast<char *>(buffers[input]) + i * sizeof value, sizeof value);
    return value;
  };
  for (int64_t i = begin; i < end; ++i)
    static_cast<float *>(buffers[2])[i] = load(0, i) + load(1, i);
}

/// z = x + y on vectors of `size`, which may use symbol 0.
inline ModuleImage vectorAdd(const SizeExpr &size, CpuKernel kernel = addFloats) {
  using Kind = BufferRef::Kind;
  ModuleImage image;
  image.signature = {
      .name = "add",
      .symbolCount = asConstant(size) ? 0U : 1U,
      .inputs = {{{"x", DataType::Float32, {size}}}, {{"y", DataType::Float32, {size}}}},
      .outputs = {{{"z", DataType::Float32, {size}}}}};
  Program &program = image.programs.emplace_back();
  program.arch = "basic";
  program.features = {kBasicFeature};
  Call call{
      .function = addKernel(program, kernel),
      .buffers = {{Kind::Input, number(0)}, {Kind::Input, number(1)}, {Kind::Output, number(0)}},
      .tasks = size,
      .work = join(size, SizeExpr::Op::Mul, number(12))};
  program.launches = {{{call}}};
  return image;
}

inline Call &firstCall(ModuleImage &image) { return image.programs[0].launches[0].calls[0]; }

/// The error's message, or "ok".
template <typename T>
std::string outcome(const Result<T> &result) {
  return result ? "ok" : result.error().message;
}

template <typename T>
T take(Result<T> result) {
  REQUIRE(outcome(result) == "ok");
  return std::move(*result);
}

template <typename T>
bool failsWith(const Result<T> &result, std::string_view words) {
  UNSCOPED_INFO(outcome(result));
  return !result && result.error().message.find(words) != std::string::npos;
}

/// Arguments for `vectorAdd`.
struct Vectors {
  explicit Vectors(size_t size) : x(size), y(size, 0.5F), z(size, -1) {
    for (size_t i = 0; i < size; ++i)
      x[i] = static_cast<float>(i);
  }

  Status launch(const Module &module, const LaunchOptions &options = {}) {
    std::array shape{std::ssize(x)};
    InputLayout layout{DataType::Float32, shape};
    auto binding = module.bind(std::array{layout, layout});
    if (!binding)
      return binding.error();
    std::array<void *, 2> inputs{x.data(), y.data()};
    std::array<void *, 1> outputs{z.data()};
    return module.launch(**binding, {inputs, outputs}, options);
  }

  bool holdsSum() const {
    for (size_t i = 0; i < x.size(); ++i)
      if (z[i] != x[i] + y[i])
        return false;
    return true;
  }

  std::vector<float> x, y, z;
};

} // namespace opweld::test

#endif // OPWELD_TEST_RUNTIME_IMAGES_H

// Graphs and checks for the tests that see only the public interfaces.

#ifndef OPWELD_TEST_COMPILER_API_GRAPHS_H
#define OPWELD_TEST_COMPILER_API_GRAPHS_H

#include "opweld/opweld.hpp"
#include "test/Catch.h"

#include <cmath>
#include <filesystem>
#include <fmt/format.h>

namespace opweld::test {

inline CompileOptions uncached(opweld_target target = OPWELD_CPU) {
  return {.target = target, .cache = "off"};
}

/// One op on a float32 matrix, whose rows may be -1.
inline Source rowOp(int64_t rows, int64_t columns, std::string_view op = "Softmax") {
  std::string tensor =
      fmt::format(R"({{"shape": [{}, {}], "data_type": "float32"}})", rows, columns);
  return {"graph.json", fmt::format(R"({{"name": "{0}", "attr": [{{"name": "axis", "value": [-1]}}],
                                        "input_desc": [[{1}]], "output_desc": [{1}]}})",
                                    op, tensor)};
}

/// Takes a few milliseconds to compile for each link, since no two are alike.
inline Source longChain(int links) {
  std::string text = "func.func @main(%v0: tensor<64x64xf32>) -> tensor<64x64xf32> {\n";
  for (int i = 0; i < links; ++i)
    text += fmt::format("%v{} = gk.map {} %v{} : tensor<64x64xf32>\n", i + 1,
                        std::array{"tanh", "sin", "exp"}[i * i / 7 % 3], i);
  return {"chain", text + fmt::format("return %v{} : tensor<64x64xf32>\n}}", links)};
}

inline std::vector<float> ramp(size_t count) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i)
    values[i] = static_cast<float>(i * 7 % 23) / 8;
  return values;
}

inline bool isSoftmax(const std::vector<float> &x, const std::vector<float> &y, size_t columns) {
  for (size_t row = 0; row < x.size(); row += columns) {
    double sum = 0;
    for (size_t i = row; i < row + columns; ++i)
      sum += std::exp(double{x[i]});
    for (size_t i = row; i < row + columns; ++i)
      if (!(std::abs(y[i] * sum / std::exp(double{x[i]}) - 1) < 4e-6))
        return false;
  }
  return true;
}

/// Launches a softmax on the CPU. Any thread may call it, unlike Catch2's assertions.
inline bool givesSoftmax(const Module &module, int64_t rows, int64_t columns,
                         const LaunchOptions &options = {}) {
  std::vector<float> x = ramp(rows * columns);
  std::vector<float> y(x.size());
  Result<Binding> binding = module.bind({layout(OPWELD_FLOAT32, {rows, columns})});
  return binding && binding->launch({x.data()}, {y.data()}, options) && isSoftmax(x, y, columns);
}

template <typename T>
void checkRefused(const Result<T> &result, opweld_status status, std::string_view words) {
  REQUIRE_FALSE(result);
  INFO(result.error().message);
  CHECK(result.error().status == status);
  CHECK(result.error().message.find(words) != std::string::npos);
}

inline void checkRefused(opweld_status found, std::string_view words) {
  checkRefused(Status(Error{opweld_last_error(), found}), OPWELD_INVALID, words);
}

class TemporaryFolder {
public:
  TemporaryFolder() { REQUIRE(mkdtemp(path.data())); }
  ~TemporaryFolder() { std::filesystem::remove_all(path); }
  TemporaryFolder(const TemporaryFolder &) = delete;
  TemporaryFolder &operator=(const TemporaryFolder &) = delete;

  std::string path = std::filesystem::temp_directory_path() / "opweld-test-XXXXXX";
};

} // namespace opweld::test

#endif // OPWELD_TEST_COMPILER_API_GRAPHS_H

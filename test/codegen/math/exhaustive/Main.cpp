// Measures the float32 functions of one argument on all 2^32 arguments.

#include "opweld/opweld.hpp"
#include "test/Baseline.h"
#include "test/codegen/math/exhaustive/Reference.h"

#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fmt/format.h>
#include <fstream>
#include <optional>

using namespace opweld;
using namespace opweld::test;

namespace {

constexpr const char *kUsage = "usage: math-exhaustive [--every N] [--keep FOLDER] [FUNCTION...]";

struct Function {
  /// As `gk.map` spells it, but for exp2.
  const char *name;
  Exact exact;
  double bound = 4;
};

constexpr std::array<Function, 18> kFunctions = {{
    {"exp", {exp}},
    {"exp2", {exp2}},
    {"expm1", {expm1}},
    {"log", {log}},
    {"log2", {log2}},
    {"log10", {log10}},
    {"log1p", {log1p}},
    {"tanh", {tanh}},
    {"erf", {erf}},
    {"sin", {sin, cos}},
    {"cos", {cos, [](double x) { return -sin(x); }}},
    {"asin", {asin}},
    {"acos", {acos}},
    {"atan", {atan}},
    {"asinh", {asinh}},
    {"acosh", {acosh}},
    {"sqrt", {sqrt}, 0.5},
    {"rsqrt", {[](double x) { return 1 / sqrt(x); }}},
}};

struct Options {
  /// Takes only one block in this many.
  uint64_t every = 1;
  std::filesystem::path folder;
  std::vector<Function> functions;
};

Module compileFor(const Function &function, const std::string &arch) {
  std::string name = function.name;
  std::string text = fmt::format(R"(
      func.func @f(%x: {0}) -> {0} {{
        %two = gk.constant dense<2.0> : {0}
        %y = gk.map {1} : {0}
        return %y : {0}
      }})",
                                 fmt::format("tensor<{}xf32>", kBlock),
                                 name == "exp2" ? "pow %two, %x" : name + " %x");
  return compile({name, text}, {.archs = {arch}, .cache = "off"}).value();
}

bool haveSameBits(const Block &a, const Block &b) {
  auto isSame = [](float x, float y) {
    return std::bit_cast<uint32_t>(x) == std::bit_cast<uint32_t>(y) ||
           (std::isnan(x) && std::isnan(y));
  };
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
  return std::memcmp(&a, &b, sizeof a) == 0 || std::ranges::equal(a, b, isSame);
}

/// One task for each sign and binade.
struct Survey {
  static constexpr int kTasks = 512;
  static constexpr uint64_t kBlocksEach = (1 << 23) / kBlock;

  void run(int task) {
    Reference reference(exact);
    Block x, y, other;
    uint64_t first = (task * kBlocksEach + every - 1) / every * every;
    for (uint64_t block = first; block < (task + 1) * kBlocksEach; block += every) {
      for (int k = 0; k < kBlock; ++k)
        x[k] = std::bit_cast<float>(static_cast<uint32_t>(block * kBlock + k));
      native.launch({x.data()}, {y.data()}, {.threads = 1}).value();
      baseline.launch({x.data()}, {other.data()}, {.threads = 1}).value();
      reference.compare(x, y, worst[task]);
      differing[task] += !haveSameBits(y, other);
    }
  }

  Exact exact;
  uint64_t every;
  Binding native, baseline;
  std::array<Worst, kTasks> worst{};
  std::array<int, kTasks> differing{};
};

/// A line that ends in "ok" if the function passes.
std::string measure(const Function &function, Survey survey) {
  std::atomic<int> next = 0;
  auto work = [&] {
    for (int task = next++; task < Survey::kTasks; task = next++)
      survey.run(task);
  };
  auto call = [](void *self, int) { (*static_cast<decltype(work) *>(self))(); };
  opweld_run_tasks(nullptr, opweld_default_threads(), call, &work);

  Worst worst = std::ranges::max(survey.worst, {}, &Worst::ulps);
  std::string verdict = "ok";
  if (worst.ulps > function.bound)
    verdict = fmt::format("FAILED: the bound is {}", function.bound);
  else if (std::ranges::max(survey.differing) != 0)
    verdict = "FAILED: the baseline gives other bits";
  return fmt::format("{:6} {:.3f} ulp at {:16a} {}", function.name, worst.ulps, worst.argument,
                     verdict);
}

/// A result is kept under the hash of the code, so it serves until that changes.
std::string report(const Function &function, const Options &options) {
  Module native = compileFor(function, "native");
  Module baseline = compileFor(function, opweld::test::kBaseline);
  size_t hash = std::hash<std::string>()(
      fmt::format("{}{}{}", native.bytes(), baseline.bytes(), options.every));
  std::filesystem::path kept = options.folder / fmt::format("{}-{:016x}", function.name, hash);
  std::string line;
  if (!options.folder.empty() && std::getline(std::ifstream(kept), line) && line.ends_with("ok"))
    return line;
  line = measure(function, {function.exact, options.every, native.bindSymbols().value(),
                            baseline.bindSymbols().value()});
  if (!options.folder.empty()) {
    std::filesystem::create_directories(options.folder);
    std::ofstream(kept) << line << '\n';
  }
  return line;
}

std::optional<Options> parse(const std::vector<std::string> &words) {
  Options options;
  for (auto word = words.begin(); word != words.end(); ++word) {
    auto function = std::ranges::find(kFunctions, *word, &Function::name);
    bool hasValue = word + 1 != words.end();
    if (function != kFunctions.end())
      options.functions.push_back(*function);
    else if (*word == "--keep" && hasValue)
      options.folder = *++word;
    else if (*word == "--every" && hasValue)
      options.every = std::max(std::atoi((++word)->c_str()), 1); // NOLINT(*-conversion)
    else
      return std::nullopt;
  }
  if (options.functions.empty())
    options.functions.assign(kFunctions.begin(), kFunctions.end());
  return options;
}

} // namespace

int main(int argc, char **argv) {
  std::optional<Options> options = parse({argv + 1, argv + argc});
  if (!options) {
    fmt::print(stderr, "{}\n", kUsage);
    return 2;
  }
  bool passes = true;
  for (const Function &function : options->functions) {
    std::string line = report(function, *options);
    fmt::print("{}\n", line);
    std::fflush(stdout);
    passes &= line.ends_with("ok");
  }
  return passes ? 0 : 1;
}

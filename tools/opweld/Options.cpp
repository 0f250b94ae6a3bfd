#include "tools/opweld/Options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <getopt.h>

namespace opweld::cli {
namespace {

struct FlagSpec {
  const char *name;
  /// Its short form, or 0.
  char letter;
  /// What the help calls its value; empty if it takes none.
  std::string_view value;
  std::string_view help;
};

/// In the order of `Flag`.
constexpr auto kFlags = std::to_array<FlagSpec>({
    {"output", 'o', "PATH", "Where to write"},
    {"emit", 0, "STAGE",
     "gk, expanded, fused, kernels, llvm, asm or ptx as text; obj for NAME.o and NAME.h"},
    {"origins", 0, "", "With --emit gk, expanded or fused: show each op's source op"},
    {"json", 0, "", "Print JSON"},
    {"svg", 0, "OUT", "Also draw the graph, grouped by kernel; this needs Graphviz"},
    {"dot", 0, "OUT", "Also write that picture as Graphviz text"},
    {"names", 0, "", "Print the names that expand answers, on one line"},
    {"markdown", 0, "", "Print the reference of all ops"},
    {"run", 0, "", "Also run it on random inputs, and compare each op with a float64 evaluation"},
    {"sizes", 0, "N,N,...", "Values for the run-time sizes s0, s1, ..."},
    {"kernels", 0, "",
     "Instead, time each kernel beside its floor, or for a GPU count what it does"},
    {"threads", 0, "N", "Threads to run on (default: the CPUs that the process may use)"},
    {"target", 0, "TARGET", "cpu (default), cuda, or cuda-sim to run the GPU kernels on the host"},
    {"arch", 0, "ARCH", "native, x86-64-v3, x86-64-v4, armv8-a, sm_80, ...; repeat it for several"},
    {"no-fuse", 0, "", "One kernel for each primitive"},
    {"ops", 0, "FILE.mlir", "Your own composite ops, as gk functions; repeat it for several"},
    {"help", 'h', "", "Show this help"},
});
static_assert(kFlags.size() == static_cast<size_t>(Flag::Help) + 1);

template <typename T>
using Choice = std::pair<std::string_view, T>;

/// An object file is no stage of `emit`.
constexpr auto kStages =
    std::to_array<Choice<std::optional<opweld_stage>>>({{"gk", OPWELD_STAGE_GK},
                                                        {"expanded", OPWELD_STAGE_EXPANDED},
                                                        {"fused", OPWELD_STAGE_FUSED},
                                                        {"kernels", OPWELD_STAGE_KERNELS},
                                                        {"llvm", OPWELD_STAGE_LLVM},
                                                        {"asm", OPWELD_STAGE_ASM},
                                                        {"ptx", OPWELD_STAGE_PTX},
                                                        {"obj", std::nullopt}});
constexpr auto kTargets = std::to_array<Choice<opweld_target>>(
    {{"cpu", OPWELD_CPU}, {"cuda", OPWELD_CUDA}, {"cuda-sim", OPWELD_CUDA_SIM}});

const FlagSpec &specOf(Flag flag) { return kFlags[static_cast<size_t>(flag)]; }

/// What `getopt_long` returns for the flag.
int codeOf(Flag flag) {
  constexpr int kPastLetters = 256;
  return specOf(flag).letter ? specOf(flag).letter : kPastLetters + static_cast<int>(flag);
}

Error badValue(Flag flag, std::string_view found, std::string_view expected) {
  return {fmt::format("--{} is '{}', expected {}", specOf(flag).name, found, expected)};
}

Status choose(Flag flag, std::string_view word, const auto &choices, auto &chosen) {
  std::vector<std::string_view> names;
  for (auto [name, value] : choices) {
    if (name == word) {
      chosen = value;
      return Success{};
    }
    names.push_back(name);
  }
  return badValue(flag, word, fmt::format("one of: {}", fmt::join(names, ", ")));
}

std::optional<int64_t> parseCount(std::string_view text) {
  int64_t value = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || value < 0)
    return std::nullopt;
  return value;
}

Status parseThreads(std::string_view text, int &threads) {
  int64_t count = parseCount(text).value_or(0);
  if (count < 1 || count > OPWELD_MAX_THREADS)
    return badValue(Flag::Threads, text, fmt::format("a number from 1 to {}", OPWELD_MAX_THREADS));
  threads = static_cast<int>(count);
  return Success{};
}

Status parseSizes(std::string_view text, std::vector<int64_t> &sizes) {
  sizes.clear();
  for (size_t begin = 0; begin <= text.size();) {
    size_t end = std::min(text.find(',', begin), text.size());
    std::optional<int64_t> size = parseCount(text.substr(begin, end - begin));
    if (!size)
      return badValue(Flag::Sizes, text, "whole numbers with commas between, such as 8,128");
    sizes.push_back(*size);
    begin = end + 1;
  }
  return Success{};
}

Status parsePath(Flag flag, std::string_view text, std::optional<std::string> &path) {
  if (text.empty())
    return badValue(flag, text, "a path");
  path = text;
  return Success{};
}

Status setFlag(Flag flag, std::string_view value, Options &options) {
  switch (flag) {
  case Flag::Emit:
    options.emitsObject = value == "obj";
    return choose(flag, value, kStages, options.emit);
  case Flag::Target:
    return choose(flag, value, kTargets, options.compile.target);
  case Flag::Sizes:
    return parseSizes(value, options.sizes);
  case Flag::Threads:
    return parseThreads(value, options.threads);
  case Flag::Output:
    return parsePath(flag, value, options.output);
  case Flag::Svg:
    return parsePath(flag, value, options.svg);
  case Flag::Dot:
    return parsePath(flag, value, options.dot);
  case Flag::Ops:
    if (std::ranges::count(options.opFiles, value) == 0)
      options.opFiles.emplace_back(value);
    break;
  case Flag::Arch:
    if (std::ranges::count(options.compile.archs, value) == 0)
      options.compile.archs.emplace_back(value);
    break;
  case Flag::Origins:
    options.compile.printOrigins = true;
    break;
  case Flag::Json:
    options.json = true;
    break;
  case Flag::Names:
    options.names = true;
    break;
  case Flag::Markdown:
    options.markdown = true;
    break;
  case Flag::Run:
    options.run = true;
    break;
  case Flag::Kernels:
    options.kernels = true;
    break;
  case Flag::NoFuse:
    options.compile.fuse = false;
    break;
  case Flag::Help:
    options.help = true;
    break;
  }
  return Success{};
}

struct GetoptTables {
  explicit GetoptTables(std::span<const Flag> flags) {
    for (Flag flag : flags) {
      const FlagSpec &spec = specOf(flag);
      int value = spec.value.empty() ? no_argument : required_argument;
      names.push_back({spec.name, value, nullptr, codeOf(flag)});
      if (spec.letter)
        letters += std::string(1, spec.letter) + (spec.value.empty() ? "" : ":");
    }
    names.emplace_back();
  }

  /// "-" returns operands in place, as `kOperand`; ":" returns a missing value as ':', silently.
  std::string letters = "-:";
  std::vector<option> names;
};
constexpr int kOperand = 1;

} // namespace

Result<Options> parseOptions(std::span<char *> words, std::span<const Flag> accepted) {
  GetoptTables tables(accepted);
  Options options;

  while (true) {
    int position = optind;
    int code = getopt_long(static_cast<int>(words.size()), words.data(), tables.letters.c_str(),
                           tables.names.data(), nullptr);
    if (code == -1)
      break;
    auto flag = std::ranges::find(accepted, code, codeOf);
    if (code == kOperand)
      options.operands.emplace_back(optarg);
    else if (code == ':')
      return Error{fmt::format("{} needs a value", words[position])};
    else if (flag == accepted.end())
      return Error{fmt::format("unknown option {}", words[position])};
    else if (Status status = setFlag(*flag, optarg ? optarg : "", options); !status)
      return status.error();
    options.namesTarget |= code == codeOf(Flag::Target);
  }
  if (options.emit == OPWELD_STAGE_PTX && !options.namesTarget)
    options.compile.target = OPWELD_CUDA;
  options.operands.insert(options.operands.end(), words.begin() + optind, words.end());
  if (Status status = checkOptions(options.compile); !status)
    return status.error();
  return options;
}

std::string describeFlags(std::span<const Flag> flags) {
  std::string text;
  for (Flag flag : flags) {
    const FlagSpec &spec = specOf(flag);
    std::string letter = spec.letter ? fmt::format("-{}, ", spec.letter) : "";
    std::string form = fmt::format("{}--{} {}", letter, spec.name, spec.value);
    text += fmt::format("  {:<19}{}\n", form, spec.help);
  }
  return text;
}

} // namespace opweld::cli

// The `opweld` command: finds the subcommand, checks its command line and sets the exit status.

#include "tools/opweld/Commands.h"
#include "tools/opweld/Files.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <fmt/format.h>

using namespace opweld;
using namespace opweld::cli;

namespace {

enum ExitStatus : uint8_t { Succeeded, BadInput, BadCommandLine };

struct Command {
  std::string_view name;
  std::string_view synopsis;
  std::string_view summary;
  std::string_view example;
  Status (*run)(const Options &);
  /// Besides `kCommonFlags`.
  std::vector<Flag> flags;
  bool takesManyFiles = false;
  /// Otherwise its operand is an optional name, and of the common flags it takes only --ops and
  /// --help.
  bool takesFile = true;
};

constexpr std::array kCommonFlags = {Flag::Threads, Flag::Target, Flag::Arch,
                                     Flag::NoFuse,  Flag::Ops,    Flag::Help};

constexpr std::string_view kAboutFile =
    "FILE is a JSON description, MLIR text, ONNX, StableHLO or a .weld module, or - for standard "
    "input.\n";

std::vector<Command> commandTable() {
  return {
      {.name = "compile",
       .synopsis = "FILE (-o OUT.weld | --emit STAGE [-o OUT])",
       .summary = "Write a module or an object file, or show a stage of the compiler",
       .example = "examples/add_layernorm.json -o add_layernorm.weld",
       .run = compileCommand,
       .flags = {Flag::Output, Flag::Emit, Flag::Origins}},
      {.name = "run",
       .synopsis = "FILE [IN.npy...] -o DIR",
       .summary = "Run once, and write output_K.npy and each updated input_K.npy",
       .example = "examples/add_layernorm.json x.npy residual.npy gamma.npy beta.npy -o out",
       .run = runCommand,
       .flags = {Flag::Output},
       .takesManyFiles = true},
      {.name = "bench",
       .synopsis = "FILE [IN.npy...]",
       .summary = "Time it on given or random inputs, beside the unfused graph and a plain copy",
       .example = "examples/masked_softmax.json --sizes 4096,512 --threads 2",
       .run = benchCommand,
       .flags = {Flag::Json, Flag::Sizes, Flag::Kernels},
       .takesManyFiles = true},
      {.name = "check",
       .synopsis = "FILE...",
       .summary =
           "Say for each file, or each in a folder, whether it is supported, and if not, why",
       .example = "examples/softmax.json my_graphs/",
       .run = checkCommand,
       .flags = {Flag::Run, Flag::Sizes},
       .takesManyFiles = true},
      {.name = "explain",
       .synopsis = "FILE",
       .summary = "Show the kernels, the bytes that they move and the reason for each cut",
       .example = "examples/add_layernorm.json --json",
       .run = explainCommand,
       .flags = {Flag::Json, Flag::Svg, Flag::Dot, Flag::Sizes}},
      {.name = "expand",
       .synopsis = "FILE",
       .summary = "Print a single op as a graph of primitives, as MindSpore's expander would",
       .example = "examples/softmax.json",
       .run = expandCommand},
      {.name = "ops",
       .synopsis = "[NAME | --names | --markdown | --json]",
       .summary = "List the ops, or show one op's operands, attrs, types and formats",
       .example = "LayerNorm",
       .run = opsCommand,
       .flags = {Flag::Names, Flag::Markdown, Flag::Json},
       .takesFile = false},
      {.name = "split",
       .synopsis = "FILE",
       .summary = "Print the partition into kernels, as MindSpore's splitter would",
       .example = "examples/add_layernorm.json",
       .run = splitCommand},
  };
}

std::vector<Flag> flagsOf(const Command &command) {
  std::vector<Flag> flags = command.flags;
  if (command.takesFile)
    flags.insert(flags.end(), kCommonFlags.begin(), kCommonFlags.end());
  else
    flags.insert(flags.end(), {Flag::Ops, Flag::Help});
  return flags;
}

std::string overview(std::span<const Command> commands) {
  std::string text = "opweld compiles graphs of tensor ops into fused kernels, and runs them.\n\n"
                     "Usage: opweld COMMAND FILE [OPTIONS]\n\nCommands:\n";
  for (const Command &command : commands)
    text += fmt::format("  {:<9}{}\n", command.name, command.summary);
  return text + fmt::format("\n{}'opweld COMMAND --help' shows a command's options and an example, "
                            "and 'opweld --version' the version.\n",
                            kAboutFile);
}

std::string helpFor(const Command &command) {
  return fmt::format("{1}.\n\nUsage: opweld {0} {2} [OPTIONS]\n\n{3}Options:\n{4}\n"
                     "Example:\n  opweld {0} {5}\n",
                     command.name, command.summary, command.synopsis,
                     command.takesFile ? fmt::format("{}\n", kAboutFile) : "",
                     describeFlags(flagsOf(command)), command.example);
}

Status checkUsage(const Command &command, const Options &options) {
  if (!command.takesFile) {
    if (options.operands.size() + options.names + options.markdown + options.json > 1)
      return Error{"expected at most one of NAME, --names, --markdown and --json"};
    return Success{};
  }
  if (options.operands.empty())
    return Error{"FILE is missing"};
  if (options.operands.size() > 1 && !command.takesManyFiles)
    return Error{fmt::format("found {} files, expected one", options.operands.size())};
  if (std::ranges::count(options.operands, "-") + std::ranges::count(options.opFiles, "-") > 1)
    return Error{"standard input (-) can be read only once"};
  if (std::ranges::count(command.flags, Flag::Output) != 0 && !options.output && !options.emit)
    return Error{"-o is missing"};
  if (std::ranges::count(command.flags, Flag::Run) != 0 && !options.run && !options.sizes.empty())
    return Error{"--sizes needs --run"};
  if (options.svg && options.svg == options.dot)
    return Error{"--svg and --dot have the same OUT"};
  if (options.compile.printOrigins && options.emit != OPWELD_STAGE_GK &&
      options.emit != OPWELD_STAGE_EXPANDED && options.emit != OPWELD_STAGE_FUSED)
    return Error{"--origins needs --emit gk, expanded or fused"};
  if (options.emitsObject && (options.output == "-" || options.output->ends_with(".h")))
    return Error{"--emit obj writes NAME.o and NAME.h, so it needs -o NAME.o"};
  return Success{};
}

Status readOpFiles(Options &options) {
  for (const std::string &path : options.opFiles) {
    Result<std::string> text = readFile(path);
    if (!text)
      return text.error();
    options.compile.ops.push_back({displayName(path), std::move(*text)});
  }
  return Success{};
}

ExitStatus finish(const Status &status) {
  if (status)
    return Succeeded;
  printError(status.error());
  return BadInput;
}

ExitStatus refuseUsage(const Command &command, const Error &error) {
  printError({fmt::format("opweld {0}: {1}\nUsage: opweld {0} {2} [OPTIONS]\n"
                          "'opweld {0} --help' tells more.",
                          command.name, error.message, command.synopsis)});
  return BadCommandLine;
}

ExitStatus invoke(const Command &command, std::span<char *> words) {
  Result<Options> options = parseOptions(words, flagsOf(command));
  if (!options)
    return refuseUsage(command, options.error());
  if (options->help)
    return finish(printText(helpFor(command)));
  if (Status usage = checkUsage(command, *options); !usage)
    return refuseUsage(command, usage.error());
  Status status = readOpFiles(*options);
  return finish(status ? command.run(*options) : status);
}

ExitStatus dispatch(std::span<char *> words) {
  std::vector<Command> commands = commandTable();
  std::string_view name = words.size() > 1 ? words[1] : "";
  if (name == "--help" || name == "-h" || name == "help")
    return finish(printText(overview(commands)));
  if (name == "--version")
    return finish(printText(
        fmt::format("opweld {} (module format {})", opweld_version(), opweld_format_version())));
  auto command = std::ranges::find(commands, name, &Command::name);
  if (command != commands.end())
    return invoke(*command, words.subspan(1));
  std::string problem =
      name.empty() ? "COMMAND is missing" : fmt::format("unknown command '{}'", name);
  printError({fmt::format("opweld: {}\n\n{}", problem, overview(commands))});
  return BadCommandLine;
}

} // namespace

int main(int argc, char **argv) {
  // A file size limit then fails the write, which is cleaned up, and does not end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return dispatch({argv, static_cast<size_t>(argc)});
  } catch (const std::bad_alloc &) {
    std::fputs("opweld: out of memory\n", stderr);
    return BadInput;
  }
}

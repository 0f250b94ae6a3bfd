// Writes the C header of an object file.

#include "compiler/aot/Interface.h"
#include "compiler/driver/Formatting.h"
#include "runtime/Binding.h"

#include "llvm/ADT/STLExtras.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace opweld::object {
namespace {

constexpr std::string_view kHeader = R"(// The graph "{graph}", compiled by opweld for {archs}.
//
// {linking}
// Every function may be called from any thread. Those that can fail return NULL on success, and
// otherwise a message, which {lifetime}.

#ifndef OPWELD_OBJECT_{prefix}_H
#define OPWELD_OBJECT_{prefix}_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

/// Zero is every field's default, and NULL stands for all defaults.
typedef struct {prefix}_options {{
{options}}} {prefix}_options;

/// Runs the graph.{running}
///
{documentation}///
/// Tensors are row-major unless strides are given, and aligned to their elements. One that is
/// written may not overlap another.
const char *{prefix}_run({run});

/// `bytes` reaches from a tensor's first element to the end of its last.
typedef struct {prefix}_shapes {{
  size_t workspace_bytes;
{shapes}}} {prefix}_shapes;

/// The shapes and the memory that `{prefix}_run` needs with these arguments.
const char *{prefix}_infer_shapes({infer});

/// The architecture whose code runs on this machine, or NULL if none can.
const char *{prefix}_arch(void);

#ifdef __cplusplus
}}
#endif

#endif // OPWELD_OBJECT_{prefix}_H
)";

/// runtime/object/Object.cpp reads both.
constexpr std::string_view kCpuOptions =
    R"(  /// Memory for intermediate values, aligned to 64 bytes. Without it, a call allocates its own.
  void *workspace;
  size_t workspace_bytes;
  /// Calls `task(context, i)` once for each i in [0, count), on any threads and in any order, and
  /// returns when all have. Without it, a call with much work starts and joins threads of its own.
  void (*parallel_for)(void *pool, int count, void (*task)(void *context, int i), void *context);
  void *pool;
  /// The most threads to use. 0 means the CPUs that the process may use.
  int threads;
)";
constexpr std::string_view kGpuOptions =
    R"(  /// Device memory for intermediate values, aligned to 64 bytes. Required unless none is needed.
  void *workspace;
  size_t workspace_bytes;
  /// The `CUstream` that the kernels are queued on.
  void *stream;
)";

/// By `DataType`. C has no portable 16-bit float, and its complex types are not those of C++.
constexpr std::array kElementTypes = {"uint8_t",  "int8_t",   "int16_t",  "int32_t",  "int64_t",
                                      "uint8_t",  "uint16_t", "uint32_t", "uint64_t", "uint16_t",
                                      "uint16_t", "float",    "double",   "float",    "double"};
static_assert(kElementTypes.size() == static_cast<size_t>(kLastDataType) + 1);

/// For a line comment that goes on after it. C99 would read "??/" as a backslash.
std::string commented(std::string_view text) {
  std::string result;
  for (char c : printable(text)) {
    if (c == '?' && result.ends_with('?'))
      result += '\\';
    result += c;
  }
  return result;
}

std::string_view representationOf(DataType type) {
  if (type == DataType::Bool)
    return ", as 0 or 1";
  if (type == DataType::Float16 || type == DataType::BFloat16)
    return ", as bits";
  return scalarSize(type) < byteSize(type) ? ", as pairs of real and imaginary parts" : "";
}

std::string meaningOfSymbol(const Interface &interface, int64_t number) {
  const Signature &signature = interface.image.signature;
  for (auto [position, input] : llvm::enumerate(signature.inputs))
    if (input.isSize && asSymbol(input.shape.front()) == number)
      return commented(describeRegion(signature, position)) + ", a number";
  for (const Parameter &parameter : interface.parameters)
    for (auto [noun, sizes] : {std::pair("size", std::span(parameter.tensor->shape)),
                               std::pair("stride", parameter.strides)})
      for (auto [axis, size] : llvm::enumerate(sizes))
        if (asSymbol(size) == number)
          return fmt::format("the {} of axis {} of {}", noun, axis, parameter.identifier);
  return "a run-time size";
}

std::string documentationOf(const Interface &interface) {
  const Signature &signature = interface.image.signature;
  std::string text;
  for (uint32_t number = 0; number < signature.symbolCount; ++number)
    text += fmt::format("/// - s{}: {}\n", number, meaningOfSymbol(interface, number));
  for (const Parameter &parameter : interface.parameters) {
    bool isUpdated = parameter.isWritten && parameter.address < signature.inputs.size();
    text += fmt::format(
        "/// - {}: {}, {}{}{}{}\n", parameter.identifier, commented(parameter.description),
        typeText(*parameter.tensor),
        parameter.strides.empty() ? "" : ", strides " + sizesText(parameter.strides),
        representationOf(parameter.tensor->type), isUpdated ? ", updated in place" : "");
  }
  for (auto [number, output] : llvm::enumerate(signature.outputs))
    if (output.kind != OutputSpec::Kind::Written)
      text += fmt::format("/// - {} has no parameter, as it is {}\n",
                          commented(describeRegion(signature, signature.inputs.size() + number)),
                          output.kind == OutputSpec::Kind::Alias
                              ? "the new value of " + std::ranges::find(interface.parameters,
                                                                        output.input,
                                                                        &Parameter::address)
                                                          ->identifier
                              : "never written");
  for (const Signature::Equality &equality : signature.equalities)
    text += fmt::format("/// - {}\n", commented(requirementText(equality)));
  return text;
}

/// On one line after `start` if they fit, or else one to a line.
std::string parameterList(size_t start, const std::vector<std::string> &parameters) {
  std::string line = fmt::format("{}", fmt::join(parameters, ", "));
  if (start + line.size() + 2 <= 100)
    return line;
  return fmt::format("\n    {}", fmt::join(parameters, ",\n    "));
}

} // namespace

std::string headerOf(const Interface &interface) {
  const std::string &prefix = interface.prefix;
  std::vector<std::string> run(interface.image.signature.symbolCount);
  for (auto [number, symbol] : llvm::enumerate(run))
    symbol = fmt::format("int64_t s{}", number);
  std::vector<std::string> infer = run;
  std::string shapes;
  for (const Parameter &parameter : interface.parameters) {
    run.push_back(fmt::format("{}{} *{}", parameter.isWritten ? "" : "const ",
                              kElementTypes[static_cast<size_t>(parameter.tensor->type)],
                              parameter.identifier));
    size_t rank = parameter.tensor->shape.size();
    shapes += fmt::format("  struct {{ size_t bytes; {}}} {};\n",
                          rank == 0 ? "" : fmt::format("int64_t shape[{}]; ", rank),
                          parameter.identifier);
  }
  run.push_back("const " + prefix + "_options *options");
  infer.insert(infer.end(), {run.back(), prefix + "_shapes *shapes"});

  bool isGpu = interface.isGpu();
  return fmt::format(
      kHeader, fmt::arg("graph", commented(interface.image.signature.name)),
      fmt::arg("archs", interface.architectures()), fmt::arg("prefix", prefix),
      fmt::arg("linking", isGpu ? "Link its object file with -lopweld_runtime."
                                : "Its object file needs only the C library."),
      fmt::arg("lifetime", isGpu ? "lasts until the thread's next failure" : "is a static string"),
      fmt::arg("options", isGpu ? kGpuOptions : kCpuOptions),
      fmt::arg("running",
               isGpu ? " The addresses are the device's, and the kernels are only queued." : ""),
      fmt::arg("documentation", documentationOf(interface)), fmt::arg("shapes", shapes),
      fmt::arg("run", parameterList(prefix.size() + sizeof "const char *_run", run)),
      fmt::arg("infer", parameterList(prefix.size() + sizeof "const char *_infer_shapes", infer)));
}

} // namespace opweld::object

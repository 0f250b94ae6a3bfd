// The functions of "opweld/compiler.h", but for the builder's.

#include "compiler/aot/Object.h"
#include "compiler/api/Graphviz.h"
#include "compiler/api/Handles.h"
#include "compiler/api/HostRun.h"
#include "compiler/api/Isolation.h"
#include "compiler/api/KernelTimes.h"
#include "compiler/api/Modules.h"
#include "compiler/api/Requests.h"
#include "compiler/cache/BuildId.h"
#include "compiler/cache/Cache.h"
#include "compiler/driver/Parameters.h"
#include "compiler/driver/Trace.h"
#include "compiler/explain/Explain.h"
#include "compiler/explain/count/Count.h"
#include "compiler/mindspore/Expand.h"
#include "compiler/mindspore/Split.h"
#include "runtime/ModuleFormat.h"
#include "runtime/api/Boundary.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace opweld;
using namespace opweld::api;

namespace {

static_assert(static_cast<int>(Stage::Kernels) + OPWELD_STAGE_GK == OPWELD_STAGE_KERNELS);

std::string placeOf(const auto &) { return ""; }
std::string placeOf(const Request &request) { return request.source.name + ": "; }

Interruption::Callback callbackOf(const auto &) { return {}; }
Interruption::Callback callbackOf(const Request &request) { return request.interrupted; }

/// Hands `read` to `action`, perhaps on another thread, unless it is an error.
template <typename T, typename Action>
auto with(const Result<T> &read, Action &&action) -> decltype(action(*read)) {
  if (!read)
    return read.error();
  std::optional<decltype(action(*read))> result;
  Status status =
      runIsolated(textBytes(*read), callbackOf(*read), [&] { result.emplace(action(*read)); });
  if (!status)
    return Error{placeOf(*read) + status.error().message, status.error().kind};
  return std::move(*result);
}

/// `make` returns a `Result<std::string>`.
template <typename Make>
opweld_status produceBuffer(opweld_buffer **buffer, Make &&make) {
  return produce(buffer, [&]() -> Result<opweld_buffer> {
    Result<std::string> bytes = make();
    if (!bytes)
      return bytes.error();
    return opweld_buffer{std::move(*bytes)};
  });
}

template <typename Action>
opweld_status answer(const opweld_source *source, const opweld_compile_options *options,
                     opweld_buffer **buffer, Action &&action) {
  return produceBuffer(buffer, [&] { return with(readRequest(source, options), action); });
}

/// Hands `action` the request's graph as it is compiled: with parameters for its large constants.
template <typename Action>
auto withGraph(const Request &request, Action &&action) -> decltype(action(request.source)) {
  Result<std::optional<Source>> lighter = withoutLargeConstants(request.source, request.options);
  if (!lighter)
    return lighter.error();
  return action(*lighter ? **lighter : request.source);
}

/// Hands `action` the compiled graph, and the source that has its weights.
template <typename Action>
auto withImage(const Request &request, Action &&action) {
  return withGraph(request, [&](const Source &source) {
    Result<ModuleImage> image = cache::compile(source, request.options);
    return image ? action(*image, source) : image.error();
  });
}

CompileOptions asCompiled(const Request &request) {
  CompileOptions options = request.options;
  options.fuse &= !request.isUnfusedModule;
  return options;
}

Result<Report> reportOn(const Request &request, const CompileOptions &options,
                        std::span<const int64_t> symbols = {}) {
  return withGraph(request,
                   [&](const Source &source) { return explain(source, options, symbols); });
}

/// With the simulator's counts, for a GPU. Its fibers stay on the calling thread, as a launch does.
Result<Report> countedReport(const Result<Request> &request, std::span<const int64_t> symbols,
                             count::ReadInput readInput = {}) {
  std::optional<Result<count::Workload>> workload;
  Result<Report> report = with(request, [&](const Request &read) {
    return withGraph(read, [&](const Source &source) {
      return explain(source, asCompiled(read), symbols, &workload);
    });
  });
  if (!report || !workload)
    return report;
  Interruption interruption(request->interrupted);
  Status status = count::addCounts(*report, *workload, std::move(readInput),
                                   [&] { return interruption.poll(); });
  if (!status)
    return Error{placeOf(*request) + status.error().message, status.error().kind};
  return report;
}

/// Loading stays on the calling thread, for the sake of its CUDA context.
Status compileAndLoad(const Result<Request> &request, opweld_module **module) {
  std::shared_ptr<const Weights> weights;
  bool isForeign = false;
  Result<std::string> head = with(request, [&](const Request &read) {
    return withImage(read, [&](const ModuleImage &image, const Source &source) {
      weights = source.weights;
      isForeign = isForAnotherFamily(image);
      return isForeign ? wholeModule(image, source) : Result<std::string>(serializeModule(image));
    });
  });
  if (!head)
    return head.error();
  if (isForeign) {
    opweld_status status = opweld_module_inspect(head->data(), head->size(), nullptr, module);
    return status == OPWELD_OK ? Status(Success{}) : lastError(status);
  }
  if (Status status = loadModule(*head, weights.get(), module); !status)
    return Error{request->source.name + ": " + status.error().message, status.error().kind};
  return Success{};
}

/// Like loading, the launches stay on the calling thread.
Status checkRun(const char *name, const opweld_module *module, std::span<const int64_t> symbols,
                std::span<const void *const> inputs, int threads) {
  opweld_source source{.name = name};
  source.data = opweld_module_bytes(module, &source.size);
  const char *arch = opweld_module_arch(module);
  opweld_compile_options options{sizeof options, opweld_module_target(module), &arch, 1};
  Result<Request> request = readRequest(&source, &options);
  Result<ModuleImage> image =
      with(request, [](const Request &read) { return compileTrace(read.source, read.options); });
  if (!image)
    return image.error();
  Result<HostRun> run = runOnCopies(module, symbols, inputs, threads);
  Result<HostRun> trace =
      run ? runAlike(*image, request->source.weights.get(), *run, inputs, threads) : run.error();
  if (!trace)
    return Error{request->source.name + ": " + trace.error().message, trace.error().kind};
  return with(request, [&](const Request &read) {
    return checkTrace(read.source, read.options,
                      {trace->symbols(), inputs, trace->outputs, run->updatedInputs, run->outputs});
  });
}

/// Whether the report, which this build made from a module's source, is about that module's code.
bool describes(const Report &report, const Program &program) {
  std::vector<bool> isCalled(report.kernels.size());
  for (auto [number, launch] : llvm::enumerate(program.launches))
    for (const Call &call : launch.calls) {
      if (call.kernel >= report.kernels.size())
        return false;
      const KernelReport &kernel = report.kernels[call.kernel];
      if (!llvm::is_contained({kernel.launch, kernel.combiningLaunch}, int64_t(number)) ||
          !llvm::StringRef(program.functions[call.function].name).contains(kernel.schedule))
        return false;
      isCalled[call.kernel] = true;
    }
  return !llvm::is_contained(isCalled, false);
}

Status download(opweld_target target, void *const *inputs, size_t input,
                std::span<std::byte> into) {
  if (!inputs)
    return isNull("inputs");
  if (!inputs[input] && !into.empty())
    return isNull("input " + std::to_string(input));
  // The simulator's memory is the host's, so any of that will do.
  opweld_device *device = nullptr;
  opweld_status status = opweld_device_open(target == OPWELD_CUDA ? target : OPWELD_CPU, &device);
  if (status == OPWELD_OK)
    status = opweld_device_download(device, into.data(), inputs[input], into.size());
  opweld_device_free(device);
  return status == OPWELD_OK ? Status(Success{}) : lastError(status);
}

/// The launches stay on the calling thread.
Result<Report> timedReport(const opweld_module *module, const TimedCall &call, double seconds) {
  opweld_source source{.name = opweld_module_name(module)};
  source.data = opweld_module_bytes(module, &source.size);
  size_t count = 0;
  const int64_t *symbols = opweld_binding_symbols(call.binding, &count);
  if (opweld_compile_options options{sizeof options, opweld_module_target(module)};
      options.target != OPWELD_CPU)
    return countedReport(readRequest(&source, &options), {symbols, count},
                         [&](size_t input, std::span<std::byte> into) {
                           return download(options.target, call.inputs, input, into);
                         });
  Result<Report> report = with(readRequest(&source, nullptr), [&](const Request &request) {
    return explain(request.source, asCompiled(request), {symbols, count});
  });
  Result<ModuleImage> image =
      report ? parseModule({static_cast<const char *>(source.data), source.size}) : report.error();
  if (!image)
    return image.error();
  if (!describes(*report, image->programs.front()))
    return Error{"another version of opweld has compiled the module; compile it again to time its "
                 "kernels",
                 Error::Kind::Unsupported};
  Status status = addTimes(*report, call, seconds);
  return status ? std::move(report) : status.error();
}

} // namespace

const char *opweld_compiler_build(void) {
  static const auto name = [] {
    std::array<char, 65> digits{};
    fmt::format_to_n(digits.data(), digits.size() - 1, "{:02x}",
                     fmt::join(llvm::arrayRefFromStringRef(cache::buildId()), ""));
    return digits;
  }();
  return name.data();
}

opweld_status opweld_check_options(const opweld_compile_options *options) {
  return guard([&] {
    Result<CompileOptions> read = readCompileOptions(options);
    return read ? Status(Success{}) : read.error();
  });
}

const char *opweld_buffer_data(const opweld_buffer *buffer) {
  return buffer ? buffer->bytes.c_str() : "";
}

size_t opweld_buffer_size(const opweld_buffer *buffer) { return buffer ? buffer->bytes.size() : 0; }

void opweld_buffer_free(opweld_buffer *buffer) { delete buffer; }

opweld_status opweld_find_op(const char *name, const opweld_compile_options *options, int *found) {
  return guard([&]() -> Status {
    if (!found)
      return isNull("found");
    *found = 0;
    return with(readCompileOptions(options), [&](const CompileOptions &read) {
      Result<bool> known = name ? hasOp(name, read) : isNull("name");
      *found = known && *known;
      return known ? Status(Success{}) : known.error();
    });
  });
}

int opweld_has_op(const char *name, const opweld_compile_options *options) {
  int found = 0;
  if (opweld_find_op(name, options, &found) != OPWELD_OK)
    return 0;
  opweld_set_last_error("");
  return found;
}

opweld_status opweld_check(const opweld_source *source, const opweld_compile_options *options) {
  return guard([&] {
    return with(readRequest(source, options), [](const Request &request) -> Status {
      // A report needs every kernel's schedule, which is the last step that can refuse a graph.
      Result<Report> report = reportOn(request, request.options);
      return report ? Status(Success{}) : report.error();
    });
  });
}

opweld_status opweld_compile(const opweld_source *source, const opweld_compile_options *options,
                             opweld_module **module) {
  return guard([&]() -> Status {
    if (!module)
      return isNull("the place for the result");
    *module = nullptr;
    return compileAndLoad(readRequest(source, options), module);
  });
}

opweld_status opweld_compile_graph(const opweld_graph *graph, const opweld_compile_options *options,
                                   opweld_module **module) {
  return guard([&]() -> Status {
    if (!module)
      return isNull("the place for the result");
    *module = nullptr;
    Result<Request> request = graph ? readRequest(&graph->text, options) : isNull("graph");
    if (request) {
      request->source.ir = graph->source.ir;
      request->source.weights = graph->source.weights;
      request->options.ops = graph->ops;
    }
    return compileAndLoad(request, module);
  });
}

// NOLINTBEGIN(readability-identifier-naming)
opweld_status opweld_check_run(const char *name, const opweld_module *module,
                               const int64_t *symbols, size_t symbol_count,
                               const void *const *inputs, size_t input_count, int threads) {
  return guard([&]() -> Status {
    if (!module || (!symbols && symbol_count != 0) || (!inputs && input_count != 0))
      return isNull(!module ? "module" : !symbols && symbol_count != 0 ? "symbols" : "inputs");
    return checkRun(name, module, {symbols, symbol_count}, {inputs, input_count}, threads);
  });
}
// NOLINTEND(readability-identifier-naming)

opweld_status opweld_emit(const opweld_source *source, const opweld_compile_options *options,
                          opweld_stage stage, opweld_buffer **result) {
  return answer(source, options, result, [&](const Request &request) -> Result<std::string> {
    if (Status status = checkEnum(stage, OPWELD_STAGE_KERNELS, "stage"); !status)
      return status.error();
    if (stage == OPWELD_STAGE_MODULE)
      return withImage(request, wholeModule);
    auto print = [&](const Source &graph) {
      return emit(graph, request.options, static_cast<Stage>(stage - OPWELD_STAGE_GK));
    };
    // The earlier stages can be compiled again, so they keep their constants.
    return stage < OPWELD_STAGE_FUSED ? print(request.source) : withGraph(request, print);
  });
}

opweld_status opweld_emit_object(const opweld_source *source, const opweld_compile_options *options,
                                 const char *name, opweld_buffer **object, opweld_buffer **header) {
  return guard([&]() -> Status {
    if (!object || !header)
      return isNull(object ? "header" : "object");
    *object = *header = nullptr;
    if (!name)
      return isNull("name");
    Result<ObjectFile> file = with(readRequest(source, options), [&](const Request &request) {
      return withImage(request, [&](const ModuleImage &image, const Source &graph) {
        Result<SharedBytes> bytes = intactWeights(graph);
        Result<ObjectWeights> weights =
            bytes ? weightsForObject(image, *bytes, graph, request.options) : bytes.error();
        return weights ? objectOf(image, name, *weights) : weights.error();
      });
    });
    if (!file)
      return file.error();
    auto code = std::make_unique<opweld_buffer>(std::move(file->object));
    *header = new opweld_buffer{std::move(file->header)};
    *object = code.release();
    return Success{};
  });
}

opweld_status opweld_expand(const opweld_source *source, const opweld_compile_options *options,
                            opweld_buffer **json) {
  return answer(source, options, json, [](const Request &request) {
    return mindspore::expand(request.source, request.options);
  });
}

opweld_status opweld_split(const opweld_source *source, const opweld_compile_options *options,
                           opweld_buffer **json) {
  return answer(source, options, json, [](const Request &request) {
    return mindspore::split(request.source, request.options);
  });
}

opweld_status opweld_explain(const opweld_source *source, const opweld_compile_options *options,
                             const int64_t *symbols, size_t symbol_count, // NOLINT(*-naming)
                             opweld_report_format format, opweld_buffer **report) {
  return produceBuffer(report, [&]() -> Result<std::string> {
    Result<Request> request = readRequest(source, options);
    if (!request)
      return request.error();
    if (Status status = checkEnum(format, OPWELD_REPORT_DOT, "format"); !status)
      return status.error();
    if (!symbols && symbol_count != 0)
      return isNull("symbols");
    std::span values(symbols, symbol_count);
    if (std::ranges::any_of(values, [](int64_t value) { return value < 0; }))
      return Error{fmt::format("{}: found the run-time sizes {}, expected none below 0",
                               request->source.name, fmt::join(values, ", "))};
    bool isPicture = format == OPWELD_REPORT_SVG || format == OPWELD_REPORT_DOT;
    auto plan = [&](const Request &read) { return reportOn(read, asCompiled(read), values); };
    Result<Report> made = isPicture ? with(request, plan) : countedReport(request, values);
    if (!made)
      return made.error();
    if (values.size() > made->assumedSymbols.size())
      return Error{fmt::format("{}: found {} run-time sizes, but the graph has {}",
                               request->source.name, values.size(), made->assumedSymbols.size())};
    if (!isPicture)
      return format == OPWELD_REPORT_JSON ? toJson(*made) : toText(*made);
    Result<std::string> dot =
        with(request, [&](const Request &) { return Result<std::string>(toDot(*made)); });
    return dot && format == OPWELD_REPORT_SVG ? renderSvg(*dot, request->interrupted) : dot;
  });
}

opweld_status opweld_time_kernels(const opweld_module *module, const opweld_binding *binding,
                                  void *const *inputs, void *const *outputs, int threads,
                                  double seconds, opweld_report_format format,
                                  opweld_buffer **report) {
  return produceBuffer(report, [&]() -> Result<std::string> {
    if (!module || !binding)
      return isNull(module ? "binding" : "module");
    if (Status status = checkEnum(format, OPWELD_REPORT_JSON, "format"); !status)
      return status.error();
    Result<Report> made = timedReport(module, {binding, inputs, outputs, threads}, seconds);
    if (!made)
      return made.error();
    return format == OPWELD_REPORT_JSON ? toJson(*made) : toText(*made);
  });
}

opweld_status opweld_list_ops(const opweld_compile_options *options, opweld_op_list list,
                              opweld_buffer **text) {
  auto make = [&](const CompileOptions &read) -> Result<std::string> {
    if (Status status = checkEnum(list, OPWELD_OPS_JSON, "list"); !status)
      return status.error();
    return listOps(static_cast<OpList>(list), read);
  };
  return produceBuffer(text, [&] { return with(readCompileOptions(options), make); });
}

opweld_status opweld_describe_op(const char *name, const opweld_compile_options *options,
                                 opweld_buffer **text) {
  return produceBuffer(text, [&] {
    return with(readCompileOptions(options), [&](const CompileOptions &read) {
      return name ? describeOp(name, read) : isNull("name");
    });
  });
}

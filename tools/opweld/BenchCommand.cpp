#include "tools/opweld/Commands.h"
#include "tools/opweld/Files.h"
#include "tools/opweld/GraphFile.h"
#include "tools/opweld/RandomInputs.h"
#include "tools/opweld/bench/DeviceTiming.h"
#include "tools/opweld/bench/PlainCopy.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace opweld::cli {
namespace {

/// How many ways to copy go on from the trial to the interleaved timing.
constexpr size_t kCopyFinalists = 3;

struct Measurement {
  std::string name;
  std::string arch;
  /// Empty for the CPU.
  std::string device;
  int threads = 0;
  std::vector<int64_t> sizes;
  int64_t bytesMinimum = 0;
  double compileSeconds = 0;
  double seconds = 0;
  double unfusedSeconds = 0;
  double copySeconds = 0;
  /// For a GPU, the report with the simulator's counts.
  std::string counts;
};

/// Launches once, so that errors show here and the workspace is touched before any timing.
Result<Workload> prepareLaunch(const Binding &binding, const HostTensors &tensors, int threads) {
  auto launch = [&binding, &tensors, threads] {
    return binding.launch(tensors.inputs, tensors.outputs, {threads});
  };
  if (Status status = launch(); !status)
    return status.error();
  return Workload(launch);
}

/// Times the two launches beside the plain copy, which reads half the bytes and writes half.
Status timeWithCopy(std::vector<Workload> workloads, Measurement &result) {
  int64_t half = result.bytesMinimum / 2;
  Result<Device::Buffer> from = allocateZeroed(half);
  Result<Device::Buffer> to = allocateZeroed(half);
  if (!from || !to)
    return from ? to.error() : from.error();
  auto *source = static_cast<std::byte *>(from->get());
  auto *target = static_cast<std::byte *>(to->get());
  // Some CPUs store zeros faster than other data.
  std::fill_n(source, half, std::byte{0x5a});
  for (Workload &copy : fastestOf(waysToCopy(source, target, half, result.threads), kCopyFinalists))
    workloads.push_back(std::move(copy));
  // The turn after the copies finds their data in the shared cache, so its time is not used.
  workloads.insert(workloads.begin(), Workload(workloads.front()));
  std::vector<double> seconds = timeInterleaved(workloads);
  result.seconds = seconds[1];
  result.unfusedSeconds = seconds[2];
  result.copySeconds = std::ranges::min(std::span(seconds).subspan(3));
  return Success{};
}

Status measureOnDevice(opweld_target target, std::span<const Binding *const> bindings,
                       const HostTensors &host, Measurement &result) {
  Result<Device> device = Device::open(target);
  if (!device)
    return device.error();
  Result<DeviceTensors> tensors = copyToDevice(*device, *bindings.front(), host);
  if (!tensors)
    return tensors.error();
  Result<std::vector<double>> seconds =
      timeOnDevice(*device, bindings, *tensors, result.bytesMinimum / 2);
  if (!seconds)
    return seconds.error();
  result.device = device->name();
  result.seconds = (*seconds)[0];
  result.unfusedSeconds = (*seconds)[1];
  result.copySeconds = (*seconds)[2];
  return Success{};
}

Status timeLaunches(const BoundTensors &fused, const Module &unfused, Measurement &result) {
  Result<Binding> unfusedBinding = unfused.bindSymbols(result.sizes);
  if (!unfusedBinding)
    return unfusedBinding.error();
  std::array<const Binding *, 2> bindings{&fused.binding, &*unfusedBinding};
  if (unfused.target() != OPWELD_CPU)
    return measureOnDevice(unfused.target(), bindings, fused.tensors, result);
  std::vector<Workload> workloads;
  for (const Binding *binding : bindings) {
    Result<Workload> workload = prepareLaunch(*binding, fused.tensors, result.threads);
    if (!workload)
      return workload.error();
    workloads.push_back(*workload);
  }
  return timeWithCopy(std::move(workloads), result);
}

/// Fills in the name, the bytes and the sizes, of which `given` are the first.
Status describe(const Source &source, const CompileOptions &options, Span<int64_t> given,
                Measurement &result) {
  Result<std::string> text = explain(source, OPWELD_REPORT_JSON, options, given);
  if (!text)
    return text.error();
  nlohmann::json report = nlohmann::json::parse(*text);
  report["name"].get_to(result.name);
  report["bytes_minimum"].get_to(result.bytesMinimum);
  report["symbols"].get_to(result.sizes);
  return Success{};
}

/// The given files, or else random inputs.
Result<BoundTensors> prepareInputs(const Module &loaded, const Source &source,
                                   const CompileOptions &compiled, const Options &options,
                                   Measurement &result) {
  if (options.operands.size() > 1) {
    Result<BoundTensors> bound =
        loadInputs(loaded, source.name, std::span(options.operands).subspan(1));
    Status status =
        bound ? describe(source, compiled, bound->binding.symbols(), result) : Success{};
    return status ? std::move(bound) : status.error();
  }
  if (Status status = describe(source, compiled, options.sizes, result); !status)
    return status.error();
  Result<BoundTensors> bound = randomInputs(loaded, result.sizes, options.sizes.size());
  if (!bound)
    return errorIn(source.name, bound.error());
  result.sizes.assign(bound->binding.symbols().begin(), bound->binding.symbols().end());
  return bound;
}

opweld_report_format formatOf(const Options &options) {
  return options.json ? OPWELD_REPORT_JSON : OPWELD_REPORT_TEXT;
}

/// Without files of inputs, the count makes its own, whose indices cover their axes.
Result<std::string> countKernels(const Module &loaded, const Source &source,
                                 const CompileOptions &compiled, const Options &options) {
  if (options.operands.size() == 1)
    return explain(source, formatOf(options), compiled, options.sizes);
  Result<BoundTensors> bound =
      loadInputs(loaded, source.name, std::span(options.operands).subspan(1));
  Result<Device> device = bound ? Device::open(loaded.target()) : bound.error();
  Result<DeviceTensors> tensors =
      device ? copyToDevice(*device, bound->binding, bound->tensors) : device.error();
  if (!tensors)
    return tensors.error();
  return timeKernels(loaded, bound->binding, tensors->inputs, tensors->outputs, formatOf(options));
}

Result<Measurement> measure(const GraphFile &file, const Options &options) {
  CompileOptions compiled = compileOptionsFor(file, options);
  compiled.cache = "off";
  // Starting the driver is no part of compiling. Loading reports it if that fails.
  (void)Device::open(compiled.target);
  // This is the process's first compile, so it also pays for setting the compiler up.
  Stopwatch compiling;
  Result<Module> fused = compile(file.source, compiled);
  double compileSeconds = compiling.seconds();
  if (fused && file.target)
    fused = loadModule(file, compiled);
  if (!fused)
    return fused.error();
  CompileOptions withoutFusion = compiled;
  withoutFusion.fuse = false;
  Result<Module> unfused = compile(file.source, withoutFusion);
  if (!unfused)
    return unfused.error();
  Measurement result{.arch = std::string(fused->arch()),
                     .threads = options.threads != 0 ? options.threads : opweld_default_threads(),
                     .compileSeconds = compileSeconds};
  Result<BoundTensors> bound = prepareInputs(*fused, file.source, compiled, options, result);
  if (!bound)
    return bound.error();
  if (Status status = timeLaunches(*bound, *unfused, result); !status)
    return errorIn(file.source.name, status.error());
  if (fused->target() == OPWELD_CPU)
    return result;
  Result<std::string> counts = countKernels(*fused, file.source, compiled, options);
  if (!counts)
    return counts.error();
  result.counts = std::move(*counts);
  return result;
}

Result<std::string> timeEachKernel(const GraphFile &file, const Options &options) {
  CompileOptions compiled = compileOptionsFor(file, options);
  // Only files of inputs need a loaded module to be counted on, and so a device.
  if (compiled.target != OPWELD_CPU && options.operands.size() == 1)
    return explain(file.source, formatOf(options), compiled, options.sizes);
  Result<Module> loaded = loadModule(file, compiled);
  if (!loaded)
    return loaded.error();
  if (loaded->target() != OPWELD_CPU)
    return countKernels(*loaded, file.source, compiled, options);
  Measurement unused;
  Result<BoundTensors> bound = prepareInputs(*loaded, file.source, compiled, options, unused);
  if (!bound)
    return bound.error();
  Result<std::string> report =
      timeKernels(*loaded, bound->binding, bound->tensors.inputs, bound->tensors.outputs,
                  formatOf(options), options.threads);
  return report ? std::move(report) : errorIn(file.source.name, report.error());
}

std::string formatJson(const Measurement &result) {
  nlohmann::ordered_json json = {
      {"name", result.name},
      {"arch", result.arch},
      {"threads", result.threads},
      {"sizes", result.sizes},
      {"bytes_minimum", result.bytesMinimum},
      {"compile_seconds", result.compileSeconds},
      {"seconds", result.seconds},
      {"unfused_seconds", result.unfusedSeconds},
      {"copy_seconds", result.copySeconds},
  };
  if (!result.device.empty()) {
    json.erase("threads");
    json["device"] = result.device;
    auto report = nlohmann::ordered_json::parse(result.counts);
    for (const char *key : {"counted", "not_counted", "kernels"})
      if (report.contains(key))
        json[key] = std::move(report[key]);
  }
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string formatSeconds(double seconds) {
  if (seconds >= 1)
    return fmt::format("{:7.2f} s ", seconds);
  if (seconds >= 1e-3)
    return fmt::format("{:7.2f} ms", seconds * 1e3);
  if (seconds >= 1e-6)
    return fmt::format("{:7.2f} us", seconds * 1e6);
  return fmt::format("{:7.2f} ns", seconds * 1e9);
}

std::string formatText(const Measurement &result) {
  auto row = [&](std::string_view label, double seconds) {
    return fmt::format(
        "{:<11}{}  {:7.1f} GB/s  {:6.2f} x the copy\n", label, formatSeconds(seconds),
        static_cast<double>(result.bytesMinimum) / seconds / 1e9, seconds / result.copySeconds);
  };
  std::string threads = fmt::format("{} thread{}", result.threads, result.threads == 1 ? "" : "s");
  std::string text =
      fmt::format("{}: {} bytes to move, on {}, {}", escaped(result.name), result.bytesMinimum,
                  result.device.empty() ? threads : result.device, result.arch);
  for (size_t i = 0; i < result.sizes.size(); ++i)
    text += fmt::format(", s{} = {}", i, result.sizes[i]);
  return text + fmt::format("\n{:<11}{}\n", "compile", formatSeconds(result.compileSeconds)) +
         row("run", result.seconds) + row("unfused", result.unfusedSeconds) +
         row("plain copy", result.copySeconds) + (result.counts.empty() ? "" : "\n") +
         result.counts;
}

} // namespace

Status benchCommand(const Options &options) {
  Result<GraphFile> file = readGraphFile(options.operands.front());
  if (!file)
    return file.error();
  if (options.kernels) {
    Result<std::string> report = timeEachKernel(*file, options);
    return report ? printText(*report) : report.error();
  }
  Result<Measurement> result = measure(*file, options);
  if (!result)
    return result.error();
  return printText(options.json ? formatJson(*result) : formatText(*result));
}

} // namespace opweld::cli

#include "runtime/cpu/CpuCount.h"
#include "tools/opweld/Commands.h"
#include "tools/opweld/Files.h"
#include "tools/opweld/GraphFile.h"
#include "tools/opweld/InputFiles.h"
#include "tools/opweld/bench/DeviceRace.h"
#include "tools/opweld/bench/PlainCopy.h"
#include "tools/opweld/bench/RandomInputs.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace opweld::cli {
namespace {

/// How many ways to copy go on from the trial to the race.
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
};

/// Launches once, so that errors show here and the workspace is touched before any timing.
Result<Contestant> prepareLaunch(const Module &loaded, const HostTensors &tensors,
                                 const Measurement &setting) {
  auto binding = loaded.bindSymbols(setting.sizes);
  if (!binding)
    return binding.error();
  auto launch = [&loaded, &tensors, binding = *binding, threads = setting.threads] {
    return loaded.launch(*binding, {tensors.inputs, tensors.outputs}, {threads});
  };
  if (Status status = launch(); !status)
    return status.error();
  return Contestant(launch);
}

/// Races the two launches with the plain copy, which reads half the bytes and writes half.
Status raceWithCopy(std::vector<Contestant> contestants, Measurement &result) {
  int64_t half = result.bytesMinimum / 2;
  Result<AlignedBuffer> from = allocateZeroed(half);
  Result<AlignedBuffer> to = allocateZeroed(half);
  if (!from || !to)
    return from ? to.error() : from.error();
  // Some CPUs store zeros faster than other data.
  std::fill_n(from->data(), half, std::byte{0x5a});
  for (Contestant &copy :
       fastestOf(waysToCopy(from->data(), to->data(), half, result.threads), kCopyFinalists))
    contestants.push_back(std::move(copy));
  std::vector<double> seconds = race(contestants);
  result.seconds = seconds[0];
  result.unfusedSeconds = seconds[1];
  result.copySeconds = std::ranges::min(std::span(seconds).subspan(2));
  return Success{};
}

Status timeOnDevice(const Module &fused, const Module &unfused, const Binding &binding,
                    const HostTensors &host, Measurement &result) {
  Result<cuda::Device> device = cuda::Device::current(fused.program().target);
  Result<std::string> name = device ? device->name() : device.error();
  if (!name)
    return name.error();
  Result<DeviceTensors> tensors = copyToDevice(*device, fused.signature(), binding, host);
  if (!tensors)
    return tensors.error();
  Result<std::vector<double>> seconds = raceOnDevice(
      *device, std::array{&fused, &unfused}, result.sizes, *tensors, result.bytesMinimum / 2);
  if (!seconds)
    return seconds.error();
  result.device = *name;
  result.seconds = (*seconds)[0];
  result.unfusedSeconds = (*seconds)[1];
  result.copySeconds = (*seconds)[2];
  return Success{};
}

/// `sizes` has a value for each symbol, of which the user gave the first `given`.
Result<BoundTensors> randomInputs(const Module &loaded, std::vector<int64_t> sizes, size_t given) {
  if (given < sizes.size() && sizes.size() == loaded.signature().symbolCount)
    cli::choosePackedStrides(loaded.signature(), sizes);
  auto binding = loaded.bindSymbols(sizes);
  if (!binding)
    return binding.error();
  Result<HostTensors> tensors = allocateTensors(loaded.signature(), **binding);
  if (!tensors)
    return tensors.error();
  fillRandomly(loaded.signature(), **binding, *tensors);
  return BoundTensors{*binding, std::move(*tensors)};
}

Status timeLaunches(const Module &fused, const Module &unfused, const BoundTensors &bound,
                    Measurement &result) {
  if (fused.program().target != TargetKind::Cpu)
    return timeOnDevice(fused, unfused, *bound.binding, bound.tensors, result);
  std::vector<Contestant> contestants;
  for (const Module *loaded : {&fused, &unfused}) {
    Result<Contestant> contestant = prepareLaunch(*loaded, bound.tensors, result);
    if (!contestant)
      return contestant.error();
    contestants.push_back(*contestant);
  }
  return raceWithCopy(std::move(contestants), result);
}

Result<Measurement> measure(const GraphFile &file, const Options &options) {
  CompileOptions compiled = compileOptionsFor(file, options);
  // Starting the driver is no part of compiling. Loading reports it if that fails.
  if (compiled.target != TargetKind::Cpu)
    (void)cuda::Device::current(compiled.target);
  // This is the process's first compile, so it also pays for setting the compiler up.
  Stopwatch compiling;
  Result<Module> fused = compileAndLoad(file.source, compiled);
  double compileSeconds = compiling.seconds();
  if (fused && file.image)
    fused = loadModule(file, compiled);
  if (!fused)
    return fused.error();
  CompileOptions withoutFusion = compiled;
  withoutFusion.fuse = false;
  Result<Module> unfused = compileAndLoad(file.source, withoutFusion);
  if (!unfused)
    return unfused.error();
  std::span<const std::string> paths = std::span(options.operands).subspan(1);
  Result<BoundTensors> bound =
      paths.empty() ? BoundTensors() : loadInputs(*fused, file.source.name, paths);
  if (!bound)
    return bound.error();
  Result<Report> report =
      explainAt(file.source, compiled, paths.empty() ? options.sizes : bound->binding->symbols);
  if (!report)
    return report.error();
  if (paths.empty())
    bound = randomInputs(*fused, report->assumedSymbols, options.sizes.size());
  if (!bound)
    return errorIn(file.source.name, bound.error());
  Measurement result{.name = report->name,
                     .arch = fused->program().arch,
                     .threads = options.threads != 0 ? options.threads : availableCpus(),
                     .sizes = bound->binding->symbols,
                     .bytesMinimum = report->bytesMinimum,
                     .compileSeconds = compileSeconds};
  if (Status status = timeLaunches(*fused, *unfused, *bound, result); !status)
    return errorIn(file.source.name, status.error());
  return result;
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
      fmt::format("{}: {} bytes to move, on {}, {}", result.name, result.bytesMinimum,
                  result.device.empty() ? threads : result.device, result.arch);
  for (size_t i = 0; i < result.sizes.size(); ++i)
    text += fmt::format(", s{} = {}", i, result.sizes[i]);
  return text + fmt::format("\n{:<11}{}\n", "compile", formatSeconds(result.compileSeconds)) +
         row("run", result.seconds) + row("unfused", result.unfusedSeconds) +
         row("plain copy", result.copySeconds);
}

} // namespace

Status benchCommand(const Options &options) {
  Result<GraphFile> file = readGraphFile(options.operands.front());
  if (!file)
    return file.error();
  Result<Measurement> result = measure(*file, options);
  if (!result)
    return result.error();
  return printText(options.json ? formatJson(*result) : formatText(*result));
}

} // namespace opweld::cli

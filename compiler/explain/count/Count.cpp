// Only a sample of each grid runs, and its stores are undone, so most loads read zeros. That
// changes no count, unless a load steers its kernel. Then the input that it reads is filled, or the
// earlier grids *catch up*: they run in full.

#include "compiler/explain/count/Count.h"

#include "compiler/explain/count/Meter.h"
#include "runtime/cuda/sim/HostModule.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"

#include <cmath>

using namespace opweld::cuda::sim;

namespace opweld::count {
namespace {

/// Catching up on more would take over half a minute.
constexpr double kMaxInstructions = 2e10;

/// A call with the values of its arguments.
struct BoundCall {
  const LoadedKernel &kernel;
  uint32_t blocks, threads, sharedBytes;
  std::vector<cuda::Extent> buffers;
  std::vector<uint64_t> words;

  Grid grid() const { return {kernel, blocks, threads, sharedBytes, words.data(), buffers}; }
};

class Counter {
public:
  Counter(const Workload &workload, const HostModule &code, Tensors &tensors,
          const std::function<bool()> &isInterrupted)
      : workload(workload), code(code), tensors(tensors), isInterrupted(isInterrupted) {}

  Status run(Report &report) {
    int64_t number = 0;
    for (const Launch &launch : workload.program.launches)
      for (const Call &call : launch.calls)
        if (Status status = countGrid(bind(call), number++, report); !status)
          return status;
    return Success();
  }

private:
  BoundCall bind(const Call &call) const {
    auto valueOf = [&](const SizeExpr &size) {
      return evaluate(size, workload.symbols).value_or(0);
    };
    const Function &function = workload.program.functions[call.function];
    const LoadedKernel &kernel = code.kernels.at(function.name);
    int64_t spareBytes = (kSharedBytesOfDevice - staticSharedBytes(kernel)) / cuda::kSharedGranule *
                         cuda::kSharedGranule;
    BoundCall bound{kernel, static_cast<uint32_t>(valueOf(call.tasks)), function.threads,
                    static_cast<uint32_t>(std::min(valueOf(call.scratchBytes), spareBytes))};
    for (const BufferRef &buffer : call.buffers)
      bound.words.push_back(bound.buffers.emplace_back(tensors.extentOf(buffer)).begin);
    llvm::append_range(bound.words, llvm::map_range(call.parameters, valueOf));
    bound.words.resize(kMaxGpuArguments);
    return bound;
  }

  Status countGrid(BoundCall call, int64_t number, Report &report) {
    int64_t firstBlock = 0;
    double instructions = 0;
    for (const Workload::Part &part : workload.parts[number]) {
      if (part.blocks == 0)
        continue;
      if (part.blocks > call.blocks - firstBlock)
        return Error{"a grid has more blocks than a device launches"};
      Result<StepCounts> counts = countStep(call, firstBlock, part);
      if (!counts)
        return Error{"kernel " + std::to_string(part.kernel + 1) + ": " + counts.error().message,
                     counts.error().kind};
      counts->name = part.step.substr(part.step.find('_') + 1);
      counts->launch = launched;
      instructions += counts->caveat.empty() ? static_cast<double>(counts->instructions) : INFINITY;
      report.kernels[part.kernel].steps.push_back(std::move(*counts));
      firstBlock += part.blocks;
    }
    if (call.blocks == 0)
      return Success();
    ++launched;
    for (const cuda::Extent &buffer : call.buffers)
      if (tensors.mayBeWritten(buffer.begin))
        stale.insert(tensors.regionOf(buffer.begin));
    skippedInstructions += instructions;
    skipped.push_back(std::move(call));
    return Success();
  }

  Result<StepCounts> countStep(const BoundCall &call, int64_t firstBlock,
                               const Workload::Part &part) {
    std::tuple key(part.step, part.sizes, part.blocks, call.sharedBytes);
    if (auto found = known.find(key); found != known.end())
      return found->second;
    std::optional<uint64_t> steering;
    auto isReady = [&](uint64_t address) {
      steering = address;
      return tensors.isFilled(address) && !stale.contains(tensors.regionOf(address));
    };
    while (!isInterrupted()) {
      auto counts = countBlocks(call.grid(), firstBlock, part.blocks, isReady);
      if (!counts)
        return counts.error();
      if (*counts)
        return steering ? **counts : known[key] = **counts;
      bool isStale = stale.contains(tensors.regionOf(*steering));
      if (isStale && (skippedInstructions > kMaxInstructions || !tensors.fitsHost()))
        return StepCounts{.blocks = part.blocks,
                          .threads = call.threads,
                          .caveat = "it depends on results that would take too long to simulate"};
      if (Status status = isStale ? catchUp() : tensors.fill(*steering); !status)
        return status.error();
    }
    return Error{"interrupted", Error::Kind::Interrupted};
  }

  Status catchUp() {
    for (const BoundCall &call : std::exchange(skipped, {})) {
      for (const cuda::Extent &buffer : call.buffers)
        if (Status status = tensors.fill(buffer.begin); !status)
          return status;
      Grid grid = call.grid();
      grid.nextBlock = [&, next = 0U]() mutable {
        return next < call.blocks && !isInterrupted() ? std::optional(next++) : std::nullopt;
      };
      if (std::optional<Fault> fault = runGrid(grid))
        return Error{"before it, " + fault->message};
    }
    stale.clear();
    skippedInstructions = 0;
    return Success();
  }

  const Workload &workload;
  /// The grids so far that had blocks.
  int64_t launched = 0;
  const HostModule &code;
  Tensors &tensors;
  const std::function<bool()> &isInterrupted;
  /// The grids that have yet to run in full, and the regions that they may write.
  std::vector<BoundCall> skipped;
  double skippedInstructions = 0;
  llvm::DenseSet<uint64_t> stale;
  /// The layers of a model repeat their steps. Only those that no data steers are kept.
  std::map<std::tuple<std::string, std::vector<int64_t>, int64_t, uint32_t>, StepCounts> known;
};

Status countAll(Report &report, const Workload &workload, ReadInput readInput,
                const std::function<bool()> &isInterrupted) {
  if (workload.program.functions.empty())
    return Success();
  Result<HostModule> code = HostModule::load(workload.program);
  if (!code)
    return Error{"the simulator's code " + code.error().message};
  Result<Tensors> tensors = Tensors::reserve(workload, std::move(readInput));
  return tensors ? Counter(workload, *code, *tensors, isInterrupted).run(report) : tensors.error();
}

} // namespace

Status addCounts(Report &report, const Result<Workload> &workload, ReadInput readInput,
                 const std::function<bool()> &isInterrupted) {
  Status status = workload ? countAll(report, *workload, std::move(readInput), isInterrupted)
                           : workload.error();
  report.isCounted = static_cast<bool>(status);
  if (status || status.error().kind == Error::Kind::Interrupted)
    return status;
  report.whyUncounted = status.error().message;
  for (KernelReport &kernel : report.kernels)
    kernel.steps.clear();
  return Success();
}

} // namespace opweld::count

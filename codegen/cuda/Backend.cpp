#include "codegen/cuda/Backend.h"

#include "codegen/common/Buffers.h"
#include "codegen/common/Fingerprint.h"
#include "codegen/cuda/Grid.h"
#include "codegen/cuda/Schedules.h"
#include "codegen/cuda/Tuning.h"
#include "ir/Graph.h"
#include "ir/Unsupported.h"
#include "ir/kernel/CpuOrder.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

using StepEmitter = Size (*)(Emitter &);

/// The main step, and the combining step if there is one.
SmallVector<StepEmitter, 2> stepsOf(ScheduleKind kind) {
  switch (kind) {
  case ScheduleKind::Map:
    return {emitMapStep};
  case ScheduleKind::Transpose:
    return {emitTransposeStep};
  case ScheduleKind::Row:
    return {emitRowStep};
  case ScheduleKind::Split:
    return {emitSplitStep, emitCombiningStep};
  case ScheduleKind::Strip:
    return {emitStripStep};
  case ScheduleKind::Column:
    return {emitColumnStep, emitCombiningStep};
  case ScheduleKind::RowColumn:
    return {emitRowColumnStep, emitCombiningStep};
  case ScheduleKind::Contraction:
    return {emitContractionStep};
  case ScheduleKind::Scan:
    return {emitScanStep};
  case ScheduleKind::Scatter:
    return {emitScatterStep};
  case ScheduleKind::Segment:
    return {emitSegmentStep};
  case ScheduleKind::TopK:
    return {emitTopKStep};
  }
  llvm_unreachable("unknown schedule");
}

struct Kernel {
  KernelOp op;
  ScheduledBody scheduled;
  bool hasNarrowIndices = false;
  std::vector<BufferRef> buffers;
  BufferSlots slots;
  /// What the symbol after the graph's last stands for, where the code serves several lengths.
  Size length;

  std::string keyWith(const ScheduledBody &code) const {
    std::string key = fingerprintOf(code) + (hasNarrowIndices ? "|32" : "|64");
    for (unsigned slot : slots)
      key += ',' + std::to_string(slot);
    return key;
  }
};

class ProgramEmitter {
public:
  explicit ProgramEmitter(func::FuncOp graph)
      : graph(graph), symbols(symbolCount(graph)), result{ModuleOp::create(graph.getLoc())},
        buffers(result.program.constants) {}

  FailureOr<EmittedProgram> run();

private:
  void assignSlots(Kernel &kernel);
  void shareAcrossLengths();
  ArrayRef<Step> stepsFor(Kernel &kernel);
  Instance instanceOf(const Kernel &kernel, const Step &step) const;
  LogicalResult pack();
  uint32_t entryFor(const Grid &grid);

  func::FuncOp graph;
  unsigned symbols;
  std::vector<Kernel> kernels;
  llvm::StringMap<std::vector<Step>> steps;
  /// For each launch.
  std::vector<std::vector<Grid>> grids;
  llvm::StringMap<uint32_t> entries;
  llvm::StringMap<unsigned> usesOfName;
  EmittedProgram result;
  BufferTable buffers;
};

void ProgramEmitter::assignSlots(Kernel &kernel) {
  for (const BufferRef &buffer : buffers.buffersOf(kernel.op, kernel.scheduled.body)) {
    auto same = llvm::find_if(kernel.buffers, [&](const BufferRef &other) {
      return buffer.kind == BufferRef::Kind::Input && other.kind == buffer.kind &&
             other.position == buffer.position;
    });
    kernel.slots.push_back(same - kernel.buffers.begin());
    if (same == kernel.buffers.end())
      kernel.buffers.push_back(buffer);
  }
}

/// The updates of an optimizer differ only in length, which then becomes a parameter. The code
/// still knows which vectors divide all the lengths.
void ProgramEmitter::shareAcrossLengths() {
  Size length = Size::symbol(symbols);
  auto isMap = [](Kernel &kernel) { return kernel.scheduled.schedule.kind == ScheduleKind::Map; };
  auto extent = [](Kernel *kernel) -> Size & { return kernel->scheduled.body.extents.front(); };
  for (const auto &family : familiesByLength(llvm::make_filter_range(kernels, isMap))) {
    int64_t factor = kVectorBytes;
    for (Kernel *kernel : family)
      while (!extent(kernel).exactDiv(factor))
        factor /= 2;
    for (Kernel *kernel : family)
      kernel->length = *std::exchange(extent(kernel), length * factor).exactDiv(factor);
  }
}

ArrayRef<Step> ProgramEmitter::stepsFor(Kernel &kernel) {
  std::vector<Step> &known = steps[kernel.keyWith(kernel.scheduled)];
  if (!known.empty())
    return known;
  ScheduleKind kind = kernel.scheduled.schedule.kind;
  std::string name =
      ("kernel" + Twine(kernel.op.getId()) + "_" + stringifyScheduleKind(kind)).str();
  auto indexType = IntegerType::get(graph.getContext(), kernel.hasNarrowIndices ? 32 : 64);
  for (StepEmitter emit : stepsOf(kind)) {
    Step &step = known.emplace_back(Step{name});
    Emitter emitter(step, indexType, kernel.scheduled, kernel.slots);
    step.blocks = emit(emitter);
    name += "_combine";
  }
  return known;
}

Instance ProgramEmitter::instanceOf(const Kernel &kernel, const Step &step) const {
  auto bound = [&](const Size &size) {
    return size.substitute(
        [&](unsigned number) { return number < symbols ? Size::symbol(number) : kernel.length; });
  };
  return {&step, kernel.buffers, llvm::map_to_vector<4>(step.sizes, bound), bound(step.blocks)};
}

/// Leaves the grids of each kernel counted within their launch.
LogicalResult ProgramEmitter::pack() {
  for (Kernel &kernel : kernels) {
    grids.resize(std::max<size_t>(grids.size(), lastLaunchOf(kernel.op) + 1));
    auto &numbers = result.gridsOfKernels.emplace_back();
    for (auto [number, step] : llvm::enumerate(stepsFor(kernel))) {
      std::vector<Grid> &launch = grids[kernel.op.getLaunchAttr().getInt() + number];
      Instance instance = instanceOf(kernel, step);
      if ((launch.empty() || !launch.back().add(instance)) && !launch.emplace_back().add(instance))
        return gk::emitUnsupported(kernel.op.getLoc())
               << "kernel " << kernel.op.getId()
               << " has more tensors and run-time sizes than a launch takes";
      numbers.push_back(std::ssize(launch) - 1);
    }
  }
  return success();
}

uint32_t ProgramEmitter::entryFor(const Grid &grid) {
  std::vector<Function> &functions = result.program.functions;
  auto [entry, isNew] = entries.try_emplace(grid.key(), functions.size());
  if (!isNew)
    return entry->second;
  Function &function = functions.emplace_back(Function{grid.name()});
  if (unsigned uses = ++usesOfName[function.name]; uses > 1)
    function.name += "_v" + std::to_string(uses);
  function.threads = gpu::kBlockThreads;
  grid.emitEntry(*result.code, function.name);
  return entry->second;
}

FailureOr<EmittedProgram> ProgramEmitter::run() {
  for (KernelOp op : graph.getOps<KernelOp>()) {
    FailureOr<ScheduledBody> scheduled = scheduleOf(op, gk::cpu::kLanes);
    if (failed(scheduled))
      return failure();
    bool isNarrow = fitsNarrowIndices(*scheduled);
    assignSlots(kernels.emplace_back(Kernel{op, std::move(*scheduled), isNarrow}));
  }
  shareAcrossLengths();
  if (failed(pack()))
    return failure();

  SmallVector<int64_t> firstGrids{0};
  for (ArrayRef<Grid> launch : grids) {
    std::vector<Call> &calls = result.program.launches.emplace_back().calls;
    for (const Grid &grid : launch)
      calls.push_back(grid.call(entryFor(grid)));
    firstGrids.push_back(firstGrids.back() + std::ssize(launch));
  }
  for (auto [kernel, numbers] : llvm::zip(kernels, result.gridsOfKernels))
    for (auto [step, number] : llvm::enumerate(numbers))
      number += firstGrids[kernel.op.getLaunchAttr().getInt() + step];
  result.program.workspaceBytes =
      toSizeExpr(graph->getAttrOfType<SizeAttr>(kWorkspaceAttr).getValue());
  return std::move(result);
}

} // namespace

FailureOr<EmittedProgram> emitProgram(func::FuncOp graph) { return ProgramEmitter(graph).run(); }

} // namespace opweld::codegen::cuda

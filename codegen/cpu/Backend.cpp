#include "codegen/cpu/Backend.h"

#include "codegen/common/Buffers.h"
#include "codegen/common/Fingerprint.h"
#include "codegen/cpu/Schedules.h"
#include "codegen/cpu/Tuning.h"
#include "ir/Graph.h"
#include "ir/kernel/CpuOrder.h"
#include "ir/kernel/RowGroups.h"
#include "ir/kernel/Traffic.h"

#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

using Loops = Size (*)(Emitter &);

/// The main step, and the combining step if there is one.
SmallVector<Loops, 2> stepsOf(ScheduleKind kind) {
  switch (kind) {
  case ScheduleKind::Map:
    return {emitMapLoops};
  case ScheduleKind::Transpose:
    return {emitTransposeLoops};
  case ScheduleKind::Row:
    return {emitRowLoops};
  case ScheduleKind::Split:
    return {emitSplitLoops, emitSplitCombiningStep};
  case ScheduleKind::Strip:
    return {emitStripLoops};
  case ScheduleKind::Column:
    return {emitColumnLoops, emitColumnCombiningStep};
  case ScheduleKind::RowColumn:
    return {emitRowColumnLoops, emitColumnCombiningStep};
  case ScheduleKind::Contraction:
    return {emitContractionLoops};
  case ScheduleKind::Scan:
    return {emitScanLoops};
  case ScheduleKind::Segment:
    return {emitSegmentLoops};
  case ScheduleKind::Scatter:
    return {emitScatterLoops};
  case ScheduleKind::TopK:
    return {emitTopKLoops};
  }
  llvm_unreachable("unknown schedule");
}

/// A function for one step of a kernel. Where it is not `chosen` at run time, it has no tasks.
struct Variant {
  Loops loops;
  const char *suffix;
  unsigned step = 0;
  Size chosen = 1;
};

SmallVector<Variant> variantsOf(const ScheduledBody &kernel) {
  SmallVector<Loops, 2> steps = stepsOf(kernel.schedule.kind);
  auto groups = gk::cpu::RowGroups::of(kernel.body, kernel.schedule);
  Size isGrouped = groups ? groups->applies : 0;
  SmallVector<Variant> variants;
  if (isGrouped != 1)
    variants.push_back({steps.front(), "", 0, 1 - isGrouped});
  if (isGrouped != 0)
    variants.push_back({emitGroupLoops, "_grouped", 0, isGrouped});
  if (steps.size() > 1)
    variants.push_back({steps.back(), "_combine", 1});
  return variants;
}

struct Kernel {
  KernelOp op;
  ScheduledBody scheduled;
  CodeOptions options;
  /// What the symbols after the graph's stand for: whether to stream, and a flat kernel's length.
  Shape symbols;
  /// For each step.
  Shape work;

  std::string keyWith(const ScheduledBody &code) const {
    std::string key = fingerprintOf(code) + '|' + options.streams.str();
    for (bool flag : options.isInPlace)
      key += flag ? 'y' : 'n';
    return key + (options.isLarge ? 'y' : 'n') + (options.prefetches ? 'y' : 'n');
  }
};

struct Step {
  uint32_t function = 0;
  /// 1 for a combining step.
  unsigned number = 0;
  Size tasks;
  Size scratchBytes;
  Shape parameters;
};

class ProgramEmitter {
public:
  ProgramEmitter(func::FuncOp graph, const Architecture &architecture)
      : graph(graph), architecture(architecture), symbols(symbolCount(graph)),
        result{ModuleOp::create(graph.getLoc())}, buffers(result.program.constants) {}

  FailureOr<EmittedProgram> run();

private:
  void chooseOptions();
  void shareAcrossLengths();
  SmallVector<Step, 2> emitSteps(const Kernel &kernel);
  void addCalls(Kernel &kernel, ArrayRef<Step> steps);

  func::FuncOp graph;
  const Architecture &architecture;
  unsigned symbols;
  std::vector<Kernel> kernels;
  EmittedProgram result;
  BufferTable buffers;
};

Size bytesOf(const Body &body) {
  Traffic traffic(body);
  return traffic.read + traffic.written;
}

Shape workOf(const ScheduledBody &kernel) {
  const auto &[body, schedule] = kernel;
  Size points = body.extentOf(setOf(schedule.outer) | setOf(schedule.middle) |
                              setOf(schedule.inner) | setOf(schedule.depth));
  double perPoint = estimateInstructions(body, schedule, gk::cpu::kLanes) /
                    static_cast<double>(std::max<int64_t>(1, points.estimate()));
  // In sixteenths, as a point of a contraction takes much less than one instruction.
  Size arithmetic = floorDiv(points * std::llround(16 * perPoint * kBytesPerInstruction), 16);
  return {max(bytesOf(body), arithmetic), gk::cpu::Partials(body, schedule).bytes};
}

/// Whether data stays in cache depends on all the kernels of a launch together. Each call spells
/// that sum out, so once it is long, further run-time sizes count only for their own kernel.
void ProgramEmitter::chooseOptions() {
  constexpr size_t kLongestSum = 64;
  DenseMap<int64_t, Size> launchBytes;
  Shape uncounted;
  CoreTuning core = CoreTuning::of(architecture.tuning, architecture.hasAvx512());
  for (Kernel &kernel : kernels) {
    Size &total = launchBytes[kernel.op.getLaunchAttr().getInt()];
    Size own = bytesOf(kernel.scheduled.body);
    bool fits = own.isConstant() || toSizeExpr(total + own).steps.size() <= kLongestSum;
    total += fits ? own : 0;
    uncounted.push_back(fits ? 0 : own);
  }
  for (auto [kernel, own] : llvm::zip(kernels, uncounted)) {
    Size bytes = launchBytes[kernel.op.getLaunchAttr().getInt()] + own;
    Size streams = min(floorDiv(bytes, kStreamingBytes), 1);
    kernel.symbols.push_back(streams);
    kernel.options.streams = streams.isConstant() ? streams : Size::symbol(symbols);
    auto mayReach = [&](int64_t bound) { return !bytes.isConstant() || bytes.constant() >= bound; };
    // Going down several rows at once is no plain run.
    bool sweeps =
        kernel.scheduled.schedule.kind == ScheduleKind::Column && architecture.hasAvx512();
    kernel.options.isLarge = mayReach(kLargeBytes);
    kernel.options.prefetches = mayReach(sweeps ? kLargeBytes : core.prefetchingBytes);
    kernel.options.core = core;
    kernel.options.hasAvx512 = architecture.hasAvx512();
    kernel.options.convertsBFloat =
        llvm::is_contained(architecture.features, Architecture::kBFloatFeature) &&
        llvm::any_of(kernel.scheduled.body.nodes,
                     [](const Node &node) { return node.type.isBF16(); });
    for (unsigned number = 0; number < kernel.op.getNumResults(); ++number)
      kernel.options.isInPlace.push_back(storesInPlace(kernel.op, kernel.scheduled.body, number));
  }
}

/// The updates of an optimizer differ only in length, which then becomes a parameter.
void ProgramEmitter::shareAcrossLengths() {
  Size length = Size::symbol(symbols + 1);
  for (const auto &family : familiesByLength(kernels))
    for (Kernel *kernel : family)
      kernel->symbols.push_back(std::exchange(kernel->scheduled.body.extents.front(), length));
}

SmallVector<Step, 2> ProgramEmitter::emitSteps(const Kernel &kernel) {
  ImplicitLocOpBuilder b =
      ImplicitLocOpBuilder::atBlockEnd(UnknownLoc::get(graph.getContext()), result.code->getBody());
  Type pointer = LLVM::LLVMPointerType::get(b.getContext());
  auto type =
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(b.getContext()),
                                  {pointer, pointer, b.getI64Type(), b.getI64Type(), pointer});
  ScheduleKind kind = kernel.scheduled.schedule.kind;
  std::string name =
      ("kernel" + Twine(KernelOp(kernel.op).getId()) + "_" + stringifyScheduleKind(kind)).str();
  SmallVector<Step, 2> steps;
  for (const Variant &variant : variantsOf(kernel.scheduled)) {
    Emitter emitter(LLVM::LLVMFuncOp::create(b, name + variant.suffix, type), kernel.scheduled,
                    kernel.options);
    Size tasks = variant.loops(emitter) * variant.chosen;
    emitter.finish();
    steps.push_back({static_cast<uint32_t>(result.program.functions.size()), variant.step, tasks,
                     emitter.scratchBytes(), emitter.parameters()});
    result.program.functions.push_back({name + variant.suffix});
  }
  return steps;
}

void ProgramEmitter::addCalls(Kernel &kernel, ArrayRef<Step> steps) {
  auto bound = [&](const Size &size) {
    return toSizeExpr(size.substitute([&](unsigned number) {
      return number < symbols ? Size::symbol(number) : kernel.symbols[number - symbols];
    }));
  };
  std::vector<Launch> &launches = result.program.launches;
  launches.resize(std::max<size_t>(launches.size(), lastLaunchOf(kernel.op) + 1));
  for (const Step &step : steps) {
    Call call{step.function, buffers.buffersOf(kernel.op, kernel.scheduled.body)};
    for (const Size &parameter : step.parameters)
      call.parameters.push_back(bound(parameter));
    call.tasks = bound(step.tasks);
    call.work = toSizeExpr(kernel.work[step.number]);
    call.scratchBytes = bound(step.scratchBytes);
    launches[kernel.op.getLaunchAttr().getInt() + step.number].calls.push_back(std::move(call));
  }
}

FailureOr<EmittedProgram> ProgramEmitter::run() {
  for (KernelOp op : graph.getOps<KernelOp>()) {
    FailureOr<ScheduledBody> scheduled = scheduleOf(op, gk::cpu::kLanes);
    if (failed(scheduled))
      return failure();
    Shape work = workOf(*scheduled);
    kernels.push_back({op, std::move(*scheduled), {}, {}, std::move(work)});
  }
  chooseOptions();
  shareAcrossLengths();

  llvm::StringMap<SmallVector<Step, 2>> emitted;
  for (Kernel &kernel : kernels) {
    SmallVector<Step, 2> &steps = emitted[kernel.keyWith(kernel.scheduled)];
    if (steps.empty())
      steps = emitSteps(kernel);
    addCalls(kernel, steps);
  }
  result.program.arch = architecture.name;
  result.program.features = architecture.features;
  if (llvm::none_of(kernels, [](const Kernel &kernel) { return kernel.options.convertsBFloat; }))
    llvm::erase(result.program.features, Architecture::kBFloatFeature);
  result.program.workspaceBytes =
      toSizeExpr(graph->getAttrOfType<SizeAttr>(kWorkspaceAttr).getValue());
  return std::move(result);
}

} // namespace

FailureOr<EmittedProgram> emitProgram(func::FuncOp graph, const Architecture &architecture) {
  return ProgramEmitter(graph, architecture).run();
}

} // namespace opweld::codegen::cpu

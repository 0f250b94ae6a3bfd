#include "compiler/explain/Explain.h"

#include "codegen/common/LlvmIr.h"
#include "codegen/cuda/Backend.h"
#include "codegen/cuda/Scheduler.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/driver/Signature.h"
#include "compiler/explain/Nodes.h"
#include "expanders/Symbols.h"
#include "ir/Parameters.h"
#include "ir/Updates.h"
#include "ir/kernel/Traffic.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
namespace {

/// Whether ops only pick elements of `value`, as from an embedding table, or ignore it.
bool isOnlyGathered(Value value) {
  return llvm::all_of(value.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    return isView(user) ? isOnlyGathered(user->getResult(0))
                        : isa<GatherOp>(user) && use.getOperandNumber() == 0;
  });
}

/// Of a weight in panels, the columns that fill up the last one do not count.
Size unpaddedBytes(Value argument) {
  for (Operation *user : argument.getUsers())
    if (isa<UnpackOp>(user))
      return byteCount(user->getResult(0));
  return byteCount(argument);
}

/// Each input and output once, and each updated input twice, unless only parts of it are updated.
Size minimumBytes(func::FuncOp graph) {
  Size bytes;
  DenseSet<Value> inPlace = versionsOfInputs(graph);
  for (Value argument : graph.getArguments())
    if (!isParameter(argument) || !isOnlyGathered(argument))
      bytes += unpaddedBytes(argument);
  for (Value version : inPlace) {
    Value earlier = earlierVersion(version);
    Operation &yield = version.getDefiningOp<KernelOp>().getBody()->back();
    bytes += byteCount(yield.getOperand(0).getDefiningOp<UpdateOp>().getValues());
    bytes = bytes - (isa<BlockArgument>(earlier) ? byteCount(earlier) : 0);
  }
  for (auto [value, buffer] : llvm::zip(returnOf(graph).getOperands(), resultBuffers(graph)))
    if (buffer && buffer.getKind() != BufferKind::Workspace &&
        !inPlace.contains(stripReshapes(value)))
      bytes += byteCount(value);
  return bytes;
}

/// Holds the inputs and outputs to the limit that a call with these run-time sizes would meet.
LogicalResult checkTensorSizes(func::FuncOp graph, ArrayRef<int64_t> symbols) {
  SmallVector<Value> tensors(graph.getArguments());
  llvm::append_range(tensors, returnOf(graph).getOperands());
  for (Value tensor : tensors) {
    Shape shape = shapeOf(tensor);
    for (Size &size : shape)
      size = size.estimate(symbols);
    if (!llvm::is_contained(shape, 0) && !expanders::hasSensibleSize(shape, elementOf(tensor)))
      return emitError(UnknownLoc::get(graph.getContext()))
             << "a tensor of shape " << toString(shape) << " " << kTensorTooLarge;
  }
  return success();
}

/// Each op of the description once, however many primitives it became.
std::vector<std::string> opNames(KernelOp kernel, const ShownOps &shown) {
  llvm::SmallDenseSet<Location> seen;
  std::vector<std::string> names;
  for (Operation &op : *kernel.getBody())
    if (auto entry = shown.entryOf(&op);
        entry && (!entry->origin || seen.insert(op.getLoc()).second))
      names.push_back(entry->name.str());
  return names;
}

/// That of its first product, or else its first reduction, or else its last op.
std::string placeOf(KernelOp kernel) {
  StringRef place;
  int best = 0;
  for (Operation &op : *kernel.getBody()) {
    std::optional<Origin> origin = Origin::of(op.getLoc());
    int weight = isa<DotOp>(op) ? 2 : isa<ReduceOp>(op) ? 1 : 0;
    // A position in a description's list of ops says nothing about layers.
    if (isComputation(&op) && origin && !origin->place.starts_with("op_desc[") &&
        (weight > best || best == 0)) {
      place = origin->place;
      best = weight;
    }
  }
  return place.str();
}

Size multiplyAddsOf(const Kernel &kernel) {
  Size count;
  for (const gk::Stage &stage : kernel.stages)
    if (stage.body.kind() == BodyKind::Contraction) {
      Type element = stage.body.nodes[stage.body.reductions().front()].type;
      count += product(stage.body.extents) * (byteWidth(element) == 8 ? 2 : 1);
    }
  return count;
}

/// For several stages, those around them: the batches, and the rows of each.
std::vector<std::string> loopsOf(const Kernel &kernel) {
  if (kernel.stages.size() > 1) {
    std::vector<std::string> loops{kernel.rows.rowsPerBatch.str()};
    if (kernel.rows.batches != 1)
      loops.insert(loops.begin(), kernel.rows.batches.str());
    return loops;
  }
  const auto &[scheduler, body, schedule, results] = kernel.stages.front();
  std::vector<std::string> loops;
  for (const AxisList *axes : {&schedule.outer, &schedule.middle, &schedule.inner, &schedule.depth})
    if (!axes->empty() || (axes == &schedule.depth && loops.empty()))
      loops.push_back(body.extentOf(*axes).str());
  return loops;
}

KernelReport describe(const Kernel &kernel, const Size &partials, ArrayRef<int64_t> symbols) {
  KernelReport report{kernel.op.getSchedule().str()};
  report.loops = loopsOf(kernel);
  report.launch = kernel.firstLaunch();
  report.combiningLaunch = kernel.lastLaunch();
  report.hasCombiningStep = kernel.hasCombiningStep();
  Traffic traffic(kernel.stages, kernel.stored);
  report.bytesRead = (traffic.read + partials).estimate(symbols);
  report.bytesWritten = (traffic.written + partials).estimate(symbols);
  report.place = placeOf(kernel.op);
  report.multiplyAdds = multiplyAddsOf(kernel).estimate(symbols);
  return report;
}

/// On the GPU a launch is a grid, and kernels whose arguments do not fit one take several. The
/// forms that are for other sizes have no blocks, and are not launched.
void countGrids(const codegen::cuda::EmittedProgram &emitted, Report &report) {
  std::vector<bool> hasBegun(report.kernels.size());
  report.launches = 0;
  for (ArrayRef<codegen::cuda::GridPart> grid : emitted.partsOfGrids) {
    bool isLaunched = false;
    for (const codegen::cuda::GridPart &part : grid) {
      KernelReport &kernel = report.kernels[part.kernel];
      bool hasBlocks = part.blocks.estimate(report.assumedSymbols) > 0;
      if (!hasBegun[part.kernel])
        kernel.launch = kernel.combiningLaunch = report.launches;
      else if (hasBlocks)
        kernel.combiningLaunch = report.launches;
      hasBegun[part.kernel] = hasBegun[part.kernel] || hasBlocks;
      isLaunched |= hasBlocks;
    }
    report.launches += isLaunched;
  }
}

} // namespace

Result<Report> explain(const Source &source, const CompileOptions &options,
                       std::span<const int64_t> symbols,
                       std::optional<Result<count::Workload>> *workload) {
  Pipeline pipeline(source, options);
  if (Status status = pipeline.run(Stage::Fused); !status)
    return status.error();
  func::FuncOp graph = pipeline.graph();

  Report report{signatureOf(graph).name};
  for (unsigned number = 0, count = symbolCount(graph); number < count; ++number)
    report.assumedSymbols.push_back(number < symbols.size() ? symbols[number]
                                                            : Size::kTypicalSymbol);
  if (!symbols.empty() && failed(checkTensorSizes(graph, report.assumedSymbols)))
    return pipeline.firstError();
  DenseMap<int64_t, size_t> positions;
  Size moved;
  ShownOps shown(graph);
  const Kernels &kernels = pipeline.kernels();
  for (const Kernel &kernel : kernels.all()) {
    positions[kernel.op.getIdAttr().getInt()] = report.kernels.size();
    report.kernels.push_back(describe(kernel, kernels.partialBytes(kernel), report.assumedSymbols));
    report.kernels.back().ops = opNames(kernel.op, shown);
    if (const gk::Stage &stage = kernel.stages.front(); options.target != TargetKind::Cpu)
      report.kernels.back().bytesRead += codegen::cuda::schedulerOf(stage)
                                             .bytesReadAgain(stage.body, stage.schedule)
                                             .estimate(report.assumedSymbols);
    moved += Size(report.kernels.back().bytesRead) + report.kernels.back().bytesWritten;
    report.launches = std::max(report.launches, kernel.lastLaunch() + 1);
  }
  for (auto [position, kernel] : llvm::enumerate(graph.getOps<KernelOp>()))
    if (ArrayAttr cuts = kernel.getCutsAttr())
      for (auto cut : cuts.getAsRange<CutAttr>()) {
        size_t other = positions.lookup(cut.getKernel());
        report.kernels[std::max(position, other)].cuts.push_back(
            {std::min(position, other), cut.getReason().str()});
      }
  if (options.target != TargetKind::Cpu) {
    codegen::loadCodeDialects(*graph.getContext());
    FailureOr<codegen::cuda::EmittedProgram> emitted = codegen::cuda::emitProgram(kernels);
    if (failed(emitted))
      return pipeline.firstError();
    countGrids(*emitted, report);
    if (workload)
      *workload = count::makeWorkload(source, pipeline, std::move(*emitted), report.assumedSymbols,
                                      symbols.size() >= report.assumedSymbols.size());
  }
  report.nodes = nodesOf(graph, shown);
  report.bytesMoved = moved.constant();
  report.bytesMinimum = minimumBytes(graph).estimate(report.assumedSymbols);
  report.workspaceBytes =
      graph->getAttrOfType<SizeAttr>(kWorkspaceAttr).getValue().estimate(report.assumedSymbols);
  // Sizes saturate. Typical values that nobody asked for are no reason to refuse a graph.
  if (!symbols.empty() && std::max({report.bytesMoved, report.bytesMinimum,
                                    report.workspaceBytes}) == std::numeric_limits<int64_t>::max())
    return Error{source.name +
                 ": with these run-time sizes, a count of bytes does not fit in 64 bits"};
  return report;
}

} // namespace opweld

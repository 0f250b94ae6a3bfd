#include "codegen/cuda/Backend.h"

#include "codegen/common/Buffers.h"
#include "codegen/common/SharedCode.h"
#include "codegen/cuda/Chunks.h"
#include "codegen/cuda/Grid.h"
#include "codegen/cuda/Scheduler.h"
#include "codegen/cuda/Tuning.h"
#include "ir/Graph.h"
#include "ir/Unsupported.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// A kernel on its way to code.
struct Unit {
  const Kernel *planned;
  /// A copy, whose length may become a parameter.
  Stage stage;
  bool hasNarrowIndices = false;
  std::vector<BufferRef> buffers;
  BufferSlots slots;
  /// What the symbol after the graph's last stands for, where the code serves several lengths.
  Size length;

  std::string keyWith(const Stage &code) const {
    std::string key = toString(code) + (hasNarrowIndices ? "|32" : "|64");
    for (unsigned slot : slots)
      key += ',' + std::to_string(slot);
    return key;
  }
};

class ProgramEmitter {
public:
  explicit ProgramEmitter(const Kernels &planned)
      : planned(planned), graph(planned.graph()), symbols(symbolCount(graph)),
        result{ModuleOp::create(graph.getLoc())}, buffers(result.program.constants) {}

  FailureOr<EmittedProgram> run();

private:
  void assignSlots(Unit &kernel);
  void shareAcrossLengths();
  ArrayRef<Step> stepsFor(Unit &kernel);
  Instance instanceOf(const Unit &kernel, const Step &step) const;
  LogicalResult fillGrids();
  uint32_t entryFor(const Grid &grid);

  const Kernels &planned;
  func::FuncOp graph;
  unsigned symbols;
  std::vector<Unit> kernels;
  llvm::StringMap<std::vector<Step>> steps;
  /// For each launch.
  std::vector<std::vector<Grid>> grids;
  llvm::StringMap<uint32_t> entries;
  llvm::StringMap<unsigned> usesOfName;
  EmittedProgram result;
  BufferTable buffers;
};

void ProgramEmitter::assignSlots(Unit &kernel) {
  for (const BufferRef &buffer : buffers.buffersOf(*kernel.planned)) {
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
  auto isMap = [](Unit &kernel) { return kernel.stage.body.reductions().empty(); };
  auto extent = [](Unit *kernel) -> Size & { return kernel->stage.body.extents.front(); };
  for (const auto &family : familiesByLength(llvm::make_filter_range(kernels, isMap))) {
    int64_t factor = kVectorBytes;
    for (Unit *kernel : family)
      while (!extent(kernel).exactDiv(factor))
        factor /= 2;
    for (Unit *kernel : family)
      kernel->length = *std::exchange(extent(kernel), length * factor).exactDiv(factor);
  }
}

ArrayRef<Step> ProgramEmitter::stepsFor(Unit &kernel) {
  std::vector<Step> &known = steps[kernel.keyWith(kernel.stage)];
  if (!known.empty())
    return known;
  const GpuScheduler &scheduler = schedulerOf(kernel.stage);
  std::string name = ("kernel" + Twine(kernel.planned->op.getId()) + "_" + scheduler.name).str();
  auto indexType = IntegerType::get(graph.getContext(), kernel.hasNarrowIndices ? 32 : 64);
  known.push_back({name});
  if (kernel.planned->hasCombiningStep())
    known.push_back({name + "_combine"});
  for (Step &step : known) {
    Emitter emitter(step, indexType, kernel.stage, kernel.slots);
    step.blocks = &step == &known.front() ? scheduler.emit(emitter) : emitCombiningStep(emitter);
  }
  return known;
}

Instance ProgramEmitter::instanceOf(const Unit &kernel, const Step &step) const {
  auto bound = [&](const Size &size) {
    return size.substitute(
        [&](unsigned number) { return number < symbols ? Size::symbol(number) : kernel.length; });
  };
  return {&step, kernel.buffers, llvm::map_to_vector<4>(step.sizes, bound), bound(step.blocks)};
}

/// Leaves the grids of each kernel counted within their launch.
LogicalResult ProgramEmitter::fillGrids() {
  for (Unit &kernel : kernels) {
    grids.resize(std::max<size_t>(grids.size(), kernel.planned->lastLaunch() + 1));
    auto &numbers = result.gridsOfKernels.emplace_back();
    for (auto [number, step] : llvm::enumerate(stepsFor(kernel))) {
      std::vector<Grid> &launch = grids[kernel.planned->firstLaunch() + number];
      Instance instance = instanceOf(kernel, step);
      if ((launch.empty() || !launch.back().add(instance)) && !launch.emplace_back().add(instance))
        return gk::emitUnsupported(kernel.planned->op.getLoc())
               << "kernel " << kernel.planned->op.getId()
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
  function.threads = kBlockThreads;
  grid.emitEntry(*result.code, function.name);
  return entry->second;
}

FailureOr<EmittedProgram> ProgramEmitter::run() {
  for (const Kernel &kernel : planned.all()) {
    const Stage &stage = llvm::getSingleElement(kernel.stages);
    assignSlots(kernels.emplace_back(Unit{&kernel, stage, fitsNarrowIndices(stage)}));
  }
  shareAcrossLengths();
  if (failed(fillGrids()))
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
      number += firstGrids[kernel.planned->firstLaunch() + step];
  addChecks(planned, result.program.launches);
  result.program.workspaceBytes =
      toSizeExpr(graph->getAttrOfType<SizeAttr>(kWorkspaceAttr).getValue());
  return std::move(result);
}

} // namespace

FailureOr<EmittedProgram> emitProgram(const Kernels &planned) {
  return ProgramEmitter(planned).run();
}

} // namespace opweld::codegen::cuda

#include "codegen/cuda/Backend.h"

#include "codegen/common/Buffers.h"
#include "codegen/common/SharedCode.h"
#include "codegen/cuda/Emitter.h"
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
  /// A copy, whose length and constants may become arguments.
  Stage stage;
  bool hasNarrowIndices = false;
  std::vector<BufferRef> buffers;
  BufferSlots slots;
  /// What the symbol after the graph's last stands for, where the code serves several lengths.
  Size length;
  MutableArrayRef<Step> steps;

  std::string keyWith(const Stage &code) const {
    std::string key = toString(code) + (hasNarrowIndices ? "|32" : "|64");
    for (unsigned slot : slots)
      key += ',' + std::to_string(slot);
    return key;
  }
};

/// The grids that may run at the same time. A planned launch takes one round for each step that one
/// of its kernels has in it.
using Round = std::vector<Grid>;

/// The planned launch and the round of a step. Only the first is in a kernel's first launch, if it
/// has two.
std::pair<int64_t, size_t> placeOf(const Kernel &kernel, size_t step) {
  if (step == 0)
    return {kernel.firstLaunch(), 0};
  return {kernel.lastLaunch(), step - kernel.hasCombiningStep()};
}

class ProgramEmitter {
public:
  explicit ProgramEmitter(const Kernels &planned)
      : planned(planned), graph(planned.graph()), symbols(symbolCount(graph)),
        result{ModuleOp::create(graph.getLoc())}, buffers(result.program.constants) {}

  FailureOr<EmittedProgram> run();

private:
  void assignSlots(Unit &kernel);
  void shareAcrossLengths();
  MutableArrayRef<Step> stepsFor(Unit &kernel);
  Instance instanceOf(const Unit &kernel, const Step &step) const;
  LogicalResult fillGrids();
  uint32_t entryFor(const Grid &grid);
  std::vector<std::vector<Step *>> lastUses() const;

  const Kernels &planned;
  func::FuncOp graph;
  unsigned symbols;
  std::vector<Unit> kernels;
  llvm::StringMap<std::vector<Step>> steps;
  /// For each planned launch.
  std::vector<std::vector<Round>> rounds;
  llvm::StringMap<uint32_t> entries;
  llvm::StringMap<unsigned> usesOfName;
  EmittedProgram result;
  BufferTable buffers;
  ConstantTables constants;
};

void ProgramEmitter::assignSlots(Unit &kernel) {
  kernel.slots.clear();
  kernel.buffers.clear();
  for (const BufferRef &buffer : buffers.buffersOf(*kernel.planned, kernel.stage.body)) {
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

MutableArrayRef<Step> ProgramEmitter::stepsFor(Unit &kernel) {
  std::vector<Step> &known = steps[kernel.keyWith(kernel.stage)];
  if (!known.empty())
    return known;
  const GpuScheduler &scheduler = schedulerOf(kernel.stage);
  std::string name = ("kernel" + Twine(kernel.planned->op.getId()) + "_" + scheduler.name).str();
  auto add = [&](std::string stepName, llvm::function_ref<Size(Emitter &)> emit, bool isNarrow) {
    Step &step = known.emplace_back(Step{std::move(stepName)});
    auto indexType =
        IntegerType::get(graph.getContext(), isNarrow || kernel.hasNarrowIndices ? 32 : 64);
    Emitter emitter(step, indexType, kernel.stage, kernel.slots);
    step.blocks = emit(emitter);
  };
  add(name, [&](Emitter &emitter) { return scheduler.emit(emitter); }, false);
  for (const LaterStep &later : scheduler.laterSteps(kernel.stage.body, kernel.stage.schedule))
    add(name + "_" + later.name, later.emit, later.hasNarrowIndices);
  return known;
}

Instance ProgramEmitter::instanceOf(const Unit &kernel, const Step &step) const {
  auto bound = [&](const Size &size) {
    return size.substitute(
        [&](unsigned number) { return number < symbols ? Size::symbol(number) : kernel.length; });
  };
  return {&step, kernel.buffers, llvm::map_to_vector<4>(step.sizes, bound), bound(step.blocks),
          bound(step.spareBytes * min(step.blocks, 1))};
}

/// Kernels with the same code fill a grid together, as each entry has its own copy of that code.
LogicalResult ProgramEmitter::fillGrids() {
  DenseMap<std::pair<int64_t, const Step *>, size_t> firstOfKind;
  std::vector<std::pair<size_t, size_t>> order;
  for (auto [number, kernel] : llvm::enumerate(kernels)) {
    kernel.steps = stepsFor(kernel);
    std::pair kind(kernel.planned->firstLaunch(), kernel.steps.data());
    order.emplace_back(firstOfKind.try_emplace(kind, number).first->second, number);
  }
  llvm::sort(order);
  for (size_t position : llvm::make_second_range(order)) {
    const Unit &kernel = kernels[position];
    rounds.resize(std::max<size_t>(rounds.size(), kernel.planned->lastLaunch() + 1));
    for (auto [number, step] : llvm::enumerate(kernel.steps)) {
      auto [launch, round] = placeOf(*kernel.planned, number);
      rounds[launch].resize(std::max(rounds[launch].size(), round + 1));
      Round &grids = rounds[launch][round];
      Instance instance = instanceOf(kernel, step);
      instance.kernel = position;
      if ((grids.empty() || !grids.back().add(instance)) && !grids.emplace_back().add(instance))
        return gk::emitUnsupported(kernel.planned->op.getLoc())
               << "kernel " << kernel.planned->op.getId()
               << " has more tensors and run-time sizes than a launch takes";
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

/// For each planned launch, the steps that no later one has.
std::vector<std::vector<Step *>> ProgramEmitter::lastUses() const {
  DenseMap<Step *, int64_t> lastLaunch;
  for (const Unit &kernel : kernels)
    for (Step &step : kernel.steps)
      lastLaunch[&step] = std::max(lastLaunch.lookup(&step), kernel.planned->lastLaunch());
  std::vector<std::vector<Step *>> all(rounds.size());
  for (auto [step, launch] : lastLaunch)
    all[launch].push_back(step);
  return all;
}

FailureOr<EmittedProgram> ProgramEmitter::run() {
  for (const Kernel &kernel : planned.all()) {
    const Stage &stage = llvm::getSingleElement(kernel.stages);
    assignSlots(kernels.emplace_back(Unit{&kernel, stage, fitsNarrowIndices(stage)}));
  }
  constants.share(kernels, flatAxis);
  for (Unit &kernel : kernels)
    if (kernel.stage.body.inputs.size() > kernel.planned->inputs.size())
      assignSlots(kernel);
  shareAcrossLengths();
  if (failed(fillGrids()))
    return failure();

  std::vector<Launch> checked(rounds.size());
  addChecks(planned, checked);
  for (auto [launch, end, spent] : llvm::zip(rounds, checked, lastUses())) {
    launch.resize(std::max<size_t>(launch.size(), 1));
    for (const Round &grids : launch) {
      std::vector<Call> &calls = result.program.launches.emplace_back().calls;
      for (const Grid &grid : grids) {
        calls.push_back(grid.call(entryFor(grid)));
        result.partsOfGrids.push_back(grid.parts());
      }
    }
    result.program.launches.back().checks = std::move(end.checks);
    // The entries have their copies, and all code twice over would be most of the peak memory.
    for (Step *step : spent)
      step->code.reset();
  }
  result.program.workspaceBytes =
      toSizeExpr(graph->getAttrOfType<SizeAttr>(kWorkspaceAttr).getValue());
  return std::move(result);
}

} // namespace

FailureOr<EmittedProgram> emitProgram(const Kernels &planned) {
  return ProgramEmitter(planned).run();
}

} // namespace opweld::codegen::cuda

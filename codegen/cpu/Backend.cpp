#include "codegen/cpu/Backend.h"

#include "codegen/common/Buffers.h"
#include "codegen/common/SharedCode.h"
#include "codegen/cpu/Scheduler.h"
#include "codegen/cpu/Stages.h"
#include "codegen/cpu/groups/GroupLoops.h"
#include "ir/Updates.h"
#include "ir/kernel/Traffic.h"

#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// A product that moves less is not worth unrolled loops.
constexpr int64_t kSmallWeightBytes = 64 << 10;

/// A kernel on its way to code.
struct Unit {
  const Kernel *planned;
  /// A copy of the only stage, whose sizes and constants may become arguments. Empty if there are
  /// several.
  Stage stage;
  CodeOptions options;
  /// What the symbols after the graph's stand for: whether to stream, the offsets into tensors that
  /// are updated in parts, and a length or a number of rows.
  Shape symbols;
  /// For each step.
  Shape work;
  /// Where there are several stages, a copy of them, whose offsets may become parameters.
  std::optional<Kernel> staged;

  bool isStaged() const { return planned->stages.size() > 1; }
  std::string keyWith(const Stage &code) const {
    std::string key =
        (isStaged() ? toString(*staged) : toString(code)) + '|' + options.streams.str();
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
  ProgramEmitter(const Kernels &planned, const Architecture &architecture)
      : planned(planned), graph(planned.graph()), architecture(architecture),
        symbols(symbolCount(graph)), result{ModuleOp::create(graph.getLoc())},
        buffers(result.program.constants) {}

  EmittedProgram run();

private:
  void chooseOptions();
  void shareAcrossOffsets();
  void shareAcrossLengths();
  SmallVector<Step, 2> emitSteps(const Unit &kernel);
  void addCalls(Unit &kernel, ArrayRef<Step> steps);

  const Kernels &planned;
  func::FuncOp graph;
  const Architecture &architecture;
  unsigned symbols;
  std::vector<Unit> kernels;
  EmittedProgram result;
  BufferTable buffers;
  ConstantTables constants;
};

Size bytesOf(const Kernel &kernel) {
  Traffic traffic(kernel.stages, kernel.stored);
  return traffic.read + traffic.written;
}

Size arithmeticOf(const Stage &stage) {
  const auto &[scheduler, body, schedule, results] = stage;
  Size points = body.extentOf(setOf(schedule.outer) | setOf(schedule.middle) |
                              setOf(schedule.inner) | setOf(schedule.depth));
  double perPoint = schedulerOf(stage).instructions(body, schedule) /
                    static_cast<double>(std::max<int64_t>(1, points.estimate()));
  // In sixteenths, as a point of a contraction takes much less than one instruction.
  return floorDiv(points * std::llround(16 * perPoint * kBytesPerInstruction), 16);
}

bool readsPanels(const Kernel &kernel) {
  return kernel.op.walk([](UnpackOp) { return WalkResult::interrupt(); }).wasInterrupted() &&
         bytesOf(kernel).estimate() >= kSmallWeightBytes;
}

Shape workOf(const Kernel &kernel) {
  Size arithmetic;
  for (const Stage &stage : kernel.stages)
    arithmetic += arithmeticOf(stage);
  const Stage &last = kernel.stages.back();
  return {max(bytesOf(kernel), arithmetic), Partials(last.body, last.schedule).bytes};
}

/// Whether data stays in cache depends on all the kernels of a launch together. Each call spells
/// that sum out, so once it is long, further run-time sizes count only for their own kernel.
void ProgramEmitter::chooseOptions() {
  constexpr size_t kLongestSum = 64;
  DenseMap<int64_t, Size> launchBytes;
  Shape uncounted;
  CoreTuning core = architecture.set->tuningFor(architecture.tuning);
  for (Unit &kernel : kernels) {
    Size &total = launchBytes[kernel.planned->firstLaunch()];
    Size own = bytesOf(*kernel.planned);
    bool fits = own.isConstant() || toSizeExpr(total + own).steps.size() <= kLongestSum;
    total += fits ? own : 0;
    uncounted.push_back(fits ? 0 : own);
  }
  for (auto [kernel, own] : llvm::zip(kernels, uncounted)) {
    Size bytes = launchBytes[kernel.planned->firstLaunch()] + own;
    // What a stage stores, the next may load.
    bool mayStream = architecture.set->fenceStores && !kernel.isStaged();
    Size streams = mayStream ? min(floorDiv(bytes, core.streamingBytes), 1) : 0;
    kernel.symbols.push_back(streams);
    kernel.options.streams = streams.isConstant() ? streams : Size::symbol(symbols);
    auto mayReach = [&](int64_t bound) { return !bytes.isConstant() || bytes.constant() >= bound; };
    // Weights come from memory however small the launch, since a model has many others.
    kernel.options.isLarge = mayReach(kLargeBytes) || readsPanels(*kernel.planned);
    kernel.options.prefetches =
        !kernel.isStaged() && mayReach(schedulerOf(kernel.stage).prefetchingBytes(core));
    kernel.options.core = core;
    kernel.options.set = architecture.set;
    kernel.options.convertsBFloat =
        architecture.convertsBFloat && llvm::any_of(kernel.planned->stages, [](const Stage &stage) {
          return llvm::any_of(stage.body.nodes,
                              [](const Node &node) { return node.type.isBF16(); });
        });
    for (unsigned number = 0; number < kernel.planned->op.getNumResults(); ++number)
      kernel.options.isInPlace.push_back(
          storesInPlace(kernel.planned->op, kernel.stage.body, number));
  }
}

/// Layers whose caches are parts of one tensor differ only in where they read and write it.
void ProgramEmitter::shareAcrossOffsets() {
  DenseMap<Value, int> updates;
  for (Value version : versionsOfInputs(graph))
    ++updates[firstVersion(version)];
  for (Unit &kernel : kernels) {
    auto generalise = [&](Index &index, Value tensor) {
      if (updates.lookup(firstVersion(tensor)) < 2 || !index.offset.isNonNegative())
        return;
      Size parameter = Size::symbol(symbols + kernel.symbols.size());
      kernel.symbols.push_back(std::exchange(index.offset, parameter));
    };
    for (Stage &stage : kernel.staged ? MutableArrayRef<Stage>(kernel.staged->stages)
                                      : MutableArrayRef<Stage>(kernel.stage)) {
      for (Node &node : stage.body.nodes)
        if (auto *load = std::get_if<LoadNode>(&node.op))
          generalise(load->index, stage.body.inputs[load->input]);
      if (Store &store = stage.body.stores.front(); store.isUpdate)
        generalise(store.index, stage.results.front());
    }
  }
}

/// The updates of an optimizer differ only in length, which then becomes a parameter. So does the
/// number of rows, if there are many different ones.
void ProgramEmitter::shareAcrossLengths() {
  auto share = [&](AxisChoice choose, size_t tolerated) {
    if (kernels.size() <= tolerated)
      return;
    for (const auto &family : familiesByLength(kernels, choose, tolerated))
      for (Unit *kernel : family) {
        Size parameter = Size::symbol(symbols + kernel->symbols.size());
        Size &extent = kernel->stage.body.extents[*choose(kernel->stage)];
        kernel->symbols.push_back(std::exchange(extent, parameter));
      }
  };
  share(flatAxis, 1);
  share(axisOfRows, kMaxSpecialisations);
}

SmallVector<Step, 2> ProgramEmitter::emitSteps(const Unit &kernel) {
  auto b =
      ImplicitLocOpBuilder::atBlockEnd(UnknownLoc::get(graph.getContext()), result.code->getBody());
  Type pointer = LLVM::LLVMPointerType::get(b.getContext());
  auto type =
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(b.getContext()),
                                  {pointer, pointer, b.getI64Type(), b.getI64Type(), pointer});
  KernelOp op = kernel.planned->op;
  std::string name = ("kernel" + Twine(op.getId()) + "_" + op.getSchedule()).str();
  SmallVector<Step, 2> steps;
  auto addFunction = [&](const char *suffix, unsigned number,
                         llvm::function_ref<Size(KernelFunction &)> emit) {
    KernelFunction function(LLVM::LLVMFuncOp::create(b, name + suffix, type), kernel.options);
    Size tasks = emit(function);
    function.finish();
    steps.push_back({static_cast<uint32_t>(result.program.functions.size()), number, tasks,
                     function.scratchBytes(), function.parameters()});
    result.program.functions.push_back({name + suffix});
  };
  if (kernel.isStaged()) {
    addFunction("", 0, [&](KernelFunction &function) {
      return emitStages(function, *kernel.staged, kernel.options);
    });
    return steps;
  }

  const Stage &stage = kernel.stage;
  const CpuScheduler &scheduler = schedulerOf(stage);
  // A function that is not `chosen` at run time has no tasks.
  auto add = [&](const char *suffix, unsigned number, const Size &chosen,
                 llvm::function_ref<Size(Emitter &)> emit) {
    if (chosen != 0)
      addFunction(suffix, number, [&](KernelFunction &function) {
        Emitter emitter(function, stage, kernel.options);
        return emit(emitter) * chosen;
      });
  };
  std::optional<RowGroups> groups = scheduler.groups(stage.body, stage.schedule);
  add("", 0, groups ? 1 - groups->applies : 1, [&](Emitter &e) { return scheduler.emit(e); });
  if (groups)
    add("_grouped", 0, groups->applies, [&](Emitter &e) { return emitGroupLoops(e, *groups); });
  if (stage.schedule.hasCombiningStep())
    add("_combine", 1, 1, [&](Emitter &e) { return scheduler.emitCombiningStep(e); });
  return steps;
}

void ProgramEmitter::addCalls(Unit &kernel, ArrayRef<Step> steps) {
  auto bound = [&](const Size &size) {
    return toSizeExpr(size.substitute([&](unsigned number) {
      return number < symbols ? Size::symbol(number) : kernel.symbols[number - symbols];
    }));
  };
  std::vector<Launch> &launches = result.program.launches;
  launches.resize(std::max<size_t>(launches.size(), kernel.planned->lastLaunch() + 1));
  for (const Step &step : steps) {
    Call call{step.function, buffers.buffersOf(*kernel.planned, kernel.stage.body)};
    for (const Size &parameter : step.parameters)
      call.parameters.push_back(bound(parameter));
    call.tasks = bound(step.tasks);
    call.work = toSizeExpr(kernel.work[step.number]);
    call.scratchBytes = bound(step.scratchBytes);
    call.kernel = &kernel - kernels.data();
    launches[kernel.planned->firstLaunch() + step.number].calls.push_back(std::move(call));
  }
}

EmittedProgram ProgramEmitter::run() {
  for (const Kernel &kernel : planned.all())
    kernels.push_back({&kernel,
                       kernel.stages.size() == 1 ? kernel.stages.front() : Stage(),
                       {},
                       {},
                       workOf(kernel),
                       kernel.stages.size() == 1 ? std::nullopt : std::optional(kernel)});
  chooseOptions();
  shareAcrossOffsets();
  constants.share(kernels, [](const Stage &stage) {
    return flatAxis(stage) ? flatAxis(stage) : axisOfRows(stage);
  });
  shareAcrossLengths();

  llvm::StringMap<SmallVector<Step, 2>> emitted;
  for (Unit &kernel : kernels) {
    SmallVector<Step, 2> &steps = emitted[kernel.keyWith(kernel.stage)];
    if (steps.empty())
      steps = emitSteps(kernel);
    addCalls(kernel, steps);
  }
  addChecks(planned, result.program.launches);
  result.program.arch = architecture.name;
  result.program.features = architecture.features;
  // Only a module that rounds to bfloat16 needs the feature for it.
  if (architecture.convertsBFloat &&
      llvm::none_of(kernels, [](const Unit &kernel) { return kernel.options.convertsBFloat; }))
    llvm::erase(result.program.features, architecture.set->bfloatFeature);
  result.program.workspaceBytes =
      toSizeExpr(graph->getAttrOfType<SizeAttr>(kWorkspaceAttr).getValue());
  return std::move(result);
}

} // namespace

EmittedProgram emitProgram(const Kernels &planned, const Architecture &architecture) {
  return ProgramEmitter(planned, architecture).run();
}

} // namespace opweld::codegen::cpu

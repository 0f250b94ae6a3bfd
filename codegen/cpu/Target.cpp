#include "codegen/cpu/Backend.h"
#include "codegen/cpu/Stages.h"
#include "codegen/cpu/Tables.h"
#include "codegen/cpu/product/Weights.h"
#include "codegen/cpu/schedules/Schedules.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

struct CpuTarget final : Target {
  StringRef name() const override { return "cpu"; }

  void tabulateFunctions(Block &block) const override { cpu::tabulateFunctions(block); }
  void packWeights(func::FuncOp graph) const override { cpu::packWeights(graph); }

  ArrayRef<const Scheduler *> schedulers() const override {
    static const auto all = std::to_array<const Scheduler *>({&kMap,
                                                              &kTranspose,
                                                              &kRow,
                                                              &kSplit,
                                                              &kStrip,
                                                              &kTransposedStrip,
                                                              &kColumn,
                                                              &kRowColumn,
                                                              &kContraction,
                                                              &kSplitContraction,
                                                              &kScan,
                                                              &kScatter,
                                                              &kSegment,
                                                              &kTopK,
                                                              &kUpdate,
                                                              &kWindowProduct,
                                                              &kWindowReduction,
                                                              &kPartition,
                                                              &kPartitionedUpdate,
                                                              &kInterleave});
    return all;
  }

  Size partialBytes(const Body &body, const Schedule &schedule) const override {
    return Partials(body, schedule).bytes;
  }

  const Scheduler *stageScheduler(BodyKind kind) const override {
    for (const Scheduler *scheduler : {&kMap, &kRow, &kContraction})
      if (scheduler->accepts == kind)
        return scheduler;
    return nullptr;
  }

  llvm::Expected<double> nanoseconds(ArrayRef<Stage> stages, const SharedRows &rows,
                                     ArrayRef<Value> stored) const override {
    return nanosecondsOfStages(stages, rows, stored);
  }
};

} // namespace

constexpr const Target &kTarget = CpuTarget();

} // namespace opweld::codegen::cpu

// What a `gk.kernel` op means to the planning passes, the back ends and the reports.

#ifndef OPWELD_IR_KERNEL_KERNEL_H
#define OPWELD_IR_KERNEL_KERNEL_H

#include "ir/Target.h"

#include <unordered_map>

namespace opweld::gk {

/// One loop nest, or a loop over blocks of rows around several.
struct Kernel {
  mutable KernelOp op;
  llvm::SmallVector<Stage, 1> stages;
  /// Only for several stages.
  SharedRows rows;
  /// The tensors that it loads from memory.
  llvm::SmallVector<mlir::Value> inputs;
  /// The results of its stages that are the results of `op`.
  llvm::SmallVector<mlir::Value, 1> stored;

  bool hasCombiningStep() const { return stages.back().schedule.hasCombiningStep(); }
  /// These need the launches to be assigned. A combining step runs in the second of two.
  int64_t firstLaunch() const { return op.getLaunchAttr().getInt(); }
  int64_t lastLaunch() const { return firstLaunch() + hasCombiningStep(); }
};

/// The kernels of a fused graph. It is an analysis that the passes after the fuser preserve, so
/// each kernel is built once.
class Kernels {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Kernels)

  explicit Kernels(mlir::func::FuncOp graph) : function(graph) {}

  /// Builds those that it lacks, and must come before all below. A failure is an error at the op.
  mlir::LogicalResult update();

  mlir::func::FuncOp graph() const { return function; }
  const Target &target() const { return *plannedFor; }
  const Kernel &operator[](KernelOp op) const { return built.at(op); }
  /// In the order of the graph.
  auto all() const {
    return llvm::map_range(graph().getOps<KernelOp>(),
                           [this](KernelOp op) -> const Kernel & { return built.at(op); });
  }
  /// The workspace for the partial results that the kernel's combining step reads.
  Size partialBytes(const Kernel &kernel) const {
    return target().partialBytes(kernel.stages.back().body, kernel.stages.back().schedule);
  }

private:
  mlir::func::FuncOp function;
  const Target *plannedFor = nullptr;
  std::unordered_map<mlir::Operation *, Kernel> built;
};

} // namespace opweld::gk

#endif // OPWELD_IR_KERNEL_KERNEL_H

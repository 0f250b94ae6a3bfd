// The reductions of a kernel that advance together.

#ifndef OPWELD_CODEGEN_COMMON_REDUCTIONSET_H
#define OPWELD_CODEGEN_COMMON_REDUCTIONSET_H

#include "codegen/common/Accumulator.h"
#include "ir/kernel/Schedule.h"

namespace opweld::codegen {

/// A back end adds the order. Each list of values has one entry for each reduction.
class ReductionSet {
public:
  size_t size() const { return ids.size(); }
  bool empty() const { return ids.empty(); }
  llvm::ArrayRef<gk::NodeId> nodes() const { return ids; }
  /// What they reduce, followed by `others`.
  llvm::SmallVector<gk::NodeId> operandsAnd(llvm::ArrayRef<gk::NodeId> others = {}) const;

protected:
  /// Those that `pass` completes, or without one, those that the combining step completes.
  ReductionSet(Builder &b, const gk::Body &body, const gk::Schedule &schedule,
               std::optional<unsigned> pass);
  Values map(llvm::function_ref<mlir::Value(const Accumulator &, size_t)> function) const;

  llvm::SmallVector<gk::NodeId> ids;

private:
  Builder &b;
  const gk::Body &body;
};

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_REDUCTIONSET_H

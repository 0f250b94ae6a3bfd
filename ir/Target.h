// All that the passes know about the machine that they plan for.

#ifndef OPWELD_IR_TARGET_H
#define OPWELD_IR_TARGET_H

#include "ir/kernel/Stage.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweld::gk {

/// One way in which a target runs bodies of one kind. The target's subclass adds what it emits.
class Scheduler {
public:
  constexpr Scheduler(llvm::StringLiteral name, BodyKind accepts) : name(name), accepts(accepts) {}

  /// The loops for `body`, or why it cannot run this way. Whatever this gives can be emitted.
  llvm::Expected<Schedule> schedule(const Body &body) const;
  /// On a nominal machine, so that a graph fuses the same way wherever it is compiled.
  virtual double nanoseconds(const Body &body, const Schedule &schedule) const = 0;

  /// As `gk.kernel` and `explain` show it.
  llvm::StringLiteral name;
  BodyKind accepts;

protected:
  ~Scheduler() = default;

private:
  /// `body` is of the kind that it accepts.
  virtual llvm::Expected<Schedule> arrange(const Body &body) const = 0;
};

class Target {
public:
  virtual llvm::StringRef name() const = 0;
  /// Before fusion, rewrites the ops that it would run differently for fixed and run-time sizes.
  virtual void normalise(mlir::Block &) const {}
  /// After simplification, replaces functions that it would rather look up by gathers from tables.
  virtual void tabulateFunctions(mlir::Block &) const {}
  /// Before anything is prepared, asks for the weights of products in the layout that it reads
  /// fastest. It inserts a `gk.map copy` of each, which then runs once.
  virtual void packWeights(mlir::func::FuncOp) const {}
  /// At least one for each kind of body. Of two that cost the same, the earlier is taken.
  virtual llvm::ArrayRef<const Scheduler *> schedulers() const = 0;
  /// The workspace for the partial results that a combining step reads.
  virtual Size partialBytes(const Body &body, const Schedule &schedule) const = 0;
  /// Why no scheduler can run `body`, if it is past a limit of the machine.
  virtual llvm::Error checkLimits(const Body &) const { return llvm::Error::success(); }

  /// The one that runs a body of this kind as one of several stages. Null if none does.
  virtual const Scheduler *stageScheduler(BodyKind) const { return nullptr; }
  /// The time of one kernel of such stages, of whose results only `stored` reach memory; or why it
  /// should not be made.
  virtual llvm::Expected<double> nanoseconds(llvm::ArrayRef<Stage>, const SharedRows &,
                                             llvm::ArrayRef<mlir::Value> /*stored*/) const {
    llvm_unreachable("it has no scheduler for stages");
  }

protected:
  ~Target() = default;
};

/// The one of `GkDialect::targets` that the graph's `kTargetAttr` names, or without that the first.
/// Null after an error diagnostic.
const Target *targetOf(mlir::func::FuncOp graph);

} // namespace opweld::gk

#endif // OPWELD_IR_TARGET_H

// Keeps track of which run-time sizes of a graph are equal.

#ifndef OPWELD_EXPANDERS_SYMBOLS_H
#define OPWELD_EXPANDERS_SYMBOLS_H

#include "ir/Graph.h"
#include "runtime/TensorLimit.h"

namespace opweld::expanders {

using gk::Shape;
using gk::Size;

constexpr size_t kMaxAxes = 32;
constexpr int64_t kMaxBytes = kMaxTensorBytes;

/// Whether a tensor stays within `kMaxBytes`, with empty axes taken as 1 and symbols as 2.
bool hasSensibleSize(llvm::ArrayRef<Size> shape, mlir::Type element);

/// Solves the equalities between sizes that ops need. Only symbols made by `fresh` are solved for.
/// Any other equality is left for the runtime to check.
class Symbols {
public:
  Size fresh();

  /// Makes two sizes equal for the op at `location`. False if they never can be.
  bool unify(const Size &a, const Size &b, mlir::Location location);
  /// How many equalities have been left for the runtime.
  size_t checkCount() const { return checks.size(); }
  /// Says what is wrong with a call that breaks one of those from the number `first` on.
  void setMessageFrom(size_t first, const std::string &message);
  /// `size` in terms of the symbols that are still free.
  Size resolve(const Size &size) const;
  Shape resolve(llvm::ArrayRef<Size> shape) const;

  /// Rewrites all of `graph` in terms of the free symbols, numbered in the order of the arguments,
  /// and calls `recordChecks`. Reports an error if the equalities contradict each other.
  mlir::LogicalResult applyTo(mlir::func::FuncOp graph);
  /// Adds the unsolved equalities to the graph's `gk.equal`, unless they are there.
  void recordChecks(mlir::func::FuncOp graph) const;

private:
  struct Symbol {
    /// In terms of free symbols. A free symbol is its own value.
    Size value;
    /// The symbols whose value mentions this one, itself included.
    std::vector<unsigned> dependents;
    /// Another symbol's value is a product with this one in it.
    bool isFactor = false;
  };
  struct Check {
    Size left;
    Size right;
    mlir::Location location;
    /// May be empty. It names sizes by their symbols.
    std::string message;
  };

  bool solve(const Size &difference);
  void bind(unsigned number, const Size &value);
  void renumber(mlir::func::FuncOp graph);
  mlir::LogicalResult retype(mlir::Value value) const;

  std::vector<Symbol> symbols;
  std::vector<Check> checks;
};

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_SYMBOLS_H

// The elementwise functions and the reductions, with the errors that docs/reference/numerics.md
// allows them.

#ifndef OPWELD_COMPILER_REFERENCE_FUNCTIONS_H
#define OPWELD_COMPILER_REFERENCE_FUNCTIONS_H

#include "compiler/reference/Element.h"
#include "ir/Ops.h"

namespace opweld::reference {

/// `type` is that of the last operand.
Expected apply(gk::MapKind kind, llvm::ArrayRef<Number> operands, const ElementType &type,
               const ElementType &result);

/// A reduction of the terms so far, in whatever order a kernel takes them.
class Total {
public:
  /// How a kernel adds floats, which decides how many roundings a term goes through.
  enum class Order : uint8_t { Blocks, Products, OneByOneInDouble };

  Total(gk::ReduceKind kind, mlir::Type element, Order order);

  void add(Number term);
  Expected result() const;

private:
  Expected sum() const;
  Expected product() const;

  gk::ReduceKind kind;
  ElementType type;
  Order order;
  int64_t count = 0;
  Number value = 0;
  /// How far from 0, and for a product how near to it, the finite terms can take a partial result.
  Number furthest = 0;
  Number nearest = 1;
};

/// The logarithm of a sum of exponentials, taken one by one in f64.
class LogarithmicTotal {
public:
  void add(Number term);
  Expected result() const { return {value, error}; }

private:
  Number value = -std::numeric_limits<Number>::infinity();
  Number error = 0;
};

} // namespace opweld::reference

#endif // OPWELD_COMPILER_REFERENCE_FUNCTIONS_H

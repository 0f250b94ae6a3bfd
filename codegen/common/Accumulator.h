// The arithmetic of one reduction, apart from its order.

#ifndef OPWELD_CODEGEN_COMMON_ACCUMULATOR_H
#define OPWELD_CODEGEN_COMMON_ACCUMULATOR_H

#include "codegen/common/Int.h"
#include "ir/kernel/Body.h"

namespace opweld::codegen {

/// A *partial* is the result of one block, and a *total* that of several. Both are scalars if
/// `lanes` is 0, and vectors otherwise.
///
/// Floats are summed and multiplied as f32 or f64 partials and f64 totals. For their extremes they
/// become integers of the same order, with NaN beyond the far end: one integer max then passes NaN
/// on, puts -0 below +0, and takes a single cycle in the loop's chain.
class Accumulator {
public:
  Accumulator(Builder &b, gk::ReduceKind kind, mlir::Type element)
      : b(b), kind(kind), element(element) {}
  Accumulator(Builder &b, const gk::Node &reduction)
      : Accumulator(b, reduction.as<gk::ReduceNode>()->kind, reduction.type) {}
  Accumulator(Builder &b, const gk::SerialNode &serial, mlir::Type element)
      : b(b), kind(serial.kind), element(element), isLogarithmic(serial.isLogarithmic) {}

  /// Whether nothing is rounded, so that any order gives the same result.
  bool isExact() const { return isExtreme() || !mlir::isa<mlir::FloatType>(element); }
  /// `gk::accumulatorBytes` wide.
  mlir::Type partialType() const;
  mlir::Value emptyPartial(int64_t lanes) const;
  /// The partial of one element, from its register form.
  mlir::Value lift(mlir::Value value) const;
  /// A total stays as it is.
  mlir::Value toTotal(mlir::Value partial) const;
  /// Of two partials or two totals.
  mlir::Value combine(mlir::Value x, mlir::Value y) const;
  /// The register form of the result, from a partial or a total.
  mlir::Value finish(mlir::Value total) const;

private:
  bool isExtreme() const { return kind == gk::ReduceKind::Max || kind == gk::ReduceKind::Min; }
  bool isUnsigned() const { return element.isUnsignedInteger() || element.isInteger(1); }
  mlir::Value flipIfNegative(mlir::Value bits) const;
  mlir::Value nanRotation(mlir::Value like) const;

  Builder &b;
  gk::ReduceKind kind;
  mlir::Type element;
  /// Terms and sums are given by their logarithms.
  bool isLogarithmic = false;
};

/// An i64 that orders scalars as `gk.top_k` does: NaN above all, and -0 equal to +0.
mlir::Value emitRankKey(Builder &b, mlir::Value value, mlir::Type element);

/// `scalar`, or a vector of it, as `like` is.
mlir::Type shapedLike(mlir::Value like, mlir::Type scalar);

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_ACCUMULATOR_H

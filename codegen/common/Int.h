// Loop counters and offsets in generated code. What is known at compile time emits nothing.

#ifndef OPWELD_CODEGEN_COMMON_INT_H
#define OPWELD_CODEGEN_COMMON_INT_H

#include "codegen/common/Builder.h"

namespace opweld::codegen {

using Values = llvm::SmallVector<mlir::Value>;

/// A constant, or an integer value with the builder that further arithmetic on it goes to.
class Int {
public:
  Int(int64_t constant = 0) : constant(constant) {}
  Int(Builder &builder, mlir::Value value) : builder(&builder), value(value) {}

  std::optional<int64_t> known() const { return value ? std::nullopt : std::optional(constant); }
  bool is(int64_t number) const { return known() == number; }
  /// A constant becomes a `type`. In arithmetic it takes the type of the other operand.
  mlir::Value get(Builder &b, mlir::Type type) const;
  mlir::Value get(Builder &b) const { return get(b, b.getI64Type()); }

  friend Int operator+(const Int &x, const Int &y);
  friend Int operator-(const Int &x, const Int &y);
  friend Int operator*(const Int &x, const Int &y);
  /// For x ≥ 0. A divisor of 0 counts as 1, so an empty loop's arithmetic cannot trap.
  friend Int operator/(const Int &x, const Int &y);
  friend Int operator%(const Int &x, const Int &y);
  friend Int min(const Int &x, const Int &y);
  friend Int max(const Int &x, const Int &y);
  /// For any signs, as `gk::floorDiv`.
  friend Int floorDiv(const Int &x, const Int &y);

private:
  template <typename Op>
  static Int emit(const Int &x, const Int &y);

  int64_t constant = 0;
  Builder *builder = nullptr;
  mlir::Value value;
};

inline Int ceilDiv(const Int &x, const Int &y) { return (x + y - 1) / y; }
/// 1 if `x` > 0, and else 0.
inline Int isPositive(const Int &x) { return min(max(x, 0), 1); }

struct Range {
  Int begin, end;
  /// Piece `number` of [0, length) cut into pieces of `size`.
  static Range piece(const Int &number, const Int &size, const Int &length);
};

/// `body` takes the counter and the carried values, and returns the latter for the next iteration.
Values forRange(Builder &b, const Range &range, int64_t step, mlir::ValueRange carried,
                llvm::function_ref<Values(Int, mlir::ValueRange)> body);
void forRange(Builder &b, const Range &range, int64_t step, llvm::function_ref<void(Int)> body);

/// The same for a loop that takes nearly all of a kernel's time. LLVM then spills anything else
/// before a value of this loop.
Values forHotRange(Builder &b, const Range &range, int64_t step, mlir::ValueRange carried,
                   llvm::function_ref<Values(Int, mlir::ValueRange)> body);

/// What `chosen` gives if `count` > 0, and else what `other` gives.
Values either(Builder &b, const Int &count, llvm::function_ref<Values()> chosen,
              llvm::function_ref<Values()> other);
/// What `body` gives if `count` > 0, else `carried`.
Values ifPositive(Builder &b, const Int &count, mlir::ValueRange carried,
                  llvm::function_ref<Values()> body);
/// Runs `body` if `count` > 0, and else `otherwise`.
void ifPositive(Builder &b, const Int &count, llvm::function_ref<void()> body,
                llvm::function_ref<void()> otherwise = {});

} // namespace opweld::codegen

#endif // OPWELD_CODEGEN_COMMON_INT_H

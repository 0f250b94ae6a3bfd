// Code that only compares and chooses between two values depends only on how they are ordered, so
// running it on one example of each order tells all that it does.

#include "compiler/import/linalg/Extremum.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;

namespace opweld::imports {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
/// Bounds the recursion, which may visit a shared value many times.
constexpr int kMaxSteps = 200;

class Probe {
public:
  Probe(Value best, const DenseSet<Value> &carried) : best(best), carried(carried) {}

  /// A condition gives 0 or 1.
  double run(Value result, double newElement, double oldBest) {
    elementValue = newElement;
    bestValue = oldBest;
    steps = 0;
    return valueOf(result);
  }
  bool isValid() const { return !hasFailed && element && !(sawSigned && sawUnsigned); }

  Value element;
  bool sawUnsigned = false;

private:
  double valueOf(Value value);
  double apply(Operation *op, ArrayRef<double> x);
  bool compare(arith::CmpIPredicate predicate, ArrayRef<double> x);
  double fail() {
    hasFailed = true;
    return 0;
  }

  Value best;
  const DenseSet<Value> &carried;
  double elementValue = 0;
  double bestValue = 0;
  int steps = 0;
  bool sawSigned = false;
  bool hasFailed = false;
};

bool Probe::compare(arith::CmpIPredicate predicate, ArrayRef<double> x) {
  if (predicate > arith::CmpIPredicate::ne)
    (predicate <= arith::CmpIPredicate::sge ? sawSigned : sawUnsigned) = true;
  return arith::applyCmpPredicate(predicate, APInt(8, uint64_t(x[0])), APInt(8, uint64_t(x[1])));
}

double Probe::apply(Operation *op, ArrayRef<double> x) {
  using enum arith::CmpIPredicate;
  bool hasNan = llvm::any_of(x, [](double value) { return std::isnan(value); });
  bool isCondition = op->getResult(0).getType().isInteger(1);
  if (isCondition && isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op))
    return isa<arith::AndIOp>(op)  ? x[0] * x[1]
           : isa<arith::OrIOp>(op) ? std::max(x[0], x[1])
                                   : std::abs(x[0] - x[1]);
  if (!isa<arith::SelectOp>(op) && op->getOperand(0).getType() != best.getType())
    return fail();
  return llvm::TypeSwitch<Operation *, double>(op)
      .Case([&](arith::SelectOp) { return x[0] != 0 ? x[1] : x[2]; })
      .Case([&](arith::CmpIOp comparison) { return compare(comparison.getPredicate(), x); })
      .Case([&](arith::CmpFOp comparison) {
        return arith::applyCmpPredicate(comparison.getPredicate(), APFloat(x[0]), APFloat(x[1]));
      })
      .Case([&](math::IsNaNOp) { return hasNan; })
      .Case([&](arith::MaximumFOp) { return hasNan ? kNan : std::fmax(x[0], x[1]); })
      .Case([&](arith::MinimumFOp) { return hasNan ? kNan : std::fmin(x[0], x[1]); })
      .Case([&](arith::MaxNumFOp) { return std::fmax(x[0], x[1]); })
      .Case([&](arith::MinNumFOp) { return std::fmin(x[0], x[1]); })
      .Case([&](arith::MaxSIOp) { return compare(sgt, x) ? x[0] : x[1]; })
      .Case([&](arith::MinSIOp) { return compare(slt, x) ? x[0] : x[1]; })
      .Case([&](arith::MaxUIOp) { return compare(ugt, x) ? x[0] : x[1]; })
      .Case([&](arith::MinUIOp) { return compare(ult, x) ? x[0] : x[1]; })
      .Default([&](Operation *) { return fail(); });
}

double Probe::valueOf(Value value) {
  if (value == best)
    return bestValue;
  if (value.getType() == best.getType() && !carried.contains(value)) {
    if (element && element != value)
      return fail();
    element = value;
    return elementValue;
  }
  if (APInt bits; value.getType().isInteger(1) && matchPattern(value, m_ConstantInt(&bits)))
    return bits.isZero() ? 0 : 1;
  Operation *op = value.getDefiningOp();
  if (hasFailed || !op || op->getNumOperands() == 0 || ++steps > kMaxSteps)
    return fail();
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value x) { return valueOf(x); });
  return hasFailed ? 0 : apply(op, operands);
}

} // namespace

std::optional<Extremum> extremumOf(Value result, Value best, const DenseSet<Value> &carried,
                                   bool isInverted) {
  if (best.getType().isInteger(1))
    return std::nullopt;
  Probe probe(best, carried);
  auto takes = [&](double element, double old) {
    double value = probe.run(result, element, old);
    if (result.getType().isInteger(1))
      return (value != 0) != isInverted;
    return std::isnan(element) ? std::isnan(value) : value == element;
  };
  bool isFloat = isa<FloatType>(best.getType());
  Extremum extremum{.isMax = takes(2, 1),
                    .takesTies = takes(1, 1),
                    .takesNan = isFloat && takes(kNan, 1),
                    .dropsNan = isFloat && takes(1, kNan)};
  if (takes(1, 2) == extremum.isMax || !probe.isValid())
    return std::nullopt;
  extremum.element = probe.element;
  extremum.isUnsigned = probe.sawUnsigned;
  return extremum;
}

} // namespace opweld::imports

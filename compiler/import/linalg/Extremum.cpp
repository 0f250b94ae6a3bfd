// Code that only compares and chooses between two values depends only on how they are ordered, so
// running it on one example of each order tells all that it does.

#include "compiler/import/linalg/Extremum.h"

#include "compiler/import/linalg/Conditions.h"
#include "compiler/import/linalg/Integers.h"
#include "ir/MapKind.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

/// The examples, which suit bools too.
constexpr double kLow = 0, kHigh = 1, kNan = std::numeric_limits<double>::quiet_NaN();
/// Bounds the recursion, which may visit a shared value many times.
constexpr int kMaxSteps = 200;

/// Only samples of one role may be compared with each other. All bools are flags.
enum class Role : uint8_t { Flag, Element, Position };

struct Sample {
  double number = 0;
  Role role = Role::Flag;
};

/// What an iteration brings, and what the earlier ones left.
template <typename T>
struct Pair {
  T fresh{};
  T old{};
};

class Probe {
public:
  /// A fresh value that is null becomes the first of the right type that no iteration carries.
  Probe(const DenseSet<Value> &carried, Pair<Value> elements, Pair<Value> positions = {})
      : elements(elements), positions(positions), carried(carried) {}

  /// A condition gives 0 or 1.
  double run(Value result, Pair<double> forElements, Pair<double> forPositions = {});
  /// The extremum of code that `takes` a fresh element in place of an old one, if it is one.
  std::optional<Extremum> extremum(function_ref<bool(double, double)> takes);

  Pair<Value> elements;
  Pair<Value> positions;

private:
  Sample sampleOf(Value value);
  double apply(Operation *op, ArrayRef<double> x, Role role);
  bool compare(arith::CmpIPredicate predicate, ArrayRef<double> x, Role role);
  double fail() {
    hasFailed = true;
    return 0;
  }

  const DenseSet<Value> &carried;
  Pair<double> elementNumbers;
  Pair<double> positionNumbers;
  int steps = 0;
  bool sawSigned = false;
  bool sawUnsigned = false;
  bool hasFailed = false;
};

bool Probe::compare(arith::CmpIPredicate predicate, ArrayRef<double> x, Role role) {
  bool isUnsigned = predicate > arith::CmpIPredicate::sge;
  if (role == Role::Element && predicate > arith::CmpIPredicate::ne)
    (isUnsigned ? sawUnsigned : sawSigned) = true;
  if (role == Role::Position && isUnsigned)
    fail();
  unsigned bits = role == Role::Flag ? 1 : 8;
  return arith::applyCmpPredicate(predicate, APInt(bits, uint64_t(x[0])),
                                  APInt(bits, uint64_t(x[1])));
}

double Probe::apply(Operation *op, ArrayRef<double> x, Role role) {
  using enum arith::CmpIPredicate;
  bool hasNan = llvm::any_of(x, [](double value) { return std::isnan(value); });
  if (role == Role::Flag && isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op))
    return isa<arith::AndIOp>(op)  ? x[0] * x[1]
           : isa<arith::OrIOp>(op) ? std::max(x[0], x[1])
                                   : std::abs(x[0] - x[1]);
  return llvm::TypeSwitch<Operation *, double>(op)
      .Case([&](arith::SelectOp) { return x[0] != 0 ? x[1] : x[2]; })
      .Case([&](arith::CmpIOp comparison) { return compare(comparison.getPredicate(), x, role); })
      .Case([&](arith::CmpFOp comparison) {
        return arith::applyCmpPredicate(comparison.getPredicate(), APFloat(x[0]), APFloat(x[1]));
      })
      .Case([&](math::IsNaNOp) { return hasNan; })
      .Case([&](arith::MaximumFOp) { return hasNan ? kNan : std::fmax(x[0], x[1]); })
      .Case([&](arith::MinimumFOp) { return hasNan ? kNan : std::fmin(x[0], x[1]); })
      .Case([&](arith::MaxNumFOp) { return std::fmax(x[0], x[1]); })
      .Case([&](arith::MinNumFOp) { return std::fmin(x[0], x[1]); })
      .Case([&](arith::MaxSIOp) { return compare(sgt, x, role) ? x[0] : x[1]; })
      .Case([&](arith::MinSIOp) { return compare(slt, x, role) ? x[0] : x[1]; })
      .Case([&](arith::MaxUIOp) { return compare(ugt, x, role) ? x[0] : x[1]; })
      .Case([&](arith::MinUIOp) { return compare(ult, x, role) ? x[0] : x[1]; })
      .Default([&](Operation *) { return fail(); });
}

Sample Probe::sampleOf(Value value) {
  bool isFlag = isBool(value.getType());
  if (APInt bits; isFlag && matchPattern(value, m_ConstantInt(&bits)))
    return {bits.isZero() ? kLow : kHigh};
  for (auto [pair, numbers, role] :
       {std::tuple(&elements, elementNumbers, isFlag ? Role::Flag : Role::Element),
        {&positions, positionNumbers, Role::Position}}) {
    if (pair->old && !pair->fresh && value.getType() == pair->old.getType() &&
        !carried.contains(value))
      pair->fresh = value;
    if (value == pair->old || value == pair->fresh)
      return {value == pair->old ? numbers.old : numbers.fresh, role};
  }
  Operation *op = value.getDefiningOp();
  if (hasFailed || !op || op->getNumOperands() == 0 || ++steps > kMaxSteps)
    return {fail()};
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value x) { return sampleOf(x); });
  Role role = operands.back().role;
  if (hasFailed || operands[isa<arith::SelectOp>(op) ? 1 : 0].role != role)
    return {fail()};
  auto numbers = llvm::map_to_vector(operands, [](Sample x) { return x.number; });
  return {apply(op, numbers, role), isFlag ? Role::Flag : role};
}

double Probe::run(Value result, Pair<double> forElements, Pair<double> forPositions) {
  elementNumbers = forElements;
  positionNumbers = forPositions;
  steps = 0;
  Sample sample = sampleOf(result);
  return positions.old && sample.role != Role::Position ? fail() : sample.number;
}

std::optional<Extremum> Probe::extremum(function_ref<bool(double, double)> takes) {
  bool hasNans = isFloat(elements.old.getType());
  Extremum found{.isMax = takes(kHigh, kLow),
                 .takesNan = hasNans && takes(kNan, kLow),
                 .dropsNan = hasNans && takes(kLow, kNan)};
  if (takes(kLow, kHigh) == found.isMax || hasFailed || !elements.fresh ||
      (sawSigned && sawUnsigned))
    return std::nullopt;
  found.element = elements.fresh;
  found.isUnsigned = sawUnsigned;
  return found;
}

} // namespace

Tensor identityOf(TensorBuilder &builder, gk::ReduceKind kind, Type element) {
  if (builder.failed())
    return builder.poison();
  Attribute value = gk::identityOf(kind, element);
  return builder.constant(DenseElementsAttr::get(gk::tensorType({}, element), value));
}

Tensor Extremum::read(Tensor x) const { return isUnsigned ? withSign(x, /*isUnsigned=*/true) : x; }

Tensor Extremum::readCandidates(Tensor x) const {
  if (x.builder().failed() || !isFloat(x.element()) || takesNan)
    return read(x);
  return select(isNan(x), identityOf(x.builder(), kind(), x.element()), x);
}

std::optional<Extremum> extremumOf(Value next, Value best, const DenseSet<Value> &carried) {
  Probe probe(carried, {.old = best});
  auto takes = [&](double element, double old) {
    double value = probe.run(next, {element, old});
    return std::isnan(element) ? std::isnan(value) : value == element;
  };
  // Only code on bools can give a value that is neither of the two.
  return takes(kLow, kLow) && takes(kHigh, kHigh) ? probe.extremum(takes) : std::nullopt;
}

std::optional<PositionRule> positionRuleOf(Value next, Value kept, Value element, Value best,
                                           const DenseSet<Value> &carried) {
  if (!kept.getType().isIntOrIndex() || isBool(kept.getType()))
    return std::nullopt;
  Probe probe(carried, {element, best}, {.old = kept});
  auto choice = [&](double fresh, double old) {
    bool takesLower = probe.run(next, {fresh, old}, {kLow, kHigh}) == kLow;
    bool takesHigher = probe.run(next, {fresh, old}, {kHigh, kLow}) == kHigh;
    if (takesLower == takesHigher)
      return takesLower ? Choice::Later : Choice::Earlier;
    return takesLower ? Choice::Lower : Choice::Higher;
  };
  // The positions themselves may decide nothing but ties.
  bool isByElements = choice(kLow, kLow) == choice(kHigh, kHigh);
  std::optional<Extremum> extremum = probe.extremum([&](double fresh, double old) {
    Choice made = choice(fresh, old);
    isByElements &= made == Choice::Earlier || made == Choice::Later;
    return made == Choice::Later;
  });
  if (!extremum || !isByElements || !probe.positions.fresh)
    return std::nullopt;
  Choice ofEquals = choice(kLow, kLow);
  bool keepsNan = extremum->takesNan && !extremum->dropsNan;
  return PositionRule{*extremum, probe.positions.fresh, ofEquals,
                      keepsNan ? choice(kNan, kNan) : ofEquals};
}

std::optional<Extremum> orderOf(Value isBefore, Value a, Value b) {
  DenseSet<Value> none;
  Probe probe(none, {a, b});
  return probe.extremum([&](double x, double y) { return probe.run(isBefore, {x, y}) != 0; });
}

} // namespace opweld::imports

#include "codegen/cpu/product/MaskedTiles.h"

#include "codegen/common/Elementwise.h"
#include "codegen/common/math/Lanes.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// No sum has 2⁴⁰ products.
constexpr double kLargestOperand = 0x1p24;
constexpr double kLargestSum = 0x1p90;
constexpr int64_t kLinesAhead = 8;

/// How a node depends on the sum.
enum class Dependence : uint8_t { None, Monotonic, Unknown };

SmallVector<Dependence> dependencesOf(const Body &body) {
  SmallVector<Dependence> of(body.nodes.size());
  for (auto [id, node] : llvm::enumerate(body.nodes)) {
    auto depends = [&](NodeId operand) { return of[operand] != Dependence::None; };
    auto count = llvm::count_if(node.operands, depends);
    if (node.as<ReduceNode>())
      of[id] = Dependence::Monotonic;
    if (count == 0)
      continue;
    const auto *map = node.as<MapNode>();
    auto isFloat = [&](NodeId one) { return isa<FloatType>(body.nodes[one].type); };
    using enum MapKind;
    bool isMonotonic =
        map && isFloat(id) && isFloat(node.operands.back()) &&
        (map->kind == Select
             ? !depends(node.operands.front())
             : count == 1 && (llvm::is_contained({Add, Sub, Mul, Fma, Neg, Cast}, map->kind) ||
                              (map->kind == Div && depends(node.operands.front()))));
    of[id] = isMonotonic ? Dependence::Monotonic : Dependence::Unknown;
  }
  return of;
}

class Checks {
public:
  explicit Checks(Emitter &e) : e(e), id(e.body.reductions().front()), dot(e.body.nodes[id]) {}

  /// Each gives 1 or 0.
  Int isMasked(const Span &row, const Span &columns);
  Int isZero(const Span &row, const Span &depth);
  Int isBounded(const Span &side, const Span &depth, double bound);

private:
  NodeId operandOver(const AxisList &side) const {
    return dot.operands[e.body.nodes[dot.operands[0]].axes & setOf(side) ? 0 : 1];
  }
  Values storedFor(double sum);
  Int never(ArrayRef<NodeId> roots, const Span &across, const Span &along,
            llvm::function_ref<Lanes()> happens);

  Emitter &e;
  NodeId id;
  const Node &dot;
};

Int Checks::never(ArrayRef<NodeId> roots, const Span &across, const Span &along,
                  llvm::function_ref<Lanes()> happens) {
  Runs runs = Runs::of(e.body, roots, {}, along.axes);
  SmallVector<NodeId> invariants =
      llvm::filter_to_vector(nodesUnder(e.body, roots), [&](NodeId node) {
        return !(e.body.nodes[node].axes & setOf(along.axes));
      });
  Value none = emitConstant(e.b, e.b.getI32IntegerAttr(0), kLanes);
  Values seen = forRange(e.b, across.range, 1, none, [&](const Int &line, ValueRange before) {
    Emitter::Scope scope(e);
    e.enter(across.axes, line);
    e.hoist(invariants);
    return forRunVectors(e, along, runs, before, [&](const Int &position, ValueRange flags) {
      if (runs.axes == along.axes)
        prefetchMatrices(e, roots, {}, {across.axes, line + kLinesAhead},
                         {along.axes, along.range.begin + position});
      Lanes now = happens();
      Lanes earlier(e.b, flags.front());
      now = e.mask() ? now & now.with(e.mask()) : now;
      return Values{(earlier | select(now, earlier.integer(-1), 0)).value()};
    });
  });
  Lanes any(e.b, vector::ReductionOp::create(e.b, vector::CombiningKind::OR, seen.front()));
  return {e.b, (any == 0).toInteger(64).value()};
}

/// A value that may be anything is NaN, which only a select drops.
Values Checks::storedFor(double sum) {
  Emitter::Scope scope(e);
  auto define = [&](NodeId node, double number) {
    e.define(node, emitConstant(e.b, FloatAttr::get(e.body.nodes[node].type, number)));
  };
  define(id, sum);
  for (auto [node, dependence] : llvm::enumerate(dependencesOf(e.body)))
    if (dependence == Dependence::Unknown && isa<FloatType>(e.body.nodes[node].type))
      define(node, kNan);
  return llvm::map_to_vector(e.body.stores,
                             [&](const Store &store) { return e.vector(store.value); });
}

Int Checks::isMasked(const Span &row, const Span &columns) {
  return never(e.body.valuesOf(e.body.storesOver(dot.axes)), row, columns, [&] {
    std::optional<Lanes> differ;
    Values lowest = storedFor(-kLargestSum);
    for (auto [low, high] : llvm::zip(lowest, storedFor(kLargestSum))) {
      Lanes x(e.b, low);
      Lanes one = isNan(x) | (x.bits() != x.with(high).bits());
      differ = differ ? *differ | one : one;
    }
    return *differ;
  });
}

Int Checks::isZero(const Span &row, const Span &depth) {
  NodeId operand = operandOver(row.axes);
  return never(operand, row, depth, [&] { return Lanes(e.b, e.vector(operand)) != 0; });
}

Int Checks::isBounded(const Span &side, const Span &depth, double bound) {
  NodeId operand = operandOver(side.axes);
  bool isAlongDepth = Runs::of(e.body, operand, {}, depth.axes).cycles <
                      Runs::of(e.body, operand, {}, side.axes).cycles;
  return never(operand, isAlongDepth ? side : depth, isAlongDepth ? depth : side,
               [&] { return ~(abs(Lanes(e.b, e.vector(operand))) < bound); });
}

} // namespace

bool mayMaskResults(const Body &body, const Schedule &schedule) {
  if (!isa<FloatType>(body.nodes[body.reductions().front()].type))
    return false;
  SmallVector<Dependence> of = dependencesOf(body);
  // Whether a mask may have hidden the sum: a select, or an addend that differs between columns.
  SmallVector<bool> mayBeHidden(body.nodes.size());
  for (auto [id, node] : llvm::enumerate(body.nodes)) {
    const auto *map = node.as<MapNode>();
    if (!map || of[id] != Dependence::Monotonic)
      continue;
    bool adds = llvm::is_contained({MapKind::Add, MapKind::Sub, MapKind::Fma}, map->kind);
    mayBeHidden[id] = map->kind == MapKind::Select || llvm::any_of(node.operands, [&](NodeId one) {
                        return mayBeHidden[one] || (adds && of[one] == Dependence::None &&
                                                    (body.nodes[one].axes & setOf(schedule.inner)));
                      });
  }
  return llvm::all_of(body.stores, [&](const Store &store) { return mayBeHidden[store.value]; });
}

Int isModerate(Emitter &e, const Span &rows, const Span &depth) {
  return Checks(e).isBounded(rows, depth, kLargestOperand);
}

Range rowsToMultiply(Emitter &e, Skipping skipping, const Span &rows, const Span &columns,
                     const Span &depth) {
  Checks checks(e);
  bool ofResults = skipping == Skipping::MaskedResults;
  Values all{rows.range.begin.get(e.b), rows.range.end.get(e.b)};
  auto rangeOf = [&](ValueRange ends) { return Range{{e.b, ends[0]}, {e.b, ends[1]}}; };
  // From the first row and then from the last, for as long as every row so far could be skipped.
  Values ends = forRange(e.b, {0, 2}, 1, all, [&](const Int &isLast, ValueRange before) {
    Range left = rangeOf(before);
    return forRange(e.b, {0, left.end - left.begin}, 1, before, [&](const Int &k, ValueRange now) {
      Range rest = rangeOf(now);
      Int skipped = (left.end - left.begin) - (rest.end - rest.begin);
      return ifPositive(e.b, skipped - k + 1, now, [&] {
        Int row = rest.begin + isLast * (rest.end - 1 - rest.begin);
        Span one{rows.axes, {row, row + 1}};
        Int skips = ofResults ? checks.isMasked(one, columns) : checks.isZero(one, depth);
        return Values{(rest.begin + skips * (1 - isLast)).get(e.b),
                      (rest.end - skips * isLast).get(e.b)};
      });
    });
  });
  Range rest = rangeOf(ends);
  // Checking the operands costs as much as multiplying a few rows.
  Int gain = rows.length() - (rest.end - rest.begin) - kLanes / 2;
  return rangeOf(ifPositive(e.b, gain, all, [&] {
    Int isProven = checks.isBounded(columns, depth, ofResults ? kLargestOperand : kInfinity);
    return ifPositive(e.b, isProven, all, [&] { return ends; });
  }));
}

} // namespace opweld::codegen::cpu

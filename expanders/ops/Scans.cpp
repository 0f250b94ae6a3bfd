// The ops whose results each take in all elements up to their own along an axis.

#include "expanders/ElementTypes.h"
#include "expanders/Indexing.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

using gk::MapKind;
using gk::ReduceKind;

Tensor scanAsAsked(const OpCall &op, ReduceKind kind, Tensor x) {
  int64_t axis = op.axis("axis", x);
  return scan(kind, x, axis, op.flag("exclusive"), op.flag("reverse"));
}

Results cumulativeSum(OpCall &op) {
  Tensor x = atLeastVector(op.input(0));
  return {scanAsAsked(op, ReduceKind::Sum, castTo(x, sumType(x.element(), op.declared().element)))};
}

Results cumulativeProduct(OpCall &op) { return {scanAsAsked(op, ReduceKind::Prod, op.input(0))}; }

Results cumulativeLogSumExp(OpCall &op) {
  Tensor x = op.input(0);
  uint64_t axis = op.axis("axis", x);
  return {op.builder.create<gk::ScanOp>(x.shape(), x.element(), ReduceKind::Sum, x.value(), axis,
                                        op.flag("exclusive"), op.flag("reverse"),
                                        /*logarithmic=*/true)};
}

/// The position is that of the last element so far that was the extreme when it came.
template <ReduceKind Kind>
Results cumulativeExtreme(OpCall &op) {
  Tensor x = op.input(0);
  int64_t axis = op.axis("axis", x);
  if (op.builder.failed())
    return {};
  Tensor best = scan(Kind, x, axis);
  Tensor isBest = equal(x, best);
  if (isFloat(x.element()))
    isBest = map(MapKind::Or, {isBest, map(MapKind::IsNan, {x})});
  Tensor positions = iota(op.builder, x.count(axis), x.rank() - 1 - axis);
  return {best, scan(ReduceKind::Max, select(isBest, positions, 0), axis)};
}

} // namespace

OpRows scanOps() {
  using enum Operand::Trait;
  using enum AttrType;
  const std::vector<Attr> attrs = {
      {"axis", Integer}, {"exclusive", Flag, false}, {"reverse", Flag, false}};
  auto running = [&](StringRef name, gk::Domain types, auto expand, StringRef summary) {
    return OpRow{.names = {name},
                 .inputs = {{"x", OwnType}, {"axis", Setting}},
                 .attrs = attrs,
                 .outputs = {{"y", OwnType}},
                 .types = types,
                 .formats = {kDefaultFormat},
                 .expand = expand,
                 .summary = summary,
                 .fusion = Fusion::Serial,
                 .isExpandable = false};
  };
  auto extreme = [&](StringRef name, auto expand, StringRef summary) {
    OpRow row = running(name, gk::Domain::Any, expand, summary);
    row.attrs = {attrs.front()};
    row.outputs = {{"values", OwnType}, {"indices", OwnType}};
    return row;
  };
  return {
      {.names = {"CumSum"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", ByParts}, {"axis", Setting}},
       .attrs = attrs,
       .expand = cumulativeSum,
       .summary = "The running sum along axis",
       .fusion = Fusion::Serial},
      running("CumProd", gk::Domain::Number, cumulativeProduct, "The running product along axis"),
      running("CumulativeLogsumexp", gk::Domain::Float, cumulativeLogSumExp,
              "ln CumSum(eˣ), without overflow; ln 0 is −∞"),
      extreme("Cummax", cumulativeExtreme<ReduceKind::Max>,
              "The largest so far or NaN, and its last position along axis; int64 indices"),
      extreme("Cummin", cumulativeExtreme<ReduceKind::Min>, "Cummax for the smallest"),
  };
}

} // namespace opweld::expanders

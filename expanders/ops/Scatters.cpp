// The ops that write into a copy of a tensor at positions that another gives. A position out of
// range is dropped.

#include "expanders/Coordinates.h"
#include "expanders/ElementTypes.h"
#include "expanders/Update.h"
#include "expanders/ops/Families.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

using gk::ReduceKind;

/// What becomes of an element that an update meets.
enum class Merge : uint8_t { Replace, Add, Subtract, Multiply, Max, Min };

/// values[a, i, b] is meant for x[a, indices[a, i, b], b]. On the other axes x may be larger.
struct Writes {
  Tensor values;
  Tensor indices;
  int64_t axis = 0;
};

Tensor replace(Tensor x, const Writes &writes) {
  SmallVector<Walk> walks;
  for (int64_t axis : x.axesFrom(0))
    walks.push_back({axis, (axis == writes.axis ? x : writes.values).count(axis)});
  return update(x, writes.values, Shape(x.rank()), walks, Positions{writes.indices, writes.axis});
}

/// For each element of `x`, the reduction of the values that are meant for it.
Tensor reduceFor(Tensor x, ReduceKind kind, const Writes &writes) {
  Tensor values = castTo(writes.values, x.element());
  return pad(scatter(kind, values, writes.indices, writes.axis, x.count(writes.axis)),
             Shape(x.rank()), x.shape(), gk::identityOf(kind, x.element()));
}

/// 16-bit floats are rounded once. The sum of bools is their `or`, and their product their `and`.
Tensor merge(Merge how, Tensor x, Writes writes) {
  if (x.builder().failed())
    return x.builder().poison();
  Type element = x.element();
  auto reduceInto = [&](Tensor start, ReduceKind kind) {
    return castTo(map(gk::combinerOf(kind), {start, reduceFor(start, kind, writes)}), element);
  };
  if (how == Merge::Replace)
    return replace(x, writes);
  if (how == Merge::Max || (how == Merge::Add && isBool(element)))
    return reduceInto(x, ReduceKind::Max);
  if (how == Merge::Min || (how == Merge::Multiply && isBool(element)))
    return reduceInto(x, ReduceKind::Min);
  x = castTo(x, widened(element));
  if (how == Merge::Multiply)
    return reduceInto(x, ReduceKind::Prod);
  // Subtracting the negated values leaves an untouched −0 as it is.
  if (how == Merge::Add)
    writes.values = -writes.values;
  return castTo(x - reduceFor(x, ReduceKind::Sum, writes), element);
}

/// The last axis of `coordinates` says which slice of `x` each slice of `updates` is meant for.
Tensor mergeSlices(Merge how, Tensor x, Tensor coordinates, Tensor updates) {
  auto [indices, depth] = rowsNamedBy(coordinates, x.shape());
  Tensor rows = rowsAt(updates, indices, x.sizes(x.axesFrom(depth)), "updates");
  return reshape(merge(how, asRows(x, depth), {rows, alongRows(indices, rows)}), x.shape());
}

Tensor indicesOf(const OpCall &op) { return asIndices(op.input(1), "input 1 (indices)"); }

Tensor updatesOf(const OpCall &op) {
  if (op.givenType(2) != op.givenType(0))
    return op.builder.fail("input 2 (updates) is {0}, but must be {1}", nameOf(op.givenType(2)),
                           nameOf(op.givenType(0)));
  return op.input(2);
}

template <Merge How>
Results tensorScatter(OpCall &op) {
  Tensor indices = indicesOf(op);
  return {mergeSlices(How, op.input(0), indices, updatesOf(op))};
}

/// As a primitive, it takes any mix of types.
Results tensorScatterAdd(OpCall &op) {
  Type element = promote(op.input(0).element(), op.input(2).element());
  if (!isBool(element) || !isBool(op.declared().element))
    element = sumType(element, op.declared().element);
  Tensor x = castTo(atLeastVector(op.input(0)), element);
  Tensor indices = indicesOf(op);
  return {mergeSlices(Merge::Add, x, indices, castTo(op.input(2), element))};
}

Results scatterNd(OpCall &op) {
  Tensor updates = op.input(1);
  Shape shape;
  for (auto [axis, size] : llvm::enumerate(op.integers("shape"))) {
    ArrayRef<std::optional<Size>> declared = op.declared().shape;
    if (size < 0 && (size != -1 || axis >= declared.size() || !declared[axis]))
      return op.refuse("shape has {0} on axis {1}, but needs a size from 0 up, or -1 for one that "
                       "the output declares",
                       size, axis);
    shape.push_back(size < 0 ? *declared[axis] : size);
  }
  auto [indices, depth] = rowsNamedBy(asIndices(op.input(0), "input 0 (indices)"), shape);
  Tensor rows = rowsAt(castTo(updates, widened(updates.element())), indices,
                       ArrayRef<Size>(shape).drop_front(depth), "updates");
  Tensor sums =
      scatter(isBool(updates.element()) ? ReduceKind::Max : ReduceKind::Sum, rows,
              alongRows(indices, rows), 0, gk::product(ArrayRef<Size>(shape).take_front(depth)));
  return {castTo(reshape(sums, shape), updates.element())};
}

Results scatterElements(OpCall &op) {
  Tensor x = op.input(0);
  Tensor indices = indicesOf(op);
  Tensor updates = expectShape(updatesOf(op), indices.shape(), "updates", "matching indices");
  int64_t axis = op.axis("axis", x);
  reachedShape(indices, x.shape(), axis);
  Merge how = llvm::StringSwitch<Merge>(op.text("reduction"))
                  .Case("add", Merge::Add)
                  .Case("mul", Merge::Multiply)
                  .Case("max", Merge::Max)
                  .Case("min", Merge::Min)
                  .Default(Merge::Replace);
  return {merge(how, x, {updates, indices, axis})};
}

OpRow scatterRow(StringRef name, Results (*expand)(OpCall &), StringRef summary,
                 gk::Domain types = gk::Domain::Any, unsigned traits = 0) {
  using enum Operand::Trait;
  return {.names = {name},
          .inputs = {{"x", OwnType | traits}, {"indices", OwnType}, {"updates", OwnType | traits}},
          .outputs = {{"y", OwnType}},
          .types = types,
          .formats = {kDefaultFormat},
          .expand = expand,
          .summary = summary,
          .fusion = Fusion::Serial,
          .isExpandable = false};
}

} // namespace

OpRows scatterOps() {
  using enum Operand::Trait;
  using enum AttrType;
  OpRow elements = scatterRow("TensorScatterElements", scatterElements,
                              "A copy of x with updates put or reduced where GatherD would read");
  elements.attrs = {{"axis", Integer, int64_t(0)},
                    {.name = "reduction",
                     .type = Text,
                     .fallback = StringRef("none"),
                     .choices = {"none", "add", "mul", "max", "min"}}};
  return {
      {.names = {"TensorScatterAdd"},
       .kind = OpKind::Primitive,
       .inputs = {{"x", ByParts}, {"indices"}, {"updates", ByParts}},
       .expand = tensorScatterAdd,
       .summary = "A copy of x with updates added at the coordinates in the last axis of indices",
       .fusion = Fusion::Serial},
      scatterRow("TensorScatterUpdate", tensorScatter<Merge::Replace>,
                 "TensorScatterAdd that replaces; of equal coordinates the last counts",
                 gk::Domain::Any, ByParts),
      scatterRow("TensorScatterSub", tensorScatter<Merge::Subtract>,
                 "TensorScatterAdd that subtracts", gk::Domain::Number, ByParts),
      scatterRow("TensorScatterMul", tensorScatter<Merge::Multiply>,
                 "TensorScatterAdd that multiplies"),
      scatterRow("TensorScatterMax", tensorScatter<Merge::Max>,
                 "TensorScatterAdd that keeps the largest"),
      scatterRow("TensorScatterMin", tensorScatter<Merge::Min>,
                 "TensorScatterAdd that keeps the smallest"),
      elements,
      {.names = {"ScatterNd"},
       .inputs = {{"indices", OwnType}, {"updates", OwnType | ByParts}, {"shape", Setting}},
       .attrs = {{"shape", Integers}},
       .outputs = {{"y", OwnType}},
       .mainInput = 1,
       .types = gk::Domain::Any,
       .formats = {kDefaultFormat},
       .expand = scatterNd,
       .summary = "The adjoint of GatherNd: zeros of shape, with updates added in",
       .fusion = Fusion::Serial,
       .isExpandable = false},
  };
}

} // namespace opweld::expanders

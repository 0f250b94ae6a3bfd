#include "ir/kernel/AxisAnalysis.h"

#include "ir/Graph.h"
#include "ir/kernel/DimensionGroups.h"
#include "ir/kernel/Factors.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace opweld::gk {
namespace {

class AxisAnalysis {
public:
  llvm::Expected<IterationSpace> run(ArrayRef<Operation *> computations, ArrayRef<Value> stored);

private:
  struct Reduction {
    Operation *op;
    SmallVector<Layout> groups;
  };
  struct Serial {
    Operation *op;
    Layout outer, along, results, inner;
  };

  Layout visit(Operation *op);
  DimensionGroups groupsOf(Operation *reduction) const;
  Layout visitReduction(Operation *op, const Layout &source);
  Layout visitMove(Operation *op);
  Layout visitSerial(Operation *op);
  Layout visitUpdate(UpdateOp op);
  SmallVector<Layout> partsOf(const Layout &layout, ArrayRef<Size> sizes);
  Layout through(SliceOp op, const Layout &source);
  Layout layoutOfUse(Value operand);
  Layout through(BroadcastOp op, const Layout &source);
  Layout through(TransposeOp op, const Layout &source);
  bool tryToTie(const Layout &first, ArrayRef<Layout> others);
  void tieRepeatedLoads();
  void tieLeftovers();
  bool makesPositions(Operation *op) const;
  bool repeatsAFactor() const;
  ReductionAxes axesOf(const Reduction &reduction);
  AxisList number(const Layout &layout);

  /// Whether some `gk.reduce` among the ops rounds, so that its order matters.
  bool isOrdered = false;
  Factors factors;
  DenseMap<Value, Layout> computed;
  /// Vectors of integers that come from iotas and sizes alone. Like an iota, they are computed anew
  /// for each use, so one of them may index both axes of a square.
  DenseSet<Value> positions;
  llvm::MapVector<Value, SmallVector<Layout, 1>> loads;
  SmallVector<Reduction> reductions;
  SmallVector<Serial> serials;
  /// What the loops must count through: the reductions' operands, then the stored values.
  SmallVector<Layout> roots;
  SmallVector<unsigned> factorOfAxis;
};

Layout concatenate(ArrayRef<Layout> parts) {
  Layout all;
  for (const Layout &part : parts)
    llvm::append_range(all, part);
  return all;
}

/// Where `layout` cannot be cut so, the parts are tied to nothing.
SmallVector<Layout> AxisAnalysis::partsOf(const Layout &layout, ArrayRef<Size> sizes) {
  if (std::optional<SmallVector<Layout>> parts = factors.cut(layout, sizes))
    return std::move(*parts);
  return llvm::map_to_vector(sizes, [&](const Size &size) { return factors.fresh(size); });
}

Layout AxisAnalysis::through(SliceOp op, const Layout &source) {
  Shape from = shapeOf(op.getSource());
  SmallVector<Layout> parts = partsOf(source, from);
  Layout layout;
  for (auto [size, axis, step] : llvm::zip(shapeOf(op.getResult()), op.getAxes(), op.getSteps())) {
    bool isWhole = step == 1 && size == from[axis] && llvm::count(op.getAxes(), axis) == 1;
    llvm::append_range(layout, isWhole ? parts[axis] : factors.fresh(size));
  }
  return layout;
}

Layout AxisAnalysis::through(BroadcastOp op, const Layout &source) {
  DimensionGroups groups(op);
  Shape kept;
  for (auto [size, isNew] : llvm::zip(groups.sizes, groups.isCollapsed))
    kept.push_back(isNew ? 1 : size);
  std::optional<SmallVector<Layout>> parts = factors.cut(source, kept);
  if (!parts)
    return factors.fresh(elementCount(op));
  for (auto [part, size, isNew] : llvm::zip(*parts, groups.sizes, groups.isCollapsed))
    if (isNew)
      part = factors.fresh(size);
  return concatenate(*parts);
}

Layout AxisAnalysis::through(TransposeOp op, const Layout &source) {
  std::optional<SmallVector<Layout>> parts = factors.cut(source, shapeOf(op.getSource()));
  if (!parts)
    return factors.fresh(elementCount(op));
  Layout layout;
  for (int64_t dim : op.getPermutation())
    llvm::append_range(layout, (*parts)[dim]);
  return layout;
}

/// Each use of a view or of a loaded tensor gets factors of its own.
Layout AxisAnalysis::layoutOfUse(Value operand) {
  Operation *op = operand.getDefiningOp();
  if (auto known = computed.find(operand); known != computed.end())
    return known->second;
  // Panels are no reason to split a loop.
  if (isa_and_nonnull<UnpackOp>(op))
    return factors.fresh(elementCount(operand));
  if (isView(op)) {
    Layout source = layoutOfUse(op->getOperand(0));
    if (auto broadcast = dyn_cast<BroadcastOp>(op))
      return through(broadcast, source);
    if (auto transpose = dyn_cast<TransposeOp>(op))
      return through(transpose, source);
    if (auto slice = dyn_cast<SliceOp>(op))
      return through(slice, source);
    return source;
  }
  Layout layout = factors.fresh(elementCount(operand));
  if (stridesOf(operand))
    factors.cut(layout, shapeOf(operand));
  if (!layout.empty() && !isa_and_nonnull<ConstantOp, IotaOp>(op) && !positions.contains(operand))
    loads[operand].push_back(layout);
  return layout;
}

/// Without the 1s, a single column is a row, which is faster. But it is added in another order.
DimensionGroups AxisAnalysis::groupsOf(Operation *reduction) const {
  if (auto reduce = dyn_cast<ReduceOp>(reduction); reduce && isOrdered)
    return DimensionGroups(reduce);
  return {shapeOf(reduction->getOperand(0)), shapeOf(reduction->getResult(0))};
}

Layout AxisAnalysis::visitReduction(Operation *op, const Layout &source) {
  auto groups = groupsOf(op);
  SmallVector<Layout> parts = partsOf(source, groups.sizes);
  Layout kept;
  for (auto [part, isReduced] : llvm::zip(parts, groups.isCollapsed))
    if (!isReduced)
      llvm::append_range(kept, part);
  roots.push_back(concatenate(parts));
  reductions.push_back({op, std::move(parts)});
  return kept;
}

/// The dimensions that a move leaves alone are tied; along the others, its operands are on their
/// own.
Layout AxisAnalysis::visitMove(Operation *op) {
  Shape shape = shapeOf(op->getResult(0));
  auto gather = dyn_cast<GatherOp>(op);
  SmallVector<Layout> parts =
      partsOf(gather ? layoutOfUse(gather.getIndices()) : factors.fresh(product(shape)), shape);
  for (Value operand : gather ? op->getOperands().take_front() : op->getOperands()) {
    Shape from = shapeOf(operand);
    for (auto [dim, part] : llvm::enumerate(partsOf(layoutOfUse(operand), from)))
      if (from[dim] == shape[dim] && (!gather || gather.getAxis() != dim))
        factors.tie(parts[dim], part);
  }
  return concatenate(parts);
}

Layout AxisAnalysis::visitSerial(Operation *op) {
  Shape from = shapeOf(op->getOperand(0));
  auto attribute = op->getAttrOfType<IntegerAttr>("axis");
  size_t axis = attribute ? attribute.getInt() : from.size() - 1;
  SmallVector<Layout> parts =
      partsOf(layoutOfUse(op->getOperand(0)), {product(ArrayRef(from).take_front(axis)), from[axis],
                                               product(ArrayRef(from).drop_front(axis + 1))});
  Layout results = isa<ScanOp>(op) ? Layout() : factors.fresh(shapeOf(op->getResult(0))[axis]);
  for (Value operand : op->getOperands().drop_front())
    factors.tie(isa<SegmentSumOp>(op) ? results : concatenate(parts), layoutOfUse(operand));
  roots.push_back(concatenate({parts[0], parts[1], results, parts[2]}));
  serials.push_back({op, parts[0], parts[1], isa<ScanOp>(op) ? parts[1] : results, parts[2]});
  return concatenate({parts[0], serials.back().results, parts[2]});
}

/// The loops count through the values alone.
Layout AxisAnalysis::visitUpdate(UpdateOp op) {
  SmallVector<Layout> parts = partsOf(layoutOfUse(op.getValues()), shapeOf(op.getValues()));
  if (op.getIndices()) {
    factors.tie(concatenate(parts), layoutOfUse(op.getIndices()));
    ArrayRef<Layout> all = parts;
    size_t axis = *op.getAxis();
    serials.push_back({op,
                       concatenate(all.take_front(axis)),
                       all[axis],
                       {},
                       concatenate(all.drop_front(axis + 1))});
  }
  return concatenate(parts);
}

Layout AxisAnalysis::visit(Operation *op) {
  if (auto update = dyn_cast<UpdateOp>(op))
    return visitUpdate(update);
  if (isMove(op))
    return visitMove(op);
  if (isSerial(op))
    return visitSerial(op);
  Layout layout = layoutOfUse(op->getOperand(0));
  for (Value operand : op->getOperands().drop_front())
    factors.tie(layout, layoutOfUse(operand));
  return isa<MapOp>(op) ? layout : visitReduction(op, layout);
}

bool AxisAnalysis::makesPositions(Operation *op) const {
  auto isPosition = [&](Value operand) {
    Value source = stripViews(operand);
    return positions.contains(source) || splatOf(source) ||
           isa_and_nonnull<IotaOp, SizeOp>(source.getDefiningOp());
  };
  auto isVector = [](Value value) {
    return llvm::count_if(shapeOf(value), [](const Size &size) { return size != 1; }) <= 1;
  };
  return isa<MapOp>(op) && elementOf(op->getResult(0)).isInteger(64) &&
         llvm::all_of(op->getOperands(), isPosition) && isVector(op->getResult(0));
}

bool AxisAnalysis::repeatsAFactor() const {
  return llvm::any_of(roots, [&](const Layout &root) {
    Layout sorted = factors.resolve(root);
    llvm::sort(sorted);
    return std::ranges::adjacent_find(sorted) != sorted.end();
  });
}

/// Ties `first` to all of `others`, or to none if that fails or repeats a factor.
bool AxisAnalysis::tryToTie(const Layout &first, ArrayRef<Layout> others) {
  Layout now = factors.resolve(first);
  if (llvm::all_of(others, [&](const Layout &other) { return factors.resolve(other) == now; }))
    return true;
  Factors before = factors;
  if (llvm::all_of(others, [&](const Layout &other) { return factors.tie(first, other); }) &&
      !repeatsAFactor())
    return true;
  factors = std::move(before);
  return false;
}

void AxisAnalysis::tieRepeatedLoads() {
  auto repeated = loads.takeVector();
  llvm::erase_if(repeated, [](const auto &entry) { return entry.second.size() < 2; });
  // The largest first, and otherwise in order of first use.
  auto rank = [](const auto &entry) {
    return std::pair(-elementCount(entry.first).estimate(), entry.second.front().front());
  };
  llvm::sort(repeated, [&](const auto &a, const auto &b) { return rank(a) < rank(b); });
  for (const auto &[tensor, uses] : repeated) {
    // Most often all uses can be tied, which then takes one copy and one test.
    ArrayRef<Layout> others = ArrayRef(uses).drop_front();
    if (!tryToTie(uses.front(), others) && others.size() > 1)
      for (const Layout &use : others)
        tryToTie(uses.front(), use);
  }
}

/// In y[i, j] = z[i, j] · Σₖ x[i, k], nothing ties j to k, yet one loop can serve both.
void AxisAnalysis::tieLeftovers() {
  for (const Layout &root : ArrayRef(roots).drop_front()) {
    Layout first = factors.resolve(roots.front());
    Layout other = factors.resolve(root);
    auto without = [](Layout all, const Layout &removed) {
      llvm::erase_if(all, [&](unsigned factor) { return llvm::is_contained(removed, factor); });
      return all;
    };
    Layout onlyFirst = without(first, other);
    if (!onlyFirst.empty() && onlyFirst.size() != first.size())
      tryToTie(onlyFirst, without(other, first));
  }
}

AxisList AxisAnalysis::number(const Layout &layout) {
  AxisList axes;
  for (unsigned factor : factors.resolve(layout)) {
    axes.push_back(llvm::find(factorOfAxis, factor) - factorOfAxis.begin());
    if (axes.back() == factorOfAxis.size())
      factorOfAxis.push_back(factor);
  }
  return axes;
}

ReductionAxes AxisAnalysis::axesOf(const Reduction &reduction) {
  ReductionAxes axes;
  auto groups = groupsOf(reduction.op);
  for (auto [group, isReduced] : llvm::zip(reduction.groups, groups.isCollapsed)) {
    AxisList part = number(group);
    llvm::append_range(axes.all, part);
    llvm::append_range(isReduced ? axes.reduced : axes.kept, part);
    axes.run = isReduced ? part : AxisList();
  }
  return axes;
}

llvm::Expected<IterationSpace> AxisAnalysis::run(ArrayRef<Operation *> computations,
                                                 ArrayRef<Value> stored) {
  isOrdered = llvm::any_of(computations, [](Operation *op) {
    auto reduce = dyn_cast<ReduceOp>(op);
    return reduce && dependsOnOrder(reduce);
  });
  for (Operation *op : computations) {
    if (makesPositions(op) && !llvm::is_contained(stored, op->getResult(0))) {
      positions.insert(op->getResult(0));
      continue;
    }
    Layout layout = visit(op);
    computed[op->getResult(0)] = std::move(layout);
  }
  for (Value value : stored)
    roots.push_back(computed.lookup(value));
  if (repeatsAFactor())
    return llvm::createStringError("a computed value is used both as it is and transposed");
  tieRepeatedLoads();
  tieLeftovers();

  IterationSpace space;
  for (const Reduction &reduction : reductions)
    space.reductions[reduction.op] = axesOf(reduction);
  for (const Serial &serial : serials)
    space.serials[serial.op] = {number(serial.outer), number(serial.along), number(serial.results),
                                number(serial.inner)};
  for (Value value : stored)
    space.stores.push_back(number(computed.lookup(value)));
  if (factorOfAxis.size() > kMaxAxes)
    return llvm::createStringError("the loops would have more than %u axes", kMaxAxes);
  for (unsigned factor : factorOfAxis)
    space.extents.push_back(factors.extentOf(factor));
  return space;
}

} // namespace

llvm::Expected<IterationSpace> analyseAxes(ArrayRef<Operation *> computations,
                                           ArrayRef<Value> stored) {
  return AxisAnalysis().run(computations, stored);
}

} // namespace opweld::gk

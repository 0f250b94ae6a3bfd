#include "compiler/ir/kernel/AxisAnalysis.h"

#include "compiler/ir/Graph.h"
#include "compiler/ir/kernel/DimensionGroups.h"
#include "compiler/ir/kernel/Factors.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace opweld::gk {
namespace {

class AxisAnalysis {
public:
  llvm::Expected<IterationSpace> run(ArrayRef<Operation *> computations, ArrayRef<Value> stored);

private:
  struct Reduction {
    ReduceOp op;
    SmallVector<Layout> groups;
  };

  void visit(Operation *op);
  Layout layoutOfUse(Value operand);
  Layout through(BroadcastOp op, const Layout &source);
  Layout through(TransposeOp op, const Layout &source);
  void tieRepeatedLoads();
  void tieLeftovers();
  bool repeatsAFactor() const;
  ReductionAxes axesOf(const Reduction &reduction);
  AxisList number(const Layout &layout);

  Factors factors;
  DenseMap<Value, Layout> computed;
  llvm::MapVector<Value, SmallVector<Layout, 1>> loads;
  SmallVector<Reduction> reductions;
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
  if (isView(op)) {
    Layout source = layoutOfUse(op->getOperand(0));
    if (auto broadcast = dyn_cast<BroadcastOp>(op))
      return through(broadcast, source);
    if (auto transpose = dyn_cast<TransposeOp>(op))
      return through(transpose, source);
    return source;
  }
  Layout layout = factors.fresh(elementCount(operand));
  if (stridesOf(operand))
    factors.cut(layout, shapeOf(operand));
  if (!layout.empty() && !isa_and_nonnull<ConstantOp, IotaOp>(op))
    loads[operand].push_back(layout);
  return layout;
}

void AxisAnalysis::visit(Operation *op) {
  Layout layout = layoutOfUse(op->getOperand(0));
  for (Value operand : op->getOperands().drop_front())
    factors.tie(layout, layoutOfUse(operand));
  if (auto reduce = dyn_cast<ReduceOp>(op)) {
    DimensionGroups groups(reduce);
    std::optional<SmallVector<Layout>> parts = factors.cut(layout, groups.sizes);
    if (!parts)
      parts = llvm::map_to_vector(groups.sizes, [&](const Size &n) { return factors.fresh(n); });
    layout.clear();
    for (auto [part, isReduced] : llvm::zip(*parts, groups.isCollapsed))
      if (!isReduced)
        llvm::append_range(layout, part);
    roots.push_back(concatenate(*parts));
    reductions.push_back({reduce, std::move(*parts)});
  }
  computed[op->getResult(0)] = std::move(layout);
}

bool AxisAnalysis::repeatsAFactor() const {
  return llvm::any_of(roots, [&](const Layout &root) {
    Layout sorted = factors.resolve(root);
    llvm::sort(sorted);
    return std::ranges::adjacent_find(sorted) != sorted.end();
  });
}

void AxisAnalysis::tieRepeatedLoads() {
  auto repeated = loads.takeVector();
  llvm::erase_if(repeated, [](const auto &entry) { return entry.second.size() < 2; });
  std::ranges::stable_sort(repeated, [](const auto &a, const auto &b) {
    return elementCount(a.first).estimate() > elementCount(b.first).estimate();
  });
  for (const auto &[tensor, uses] : repeated)
    for (const Layout &use : ArrayRef(uses).drop_front()) {
      if (factors.resolve(use) == factors.resolve(uses.front()))
        continue;
      Factors before = factors;
      if (!factors.tie(uses.front(), use) || repeatsAFactor())
        factors = std::move(before);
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
    if (onlyFirst.empty() || onlyFirst.size() == first.size())
      continue;
    Factors before = factors;
    if (!factors.tie(onlyFirst, without(other, first)) || repeatsAFactor())
      factors = std::move(before);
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
  DimensionGroups groups(reduction.op);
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
  for (Operation *op : computations)
    visit(op);
  for (Value value : stored)
    roots.push_back(computed.lookup(value));
  if (repeatsAFactor())
    return llvm::createStringError("a computed value is used both as it is and transposed");
  tieRepeatedLoads();
  tieLeftovers();

  IterationSpace space;
  for (const Reduction &reduction : reductions)
    space.reductions[reduction.op] = axesOf(reduction);
  for (Value value : stored)
    space.stores.push_back(number(computed.lookup(value)));
  if (factorOfAxis.size() > kMostAxes)
    return llvm::createStringError("the loops would have more than %u axes", kMostAxes);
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

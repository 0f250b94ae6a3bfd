#include "ir/kernel/Stage.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace opweld::gk {
namespace {

/// The axes whose points a stage computes apart from each other, the most significant first.
AxisList independentAxes(const Stage &stage) {
  const Schedule &loops = stage.schedule;
  if (stage.body.kind() == BodyKind::Rows)
    return loops.outer;
  if (stage.body.kind() == BodyKind::Elementwise)
    return stage.body.stores.front().layout;
  return llvm::to_vector<4>(llvm::concat<const Axis>(loops.outer, loops.middle));
}

/// What `guard` keeps the index node `id` below.
std::optional<Size> boundUnder(const Body &body, NodeId guard, NodeId id) {
  const Node &test = body.nodes[guard];
  if (const auto *range = test.as<IndexNode>())
    return range->index == Index{0, {}, {{id, 1}}} ? std::optional(range->divisor) : std::nullopt;
  std::optional<Size> bound = boundUnder(body, test.operands.front(), id);
  return bound ? bound : boundUnder(body, test.operands.back(), id);
}

/// Whether `index` stays within the current row of a tensor whose rows have `length` elements.
bool staysInRow(const Body &body, Index index, const AxisList &rows, const Size &length) {
  index.add(Index::rowMajor(rows, body.extents), 0 - length);
  Size last = index.offset;
  for (const auto &[axis, stride] : index.axes) {
    if (llvm::is_contained(rows, axis) || !stride.isNonNegative())
      return false;
    last += (body.extents[axis] - 1) * stride;
  }
  for (const auto &[id, stride] : index.nodes) {
    std::optional<Size> bound = index.guard ? boundUnder(body, *index.guard, id) : std::nullopt;
    if (!bound || !stride.isNonNegative())
      return false;
    last += (*bound - 1) * stride;
  }
  return index.offset.isNonNegative() && (length - 1 - last).isNonNegative();
}

llvm::Error checkHandovers(ArrayRef<Stage> stages, const SharedRows &rows) {
  DenseMap<Value, std::pair<size_t, size_t>> makers;
  for (auto [number, stage] : llvm::enumerate(stages)) {
    for (const Node &node : stage.body.nodes) {
      const auto *load = node.as<LoadNode>();
      auto made = load ? makers.find(stage.body.inputs[load->input]) : makers.end();
      if (made == makers.end())
        continue;
      auto [maker, store] = made->second;
      const Body &source = stages[maker].body;
      std::optional<Size> length = elementCount(made->first).exactDiv(rows.count());
      if (!length || !staysInRow(source, source.stores[store].index, rows.axes[maker], *length) ||
          !staysInRow(stage.body, load->index, rows.axes[number], *length))
        return llvm::createStringError("a row of one needs other rows of the one before");
    }
    for (auto [store, result] : llvm::enumerate(stage.results))
      makers[result] = {number, store};
  }
  return llvm::Error::success();
}

/// A scatter of single elements may store all results as if no index reached them, and then replace
/// those that one does.
bool mayStoreTwice(const Body &body) {
  if (body.kind() != BodyKind::Scatter)
    return false;
  const Node &scatter = body.nodes[body.serials().front()];
  const AxisList &columns = scatter.as<SerialNode>()->axes.inner;
  return columns.empty() || (body.nodes[scatter.operands[1]].axes & setOf(columns.back()));
}

} // namespace

llvm::Expected<SharedRows> findSharedRows(ArrayRef<Stage> stages) {
  auto differ = [] { return llvm::createStringError("they have different rows"); };
  std::optional<SharedRows> rows;
  for (const Stage &stage : stages) {
    if (stage.body.kind() != BodyKind::Contraction)
      continue;
    Size length = stage.body.extentOf(stage.schedule.middle);
    if (!rows || rows->rowsPerBatch.exactDiv(length))
      rows = {stage.body.extentOf(stage.schedule.outer), length};
    else if (!length.exactDiv(rows->rowsPerBatch))
      return differ();
  }
  if (!rows)
    return llvm::createStringError("neither is a product");
  for (const Stage &stage : stages) {
    AxisList axes = independentAxes(stage);
    while (stage.body.kind() != BodyKind::Contraction && !axes.empty() &&
           stage.body.extentOf(axes) != rows->count())
      axes.pop_back();
    if (stage.body.extentOf(axes) != rows->count())
      return differ();
    rows->axes.push_back(std::move(axes));
  }
  if (llvm::Error error = checkHandovers(stages, *rows))
    return error;
  return std::move(*rows);
}

SmallVector<Value> inputsOf(ArrayRef<Stage> stages) {
  llvm::SmallSetVector<Value, 8> inputs;
  for (const Stage &stage : stages)
    inputs.insert_range(stage.body.inputs);
  for (const Stage &stage : stages)
    for (Value result : stage.results)
      inputs.remove(result);
  return SmallVector<Value>(inputs.getArrayRef());
}

bool loadsWhereItStores(const Body &body, unsigned number, Value tensor) {
  // What feeds a contraction or a serial op may be computed for other iterations.
  SmallVector<bool> isElsewhere(body.nodes.size(), mayStoreTwice(body));
  for (NodeId id = body.nodes.size(); id-- > 0;) {
    const Node &node = body.nodes[id];
    const auto *load = node.as<LoadNode>();
    if (load && body.inputs[load->input] == tensor &&
        (isElsewhere[id] || load->index != body.stores[number].index))
      return false;
    if (isElsewhere[id] || node.as<SerialNode>() ||
        (node.as<ReduceNode>() && node.operands.size() == 2))
      for (NodeId operand : node.operands)
        isElsewhere[operand] = true;
  }
  return true;
}

} // namespace opweld::gk

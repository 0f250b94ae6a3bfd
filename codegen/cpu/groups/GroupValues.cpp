#include "codegen/cpu/groups/GroupValues.h"

#include "codegen/common/Accumulator.h"
#include "codegen/common/Elementwise.h"
#include "codegen/common/math/Lanes.h"
#include "codegen/cpu/Tuning.h"
#include "codegen/cpu/emit/VectorLoop.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {

GroupValues::GroupValues(Emitter &e, const RowGroups &groups, const Size &maxRows,
                         SmallVector<NodeId> all, bool goesAcross)
    : e(e), groups(groups), length(e.body.extentOf(e.schedule.inner)), maxRows(maxRows),
      all(std::move(all)), goesAcross(goesAcross),
      broadcast(e, length, !ofRows(this->all).empty()) {}

SmallVector<NodeId> GroupValues::ofRows(Nodes ids) const {
  return llvm::filter_to_vector(ids, [&](NodeId id) { return variesOver(id, groups.rows); });
}

SmallVector<NodeId> GroupValues::loadsOfRows() const {
  SmallVector<NodeId> loads;
  for (auto [id, node] : llvm::enumerate(e.body.nodes))
    if (node.as<LoadNode>() && !groups.variesFully(node))
      loads.push_back(id);
  return ofRows(loads);
}

Type GroupValues::stagedType(NodeId id) const {
  Type type = registerType(e.body.nodes[id].type);
  return type.isInteger(1) ? e.b.getI32Type() : type;
}

void GroupValues::stage(const Pointer &to, NodeId id) {
  to.store(Lanes(e.b, e.vector(id)).to(stagedType(id)).value());
}

void GroupValues::unstage(NodeId id, Value staged) {
  e.define(id, e.body.nodes[id].type.isInteger(1) ? (Lanes(e.b, staged) != 0).value() : staged);
}

void GroupValues::stageColumns(bool withinTask) {
  size_t first = columnValues.size();
  for (NodeId id : all)
    if (variesOver(id, e.schedule.inner) && !columnValues.contains(id) &&
        (withinTask || !variesOver(id, groups.leading)))
      columnValues.insert({id, broadcast.reserveColumns(stagedType(id))});
  auto added = columnValues.getArrayRef().drop_front(first);
  if (added.empty())
    return;
  forMaskedVectors(e, {0, e.size(length)}, [&] {
    for (const auto &[id, values] : added)
      stage(values + e.vectorCounter(), id);
  });
  if (goesAcross && !length.exactDiv(kLongVector))
    for (const auto &[id, values] : added)
      broadcast.repeatColumns(values);
}

void GroupValues::stageRows(Nodes wanted, const Range &rows) {
  Staged added;
  for (NodeId id : ofRows(wanted))
    if (!rowValues.contains(id) && !added.contains(id))
      added.insert({id, e.scratch(maxRows + 2 * kLongVector, stagedType(id))});
  if (added.empty())
    return;
  Emitter::Scope scope(e);
  e.setLaneAxes(groups.rows);
  e.limitLanes(kLanes);
  SmallVector<NodeId> loads = loadsOfRows();
  auto stageVector = [&] {
    for (NodeId id : loads)
      if (const Node &node = e.body.nodes[id];
          e.options.prefetches && rowValues.empty() && !e.mask() && node.operands.empty() &&
          e.accessOf(node.as<LoadNode>()->index).pattern == Access::Pattern::Contiguous)
        (e.addressOfLoad(id) + e.size(maxRows)).prefetchVector();
    Int row = e.vectorCounter() - rows.begin;
    defineRows(row);
    for (const auto &[id, values] : added)
      stage(values + row, id);
  };
  // Only loads pay for a mask.
  if (loads.empty())
    forMaskedVectors(e, rows, stageVector);
  else
    forVectors(e, rows, {}, stageVector);
  for (const auto &entry : added)
    rowValues.insert(entry);
}

void GroupValues::defineRows(const Int &row) {
  for (const auto &[id, partials] : rowPartials)
    e.define(id, Accumulator(e.b, e.body.nodes[id]).finish((partials + row).loadVector()));
  for (const auto &[id, values] : rowValues)
    unstage(id, (values + row).loadVector());
}

void GroupValues::defineRow(Nodes given, const Int &row) {
  for (NodeId id : ofRows(given))
    unstage(id, (rowValues.find(id)->second + row).load());
}

void GroupValues::defineColumns(Nodes given, const Int &column) {
  for (NodeId id : given)
    if (variesOver(id, e.schedule.inner))
      unstage(id, (columnValues.find(id)->second + column).loadVector());
}

void GroupValues::defineAcross(Nodes given, const Int &position) {
  Int column = broadcast.columnOf(position);
  if (SmallVector<NodeId> ids = ofRows(given); !ids.empty()) {
    auto arrays = llvm::map_to_vector(ids, [&](NodeId id) { return rowValues.find(id)->second; });
    for (auto [id, vector] : llvm::zip(ids, broadcast.ofRows(arrays, position)))
      unstage(id, vector);
  }
  defineColumns(given, column);
}

} // namespace opweld::codegen::cpu

#include "passes/fuse/GroupGraph.h"

using namespace mlir;

namespace opweld {

static void sortByPosition(MutableArrayRef<Group *> groups) {
  llvm::sort(groups, [](const Group *a, const Group *b) { return a->position < b->position; });
}

llvm::Expected<Contents> Contents::of(const gk::Target &target,
                                      SmallVector<Operation *> computations,
                                      SmallVector<Value> stored) {
  llvm::sort(computations, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  computations.erase(llvm::unique(computations), computations.end());
  llvm::sort(stored, [](Value a, Value b) {
    return a.getDefiningOp()->isBeforeInBlock(b.getDefiningOp());
  });
  llvm::SmallDenseSet<Value, 32> needed(stored.begin(), stored.end());
  for (Operation *op : llvm::reverse(computations))
    if (needed.contains(op->getResult(0)))
      for (Value operand : op->getOperands())
        needed.insert(gk::stripViews(operand));
  llvm::erase_if(computations, [&](Operation *op) { return !needed.contains(op->getResult(0)); });
  if (stored.empty())
    return Contents();
  llvm::Expected<Plan> planned = opweld::plan(target, computations, stored);
  if (!planned)
    return planned.takeError();
  return Contents{std::move(computations), std::move(stored), std::move(*planned)};
}

void GroupGraph::add(Contents contents) {
  Group &group = groups.emplace_back();
  group.position = groups.size();
  replace(group, std::move(contents));
}

void GroupGraph::replace(Group &group, Contents contents) {
  for (Value value : group.stored)
    producers.erase(value);
  for (Value value : group.plan.inputs)
    if (!llvm::is_contained(contents.plan.inputs, value))
      readers[value].remove(&group);
  static_cast<Contents &>(group) = std::move(contents);
  group.version = ++lastVersion;
  for (Value value : group.stored)
    producers[value] = &group;
  for (Value value : group.plan.inputs)
    readers[value].insert(&group);
}

ArrayRef<Group *> GroupGraph::readersOf(Value value) const {
  auto found = readers.find(value);
  return found == readers.end() ? ArrayRef<Group *>() : found->second.getArrayRef();
}

GroupGraph::Groups GroupGraph::reachable(Group &start, const Group &limit,
                                         Direction direction) const {
  Groups found;
  auto visit = [&](const Group &group) {
    if (direction == Direction::Forward) {
      for (Value value : group.stored)
        for (Group *reader : readersOf(value))
          if (reader->position < limit.position)
            found.insert(reader);
      return;
    }
    for (Value value : group.plan.inputs)
      if (Group *producer = producerOf(value); producer && producer->position > limit.position)
        found.insert(producer);
  };
  visit(start);
  for (size_t next = 0; next < found.size(); ++next) // NOLINT(modernize-loop-convert): it grows.
    visit(*found[next]);
  return found;
}

bool GroupGraph::wouldCloseCycle(Group &a, Group &b) const {
  Group &first = a.position < b.position ? a : b;
  Group &last = a.position < b.position ? b : a;
  return llvm::any_of(reachable(last, first, Direction::Backward), [&](const Group *between) {
    return llvm::any_of(between->plan.inputs,
                        [&](Value value) { return producerOf(value) == &first; });
  });
}

/// Only the groups between the two that are tied to either of them move (Pearce and Kelly).
void GroupGraph::merge(Group &a, Group &b, Contents contents) {
  Group &first = a.position < b.position ? a : b;
  Group &last = a.position < b.position ? b : a;
  auto before = reachable(last, first, Direction::Backward).takeVector();
  auto after = reachable(first, last, Direction::Forward).takeVector();
  sortByPosition(before);
  sortByPosition(after);
  SmallVector<unsigned> positions{first.position, last.position};
  for (const Group *group : llvm::concat<Group *>(before, after))
    positions.push_back(group->position);
  llvm::sort(positions);

  for (auto [group, position] : llvm::zip(before, positions))
    group->position = position;
  first.position = positions[before.size()];
  for (auto [group, position] : llvm::zip(after, ArrayRef(positions).take_back(after.size())))
    group->position = position;
  replace(last, {});
  last.mergedInto = &first;
  replace(first, std::move(contents));
}

std::vector<Group *> GroupGraph::sorted() {
  std::vector<Group *> alive;
  for (Group &group : groups)
    if (group.isAlive())
      alive.push_back(&group);
  sortByPosition(alive);
  return alive;
}

} // namespace opweld

#include "ir/kernel/RowGroups.h"

#include "ir/kernel/Access.h"
#include "ir/kernel/CpuOrder.h"

namespace opweld::gk::cpu {
namespace {

/// Less is done before the groups' longer code has paid for its compiling.
constexpr int64_t kMinElements = 2048;
constexpr int64_t kMinRows = 8;
/// Rows of whole vectors waste no lanes, so from here on they only lose by a group's staging.
constexpr int64_t kLongestWholeRow = 128;
/// With this many elements, taking in another loop gains nothing.
constexpr int64_t kAmpleElements = 64 << 10;

int64_t longestRow(const Body &body, ScheduleKind kind) {
  switch (kind) {
  case ScheduleKind::Map:
  case ScheduleKind::Transpose:
    return 1024;
  case ScheduleKind::Row:
    // Long rows gain only where their stores can then stream across the borders.
    return body.storesOver(body.allAxes()).empty() ? 128 : 1024;
  case ScheduleKind::Column:
    return 32;
  default:
    return 0;
  }
}

RowGroups withRows(const Schedule &schedule, llvm::ArrayRef<Axis> leading,
                   llvm::ArrayRef<Axis> rows) {
  RowGroups groups{AxisList(leading), AxisList(rows), AxisList(rows)};
  llvm::append_range(groups.flat, schedule.inner);
  return groups;
}

bool runsThrough(const Body &body, const Index &index, const AxisList &axes) {
  Access access = classify(body, index, axes, kLanes);
  return access.pattern == Access::Pattern::Contiguous && !access.isPiecewise;
}

bool rowsFollowEachOther(const Body &body, const Schedule &schedule, const RowGroups &groups) {
  for (const Node &node : body.nodes) {
    if (!groups.variesFully(node))
      continue;
    if (const auto *load = node.as<LoadNode>(); load && !isTurned(body, schedule, load->index) &&
                                                !runsThrough(body, load->index, groups.flat))
      return false;
    if (const auto *index = node.as<IndexNode>();
        index && digitsOf(body, index->index, groups.flat).size() > 1)
      return false;
  }
  return llvm::all_of(body.storesOver(body.allAxes()), [&](unsigned store) {
    return runsThrough(body, body.stores[store].index, groups.flat);
  });
}

/// The rows are as many of the last outer axes as follow each other.
std::optional<RowGroups> amongOuterAxes(const Body &body, const Schedule &schedule) {
  std::optional<RowGroups> best;
  llvm::ArrayRef<Axis> outer = schedule.outer;
  for (size_t count = 1; count <= outer.size(); ++count) {
    RowGroups groups = withRows(schedule, outer.drop_back(count), outer.take_back(count));
    if (!rowsFollowEachOther(body, schedule, groups))
      continue;
    best = groups;
    if (Size elements = body.extentOf(groups.flat);
        elements.isConstant() && elements.constant() >= kAmpleElements)
      break;
  }
  return best;
}

} // namespace

std::optional<RowGroups> RowGroups::of(const Body &body, const Schedule &schedule) {
  Size length = body.extentOf(schedule.inner);
  int64_t longest = longestRow(body, schedule.kind);
  if (length.exactDiv(kLanes))
    longest = schedule.kind == ScheduleKind::Column ? 0 : std::min(longest, kLongestWholeRow);
  int64_t shortest = length.substitute([](unsigned) { return Size(1); }).constant();
  if (schedule.inner.empty() || shortest > longest ||
      product(body.extents).estimate() < kMinElements)
    return std::nullopt;

  std::optional<RowGroups> groups;
  if (schedule.middle.empty()) {
    groups = amongOuterAxes(body, schedule);
  } else if (schedule.kind == ScheduleKind::Column || schedule.kind == ScheduleKind::Transpose) {
    groups = withRows(schedule, schedule.outer, schedule.middle);
    if (!rowsFollowEachOther(body, schedule, *groups))
      return std::nullopt;
  }
  if (!groups || body.extentOf(groups->rows).estimate() < kMinRows)
    return std::nullopt;
  auto exceeds = [](const Size &size, int64_t bound) { return min(floorDiv(size, bound + 1), 1); };
  groups->applies = min(length, 1) - exceeds(length, longest);
  // A run-time length may turn out to be whole vectors too.
  if (longest > kLongestWholeRow && schedule.kind == ScheduleKind::Row) {
    Size hasRest = min(alignUp(length, kLanes) - length, 1);
    groups->applies *= max(hasRest, 1 - exceeds(length, kLongestWholeRow));
  }
  return groups;
}

} // namespace opweld::gk::cpu

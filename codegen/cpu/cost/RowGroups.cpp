#include "codegen/cpu/cost/RowGroups.h"

#include "codegen/cpu/SumOrder.h"
#include "ir/kernel/Access.h"

using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

/// Less is done before the groups' longer code has paid for its compiling.
constexpr int64_t kMinElements = 2048;
constexpr int64_t kMinRows = 8;
/// With this many elements, taking in another loop gains nothing.
constexpr int64_t kAmpleElements = 64 << 10;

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
  bool hasWholeVectors = body.extentOf(schedule.inner).exactDiv(kLanes).has_value();
  for (const Node &node : body.nodes) {
    if (!groups.variesFully(node))
      continue;
    // A guard that holds for whole rows would become a mask, where it now picks an address.
    if (const auto *load = node.as<LoadNode>();
        load && load->index.guard && hasWholeVectors &&
        !(body.nodes[*load->index.guard].axes & setOf(schedule.inner)))
      return false;
    if (const auto *load = node.as<LoadNode>(); load &&
                                                !isTransposed(body, schedule, load->index) &&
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

std::optional<RowGroups> RowGroups::upTo(int64_t longest, const Body &body,
                                         const Schedule &schedule) {
  Size length = body.extentOf(schedule.inner);
  if (length.exactDiv(kLanes))
    longest = std::min(longest, kLongestWholeRow);
  int64_t shortest = length.substitute([](unsigned) { return Size(1); }).constant();
  if (shortest > longest || product(body.extents).estimate() < kMinElements)
    return std::nullopt;

  std::optional<RowGroups> groups;
  if (schedule.middle.empty()) {
    groups = amongOuterAxes(body, schedule);
  } else {
    groups = withRows(schedule, schedule.outer, schedule.middle);
    if (!rowsFollowEachOther(body, schedule, *groups))
      return std::nullopt;
  }
  if (!groups || body.extentOf(groups->rows).estimate() < kMinRows)
    return std::nullopt;
  groups->applies = min(length, 1) - exceeds(length, longest);
  return groups;
}

} // namespace opweld::codegen::cpu

#include "compiler/explain/picture/Layout.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"

namespace opweld::picture {
namespace {

constexpr int kSweeps = 8;
constexpr double kBetweenLanes = 8;
/// How much more a lane follows its own course than the boxes that it joins.
constexpr double kLaneStiffness = 8;

/// A box, or a lane that edges take through a row.
struct Slot {
  double width = 0;
  bool isLane = false;
  /// Of its middle.
  double x = 0;
  llvm::SmallSetVector<size_t, 2> above, below;
};

/// Boxes do not follow a lane that many of them join, or they would push it aside in every row.
double pull(const Slot &neighbour, const Slot &on) {
  if (!neighbour.isLane)
    return 1;
  if (on.isLane)
    return kLaneStiffness;
  return neighbour.above.size() + neighbour.below.size() > 3 ? 0 : 1;
}

struct Row {
  std::vector<size_t> slots;
  double filled = 0;
  double top = 0, height = 0;
};

/// The non-decreasing sequence nearest to `values` in least squares, by pooling adjacent violators.
std::vector<double> nearestAscending(const std::vector<double> &values) {
  std::vector<std::pair<double, size_t>> pools;
  for (double value : values) {
    size_t count = 1;
    for (; !pools.empty() && pools.back().first > value; pools.pop_back()) {
      auto [mean, size] = pools.back();
      value = (value * count + mean * size) / static_cast<double>(count + size);
      count += size;
    }
    pools.emplace_back(value, count);
  }
  std::vector<double> result;
  for (auto [mean, size] : pools)
    result.insert(result.end(), size, mean);
  return result;
}

class Arranger {
public:
  Arranger(std::span<const Box> boxes, const Spacing &spacing)
      : boxes(boxes), spacing(spacing), slots(boxes.size()), rowOf(boxes.size()),
        users(boxes.size()) {
    for (auto [target, box] : llvm::enumerate(boxes))
      for (size_t source : box.sources)
        users[source].push_back(target);
  }

  Layout run();

private:
  void put(size_t box, size_t earliest);
  void putBelowSources(size_t box);
  void fillRows();
  void sinkTowardsUsers();
  std::vector<size_t> addLanes(size_t source, size_t target);
  void balance(Row &row, bool byAbove, bool byBelow);
  void straightenLanes(const Row &row);
  double gapBetween(const Slot &a, const Slot &b) const {
    return a.isLane && b.isLane ? kBetweenLanes : spacing.across;
  }
  void measure(Layout &layout);
  std::vector<Point> routeOf(const std::vector<size_t> &path) const;

  std::span<const Box> boxes;
  const Spacing &spacing;
  /// The boxes come first.
  std::vector<Slot> slots;
  std::vector<std::optional<size_t>> rowOf;
  std::vector<std::vector<size_t>> users;
  std::vector<Row> rows;
  llvm::DenseMap<std::pair<size_t, size_t>, size_t> laneOfBundleInRow;
};

void Arranger::put(size_t box, size_t earliest) {
  size_t number = earliest;
  while (number < rows.size() && !rows[number].slots.empty() &&
         rows[number].filled + boxes[box].width > spacing.rowWidth)
    ++number;
  rows.resize(std::max(rows.size(), number + 1));
  Row &row = rows[number];
  row.slots.push_back(box);
  row.filled += boxes[box].width + spacing.across;
  slots[box].width = boxes[box].width;
  rowOf[box] = number;
}

/// A source without sources of its own waits until here, to stand just above its first user.
void Arranger::putBelowSources(size_t box) {
  auto lowestSource = [&] {
    size_t lowest = 0;
    for (size_t source : boxes[box].sources)
      lowest = std::max(lowest, rowOf[source].value_or(0));
    return lowest;
  };
  size_t beside = lowestSource();
  for (size_t source : boxes[box].sources)
    if (!rowOf[source])
      put(source, beside);
  put(box, lowestSource() + 1);
}

/// Depth first, so that what belongs together is placed together where rows overflow.
void Arranger::fillRows() {
  auto isWaiting = [&](size_t box) { return !rowOf[box] && !boxes[box].sources.empty(); };
  for (size_t first = 0; first < boxes.size(); ++first) {
    if (boxes[first].sources.empty() && users[first].empty())
      put(first, 0);
    for (std::vector<size_t> stack{first}; !stack.empty();) {
      size_t box = stack.back();
      stack.pop_back();
      if (!isWaiting(box) || llvm::any_of(boxes[box].sources, isWaiting))
        continue;
      putBelowSources(box);
      llvm::append_range(stack, llvm::reverse(users[box]));
    }
  }
}

/// Moves a box down to just above its nearest user, where that makes the edges no longer in all.
void Arranger::sinkTowardsUsers() {
  for (size_t number = rows.size(); number-- > 0;)
    for (size_t box : std::vector(rows[number].slots)) {
      if (users[box].empty() || users[box].size() < boxes[box].sources.size())
        continue;
      size_t lowest = rows.size();
      for (size_t user : users[box])
        lowest = std::min(lowest, *rowOf[user] - 1);
      if (lowest == number || rows[lowest].filled + boxes[box].width > spacing.rowWidth)
        continue;
      llvm::erase(rows[number].slots, box);
      rows[number].filled -= boxes[box].width + spacing.across;
      put(box, lowest);
    }
  for (auto [box, row] : llvm::zip(boxes, rowOf))
    rows[*row].height = std::max(rows[*row].height, box.height);
}

/// The slots of an edge. Edges from one source share their lanes, and so do the only edges of
/// several sources to one target.
std::vector<size_t> Arranger::addLanes(size_t source, size_t target) {
  size_t bundle = users[source].size() > 1 ? source : boxes.size() + target;
  std::vector<size_t> path{source};
  for (size_t row = *rowOf[source] + 1; row < *rowOf[target]; ++row) {
    auto [lane, isNew] = laneOfBundleInRow.try_emplace({bundle, row}, slots.size());
    if (isNew) {
      slots.push_back({.isLane = true});
      rows[row].slots.push_back(lane->second);
    }
    path.push_back(lane->second);
  }
  path.push_back(target);
  for (size_t k = 1; k < path.size(); ++k) {
    slots[path[k - 1]].below.insert(path[k]);
    slots[path[k]].above.insert(path[k - 1]);
  }
  return path;
}

/// Sorts the slots by the mean place of their neighbours, and moves them as near to it as they fit.
void Arranger::balance(Row &row, bool byAbove, bool byBelow) {
  for (size_t number : row.slots) {
    Slot &slot = slots[number];
    double sum = 0;
    double count = 0;
    for (auto [side, counts] : {std::pair(&slot.above, byAbove), std::pair(&slot.below, byBelow)})
      for (size_t neighbour : counts ? side->getArrayRef() : llvm::ArrayRef<size_t>()) {
        double weight = pull(slots[neighbour], slot);
        sum += weight * slots[neighbour].x;
        count += weight;
      }
    slot.x = count > 0 ? sum / count : slot.x;
  }
  llvm::sort(row.slots, [&](size_t a, size_t b) {
    return std::pair(slots[a].x, a) < std::pair(slots[b].x, b);
  });

  std::vector<double> packed;
  std::vector<double> shifts;
  double end = 0;
  const Slot *last = nullptr;
  for (size_t number : row.slots) {
    const Slot &slot = slots[number];
    if (last)
      end += gapBetween(*last, slot);
    packed.push_back(end + slot.width / 2);
    shifts.push_back(slot.x - packed.back());
    end += slot.width;
    last = &slot;
  }
  // Rows stay within the allowed width, which lies about 0.
  double half = std::max(spacing.rowWidth, end) / 2;
  for (auto [number, middle, shift] : llvm::zip(row.slots, packed, nearestAscending(shifts)))
    slots[number].x = middle + std::max(std::min(shift, half - end), -half);
}

/// Puts each lane right below the one that it continues, if its neighbours leave room.
void Arranger::straightenLanes(const Row &row) {
  for (auto [position, number] : llvm::enumerate(row.slots)) {
    Slot &slot = slots[number];
    auto before = llvm::find_if(slot.above, [&](size_t other) { return slots[other].isLane; });
    if (!slot.isLane || before == slot.above.end())
      continue;
    double x = slots[*before].x;
    size_t beside = x < slot.x ? position - 1 : position + 1;
    if (beside < row.slots.size()) {
      const Slot &other = slots[row.slots[beside]];
      double room = std::abs(other.x - slot.x) - other.width / 2 - gapBetween(other, slot);
      if (std::abs(x - slot.x) > room)
        continue;
    }
    slot.x = x;
  }
}

void Arranger::measure(Layout &layout) {
  double left = slots.front().x;
  for (const Slot &slot : slots)
    left = std::min(left, slot.x - slot.width / 2);
  for (Slot &slot : slots) {
    slot.x -= left;
    layout.width = std::max(layout.width, slot.x + slot.width / 2);
  }
  double top = 0;
  for (Row &row : rows) {
    row.top = top;
    layout.height = top + row.height;
    // An edge that goes far sideways needs more height to be followed.
    double farthest = 0;
    for (size_t number : row.slots)
      for (size_t next : slots[number].below)
        farthest = std::max(farthest, std::abs(slots[next].x - slots[number].x));
    top = layout.height + spacing.down + farthest / 16;
  }
  for (auto [box, slot, row] : llvm::zip(boxes, slots, rowOf))
    layout.corners.push_back({slot.x - box.width / 2, rows[*row].top});
}

std::vector<Point> Arranger::routeOf(const std::vector<size_t> &path) const {
  std::vector<Point> route;
  size_t first = *rowOf[path.front()];
  for (auto [step, number] : llvm::enumerate(path)) {
    const Row &row = rows[first + step];
    const Slot &slot = slots[number];
    // An edge meets its target a little towards the side that it comes from.
    double lean = step == 0 ? 0 : (route.back().x - slot.x) / 6;
    route.push_back({slot.x + std::clamp(lean, -slot.width / 3, slot.width / 3),
                     row.top + (step == 0 ? boxes[number].height : 0)});
    if (number != path.back() && route.back().y < row.top + row.height)
      route.push_back({slot.x, row.top + row.height});
  }
  return route;
}

Layout Arranger::run() {
  Layout layout;
  fillRows();
  sinkTowardsUsers();
  std::vector<std::vector<size_t>> paths;
  for (auto [target, box] : llvm::enumerate(boxes))
    for (size_t source : box.sources)
      paths.push_back(addLanes(source, target));
  for (Row &row : rows)
    balance(row, true, false);
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    bool isSettling = sweep >= kSweeps / 2;
    for (Row &row : llvm::reverse(rows))
      balance(row, isSettling, true);
    for (Row &row : rows)
      balance(row, true, isSettling);
  }
  for (const Row &row : rows)
    straightenLanes(row);
  measure(layout);
  for (const std::vector<size_t> &path : paths)
    layout.edges.push_back({path.front(), path.back(), routeOf(path)});
  return layout;
}

} // namespace

Layout layOut(std::span<const Box> boxes, const Spacing &spacing) {
  return boxes.empty() ? Layout() : Arranger(boxes, spacing).run();
}

} // namespace opweld::picture

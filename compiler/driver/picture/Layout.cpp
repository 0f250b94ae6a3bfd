#include "compiler/driver/picture/Layout.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"

namespace opweld::picture {
namespace {

constexpr int kSweeps = 8;
constexpr double kBetweenLanes = 8;

/// A box, or a lane that edges take through a row.
struct Slot {
  double width = 0;
  bool isLane = false;
  /// Of its middle.
  double x = 0;
  llvm::SmallSetVector<size_t, 2> above, below;
};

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
  std::vector<size_t> addLanes(size_t source, size_t target);
  void balance(Row &row, bool byAbove, bool byBelow);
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
  row.height = std::max(row.height, boxes[box].height);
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
        sum += slots[neighbour].x;
        ++count;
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
      end += last->isLane && slot.isLane ? kBetweenLanes : spacing.across;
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

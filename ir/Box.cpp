#include "ir/Box.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <numeric>

using namespace mlir;

namespace opweld::gk {
namespace {

/// The box's first position in the tensor, and then the stride of each axis that moves.
Shape flatten(const Box &box) {
  auto strideOf = [&](size_t axis) { return product(ArrayRef(box.frame).drop_front(axis + 1)); };
  Shape numbers(1);
  for (auto [axis, offset] : llvm::enumerate(box.offsets))
    numbers.front() += offset * strideOf(axis);
  for (const Box::Walk &walk : box.walks)
    if (walk.size != 1)
      numbers.push_back(strideOf(walk.axis) * walk.step);
  return numbers;
}

/// The lowest and the highest coordinate along an axis of the frame.
std::pair<Size, Size> reachOf(const Box &box, int64_t axis) {
  std::pair reach(box.offsets[axis], box.offsets[axis]);
  for (const Box::Walk &walk : box.walks)
    if (walk.axis == axis)
      (walk.step < 0 ? reach.first : reach.second) += (walk.size - 1) * walk.step;
  return reach;
}

/// What divides the distance of any two coordinates along an axis of the frame.
int64_t periodOf(const Box &box, int64_t axis) {
  int64_t period = 0;
  for (const Box::Walk &walk : box.walks)
    if (walk.axis == axis && walk.size != 1)
      period = std::gcd(period, walk.step);
  return period;
}

/// Puts `sizes` in place of the walks from `first` up to `end`, and of their axes of the frame.
/// False unless those are neighbours that the box takes whole and in order.
bool regroup(Box &box, size_t first, size_t end, ArrayRef<Size> sizes) {
  int64_t lowest = box.walks[first].axis;
  auto count = static_cast<int64_t>(end - first);
  for (int64_t k = 0; k < count; ++k) {
    const Box::Walk &walk = box.walks[first + k];
    if (walk.axis != lowest + k || walk.step != 1 || walk.size != box.frame[walk.axis] ||
        llvm::count(box.axes(), walk.axis) != 1)
      return false;
  }
  box.walks.erase(box.walks.begin() + first, box.walks.begin() + end);
  for (Box::Walk &walk : box.walks)
    walk.axis += walk.axis > lowest ? std::ssize(sizes) - count : 0;
  for (auto [k, size] : llvm::enumerate(sizes))
    box.walks.insert(box.walks.begin() + first + k, {lowest + static_cast<int64_t>(k), size});
  box.frame.insert(box.frame.erase(box.frame.begin() + lowest, box.frame.begin() + lowest + count),
                   sizes.begin(), sizes.end());
  box.offsets.insert(
      box.offsets.erase(box.offsets.begin() + lowest, box.offsets.begin() + lowest + count),
      sizes.size(), Size(0));
  return true;
}

} // namespace

Box::Box(ArrayRef<Size> shape) {
  for (const Size &size : shape) {
    walks.push_back({size == 1 ? 0 : std::ssize(frame), size});
    if (size != 1)
      frame.push_back(size);
  }
  if (frame.empty())
    frame.push_back(1);
  offsets.resize(frame.size());
}

Box Box::writtenBy(UpdateOp update) {
  Box box(shapeOf(update.getTarget()));
  box.narrowTo(update);
  return box;
}

std::pair<Box, bool> Box::readBy(Value value) {
  Box box(shapeOf(stripViews(value)));
  bool isExact =
      llvm::all_of(allViewsBefore(value), [&](Operation *view) { return box.apply(view); });
  return {box, isExact};
}

void Box::slice(ArrayRef<Size> starts, ArrayRef<int64_t> axes, ArrayRef<int64_t> steps,
                ArrayRef<Size> sizes) {
  for (auto [walk, start] : llvm::zip(walks, starts))
    if (walk.size != 1)
      offsets[walk.axis] += start * walk.step;
  SmallVector<Walk, 4> taken;
  for (auto [axis, step, size] : llvm::zip(axes, steps, sizes))
    taken.push_back({walks[axis].axis, size, size == 1 ? 1 : walks[axis].step * step});
  walks = std::move(taken);
}

void Box::narrowTo(UpdateOp update) {
  slice(update.getOffsets().getValues(), update.getAxes(), update.getSteps(), update.boxShape());
}

void Box::transpose(ArrayRef<int64_t> permutation) {
  walks = applyPermutation(ArrayRef<Walk>(walks), permutation);
}

bool Box::reshape(ArrayRef<Size> shape) {
  Box box = *this;
  llvm::erase_if(box.walks, [](const Walk &walk) { return walk.size == 1; });
  Shape wanted = llvm::filter_to_vector<4>(shape, [](const Size &size) { return size != 1; });
  for (size_t first = 0; first < wanted.size();) {
    if (first == box.walks.size())
      return false;
    size_t oldEnd = first + 1;
    size_t newEnd = first + 1;
    for (Size have = box.walks[first].size, want = wanted[first]; have != want;) {
      bool hasTooFew = have.estimate() < want.estimate();
      if (hasTooFew ? oldEnd == box.walks.size() : newEnd == wanted.size())
        return false;
      if (hasTooFew)
        have *= box.walks[oldEnd++].size;
      else
        want *= wanted[newEnd++];
    }
    if (std::max(oldEnd, newEnd) > first + 1 &&
        !regroup(box, first, oldEnd, ArrayRef(wanted).slice(first, newEnd - first)))
      return false;
    first = newEnd;
  }
  if (box.walks.size() != wanted.size())
    return false;
  for (auto [dim, size] : llvm::enumerate(shape))
    if (size == 1)
      box.walks.insert(box.walks.begin() + dim, {0, 1});
  *this = std::move(box);
  return true;
}

bool Box::apply(Operation *view) {
  Shape sizes = shapeOf(view->getResult(0));
  if (auto part = dyn_cast<SliceOp>(view))
    slice(part.getOffsets().getValues(), part.getAxes(), part.getSteps(), sizes);
  else if (auto permuted = dyn_cast<TransposeOp>(view))
    transpose(permuted.getPermutation());
  else
    return isa<ReshapeOp>(view) && reshape(sizes);
  return true;
}

Shape Box::shape() const {
  return llvm::map_to_vector<4>(walks, [](const Walk &walk) { return walk.size; });
}

SmallVector<int64_t> Box::axes() const {
  return llvm::map_to_vector(walks, [](const Walk &walk) { return walk.axis; });
}

SmallVector<int64_t> Box::steps() const {
  return llvm::map_to_vector(walks, [](const Walk &walk) { return walk.step; });
}

bool Box::isSameAs(const Box &other) const {
  return shape() == other.shape() && flatten(*this) == flatten(other);
}

/// As long as two frames agree, so do the coordinates of each element in them.
bool Box::avoids(const Box &other) const {
  int64_t rank = std::min(std::ssize(frame), std::ssize(other.frame));
  for (int64_t axis = 0; axis < rank && frame[axis] == other.frame[axis]; ++axis) {
    auto [low, high] = reachOf(*this, axis);
    auto [otherLow, otherHigh] = reachOf(other, axis);
    if ((otherLow - high - 1).isNonNegative() || (low - otherHigh - 1).isNonNegative())
      return true;
    // Even coordinates never meet odd ones.
    int64_t period = std::gcd(periodOf(*this, axis), periodOf(other, axis));
    if (Size distance = low - otherLow;
        period > 1 && distance.isConstant() && distance.constant() % period != 0)
      return true;
  }
  return false;
}

} // namespace opweld::gk

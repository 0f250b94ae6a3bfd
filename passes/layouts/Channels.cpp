#include "passes/layouts/Channels.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
namespace {

/// The last axis of `shape` before which the sizes multiply to a divisor of `count`.
int64_t axisAfter(ArrayRef<Size> shape, const Size &count) {
  int64_t axis = 0;
  while (axis + 1 < std::ssize(shape) && count.exactDiv(product(shape.take_front(axis + 1))))
    ++axis;
  return axis;
}

} // namespace

std::optional<Channels> Channels::reshaped(ArrayRef<Size> from, ArrayRef<Size> to) const {
  if (to.empty())
    return std::nullopt;
  Size before = product(from.take_front(first)) * lead;
  Size after = product(from.drop_front(last + 1)) * trail;
  std::optional<Size> count = product(from).exactDiv(before * after);
  if (!count)
    return std::nullopt;
  // The two shapes may be equal only by a run-time check.
  if (Size total = product(to); total != product(from)) {
    if (std::optional<Size> rest = total.exactDiv(before * *count))
      after = *rest;
    else if (std::optional<Size> others = total.exactDiv(*count * after))
      before = *others;
    else if (first == last && lead * trail == 1 && from.size() == to.size() &&
             from.take_front(first) == to.take_front(first) &&
             from.drop_front(last + 1) == to.drop_front(last + 1))
      return *this;
    else
      return std::nullopt;
  }

  Channels result{axisAfter(to, before),
                  std::ssize(to) - 1 - axisAfter(llvm::to_vector(llvm::reverse(to)), after)};
  // A single channel could be any axis of size 1 there, and stays as near to its place as it can.
  if (result.first > result.last) {
    int64_t low = result.last + (to[result.last] != 1);
    int64_t high = result.first - (to[result.first] != 1);
    result.first = result.last = low <= high ? std::clamp(first, low, high) : result.last;
  }
  std::optional<Size> head = before.exactDiv(product(to.take_front(result.first)));
  std::optional<Size> tail = after.exactDiv(product(to.drop_front(result.last + 1)));
  if (!head || !tail || !to[result.first].exactDiv(*head) || !to[result.last].exactDiv(*tail))
    return std::nullopt;
  result.lead = *head;
  result.trail = *tail;
  return result;
}

std::optional<Channels> Channels::viewedAlong(ArrayRef<int64_t> axes) const {
  int64_t axis = llvm::find(axes, first) - axes.begin();
  if (axis == std::ssize(axes))
    return std::nullopt;
  Channels result{axis, axis};
  while (result.first > 0 && includes(axes[result.first - 1]))
    --result.first;
  while (result.last + 1 < std::ssize(axes) && includes(axes[result.last + 1]))
    ++result.last;
  return result;
}

Channels Channels::reduced(ArrayRef<int64_t> axes) const {
  return {first, last, llvm::is_contained(axes, first) ? 1 : lead,
          llvm::is_contained(axes, last) ? 1 : trail};
}

ChannelsLast::ChannelsLast(ArrayRef<Size> whole, const Channels &channels) {
  SmallVector<int64_t> ofChannels;
  for (int64_t axis = 0; axis < std::ssize(whole); ++axis) {
    auto add = [&](const Size &size, bool isChannel) {
      (isChannel ? ofChannels : order).push_back(std::ssize(pieces));
      pieces.push_back(size);
      axes.push_back(axis);
    };
    Size lead = axis == channels.first ? channels.lead : 1;
    Size trail = axis == channels.last ? channels.trail : 1;
    if (lead != 1)
      add(lead, false);
    add(whole[axis].exactDiv(lead * trail).value_or(0), channels.includes(axis));
    if (trail != 1)
      add(trail, false);
  }
  positions = std::ssize(order);
  order.append(ofChannels);
}

} // namespace opweld

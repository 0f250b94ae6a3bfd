// Where a tensor's channels are, and where an op takes them.

#ifndef OPWELD_PASSES_LAYOUTS_CHANNELS_H
#define OPWELD_PASSES_LAYOUTS_CHANNELS_H

#include "ir/Ops.h"

namespace opweld {

/// The channels are the axes `first` to `last`, short of the `lead` and `trail` positions that a
/// reshape has merged into those two. In the [N, G, C/G·H·W] of a group norm they are the axes 1
/// and 2, with a trail of H·W.
struct Channels {
  int64_t first = 1, last = 1;
  gk::Size lead = 1, trail = 1;

  /// With all of those axes.
  Channels widened() const { return {first, last}; }
  bool includes(int64_t axis) const { return first <= axis && axis <= last; }

  /// None if `to` has no place at which the channels begin or end.
  std::optional<Channels> reshaped(llvm::ArrayRef<gk::Size> from,
                                   llvm::ArrayRef<gk::Size> to) const;
  /// In a view whose axis i goes along axis `axes[i]`. Of channels that it takes apart, the leading
  /// ones count.
  std::optional<Channels> viewedAlong(llvm::ArrayRef<int64_t> axes) const;
  Channels reduced(llvm::ArrayRef<int64_t> axes) const;
};

/// A shape in which the channels are whole axes, and the order that has them last.
struct ChannelsLast {
  ChannelsLast(llvm::ArrayRef<gk::Size> whole, const Channels &channels);

  gk::Shape pieces;
  /// For each piece, the axis that it is a part of.
  llvm::SmallVector<int64_t> axes;
  /// Numbers of pieces: the `positions`, and then the channels.
  llvm::SmallVector<int64_t> order;
  int64_t positions = 0;
};

} // namespace opweld

#endif // OPWELD_PASSES_LAYOUTS_CHANNELS_H

// What convolutions and pooling share: the layout of an image, and the attrs of a sliding window.

#ifndef OPWELD_EXPANDERS_WINDOWS_H
#define OPWELD_EXPANDERS_WINDOWS_H

#include "expanders/Indexing.h"
#include "expanders/OpCall.h"

namespace opweld::expanders {

/// An op whose input 0 is an image: [N, C, S...], or with the channels last, [N, S..., C].
class WindowOp {
public:
  /// The channels come last if the format of the image or the attr `format` says so.
  WindowOp(const OpCall &op, int64_t spatial);

  /// A row with the formats of an image of that many spatial axes, and `format` after `attrs`.
  static OpRow row(std::vector<llvm::StringRef> names, int64_t spatial, std::vector<Attr> attrs);

protected:
  int64_t channelAxis() const { return isChannelsLast ? spatial + 1 : 1; }
  int64_t firstSpatialAxis() const { return isChannelsLast ? 1 : 2; }
  /// An attr with an entry from `least` (0 or 1) up for each spatial axis. One entry stands for all
  /// axes. Of more, the last ones count, and the others must be `least`.
  Integers perAxis(llvm::StringRef name, int64_t least = 1) const;
  /// The same, whatever the earlier entries are, as MindSpore's convolutions have them.
  Integers lastPerAxis(llvm::StringRef name, int64_t least = 1) const;
  /// The attr `pad_list`, for each axis of the image.
  Margins padList() const;

  const OpCall &op;
  int64_t spatial;
  bool isChannelsLast;
  Tensor x = op.input(0);
};

} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_WINDOWS_H

#include "compiler/import/linalg/tosa/Windows.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {

Tensor windowsOf(const TosaOp &op, ArrayRef<Size> kernel, ArrayRef<int64_t> dilation, Tensor fill) {
  Tensor image = op[0];
  SmallVector<int64_t> pads = op.integers("pad", 0);
  SmallVector<int64_t> strides = op.integers("stride", 1);
  if (op.builder.failed())
    return op.builder.poison();
  Margins margins = Margins::fromPairs(pads, 1, image.rank());
  Shape padded = margins.around(image.shape());
  SmallVector<Walk> walks = {{0, padded.front()}};
  for (auto [k, size] : llvm::enumerate(kernel)) {
    auto axis = int64_t(k + 1);
    Size room = padded[axis] - (size - 1) * dilation[k] - 1;
    if (!requireAtMost(op.builder, 0, room))
      return op.builder.fail("a window of {0} does not fit the padded shape of {1}",
                             gk::toString(kernel), image.str());
    walks.push_back({axis, gk::floorDiv(room, strides[k]) + 1, strides[k]});
  }
  for (auto [k, size] : llvm::enumerate(kernel))
    walks.push_back({int64_t(k + 1), size, dilation[k]});
  walks.push_back({image.rank() - 1, padded.back()});
  image = overlay(image, margins.before, broadcast(castTo(fill, image.element()), padded));
  return slice(image, Shape(padded.size()), walks);
}

} // namespace opweld::imports

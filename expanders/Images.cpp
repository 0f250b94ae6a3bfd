#include "expanders/Images.h"

#include "expanders/TensorBuilder.h"
#include "ir/Images.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// Fewer channels, such as a picture's three, are read where they lie.
constexpr int64_t kMinMovedChannels = 8;

Tensor marked(Tensor x, StringRef mark) {
  if (!x.builder().failed())
    x.value().getDefiningOp()->setAttr(mark, x.builder().ops.getUnitAttr());
  return x;
}

Tensor reordered(Tensor view) {
  Value source = view.value();
  return marked(view.builder().create<gk::MapOp>(view.shape(), view.element(), gk::MapKind::Copy,
                                                 ValueRange(source)),
                gk::kReordersAttr);
}

Axes orderWithChannelsLast(Tensor x) {
  Axes order = x.axesFrom(2);
  order.insert(order.begin(), 0);
  order.push_back(1);
  return order;
}

} // namespace

Tensor channelsLast(Tensor x) {
  return x.builder().failed() ? x.builder().poison() : transpose(x, orderWithChannelsLast(x));
}

Tensor asImage(Tensor x) {
  if (x.builder().failed())
    return x.builder().poison();
  return marked(transpose(x, invertPermutationVector(orderWithChannelsLast(x))), gk::kImageAttr);
}

Tensor withGroupsAsChannels(Tensor product) {
  if (!product.builder().failed())
    marked({product.builder(), gk::stripReshapes(product.value())}, gk::kImageAttr);
  return product;
}

Tensor storedForProduct(Tensor x) {
  Size channels = x.count(1);
  if (channels.isConstant() && channels.constant() < kMinMovedChannels)
    return x;
  return asImage(reordered(channelsLast(x)));
}

Tensor storedAsFilters(Tensor w, int64_t summed) {
  Axes order = w.axesFrom(2);
  if (w.builder().failed() || w.count(order) == 1)
    return w;
  order.append({summed, 1 - summed});
  Tensor stored = marked(reordered(transpose(w, order)), gk::kFiltersAttr);
  return transpose(stored, invertPermutationVector(order));
}

} // namespace opweld::expanders

// The largest element and the mean of each window of an image.

#include "expanders/ElementTypes.h"
#include "expanders/Windows.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

class Pooling : public WindowOp {
public:
  using WindowOp::WindowOp;

  Tensor largestOfWindows();
  Tensor meanOfWindows();

private:
  Tensor windows(TypedAttr fill, Type element);
  Tensor divisor(Type element) const;
  bool padsToSame() const { return op.text("pad_mode").starts_with("same"); }

  Integers kernels = perAxis("kernel_size");
  Integers strides = perAxis("strides");
  Integers dilations = perAxis("dilation");
  /// The padding that was asked for, and with it what the last windows of `ceil_mode` need.
  Margins asked = padList();
  Margins needed = asked;
  SmallVector<Walk> walks;
};

/// The shape of the result, followed by the axes of a window.
Tensor Pooling::windows(TypedAttr fill, Type element) {
  TensorBuilder &builder = op.builder;
  if (x.rank() != spatial + 2)
    return builder.fail("x has shape {0}, but must have rank {1}", x.str(), spatial + 2);
  if (op.text("pad_mode") == "valid" && asked.around(x.shape()) != x.shape())
    return builder.fail("pad_mode is \"valid\", but pad_list is not all zeros");
  for (const Size &size : x.shape())
    walks.push_back({std::ssize(walks), size});
  for (auto [k, kernel, stride, dilation] :
       llvm::zip(llvm::seq(spatial), kernels, strides, dilations)) {
    int64_t axis = firstSpatialAxis() + k;
    Size length = x.count(axis);
    Size reach = Size(kernel - 1) * dilation + 1;
    Size &before = asked.before[axis];
    Size &after = asked.after[axis];
    Size count = gk::ceilDiv(length, stride);
    if (padsToSame()) {
      Size total = gk::max((count - 1) * stride + reach - length, 0);
      Size half = op.text("pad_mode") == "same" ? gk::floorDiv(total, 2) : gk::ceilDiv(total, 2);
      if (before + after != 0 && (before != half || before + after != total))
        return builder.fail("pad_mode is {0}, but pad_list has other counts for axis {1}",
                            quote(op.text("pad_mode")), axis);
      before = needed.before[axis] = half;
      after = total - before;
      // A bound that is fixed shows the compiler that no window leaves the padded image.
      needed.after[axis] = after.isConstant() ? after : reach - 1;
    } else if (gk::max(before, after).constant() >= reach.constant()) {
      return builder.fail("pad_list holds {0}, but must be below the window of {1}",
                          gk::max(before, after).str(), reach.str());
    } else if (Size room = length + before + after - reach; op.flag("ceil_mode")) {
      // No window starts in the padding at the end.
      count = gk::ceilDiv(gk::min(room + stride, length + before), stride);
      needed.after[axis] += stride - 1;
    } else {
      count = gk::floorDiv(room, stride) + 1;
    }
    if (!Requirement(builder).atMost(1, length).atMost(1, count).orRefuse(
            "a window of {0} does not fit axis {1} of the shape {2} with its padding", reach.str(),
            axis, x.str()))
      return builder.poison();
    walks[axis] = {axis, count, stride};
    walks.push_back({axis, kernel, dilation});
  }
  Tensor image = pad(x, needed.before, needed.around(x.shape()), fill);
  return slice(castTo(image, element), Shape(spatial + 2), walks);
}

Tensor Pooling::largestOfWindows() {
  Tensor all = windows(gk::identityOf(gk::ReduceKind::Max, x.element()), x.element());
  if (op.builder.failed())
    return op.builder.poison();
  Axes taps = all.axesFrom(x.rank());
  return dropAxes(largest(all, taps), taps);
}

/// The elements of each window that lie in the image, or with `count_include_pad` in the padding
/// that was asked for too.
Tensor Pooling::divisor(Type element) const {
  TensorBuilder &builder = op.builder;
  int64_t given = op.integer("divisor_override");
  if (given < 0)
    return builder.fail("divisor_override is {0}, but must not be negative", given);
  if (given > 0)
    return builder.scalar(static_cast<double>(given), element);
  bool countsPadding = op.has("count_include_pad") ? op.flag("count_include_pad") : !padsToSame();
  Tensor total = builder.scalar(1, element);
  for (auto [k, kernel, stride, dilation] :
       llvm::zip(llvm::seq(spatial), kernels, strides, dilations)) {
    int64_t axis = firstSpatialAxis() + k;
    Size begin = countsPadding ? 0 : asked.before[axis];
    Size end = asked.before[axis] + x.count(axis) + (countsPadding ? asked.after[axis] : 0);
    if (begin == 0 && end == needed.around(x.shape())[axis]) {
      total = total * static_cast<double>(kernel);
      continue;
    }
    Tensor first = iota(builder, walks[axis].size, x.rank() - 1 - axis) * indexOf(builder, stride);
    auto tapsBefore = [&](const Size &place) {
      Tensor gap = indexOf(builder, place + (dilation - 1)) - first;
      return dilation == 1 ? gap : map(gk::MapKind::FloorDiv, {gap, indexOf(builder, dilation)});
    };
    Tensor count =
        minimum(tapsBefore(end), indexOf(builder, kernel)) - maximum(tapsBefore(begin), 0);
    // Vectors of 32-bit integers become floats much faster than those of 64 bits.
    total = total *
            castTo(kernel <= INT32_MAX ? castTo(count, builder.ops.getI32Type()) : count, element);
  }
  return total;
}

/// The sum is a product with ones, which has the same order in both layouts.
Tensor Pooling::meanOfWindows() {
  Type element = widened(x.element());
  Tensor all = windows({}, element);
  if (op.builder.failed())
    return op.builder.poison();
  Tensor total = dot(all, op.builder.scalar(1, element), spatial);
  return total / divisor(element);
}

std::vector<Attr> poolingAttrs(ArrayRef<Attr> own) {
  std::vector<Attr> attrs = {{"kernel_size", AttrType::Integers},
                             {"strides", AttrType::Integers, Integers{1}, {"stride"}},
                             {.name = "pad_mode",
                              .type = AttrType::Text,
                              .fallback = StringRef("pad"),
                              .choices = {"pad", "valid", "same", "same_lower"}},
                             {"pad_list", AttrType::Integers, Integers()},
                             {"ceil_mode", AttrType::Flag, false},
                             {"dilation", AttrType::Integers, Integers{1}, {"dilations"}}};
  llvm::append_range(attrs, own);
  return attrs;
}

OpRow maxPool(std::vector<StringRef> names, int64_t spatial, StringRef summary) {
  OpRow row = WindowOp::row(std::move(names), spatial, poolingAttrs({}));
  row.types = gk::Domain::Number;
  row.expand = [spatial](OpCall &op) { return Results{Pooling(op, spatial).largestOfWindows()}; };
  row.summary = summary;
  row.fusion = Fusion::Reduction;
  return row;
}

OpRow avgPool(std::vector<StringRef> names, int64_t spatial, StringRef summary) {
  OpRow row = WindowOp::row(
      std::move(names), spatial,
      poolingAttrs({{.name = "count_include_pad", .type = AttrType::Flag, .isOptional = true},
                    {"divisor_override", AttrType::Integer, int64_t(0)}}));
  row.expand = [spatial](OpCall &op) { return Results{Pooling(op, spatial).meanOfWindows()}; };
  row.summary = summary;
  return row;
}

} // namespace

OpRows poolingOps() {
  return {
      maxPool({"MaxPool1D"}, 1, "MaxPool with one spatial axis"),
      maxPool({"MaxPool", "MaxPool2D"}, 2,
              "The largest element of each window of x [N, C, H, W]; in NHWC, channels come last. "
              "An odd pad goes at the end with same, and at the start with same_lower"),
      maxPool({"MaxPool3D"}, 3, "MaxPool with three spatial axes"),
      avgPool({"AvgPool1D"}, 1, "AvgPool with one spatial axis"),
      avgPool({"AvgPool", "AvgPool2D"}, 2,
              "The mean of each window, as for MaxPool; by default padding counts unless pad_mode "
              "is same or same_lower"),
      avgPool({"AvgPool3D"}, 3, "AvgPool with three spatial axes"),
  };
}

} // namespace opweld::expanders

// Matrix products and convolutions. Each is one `gk.dot` of views of its operands.

#include "expanders/BlockedFormats.h"
#include "expanders/ElementTypes.h"
#include "expanders/Indexing.h"
#include "expanders/MatrixProduct.h"
#include "expanders/ops/Families.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

/// The type in which a primitive multiplies and sums its first two inputs.
Type productType(const OpCall &op) {
  return sumType(promote(op.input(0).element(), op.input(1).element()), op.declared().element);
}

Tensor oriented(const OpCall &op, Tensor x, StringRef flag) {
  return op.flag(flag) ? transposed(x) : x;
}

/// The bias is added in the stored order, so that the sum runs along memory.
Tensor addBias(Tensor product, Tensor bias, StringRef format) {
  bias = broadcast(castTo(bias, product.element()), product.shape());
  Tensor sum = toStored(product, format, "the product") + toStored(bias, format, "the bias");
  return toLogical(sum, format, "the product");
}

Results matMul(OpCall &op) {
  if (op.inputs().size() > 3)
    return op.decline("input 3 (offset_w) is for quantisation, which is not supported");
  if (op.integer("offset_x") != 0)
    return op.decline("offset_x is {0}, but only 0 is supported", op.integer("offset_x"));
  auto [a, b] = op.inputs<2>();
  Type result = op.givenType(0);
  if (op.has("dst_type"))
    result = elementNamed(op.text("dst_type"), op.builder.ops.getContext());
  if (!result || isBool(result) || isComplex(result))
    return op.refuse("dst_type is {0}, but must name an integer or floating-point type",
                     quote(op.text("dst_type")));
  Type element = sumType(a.element(), result);
  Tensor y = matrixProduct(oriented(op, castTo(a, element), "transpose_a"),
                           oriented(op, castTo(b, element), "transpose_b"), op.format(0));
  if (op.inputs().size() > 2 && !op.builder.failed())
    y = addBias(y, expectShape(op.input(2), {y.shape().back()}, "bias", "the product " + y.str()),
                op.format(0));
  return {toLogical(castTo(toStored(y, op.format(0), "y"), result), op.format(0), "y")};
}

/// Each operand and the result may be FRACTAL_NZ on its own.
Results matMulPrimitive(OpCall &op) {
  if (op.flag("pack_b"))
    return op.decline("pack_b is true, but a packed right operand is not supported");
  auto matrix = [&](size_t position, StringRef name, StringRef flag) {
    Tensor x = castTo(op.input(position), productType(op));
    return oriented(op, op.format(position) == kFractalNz ? toLogical(x, kFractalNz, name) : x,
                    flag);
  };
  Tensor a = matrix(0, "a", "transpose_a");
  Tensor b = matrix(1, "b", "transpose_b");
  bool isTiledResult = op.declared().format == kFractalNz;
  bool fillsTiles = op.format(0) == kFractalNz && op.format(1) == kFractalNz;
  StringRef order = isTiledResult && fillsTiles ? kFractalNz : kDefaultFormat;
  Tensor y = matrixProduct(a, b, order);
  if (op.inputs().size() > 2)
    y = addBias(y, op.input(2), order);
  return {isTiledResult ? padToTiles(y) : y};
}

/// A convolution with its tensors grouped: x is [N, G, C/G, S...] and w is [G, O/G, C/G, K...], or
/// with the channels last, [N, S..., G, C/G] and [G, O/G, K..., C/G].
class Convolution {
public:
  Convolution(const OpCall &op, int64_t spatial, bool isChannelsLast)
      : op(op), spatial(spatial), isChannelsLast(isChannelsLast) {}

  /// The result is in `element`, in which it is computed.
  Tensor run(Type element);

private:
  bool checkShapes();
  Integers perAxis(StringRef name) const;
  Tensor paddedImage() const;
  Tensor windowsOf(Tensor image) const;
  int64_t channelAxis() const { return isChannelsLast ? spatial + 1 : 1; }
  int64_t firstSpatialAxis() const { return isChannelsLast ? 1 : 2; }

  const OpCall &op;
  int64_t spatial;
  bool isChannelsLast;
  Tensor x = op.input(0);
  Tensor w = op.input(1);
  int64_t groups = op.integer("groups");
  Size filtersInGroup;
};

bool Convolution::checkShapes() {
  TensorBuilder &builder = op.builder;
  if (x.rank() != spatial + 2 || w.rank() != spatial + 2)
    builder.fail("x has shape {0} and w has shape {1}, but both must have rank {2}", x.str(),
                 w.str(), spatial + 2);
  else if (groups < 1)
    builder.fail("groups is {0}, but must be positive", groups);
  else if (!builder.unify(x.count(channelAxis()), w.count(channelAxis()) * groups))
    builder.fail("x has shape {0}, but w {1} with groups = {2} needs {3} channels on axis {4}",
                 x.str(), w.str(), groups, (w.count(channelAxis()) * groups).str(), channelAxis());
  else if (Requirement(builder)
               .multipleOf(groups, w.count(0))
               .orRefuse("w has shape {0}, whose filters do not divide into {1} groups", w.str(),
                         groups))
    filtersInGroup = gk::floorDiv(w.count(0), groups);
  return !builder.failed();
}

/// One entry stands for all axes. Of more, the last ones count.
Integers Convolution::perAxis(StringRef name) const {
  Integers values = op.integers(name, [&](Integers given) {
    if (given.size() == 1)
      given.resize(spatial, given.front());
    if (std::ssize(given) >= spatial)
      given.erase(given.begin(), given.end() - spatial);
    return given;
  });
  if (std::ssize(values) == spatial && *llvm::min_element(values) > 0)
    return values;
  op.refuse("{0} must be one positive integer, or a list that ends in {1} of them", name, spatial);
  return Integers(spatial, 1);
}

Tensor Convolution::paddedImage() const {
  Integers pairs = op.integers("pad_list");
  if (!pairs.empty() && (std::ssize(pairs) != 2 * spatial || *llvm::min_element(pairs) < 0))
    return op.builder.fail("pad_list must hold {0} counts from 0 up", 2 * spatial);
  Margins margins = Margins::fromPairs(pairs, firstSpatialAxis(), x.rank());
  return pad(x, margins.before, margins.around(x.shape()));
}

/// [N, G, output position..., C/G, K...], or [N, output position..., G, K..., C/G].
Tensor Convolution::windowsOf(Tensor image) const {
  Shape shape = image.shape();
  Size channels = shape[channelAxis()] = w.count(channelAxis());
  shape.insert(shape.begin() + channelAxis(), groups);

  SmallVector<Walk, 4> positions;
  SmallVector<Walk, 4> taps;
  for (auto [k, stride, dilation] :
       llvm::zip(llvm::seq(spatial), perAxis("stride"), perAxis("dilation"))) {
    int64_t axis = (isChannelsLast ? 1 : 3) + k;
    Size kernel = w.count(firstSpatialAxis() + k);
    Size reach = (kernel - 1) * dilation + 1;
    if (!Requirement(op.builder)
             .atMost(1, kernel)
             .atMost(reach, shape[axis])
             .orRefuse("w has shape {0}, whose window of {1} does not fit the padded shape {2}",
                       w.str(), reach.str(), image.str()))
      return op.builder.poison();
    positions.push_back({axis, gk::floorDiv(shape[axis] - reach, stride) + 1, stride});
    taps.push_back({axis, kernel, dilation});
  }
  positions.insert(isChannelsLast ? positions.end() : positions.begin(), {channelAxis(), groups});
  taps.insert(isChannelsLast ? taps.end() : taps.begin(), {channelAxis() + 1, channels});
  SmallVector<Walk> walks = {{0, shape[0]}};
  walks.append(positions);
  walks.append(taps);
  return slice(reshape(image, shape), Shape(shape.size()), walks);
}

Tensor Convolution::run(Type element) {
  // The image is padded before it is widened, so that a stored copy of it stays small.
  Tensor image = checkShapes() ? castTo(paddedImage(), element) : op.builder.poison();
  if (op.builder.failed())
    return image;
  Tensor windows = insertAxes(windowsOf(image), channelAxis() + 1);
  Shape shape = {groups, filtersInGroup};
  shape.append(isChannelsLast ? 0 : spatial, 1);
  shape.append(w.sizes(w.axesFrom(1)));
  Tensor y = dot(windows, reshape(castTo(w, element), shape), spatial + 1);
  if (op.builder.failed())
    return y;
  shape = y.shape();
  shape.erase(shape.begin() + channelAxis());
  shape[channelAxis()] = w.count(0);
  return reshape(y, shape);
}

/// Whether the format of x or the attr says so.
bool hasChannelsLast(const OpCall &op) {
  for (StringRef format : {op.format(0), op.format(1), op.text("format")})
    if (llvm::is_contained({AxisOrder::Other, AxisOrder::Blocked}, axisOrderOf(format)))
      op.decline("the format {0} is not supported; the channels must come first or last",
                 quote(format));
  return axisOrderOf(op.format(0)) == AxisOrder::ChannelsLast ||
         axisOrderOf(op.text("format")) == AxisOrder::ChannelsLast;
}

Results convolve(const OpCall &op, int64_t spatial, bool isChannelsLast) {
  auto [x, w] = op.inputs<2>();
  if (w.element() != x.element())
    return op.refuse("input 1 (w) is {0}, but must be {1}", nameOf(w.element()),
                     nameOf(x.element()));
  return {Convolution(op, spatial, isChannelsLast).run(widened(x.element()))};
}

Results conv2d(OpCall &op) { return convolve(op, 2, hasChannelsLast(op)); }

Results conv2dPrimitive(OpCall &op) {
  return {Convolution(op, 2, hasChannelsLast(op)).run(productType(op))};
}

Results conv3d(OpCall &op) {
  if (hasChannelsLast(op))
    return op.decline("format is {0}, but the channels must come first", quote(op.text("format")));
  return convolve(op, 3, false);
}

std::vector<Attr> productAttrs(std::vector<Attr> own) {
  own.insert(own.begin(), {{"transpose_a", AttrType::Flag, false, {"transpose_x1", "adj_x1"}},
                           {"transpose_b", AttrType::Flag, false, {"transpose_x2", "adj_x2"}}});
  return own;
}

OpRow product(StringRef name) {
  using enum Operand::Trait;
  return {.names = {name},
          .inputs = {{"a"}, {"b"}, {"bias", Optional | Plain}, {"offset_w", Unused}},
          .attrs = productAttrs({{.name = "dst_type", .type = AttrType::Text, .isOptional = true},
                                 {"offset_x", AttrType::Integer, int64_t(0)}}),
          .outputs = {{"y", OwnType}},
          .types = gk::Domain::Number,
          .formats = {kDefaultFormat, kFractalNz},
          .expand = matMul,
          .summary = "a·b + bias, in dst_type if given; batch axes broadcast; offset_w is refused",
          .fusion = Fusion::Contraction};
}

OpRow productPrimitive(StringRef name) {
  return {.names = {name},
          .kind = OpKind::Primitive,
          .inputs = {{"a"}, {"b"}, {"bias", Operand::Optional}},
          .attrs = productAttrs({{"pack_b", AttrType::Flag, false}}),
          .expand = matMulPrimitive,
          .summary = "a·b + bias, summed in at least float32; batch axes broadcast",
          .fusion = Fusion::Contraction};
}

OpRow convolution(StringRef name, OpKind kind, Results (*expand)(OpCall &),
                  std::vector<StringRef> formats, StringRef summary) {
  return {.names = {name},
          .kind = kind,
          .inputs = {{"x", Operand::OwnType}, {"w", Operand::OwnType}},
          .attrs = {{"stride", AttrType::Integers, Integers{1}, {"strides"}},
                    {"dilation", AttrType::Integers, Integers{1}, {"dilations"}},
                    {"pad_list", AttrType::Integers, Integers()},
                    {"groups", AttrType::Integer, int64_t(1), {"group"}},
                    {"format", AttrType::Format, StringRef(kDefaultFormat), {"data_format"}}},
          .formats = std::move(formats),
          .expand = expand,
          .summary = summary,
          .fusion = Fusion::Contraction};
}

} // namespace

OpRows contractionOps() {
  constexpr StringLiteral kPlanar =
      "Cross-correlation of x [N, C, H, W] with w [O, C/G, KH, KW]; in NHWC, channels come last";
  OpRow volumetric = convolution("Conv3D", OpKind::Composite, conv3d, {kDefaultFormat},
                                 "Conv2D with three spatial axes, channels first");
  volumetric.isExpandable = false;
  return {
      productPrimitive("MatMul"),
      productPrimitive("BatchMatMul"),
      product("MatMul"),
      product("BatchMatMul"),
      product("BatchMatMulV2"),
      convolution("Conv2D", OpKind::Primitive, conv2dPrimitive, {}, kPlanar),
      convolution("Conv2D", OpKind::Composite, conv2d, {kDefaultFormat, kNchw, kNhwc}, kPlanar),
      volumetric,
  };
}

} // namespace opweld::expanders

// Matrix products. Each is one `gk.dot` of views of its operands.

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

} // namespace

OpRows contractionOps() {
  return {
      productPrimitive("MatMul"), productPrimitive("BatchMatMul"), product("MatMul"),
      product("BatchMatMul"),     product("BatchMatMulV2"),
  };
}

} // namespace opweld::expanders

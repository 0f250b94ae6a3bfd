// Scalar, dense and resource constants.

#include "compiler/import/linalg/FunctionImporter.h"
#include "expanders/ElementTypes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

Tensor scalarFrom(TensorBuilder &builder, Attribute value, Type element) {
  if (auto integer = dyn_cast<IntegerAttr>(value))
    value = IntegerAttr::get(element, integer.getValue());
  return builder.constant(DenseElementsAttr::get(gk::tensorType({}, element), value));
}

Tensor fromResource(TensorBuilder &builder, DenseResourceElementsAttr value,
                    RankedTensorType type) {
  ArrayRef<char> bytes = value.getData();
  int64_t expected = type.getNumElements() * gk::byteWidth(type.getElementType());
  if (std::ssize(bytes) != expected)
    return builder.fail("the resource {0} has {1} bytes in this file, but its type needs {2}",
                        quote(value.getRawHandle().getKey()), bytes.size(), expected);
  if (!isBool(type.getElementType()))
    return builder.constant(DenseElementsAttr::getFromRawBuffer(type, bytes));
  auto flags = llvm::map_to_vector(bytes, [](char byte) { return byte != 0; });
  return builder.constant(DenseElementsAttr::get(type, ArrayRef(flags)));
}

} // namespace

Tensor constantOf(TensorBuilder &builder, TypedAttr value) {
  if (!checkType(builder, value.getType()))
    return builder.poison();
  Type element = elementFor(value.getType());
  if (isa<IntegerAttr, FloatAttr>(value))
    return scalarFrom(builder, value, element);
  auto given = dyn_cast<RankedTensorType>(value.getType());
  if (!given || !given.hasStaticShape() ||
      !isa<DenseIntOrFPElementsAttr, DenseResourceElementsAttr>(value))
    return builder.decline(
        "only dense and dense_resource constants of a fixed shape are supported");
  Shape shape = gk::shapeOf(given);
  auto type = cast_or_null<RankedTensorType>(builder.typeOf(shape, element));
  if (!type)
    return builder.poison();
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return fromResource(builder, resource, type);
  auto dense = cast<DenseElementsAttr>(value);
  if (dense.isSplat())
    return broadcast(scalarFrom(builder, dense.getSplatValue<Attribute>(), element), shape);
  return builder.constant(
      given == type ? dense : DenseElementsAttr::getFromRawBuffer(type, dense.getRawData()));
}

bool importConstant(FunctionImporter &importer, Operation *op) {
  auto constant = dyn_cast<arith::ConstantOp>(op);
  if (constant)
    importer.define(constant, constantOf(importer.builder, constant.getValue()));
  return bool(constant);
}

} // namespace opweld::imports

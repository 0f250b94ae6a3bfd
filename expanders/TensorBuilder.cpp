#include "expanders/TensorBuilder.h"

#include "expanders/ElementTypes.h"
#include "ir/Limits.h"
#include "ir/Unsupported.h"

#include "llvm/ADT/APSInt.h"

using namespace mlir;

namespace opweld::expanders {

APInt scalarBits(double value, Type element) {
  if (isBool(element))
    return {1, value != 0};
  APFloat real(value);
  bool isExact = false;
  if (auto type = dyn_cast<FloatType>(element)) {
    real.convert(type.getFloatSemantics(), APFloat::rmNearestTiesToEven, &isExact);
    return real.bitcastToAPInt();
  }
  llvm::APSInt whole(element.getIntOrFloatBitWidth(), element.isUnsignedInteger());
  real.convertToInteger(whole, APFloat::rmTowardZero, &isExact);
  return whole;
}

TypedAttr scalarOf(double value, Type element) {
  APInt bits = scalarBits(value, element);
  if (auto type = dyn_cast<FloatType>(element))
    return FloatAttr::get(element, APFloat(type.getFloatSemantics(), bits));
  return IntegerAttr::get(element, bits);
}

std::string quote(StringRef text) {
  constexpr size_t kMaxLength = 80;
  std::string quoted = "\"";
  for (unsigned char byte : text) {
    bool continuesCharacter = (byte & 0xC0) == 0x80;
    if (quoted.size() > kMaxLength && !continuesCharacter)
      return quoted + "...\"";
    if (byte == '"' || byte == '\\')
      quoted += '\\';
    if (byte < 0x20 || byte == 0x7F)
      quoted += llvm::formatv("\\u{0:x-4}", unsigned(byte)).str();
    else
      quoted += static_cast<char>(byte);
  }
  return quoted + "\"";
}

Type TensorBuilder::typeOf(ArrayRef<Size> shape, Type element) {
  if (failed())
    return {};
  Shape resolved = symbols.resolve(shape);
  if (shape.size() > kMaxAxes)
    decline("a tensor has rank {0}; the limit is {1}", shape.size(), kMaxAxes);
  else if (++tensorCount > gk::kMaxOps)
    decline("the graph comes to more than {0} primitives", gk::kMaxOps);
  else if (!gk::isSimple(resolved))
    decline("a run-time shape takes more than {0} operators to compute", gk::kMaxOperators);
  else if (!hasSensibleSize(resolved, element))
    fail("a tensor of shape {0} {1}", gk::toString(resolved), kTensorTooLarge);
  return failed() ? Type() : gk::tensorType(resolved, element);
}

Tensor TensorBuilder::constant(DenseElementsAttr value) {
  return create<gk::ConstantOp>(gk::shapeOf(value.getType()), value.getElementType(),
                                ElementsAttr(value));
}

Tensor TensorBuilder::scalar(double value, Type element) {
  if (failed())
    return poison();
  Attribute rounded = scalarOf(value, element);
  return constant(DenseElementsAttr::get(gk::tensorType({}, element), rounded));
}

void TensorBuilder::amendError(const Twine &text) {
  if (error)
    *error += text.str();
}

LogicalResult TensorBuilder::report() const {
  if (!error)
    return success();
  return (isUnsupported ? gk::emitUnsupported(location) : emitError(location)) << *error;
}

} // namespace opweld::expanders

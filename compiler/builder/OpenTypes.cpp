#include "compiler/builder/OpenTypes.h"

#include "expanders/ElementTypes.h"

#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace opweld::imports {

using namespace expanders;

namespace {

/// As in NumPy, a bare number takes the type of the tensor beside it, if that can hold its kind.
Type typeOfNumber(Type own, const Operand &operand, ArrayRef<Type> peers, Builder &types) {
  if (isBool(own))
    return own;
  if (operand.is(Operand::Float32) || (operand.is(Operand::Setting) && isFloat(own)))
    return types.getF32Type();
  const Type *peer = llvm::find_if(
      peers, [&](Type type) { return isFloat(own) ? isFloat(partOf(type)) : !isBool(type); });
  if (peer == peers.end() || operand.is(Operand::Setting))
    return isFloat(own) ? Type(types.getF32Type()) : types.getI64Type();
  return operand.is(Operand::OrFloat32) ? widened(*peer) : *peer;
}

Attribute convert(TensorBuilder &builder, Attribute number, Type element) {
  if (auto real = dyn_cast<FloatAttr>(number))
    return scalarOf(real.getValueAsDouble(), element);
  auto integer = cast<IntegerAttr>(number);
  if (isBool(integer.getType()))
    return number;
  llvm::APSInt given(integer.getValue(), integer.getType().isUnsignedInteger());
  if (isFloat(element))
    return scalarOf(given.isUnsigned() ? double(given.getZExtValue()) : given.getSExtValue(),
                    element);
  llvm::APSInt fitted(given.trunc(element.getIntOrFloatBitWidth()), element.isUnsignedInteger());
  if (!llvm::APSInt::isSameValue(given, fitted))
    builder.fail("the number {0} does not fit in {1}", llvm::toString(given, 10), nameOf(element));
  return IntegerAttr::get(element, fitted);
}

} // namespace

void typeNumbers(TensorBuilder &builder, OpEntry &op) {
  const OpRow &row = *op.row;
  SmallVector<Type> peers;
  for (const TensorEntry &input : op.inputs)
    if (input.element)
      peers.push_back(input.element);
  // Wide integers and a float are computed in float64, so the number must not be rounded before.
  bool promotes = row.kind == OpKind::Primitive && row.fusion == Fusion::Elementwise &&
                  row.names.front() != "OneHot";
  auto isWide = [&](Type type) { return promote(type, builder.ops.getF32Type()).isF64(); };
  if (promotes && llvm::any_of(peers, isWide))
    peers.push_back(builder.ops.getF64Type());
  for (auto [position, input] : llvm::enumerate(op.inputs)) {
    if (input.element)
      continue;
    Operand operand = row.inputs.empty() ? Operand() : operandAt(row.inputs, position);
    input.element = typeOfNumber(input.value.getElementType(), operand, peers, builder.ops);
    Type part = partOf(input.element);
    input.value = DenseElementsAttr::get(
        gk::tensorType({}, part), convert(builder, input.value.getSplatValue<Attribute>(), part));
  }
}

Type likelyType(const OpEntry &op) {
  if (op.inputs.empty() || op.row->inputs.empty())
    return Float32Type::get(op.location.getContext());
  size_t position = std::min<size_t>(op.row->mainInput, op.inputs.size() - 1);
  Type main = op.inputs[position].element;
  if (op.row->names.front() == "OneHot")
    return op.inputs.back().element;
  if (op.row->kind == OpKind::Primitive && op.row->outputs.front().is(Operand::OrComplex))
    return ComplexType::get(widened(floatFor(partOf(promote(main, op.inputs.back().element)))));
  return op.row->kind == OpKind::Primitive || op.row->inputs[position].is(Operand::ByParts)
             ? main
             : partOf(main);
}

/// Primitives sum 16-bit floats in float32, and leave the rounding to the declared type.
Type roundedType(const OpEntry &op, Type computed) {
  Type first = op.inputs.empty() ? computed : op.inputs.front().element;
  bool isUniform = llvm::all_of(op.inputs, [&](const TensorEntry &input) {
    return input.element == first || !isFloat(input.element);
  });
  bool isWidened = op.row->kind == OpKind::Primitive && isUniform && widened(first) == computed;
  return isWidened ? first : computed;
}

/// An elementwise primitive keeps the format of an operand that is in a blocked one.
StringRef formatOfPrimitive(const OpEntry &op, int64_t rank) {
  if (op.row->fusion == Fusion::Elementwise)
    for (const TensorEntry &x : op.inputs)
      if (x.format != kDefaultFormat && std::ssize(x.shape) == rank)
        return x.format;
  return kDefaultFormat;
}

} // namespace opweld::imports

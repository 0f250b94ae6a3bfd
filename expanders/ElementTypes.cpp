#include "expanders/ElementTypes.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

constexpr StringLiteral kSignedNames[] = {"int8", "int16", "int32", "int64"};
constexpr StringLiteral kUnsignedNames[] = {"uint8", "uint16", "uint32", "uint64"};

unsigned bitsOf(Type element) { return element.getIntOrFloatBitWidth(); }
Type wider(Type a, Type b) { return bitsOf(a) >= bitsOf(b) ? a : b; }

} // namespace

SmallVector<Type> allElements(MLIRContext *context) {
  Type f32 = Float32Type::get(context);
  Type f64 = Float64Type::get(context);
  SmallVector<Type> elements = {Float16Type::get(context), BFloat16Type::get(context), f32, f64,
                                IntegerType::get(context, 1)};
  for (auto sign : {IntegerType::Signless, IntegerType::Unsigned})
    for (unsigned bits : {8, 16, 32, 64})
      elements.push_back(IntegerType::get(context, bits, sign));
  elements.append({ComplexType::get(f32), ComplexType::get(f64)});
  return elements;
}

Type elementNamed(StringRef name, MLIRContext *context) {
  std::string usual = name.lower();
  if (usual == "float" || usual == "int" || usual == "uint")
    usual += "32";
  for (Type element : allElements(context))
    if (nameOf(element) == usual)
      return element;
  return {};
}

StringRef nameOf(Type element) {
  if (isComplex(element))
    return partOf(element).isF32() ? "complex64" : "complex128";
  if (element.isBF16())
    return "bfloat16";
  if (isFloat(element))
    return element.isF16() ? "float16" : element.isF32() ? "float32" : "float64";
  if (isBool(element))
    return "bool";
  unsigned k = llvm::Log2_32(bitsOf(element) / 8);
  return element.isUnsignedInteger() ? kUnsignedNames[k] : kSignedNames[k];
}

Type widened(Type element) {
  return element.isF16() || element.isBF16() ? Float32Type::get(element.getContext()) : element;
}

Type floatFor(Type element) {
  if (isFloat(element) || isComplex(element))
    return element;
  if (bitsOf(element) <= 16)
    return Float32Type::get(element.getContext());
  return Float64Type::get(element.getContext());
}

Type promote(Type a, Type b) {
  if (a == b)
    return a;
  if (isComplex(a) || isComplex(b))
    return ComplexType::get(promote(partOf(a), partOf(b)));
  if (isFloat(a) || isFloat(b))
    return wider(widened(floatFor(a)), widened(floatFor(b)));
  if (isBool(a) || isBool(b) || a.isUnsignedInteger() == b.isUnsignedInteger())
    return wider(a, b);
  // A signed type holds an unsigned one of half its width.
  auto signedBits = [](Type type) { return bitsOf(type) * (type.isUnsignedInteger() ? 2 : 1); };
  unsigned bits = std::max(signedBits(a), signedBits(b));
  if (bits > 64)
    return Float64Type::get(a.getContext());
  return IntegerType::get(a.getContext(), bits);
}

Type sumType(Type element, Type result) {
  if (isFloat(element))
    return widened(isFloat(result) ? promote(element, result) : element);
  if (isa<IntegerType>(result) && !isBool(result))
    return result;
  auto sign = element.isUnsignedInteger() ? IntegerType::Unsigned : IntegerType::Signless;
  return IntegerType::get(element.getContext(), 64, sign);
}

} // namespace opweld::expanders

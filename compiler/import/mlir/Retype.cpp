#include "compiler/import/mlir/Retype.h"

#include "compiler/import/linalg/VerifierFaults.h"
#include "ir/Ops.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace opweld::imports {
namespace {

/// Null if `constant` is no number and no dense tensor, or if one of its numbers does not convert.
Attribute convertConstant(Attribute constant, Type element) {
  if (isa<IntegerAttr, FloatAttr>(constant))
    return convertNumber(constant, element);
  auto dense = dyn_cast<DenseElementsAttr>(constant);
  if (!dense)
    return {};
  SmallVector<Attribute> numbers;
  for (Attribute number : dense.getValues<Attribute>()) {
    numbers.push_back(convertNumber(number, element));
    if (!numbers.back())
      return {};
    if (dense.isSplat())
      break;
  }
  return DenseElementsAttr::get(dense.getType().clone(element), numbers);
}

/// The attrs of a composite mean the same for every type, and an integer attribute of most other
/// ops is an axis or a count.
bool hasElementsAsAttrs(Operation *op, Type element) {
  return !isa<gk::CompositeOp>(op) &&
         (isa<FloatType>(element) || op->getNumOperands() == 0 || isa<gk::PadOp>(op));
}

LogicalResult convertConstants(Operation *op, Type from, Type to) {
  for (NamedAttribute attr : op->getAttrDictionary()) {
    auto constant = dyn_cast<TypedAttr>(attr.getValue());
    if (!constant || getElementTypeOrSelf(constant.getType()) != from)
      continue;
    Attribute converted = convertConstant(constant, to);
    if (!converted)
      return emitError(op->getLoc()) << "the constant " << constant << " cannot be converted";
    op->setAttr(attr.getName(), converted);
  }
  return success();
}

} // namespace

TypedAttr convertNumber(Attribute number, Type element) {
  constexpr unsigned kAllIntegers = 65;
  auto real = dyn_cast<FloatAttr>(number);
  llvm::APSInt whole(kAllIntegers, /*isUnsigned=*/false);
  bool isExact = true;
  if (auto integer = dyn_cast<IntegerAttr>(number))
    whole = APInt(llvm::APSInt(integer.getValue(), integer.getType().isUnsignedInteger())
                      .extend(kAllIntegers));
  if (auto type = dyn_cast<FloatType>(element)) {
    APFloat rounded = real ? real.getValue() : APFloat(type.getFloatSemantics());
    if (real)
      rounded.convert(type.getFloatSemantics(), APFloat::rmNearestTiesToEven, &isExact);
    else
      rounded.convertFromAPInt(whole, /*IsSigned=*/true, APFloat::rmNearestTiesToEven);
    return FloatAttr::get(element, rounded);
  }
  if (real &&
      real.getValue().convertToInteger(whole, APFloat::rmTowardZero, &isExact) != APFloat::opOK)
    return {};
  unsigned bits = element.getIntOrFloatBitWidth();
  if (element.isUnsignedInteger() ? !whole.isIntN(bits) : !whole.isSignedIntN(bits))
    return {};
  return IntegerAttr::get(element, whole.trunc(bits));
}

OwningOpRef<ModuleOp> retype(func::FuncOp function, Type from, Type to) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(function.getLoc());
  llvm::SetVector<Operation *> needed;
  needed.insert(function);
  for (size_t k = 0; k < needed.size(); ++k) {
    module->push_back(needed[k]->clone());
    needed[k]->walk([&](func::CallOp call) {
      needed.insert(SymbolTable::lookupNearestSymbolFrom(call, call.getCalleeAttr()));
    });
  }

  AttrTypeReplacer types;
  types.addReplacement([&](Type type) { return type == from ? std::optional(to) : std::nullopt; });
  WalkResult walk = module->walk([&](Operation *op) -> WalkResult {
    types.replaceElementsIn(op, /*replaceAttrs=*/false, /*replaceLocs=*/false,
                            /*replaceTypes=*/true);
    if (auto copy = dyn_cast<func::FuncOp>(op))
      copy.setFunctionType(cast<FunctionType>(types.replace(copy.getFunctionType())));
    return hasElementsAsAttrs(op, from) ? convertConstants(op, from, to) : success();
  });
  return walk.wasInterrupted() || failed(verifySafely(*module)) ? nullptr : std::move(module);
}

} // namespace opweld::imports

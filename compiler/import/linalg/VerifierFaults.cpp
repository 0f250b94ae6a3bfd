#include "compiler/import/linalg/VerifierFaults.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace opweld::imports {
namespace {

/// The verifier finds a size of −1 by dividing by the product of the others.
bool reshapeDividesByZero(Operation *op) {
  if (op->getName().getStringRef() != "tosa.reshape" || op->getNumOperands() != 2)
    return false;
  Operation *shape = op->getOperand(1).getDefiningOp();
  auto sizes = shape ? shape->getAttrOfType<DenseIntElementsAttr>("values") : nullptr;
  if (!sizes || sizes.isSplat())
    return false;
  bool isInferred = false;
  uint64_t product = 1;
  for (const APInt &size : sizes) {
    isInferred |= size.isNegative();
    product *= size.isNegative() ? 1 : size.getLimitedValue();
  }
  return isInferred && product == 0;
}

} // namespace

LogicalResult verifySafely(ModuleOp module) {
  WalkResult walk = module->walk([](Operation *op) -> WalkResult {
    if (!reshapeDividesByZero(op))
      return success();
    return emitError(op->getLoc(), "tosa.reshape: a size cannot be inferred beside sizes whose "
                                   "product is 0");
  });
  return failure(walk.wasInterrupted() || failed(verify(module)));
}

} // namespace opweld::imports

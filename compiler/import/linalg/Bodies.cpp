#include "compiler/import/linalg/Bodies.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace opweld::imports {
namespace {

bool isTensor(Type type) { return isa<TensorType>(type); }
bool hasRankZero(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.getRank() == 0;
}

/// Of a branch on a constant, the importer takes one side, whatever the other holds. An assertion
/// in a call or a region would come to apply to both sides.
bool canSpeculate(scf::IfOp branch) {
  auto isFlat = [](Region &side) {
    return llvm::none_of(side.getOps(), [](Operation &op) {
      return op.getNumRegions() > 0 || isa<CallOpInterface>(op);
    });
  };
  return !matchPattern(branch.getCondition(), m_Constant()) &&
         llvm::none_of(branch.getResultTypes(), isTensor) &&
         llvm::all_of(branch->getRegions(), isFlat);
}

class BodyFlattener {
public:
  explicit BodyFlattener(Operation *owner)
      : owner(owner), body(owner->getRegion(0).front()), ops(owner->getLoc(), owner) {}

  void run();

private:
  void speculate(scf::IfOp branch);
  bool isInvariant(Operation *op) const;
  Value elementOf(tensor::FromElementsOp list, ValueRange indices);
  Value scalarOf(Value value);
  SmallVector<Value> computeOnScalars(Operation *op);
  void unwrap(Operation *op);

  Operation *owner;
  Block &body;
  ImplicitLocOpBuilder ops;
};

void BodyFlattener::speculate(scf::IfOp branch) {
  Value condition = branch.getCondition();
  ops.setInsertionPoint(branch);
  ops.setLoc(branch.getLoc());
  Value negation = arith::XOrIOp::create(ops, condition, arith::ConstantIntOp::create(ops, 1, 1));
  for (auto [side, isSkipped] :
       {std::pair(branch.thenBlock(), negation), {branch.elseBlock(), condition}})
    while (side && !side->without_terminator().empty()) {
      Operation *op = &side->front();
      if (auto assertion = dyn_cast<cf::AssertOp>(op))
        assertion.getArgMutable().assign(arith::OrIOp::create(ops, isSkipped, assertion.getArg()));
      if (isa<tensor::ExtractOp>(op))
        op->setAttr(kSpeculatedAttr, ops.getUnitAttr());
      op->moveBefore(branch);
    }
  for (OpResult result : branch.getResults())
    result.replaceAllUsesWith(arith::SelectOp::create(
        ops, condition, branch.thenYield().getOperand(result.getResultNumber()),
        branch.elseYield().getOperand(result.getResultNumber())));
  branch.erase();
}

bool BodyFlattener::isInvariant(Operation *op) const {
  auto readsBody = [&](Operation *inner) {
    bool reads = isa<linalg::IndexOp>(inner) && inner->getBlock() == &body;
    for (Value operand : inner->getOperands())
      reads |= operand.getParentBlock() == &body;
    return reads ? WalkResult::interrupt() : WalkResult::advance();
  };
  return isMemoryEffectFree(op) && !op->walk(readsBody).wasInterrupted();
}

/// Positions that are known only at run time choose among the elements, and else give zero.
Value BodyFlattener::elementOf(tensor::FromElementsOp list, ValueRange indices) {
  Type type = list.getType().getElementType();
  Value chosen = arith::ConstantOp::create(ops, ops.getZeroAttr(type));
  for (auto [number, element] : llvm::enumerate(list.getElements())) {
    Value isHere = arith::ConstantIntOp::create(ops, 1, 1);
    auto rest = int64_t(number);
    for (auto [index, size] : llvm::reverse(llvm::zip(indices, list.getType().getShape()))) {
      Value position = arith::ConstantIndexOp::create(ops, rest % size);
      Value isEqual = ops.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, index, position);
      isHere = ops.createOrFold<arith::AndIOp>(isHere, isEqual);
      rest /= size;
    }
    chosen = ops.createOrFold<arith::SelectOp>(isHere, element, chosen);
  }
  return chosen;
}

Value BodyFlattener::scalarOf(Value value) {
  if (auto list = value.getDefiningOp<tensor::FromElementsOp>())
    return list.getElements().front();
  return isTensor(value.getType()) ? tensor::ExtractOp::create(ops, value, ValueRange()) : value;
}

/// The elements of the results of an op on tensors of rank 0. Empty if it has no form on scalars.
SmallVector<Value> BodyFlattener::computeOnScalars(Operation *op) {
  if (isa<tensor::SplatOp>(op))
    return {op->getOperand(0)};
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  auto isSingle = [](Type type) { return hasRankZero(type) || type.isIntOrIndexOrFloat(); };
  bool isElementwise = OpTrait::hasElementwiseMappableTraits(op);
  if (!llvm::all_of(op->getOperandTypes(), isSingle) ||
      !(structured ? structured.getNumLoops() == 0 : isElementwise))
    return {};
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value x) { return scalarOf(x); });
  if (isElementwise) {
    Operation *twin = ops.clone(*op);
    twin->setOperands(operands);
    for (Value result : twin->getResults())
      result.setType(getElementTypeOrSelf(result));
    return twin->getResults();
  }
  IRMapping twins;
  twins.map(structured.getBlock()->getArguments(), operands);
  for (Operation &inner : structured.getBlock()->without_terminator())
    ops.clone(inner, twins);
  return llvm::map_to_vector(structured.getBlock()->getTerminator()->getOperands(),
                             [&](Value x) { return twins.lookupOrDefault(x); });
}

void BodyFlattener::unwrap(Operation *op) {
  ops.setInsertionPoint(op);
  ops.setLoc(op->getLoc());
  if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    auto list = extract.getTensor().getDefiningOp<tensor::FromElementsOp>();
    if (list && list->getBlock() == &body && extract.getType().isIntOrIndexOrFloat())
      extract.replaceAllUsesWith(elementOf(list, extract.getIndices()));
  } else if (op->getNumResults() > 0 && llvm::all_of(op->getResultTypes(), hasRankZero)) {
    for (auto [result, scalar] : llvm::zip(op->getResults(), computeOnScalars(op)))
      result.replaceAllUsesWith(tensor::FromElementsOp::create(ops, result.getType(), scalar));
  }
}

void BodyFlattener::run() {
  body.walk([&](scf::IfOp branch) {
    if (canSpeculate(branch))
      speculate(branch);
  });
  for (Operation &op : llvm::make_early_inc_range(body.without_terminator()))
    if (llvm::any_of(op.getResultTypes(), isTensor) && isInvariant(&op))
      op.moveBefore(owner);
    else
      unwrap(&op);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

} // namespace

void flattenBodies(ModuleOp module) {
  SmallVector<Operation *> owners;
  module.walk([&](Operation *op) {
    if (isa<linalg::GenericOp, linalg::MapOp, linalg::ReduceOp, tensor::GenerateOp, tensor::PadOp>(
            op))
      owners.push_back(op);
  });
  // Inner bodies come first, so an op is erased only after its turn.
  for (Operation *owner : owners)
    BodyFlattener(owner).run();
}

} // namespace opweld::imports

// The branches that front ends put around run-time sizes, and loops with a fixed count.

#include "compiler/import/linalg/ControlOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

constexpr uint64_t kMaxIterations = 4096;
constexpr const char *kRunTimeBranch =
    "a branch on what is known only at run time is not supported";

Value withoutReshapes(Value value) {
  while (isa_and_nonnull<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp>(
      value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// MLIR's lowering of TOSA tests whether an operand has one element along an axis, and if so copies
/// it to the largest size among all operands.
struct Stretch {
  linalg::GenericOp copy;
  int64_t axis;
  OpFoldResult size;
};

std::optional<Stretch> stretchOf(scf::IfOp op) {
  if (op.getNumResults() != 1 || !equalityOf(op.getCondition()))
    return std::nullopt;
  auto copy = withoutReshapes(op.thenYield().getOperand(0)).getDefiningOp<linalg::GenericOp>();
  if (!copy || copy->getParentOp() != op || copy.getNumDpsInputs() != 1 ||
      copy->getNumResults() != 1 ||
      withoutReshapes(copy->getOperand(0)) != withoutReshapes(op.elseYield().getOperand(0)) ||
      copy.getBody()->getTerminator()->getOperand(0) != copy.getBody()->getArgument(0))
    return std::nullopt;
  SmallVector<AffineMap> maps = copy.getIndexingMapsArray();
  auto empty = copy->getOperand(1).getDefiningOp<tensor::EmptyOp>();
  AffineExpr zero = getAffineConstantExpr(0, op.getContext());
  for (unsigned axis = 0; empty && maps[1].isIdentity() && axis < maps[1].getNumResults(); ++axis)
    if (maps[0] == maps[1].dropResult(axis).insertResult(zero, axis))
      return Stretch{copy, axis, empty.getMixedSizes()[axis]};
  return std::nullopt;
}

/// A run-time size never broadcasts, so all operands must agree, and the copy changes nothing.
void importCopy(FunctionImporter &importer, arith::CmpIOp test, const Stretch &stretch) {
  Tensor x = importer.tensorOf(stretch.copy->getOperand(0));
  if (importer.sizeOf(test.getLhs()) != x.count({stretch.axis}) ||
      importer.sizeOf(test.getRhs()) != Size(1))
    importer.builder.decline(kRunTimeBranch);
  SmallVector<OpFoldResult> others = {stretch.size};
  if (auto largest = dyn_cast<Value>(stretch.size))
    others = llvm::to_vector_of<OpFoldResult>(leavesOf<arith::MaxUIOp>(largest));
  for (const Size &size : importer.requireSizes(others)) {
    if (size == 1 || importer.builder.failed())
      continue;
    Shape shape = x.shape();
    shape[stretch.axis] = size;
    x = expectShape(x, shape, "an operand", "another");
  }
  importer.define(stretch.copy->getResult(0), x);
}

void importStretch(FunctionImporter &importer, scf::IfOp op, const Stretch &stretch) {
  for (Operation &inner : op.thenBlock()->without_terminator())
    if (&inner != stretch.copy)
      importer.import(&inner);
    else if (!importer.builder.failed())
      importCopy(importer, equalityOf(op.getCondition()), stretch);
  Shape shape = importer.tensorOf(op.thenYield().getOperand(0)).shape();
  importer.define(op.getResult(0), expectShape(importer.tensorOf(op.elseYield().getOperand(0)),
                                               shape, "one branch", "the other"));
}

/// Makes `to` stand for what `from` do. One of them may be among the others.
void passOn(FunctionImporter &importer, ValueRange from, ValueRange to) {
  Results tensors = importer.tensorsOf(from);
  auto known = llvm::map_to_vector(from, [&](Value value) { return importer.sizesOf(value); });
  for (auto [value, x, sizes] : llvm::zip(to, tensors, known)) {
    importer.forget(value);
    if (sizes)
      importer.defineSizes(value, x, *sizes);
    else
      importer.define(value, x);
  }
}

void importBranch(FunctionImporter &importer, scf::IfOp op) {
  std::optional<Size> condition = importer.sizeOf(op.getCondition());
  if (condition && condition->isConstant()) {
    Block *taken = *condition == 0 ? op.elseBlock() : op.thenBlock();
    if (!taken)
      return;
    for (Operation &inner : taken->without_terminator())
      importer.import(&inner);
    passOn(importer, taken->getTerminator()->getOperands(), op.getResults());
  } else if (std::optional<Stretch> stretch = condition ? stretchOf(op) : std::nullopt;
             stretch && !mayAssert(op, importer.userOps)) {
    importStretch(importer, op, *stretch);
  } else {
    importer.builder.decline(kRunTimeBranch);
  }
}

/// Each iteration is a copy of the body.
void importLoop(FunctionImporter &importer, scf::ForOp op) {
  TensorBuilder &builder = importer.builder;
  SmallVector<int64_t, 3> bounds;
  for (Value bound : {op.getLowerBound(), op.getUpperBound(), op.getStep()})
    if (std::optional<Size> size = importer.sizeOf(bound); size && size->isConstant())
      bounds.push_back(size->constant());
  if (bounds.size() < 3) {
    builder.decline("a loop whose count is known only at run time is not supported");
    return;
  }
  auto [first, end, step] = std::tuple(bounds[0], bounds[1], bounds[2]);
  if (step < 1 || (op.getUnsignedCmp() && std::min(first, end) < 0))
    builder.decline("the step must be positive, and unsigned bounds must fit the signed type");
  uint64_t count = first < end && step > 0 ? llvm::divideCeil(uint64_t(end) - first, step) : 0;
  if (count > kMaxIterations)
    builder.decline("it has {0} iterations, but at most {1} are supported", count, kMaxIterations);

  passOn(importer, op.getInitArgs(), op.getRegionIterArgs());
  Value counter = op.getInductionVar();
  for (uint64_t k = 0; k < count && !builder.failed(); ++k) {
    Size position = int64_t(first + k * step);
    importer.defineSizes(counter, castTo(indexOf(builder, position), elementFor(counter.getType())),
                         position);
    op.getBody()->walk([&](Operation *inner) {
      for (Value result : inner->getResults())
        importer.forget(result);
    });
    for (Operation &inner : op.getBody()->without_terminator())
      importer.import(&inner);
    passOn(importer, op.getYieldedValues(), op.getRegionIterArgs());
  }
  passOn(importer, op.getRegionIterArgs(), op.getResults());
}

} // namespace

arith::CmpIOp equalityOf(Value condition) {
  auto comparison = condition.getDefiningOp<arith::CmpIOp>();
  return comparison && comparison.getPredicate() == arith::CmpIPredicate::eq ? comparison : nullptr;
}

bool importControlOp(FunctionImporter &importer, Operation *op) {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    importBranch(importer, branch);
  else if (auto loop = dyn_cast<scf::ForOp>(op))
    importLoop(importer, loop);
  return isa<scf::IfOp, scf::ForOp>(op);
}

} // namespace opweld::imports

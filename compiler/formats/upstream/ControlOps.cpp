// The control flow that front ends put around run-time sizes.

#include "compiler/formats/upstream/FunctionImporter.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::formats {
namespace {

/// The values that a tree of `Op`s combines into `root`.
template <typename Op>
SmallVector<Value> leavesOf(Value root) {
  llvm::SetVector<Value> values;
  values.insert(root);
  for (size_t k = 0; k < values.size(); ++k)
    if (auto op = values[k].getDefiningOp<Op>())
      values.insert_range(op->getOperands());
  return llvm::filter_to_vector(values, [](Value value) { return !value.getDefiningOp<Op>(); });
}

arith::CmpIOp equalityOf(Value condition) {
  auto comparison = condition.getDefiningOp<arith::CmpIOp>();
  return comparison && comparison.getPredicate() == arith::CmpIPredicate::eq ? comparison : nullptr;
}

/// An assertion on sizes becomes a check of each call. A kernel cannot stop, so one on data is
/// lost.
void importAssertion(FunctionImporter &importer, cf::AssertOp op) {
  for (Value condition : leavesOf<arith::AndIOp>(op.getArg())) {
    arith::CmpIOp equality = equalityOf(condition);
    std::optional<Size> a = importer.sizeOf(equality ? equality.getLhs() : condition);
    std::optional<Size> b = equality ? importer.sizeOf(equality.getRhs()) : Size(1);
    if (a && b && !importer.builder.unify(*a, *b))
      importer.builder.fail("it never holds: {0}", quote(op.getMsg()));
  }
}

/// TOSA's lowering stretches an operand's axis to a size if it turns out to have one element.
struct Stretch {
  Value operand;
  int64_t axis;
  Value size;
};

std::optional<Stretch> stretchOf(FunctionImporter &importer, scf::IfOp op) {
  arith::CmpIOp equality = equalityOf(op.getCondition());
  auto dim = equality ? equality.getLhs().getDefiningOp<tensor::DimOp>() : nullptr;
  std::optional<int64_t> axis = dim ? dim.getConstantIndex() : std::nullopt;
  if (!axis || importer.sizeOf(equality.getRhs()) != Size(1) || op.getNumResults() != 1 ||
      op.elseYield().getOperand(0) != dim.getSource())
    return std::nullopt;
  Value stretched = op.thenYield().getOperand(0);
  while (auto conversion = stretched.getDefiningOp<tensor::CastOp>())
    stretched = conversion.getSource();
  auto copy = stretched.getDefiningOp<linalg::GenericOp>();
  if (!copy || copy->getNumOperands() != 2 || copy->getOperand(0) != dim.getSource() ||
      copy.getBody()->getTerminator()->getOperand(0) != copy.getBody()->getArgument(0))
    return std::nullopt;
  SmallVector<AffineMap> maps = copy.getIndexingMapsArray();
  auto empty = copy->getOperand(1).getDefiningOp<tensor::EmptyOp>();
  if (!empty || !maps[1].isIdentity() || *axis >= maps[1].getNumResults() ||
      !empty.getType().isDynamicDim(*axis) ||
      maps[0] !=
          maps[1].dropResult(*axis).insertResult(getAffineConstantExpr(0, op.getContext()), *axis))
    return std::nullopt;
  return Stretch{dim.getSource(), *axis, empty.getDynamicSize(*axis)};
}

/// A run-time size never broadcasts, so each of those that the size is the largest of must equal
/// it.
void importStretch(FunctionImporter &importer, scf::IfOp op, const Stretch &stretch) {
  Tensor x = importer.tensorOf(stretch.operand);
  Shape shape = x.shape();
  for (Value other : leavesOf<arith::MaxUIOp>(stretch.size)) {
    Size size = importer.requireSizes({other}).front();
    if (size == 1 || importer.builder.failed())
      continue;
    shape[stretch.axis] = size;
    x = expectShape(x, shape, "an operand", "another");
  }
  importer.define(op.getResult(0), x);
}

void importBranch(FunctionImporter &importer, scf::IfOp op) {
  std::optional<Size> condition = importer.sizeOf(op.getCondition());
  if (condition && condition->isConstant()) {
    Block *taken = *condition == 0 ? op.elseBlock() : op.thenBlock();
    if (!taken)
      return;
    for (Operation &inner : taken->without_terminator())
      importer.import(&inner);
    for (auto [result, value] : llvm::zip(op.getResults(), taken->getTerminator()->getOperands()))
      importer.define(result, importer.tensorOf(value));
  } else if (std::optional<Stretch> stretch = condition ? stretchOf(importer, op) : std::nullopt) {
    importStretch(importer, op, *stretch);
  } else {
    importer.builder.decline("a branch on what is known only at run time is not supported");
  }
}

} // namespace

bool importControlOp(FunctionImporter &importer, Operation *op) {
  if (auto assertion = dyn_cast<cf::AssertOp>(op))
    importAssertion(importer, assertion);
  else if (auto branch = dyn_cast<scf::IfOp>(op))
    importBranch(importer, branch);
  return isa<cf::AssertOp, scf::IfOp>(op);
}

} // namespace opweld::formats

// Checks the form of a `tm_tensor` op, and hands it to its importer.

#include "compiler/import/linalg/tm_tensor/Importers.h"

#include "compiler/import/linalg/Composites.h"
#include "expanders/ElementTypes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace opweld::expanders;
using namespace opweld::tm_tensor;

namespace opweld::imports {
namespace {

Type elementOf(Value value) { return getElementTypeOrSelf(value); }
int64_t rankOf(Value value) { return cast<RankedTensorType>(value.getType()).getRank(); }
bool holdsIndices(Value value) {
  return elementOf(value).isIntOrIndex() && !isBool(elementOf(value));
}

/// Whether the body takes two elements of each of `tensors`, and yields a `result`.
bool hasBody(Block *body, ValueRange tensors, Type result) {
  SmallVector<Type> arguments;
  for (Value tensor : tensors)
    arguments.append(2, elementOf(tensor));
  return llvm::equal(body->getArgumentTypes(), arguments) &&
         llvm::equal(body->getTerminator()->getOperandTypes(), ArrayRef(result));
}

/// Each says what the op's operands must be, if they are not.
const char *faultOf(ScanOp op) {
  if (op.getIns().size() != 1 || op.getOuts().size() != 2)
    return "ins(x) outs(y, accumulator)";
  Value x = op.getIns().front();
  Value y = op.getOuts().front();
  Value accumulator = op.getOuts().back();
  if (rankOf(y) != rankOf(x) || rankOf(accumulator) != rankOf(x) - 1 ||
      elementOf(y) != elementOf(x) || elementOf(accumulator) != elementOf(x))
    return "one element type, and an accumulator with one axis fewer than x and y";
  return hasBody(op.getBody(), x, elementOf(x)) ? nullptr : "a body from two elements to one";
}

const char *faultOf(ScatterOp op) {
  if (op.getIns().size() != 2 || op.getOuts().size() != 1)
    return "ins(updates, indices) outs(original)";
  Value updates = op.getIns().front();
  Value original = op.getOuts().front();
  if (rankOf(op.getIns().back()) != 2 || !holdsIndices(op.getIns().back()))
    return "a matrix of integers as indices";
  if (rankOf(updates) == 0 || rankOf(updates) > rankOf(original) + 1 ||
      elementOf(updates) != elementOf(original))
    return "a list of slices of the original as updates";
  return hasBody(op.getBody(), updates, elementOf(updates)) ? nullptr
                                                            : "a body from two elements to one";
}

const char *faultOf(SortOp op) {
  if (!op.getIns().empty() || op.getOuts().empty() ||
      !llvm::all_equal(llvm::map_range(op.getOuts(), rankOf)))
    return "no ins, and outs of one rank";
  return hasBody(op.getBody(), op.getOuts(), IntegerType::get(op.getContext(), 1))
             ? nullptr
             : "a body from two elements of each operand to an i1";
}

const char *faultOf(TopkOp op) {
  if (op.getIns().empty() || op.getIns().size() > 2 || op.getOuts().size() != 2 ||
      !llvm::all_equal(llvm::map_range(op.getOperands(), rankOf)))
    return "ins(x) or ins(x, indices), and outs(values, indices), all of one rank";
  Value x = op.getIns().front();
  Value indices = op.getOuts().back();
  if (elementOf(op.getOuts().front()) != elementOf(x) || !holdsIndices(indices) ||
      (op.getIns().size() == 2 && elementOf(op.getIns().back()) != elementOf(indices)))
    return "values of one type, and indices of one integer type";
  return hasBody(op.getBody(), x, IntegerType::get(op.getContext(), 1))
             ? nullptr
             : "a body from two elements to an i1";
}

const char *faultOf(AttentionOp op) {
  bool fits = op.getIns().size() >= 3 && op.getIns().size() <= 4 && op.getOuts().size() == 1 &&
              llvm::all_equal(llvm::map_range(op.getOperands(), rankOf));
  return fits ? nullptr : "ins(query, key, value) with or without a mask, and outs(y), of one rank";
}

Results importAttention(FunctionImporter &importer, AttentionOp op) {
  NamedAttrList attrs;
  if (FloatAttr scale = op.getScaleAttr())
    attrs.append("scale", scale);
  Tensor y = expandOp("ScaledDotProductAttention", importer.tensorsOf(op.getIns()), attrs);
  Tensor destination = importer.tensorOf(op.getOuts().front());
  return {castTo(expectShape(y, destination.shape(), "the result", "outs"), destination.element())};
}

template <typename Op>
void importChecked(FunctionImporter &importer, Op op, Results (*import)(FunctionImporter &, Op)) {
  TensorBuilder &builder = importer.builder;
  auto dimension = op->template getAttrOfType<IntegerAttr>("dimension");
  if (const char *expected = faultOf(op))
    builder.fail("expected {0}", expected);
  else if (op.getOutputs().getTypes() != op.getOuts().getTypes())
    builder.fail("the results must have the types of outs");
  else if (int64_t rank = rankOf(op->getOperand(0)); dimension && dimension.getValue().uge(rank))
    builder.fail("dimension is {0}, but the rank is {1}", dimension.getInt(), rank);
  if (builder.failed())
    return;
  Results results = import(importer, op);
  importer.setLoops(std::nullopt);
  for (auto [value, y] : llvm::zip(op.getOutputs(), results))
    importer.define(value, y);
}

} // namespace

bool importTmTensorOp(FunctionImporter &importer, Operation *op) {
  auto with = [&]<typename Op>(Results (*import)(FunctionImporter &, Op)) {
    auto known = dyn_cast<Op>(op);
    if (known)
      importChecked(importer, known, import);
    return bool(known);
  };
  return with(importScan) || with(importScatter) || with(importSort) || with(importTopk) ||
         with(importAttention);
}

} // namespace opweld::imports

// The ops' verifiers and printed forms.

#include "ir/Ops.h"

#include "ir/Graph.h"
#include "ir/MapKind.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace opweld::gk {
namespace {

ParseResult parseKeyword(OpAsmParser &parser, StringAttr &word) {
  StringRef text;
  if (parser.parseKeyword(&text))
    return failure();
  word = parser.getBuilder().getStringAttr(text);
  return success();
}

void printKeyword(OpAsmPrinter &printer, Operation *, StringAttr word) {
  printer.printKeywordOrString(word);
}

/// One type where the operands and the result share it, else `(operands) -> result`.
ParseResult parseMapTypes(OpAsmParser &parser, ArrayRef<OpAsmParser::UnresolvedOperand> operands,
                          SmallVectorImpl<Type> &inputs, Type &result) {
  SMLoc start = parser.getCurrentLocation();
  if (parser.parseType(result))
    return failure();
  auto function = dyn_cast<FunctionType>(result);
  if (!function) {
    inputs.assign(operands.size(), result);
    return success();
  }
  if (function.getNumResults() != 1)
    return parser.emitError(start, "expected one result type");
  llvm::append_range(inputs, function.getInputs());
  result = function.getResult(0);
  return success();
}

void printMapTypes(OpAsmPrinter &printer, Operation *op, ValueRange, TypeRange inputs,
                   Type result) {
  if (llvm::all_of(inputs, [&](Type input) { return input == result; }))
    printer << result;
  else
    printer.printFunctionalType(op);
}

/// Whether `a` = `b` is a multiple of an equality that the runtime checks for the graph of `op`.
bool isCheckedEqual(Operation *op, const Size &a, const Size &b) {
  auto graph = op->getParentOfType<func::FuncOp>();
  auto pairs = graph ? graph->getAttrOfType<SizesAttr>(kEqualAttr) : SizesAttr();
  ArrayRef<Size> sizes = pairs ? pairs.getValues() : ArrayRef<Size>();
  for (size_t k = 0; k + 1 < sizes.size(); k += 2)
    if ((a - b).exactDiv(sizes[k] - sizes[k + 1]))
      return true;
  return false;
}

LogicalResult expectShape(Operation *op, ArrayRef<Size> expected) {
  if (ArrayRef<Size>(shapeOf(op->getResult(0))) == expected)
    return success();
  return op->emitOpError() << "has a result of shape " << toString(shapeOf(op->getResult(0)))
                           << ", but its operands give " << toString(expected);
}

LogicalResult expectReduced(Operation *op, ArrayRef<int64_t> axes) {
  Shape shape = shapeOf(op->getOperand(0));
  int64_t previous = -1;
  for (int64_t axis : axes) {
    if (axis <= previous || axis >= std::ssize(shape))
      return op->emitOpError() << "needs ascending axes below the rank " << shape.size();
    shape[axis] = 1;
    previous = axis;
  }
  return expectShape(op, shape);
}

} // namespace
} // namespace opweld::gk

#define GET_OP_CLASSES
#include "ir/Ops.cpp.inc"

namespace opweld::gk {

Value stripReshapes(Value value) {
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape.getSource();
  return value;
}

Value stripViews(Value value) {
  while (isView(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

TypedAttr splatOf(Value value) {
  auto constant = stripViews(value).getDefiningOp<ConstantOp>();
  auto splat = constant ? dyn_cast<SplatElementsAttr>(constant.getValue()) : SplatElementsAttr();
  return splat && !splat.empty() ? cast<TypedAttr>(splat.getSplatValue<Attribute>()) : TypedAttr();
}

LogicalResult ConstantOp::verify() {
  return isa<DenseElementsAttr>(getValue()) ? success() : emitOpError("needs a dense value");
}

LogicalResult SizeOp::verify() {
  if (getType().getRank() != 0 || !getType().getElementType().isSignlessInteger(64))
    return emitOpError("must give a tensor<i64>");
  return success();
}

LogicalResult IotaOp::verify() {
  if (getType().getRank() != 1 || !getType().getElementType().isSignlessInteger(64))
    return emitOpError("must give a vector of i64");
  return success();
}

LogicalResult PlaceholderOp::verify() {
  for (Operation *user : getResult().getUsers())
    if (!user->hasTrait<OpTrait::ReturnLike>())
      return emitOpError("has no contents, so it can only be returned");
  return success();
}

LogicalResult ReshapeOp::verify() {
  // Counts with symbols may be equal only by the equalities that the runtime checks.
  Size from = elementCount(getSource());
  Size to = elementCount(getResult());
  if (from == to || isCheckedEqual(*this, from, to))
    return success();
  return emitOpError() << "turns " << from.str() << " elements into " << to.str();
}

LogicalResult BroadcastOp::verify() {
  Shape from = shapeOf(getSource());
  Shape to = shapeOf(getResult());
  auto fits = [](auto pair) {
    return std::get<0>(pair) == 1 || std::get<0>(pair) == std::get<1>(pair);
  };
  if (from.size() > to.size() ||
      !llvm::all_of(llvm::zip(llvm::reverse(from), llvm::reverse(to)), fits))
    return emitOpError() << "cannot stretch " << toString(from) << " to " << toString(to);
  return success();
}

LogicalResult TransposeOp::verify() {
  Shape from = shapeOf(getSource());
  if (getPermutation().size() != from.size() || !isPermutationVector(getPermutation()))
    return emitOpError() << "needs a permutation of " << from.size() << " axes";
  return expectShape(*this, applyPermutation(ArrayRef<Size>(from), getPermutation()));
}

LogicalResult UnpackOp::verify() {
  RankedTensorType from = getSource().getType();
  RankedTensorType to = getType();
  if (from.getRank() != 3 || to.getRank() != 2 || !from.hasStaticShape() || !to.hasStaticShape())
    return emitOpError("needs a source of 3 fixed sizes and a result of 2");
  int64_t width = from.getDimSize(2);
  if (width == 0 || from.getDimSize(1) != to.getDimSize(1) ||
      from.getDimSize(0) != llvm::divideCeilSigned(to.getDimSize(0), width))
    return emitOpError() << "cannot find " << toString(shapeOf(to)) << " in the panels "
                         << toString(shapeOf(from));
  return success();
}

LogicalResult MapOp::verify() {
  MapInfo info = infoOf(getKind());
  StringRef name = stringifyMapKind(getKind());
  if (getInputs().size() != info.arity)
    return emitOpError() << name << " takes " << info.arity << " operands, not "
                         << getInputs().size();
  for (Value input : getInputs())
    if (failed(expectShape(*this, shapeOf(input))))
      return failure();

  ValueRange values = getInputs();
  if (getKind() == MapKind::Select) {
    if (!elementOf(values.front()).isInteger(1))
      return emitOpError("select needs a condition of i1");
    values = values.drop_front();
  }
  Type element = elementOf(values.front());
  if (!llvm::all_of(values, [&](Value value) { return elementOf(value) == element; }))
    return emitOpError() << name << " needs operands of one element type";
  if (!contains(info.domain, element))
    return emitOpError() << name << " takes " << describe(info.domain) << " operands, not "
                         << element;
  Type expected = info.isPredicate ? IntegerType::get(getContext(), 1) : element;
  Type result = elementOf(getResult());
  if (!converts(getKind()) && result != expected)
    return emitOpError() << name << " gives " << expected << ", not " << result;
  if (unsigned bits = element.getIntOrFloatBitWidth();
      getKind() == MapKind::Bitcast && result.getIntOrFloatBitWidth() != bits)
    return emitOpError() << "bitcast of " << element << " gives " << bits << " bits, not "
                         << result;
  return success();
}

LogicalResult ReduceOp::verify() {
  if (!contains(infoOf(combinerOf(getKind())).domain, elementOf(getSource())))
    return emitOpError("takes only the max or min of booleans");
  return expectReduced(*this, getAxes());
}

LogicalResult DotOp::verify() {
  Type element = elementOf(getLeft());
  if (element.isInteger(1) || (isa<FloatType>(element) && byteWidth(element) < 4))
    return emitOpError() << "takes integers, f32 or f64, not " << element;
  return expectReduced(*this, getAxes());
}

LogicalResult CompositeOp::verify() {
  if (getFormatsAttr() && getFormatsAttr().size() != getInputs().size())
    return emitOpError("needs one format for each input");
  return success();
}

static LogicalResult verifyStages(KernelOp kernel) {
  DenseSet<Value> computed;
  for (Operation &op : *kernel.getBody()) {
    bool isEnd = isa<StageOp>(op);
    if (isEnd && op.getNumOperands() == 0)
      return op.emitOpError("must store a value");
    for (Value operand : op.getOperands()) {
      Value source = isEnd ? operand : stripViews(operand);
      if ((isEnd || isComputation(source.getDefiningOp())) && !computed.contains(source))
        return op.emitOpError("uses a value that its own stage does not compute");
      if (isa<YieldOp>(op) && !operand.getDefiningOp<StageOp>())
        return op.emitOpError("must yield results of stages");
    }
    if (isEnd)
      computed.clear();
    else if (isComputation(&op))
      computed.insert(op.getResult(0));
  }
  if (llvm::range_size(kernel.getOps<StageOp>()) < 2)
    return kernel.emitOpError("must have at least two stages");
  return success();
}

LogicalResult KernelOp::verifyRegions() {
  auto yield = dyn_cast<YieldOp>(getBody()->back());
  if (!yield || yield.getOperandTypes() != getResultTypes() || getNumResults() == 0)
    return emitOpError("must end by yielding a value for each of its results");
  for (Operation &op : getBody()->without_terminator())
    if (!isa_and_nonnull<GkDialect>(op.getDialect()) || isa<KernelOp, CompositeOp>(op))
      return op.emitOpError("is no primitive, so it cannot be in a kernel");
  if (getSchedule() == kStages) {
    if (failed(verifyStages(*this)))
      return failure();
  } else if (!getOps<StageOp>().empty()) {
    return emitOpError() << "has stages, so its schedule must be " << kStages;
  } else if (!llvm::all_of(yield.getValues(), [&](Value value) {
               return isComputation(value.getDefiningOp()) && value.getParentBlock() == getBody();
             })) {
    return emitOpError("must yield values that it computes");
  }
  if (getBuffersAttr() && getBuffersAttr().size() != getNumResults())
    return emitOpError("needs one buffer for each result");
  return success();
}

} // namespace opweld::gk

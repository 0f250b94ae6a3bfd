#include "compiler/import/linalg/tosa/TosaOp.h"

#include "compiler/import/linalg/Integers.h"
#include "expanders/Complex.h"
#include "ir/Ops.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

const TosaRow *findRow(StringRef name) {
  for (ArrayRef<TosaRow> rows : {tosaPointwiseOps(), tosaFixedPointOps(), tosaReductionOps(),
                                 tosaProductOps(), tosaMoveOps()})
    for (const TosaRow &row : rows)
      if (row.name == name)
        return &row;
  return nullptr;
}

void checkElement(TensorBuilder &builder, Takes takes, Type element) {
  const char *expected = takes == Takes::Floats && !isFloat(element)    ? "floats"
                         : takes == Takes::Integers && isFloat(element) ? "integers"
                         : takes == Takes::Bools && !isBool(element)    ? "bools"
                                                                        : nullptr;
  if (expected)
    builder.decline("the input is {0}, but must hold {1}", nameOf(element), expected);
}

/// MLIR's verifiers do not compare every op's result with its operands.
void defineResult(FunctionImporter &importer, Value result, Tensor y, Type element) {
  TensorBuilder &builder = importer.builder;
  if (builder.failed())
    return;
  if (y.element() != element || (isa<TensorType>(result.getType()) &&
                                 y.rank() != std::ssize(declaredSizes(result.getType()))))
    builder.fail("the result is {0} {1}, but its type is {2}", nameOf(y.element()), y.str(),
                 result.getType());
  importer.define(result, wrapTo(y, elementFor(result.getType())));
}

template <typename Attr, typename Mode>
bool hasMode(Operation *op, StringRef name, Mode mode) {
  auto attr = op->getAttrOfType<Attr>(name);
  return attr && attr.getValue() == mode;
}

} // namespace

TosaOp::TosaOp(FunctionImporter &importer, Operation *op, Takes takes)
    : importer(importer), builder(importer.builder),
      element(elementFor(op->getResult(0).getType())), op(op) {
  auto asNumber = [&](Type type) {
    bool isArithmetic = takes == Takes::Numbers || takes == Takes::Integers;
    return type && isArithmetic && isBool(type) ? builder.ops.getI8Type() : type;
  };
  element = asNumber(element);
  for (Value operand : op->getOperands()) {
    Tensor x = isTosaShape(operand.getType()) ? builder.poison() : importer.tensorOf(operand);
    operands.push_back(castTo(x, asNumber(x.element())));
  }
  if (!builder.failed())
    checkElement(builder, takes, operands.front().element());
}

Tensor TosaOp::centered(Tensor x, unsigned zeroPoint, Type type) const {
  x = castTo(x, type);
  Tensor zero = operands[zeroPoint];
  if (gk::splatOf(zero.value()) == scalarOf(0, zero.element()))
    return x;
  return x - castTo(scalar(zeroPoint), type);
}

SmallVector<int64_t> TosaOp::shape(unsigned operand, int64_t count) const {
  auto constant = op->getOperand(operand).getDefiningOp<tosa::ConstShapeOp>();
  int64_t rank = cast<tosa::shapeType>(op->getOperand(operand).getType()).getRank();
  SmallVector<int64_t> numbers;
  if (constant && rank != 0)
    llvm::append_range(numbers, constant.getValues().getValues<int64_t>());
  if (!constant)
    builder.decline("operand {0} must come from tosa.const_shape", operand);
  else if (std::ssize(numbers) != count)
    builder.fail("operand {0} has {1} numbers, but must have {2}", operand, numbers.size(), count);
  numbers.resize(count, 1);
  return numbers;
}

int64_t TosaOp::axis() const {
  int64_t axis = op->getAttrOfType<IntegerAttr>("axis").getInt();
  if (axis >= 0 && axis < operands.front().rank())
    return axis;
  builder.fail("the shape {0} has no axis {1}", operands.front().str(), axis);
  return 0;
}

SmallVector<int64_t> TosaOp::integers(StringRef name, int64_t least) const {
  SmallVector<int64_t> numbers;
  if (auto narrow = op->getAttrOfType<DenseI32ArrayAttr>(name))
    llvm::append_range(numbers, narrow.asArrayRef());
  else
    llvm::append_range(numbers, op->getAttrOfType<DenseI64ArrayAttr>(name).asArrayRef());
  for (int64_t &number : numbers)
    if (number < least || number > kMaxBytes) {
      builder.fail("{0} holds {1}, but must lie between {2} and 2^48", name, number, least);
      number = least;
    }
  return numbers;
}

bool TosaOp::flag(StringRef name) const { return op->getAttrOfType<BoolAttr>(name).getValue(); }

Tensor TosaOp::number(StringRef name) const {
  auto value = op->getAttrOfType<TypedAttr>(name);
  if (elementFor(value.getType()) != element)
    return builder.fail("{0} is {1}, but must be {2}", name, value, nameOf(element));
  return constantOf(builder, value);
}

bool TosaOp::ignoresNan() const {
  return isFloat(operands.front().element()) &&
         hasMode<tosa::NanPropagationModeAttr>(op, "nan_mode", tosa::NanPropagationMode::IGNORE);
}

bool TosaOp::roundsTwice() const {
  return hasMode<tosa::RoundingModeAttr>(op, "rounding_mode", tosa::RoundingMode::DOUBLE_ROUND);
}

bool TosaOp::isBilinear() const {
  return hasMode<tosa::ResizeModeAttr>(op, "mode", tosa::ResizeMode::BILINEAR);
}

SmallVector<std::optional<Size>> TosaOp::resultSizes() const {
  return declaredSizes(op->getResult(0).getType());
}

bool isTosaShape(Type type) { return isa<tosa::shapeType>(type); }

bool importTosaOp(FunctionImporter &importer, Operation *op) {
  if (auto constant = dyn_cast<tosa::ConstOp>(op)) {
    defineResult(importer, constant, constantOf(importer.builder, constant.getValues()),
                 elementFor(constant.getType()));
    return true;
  }
  const TosaRow *row =
      isa<tosa::TosaDialect>(op->getDialect()) ? findRow(op->getName().stripDialect()) : nullptr;
  if (!row)
    return false;
  TosaOp call(importer, op, row->takes);
  Tensor y = importer.builder.failed() ? importer.builder.poison() : row->formula(call);
  if (y.isComplex()) {
    defineResult(importer, op->getResult(0), realPart(y), call.element);
    defineResult(importer, op->getResult(1), imaginaryPart(y), call.element);
  } else {
    defineResult(importer, op->getResult(0), y, call.element);
  }
  return true;
}

} // namespace opweld::imports

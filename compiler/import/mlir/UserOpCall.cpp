#include "compiler/import/mlir/UserOpCall.h"

#include "compiler/import/linalg/FunctionImporter.h"
#include "compiler/import/mlir/UserOps.h"
#include "expanders/BlockedFormats.h"
#include "expanders/ElementTypes.h"

using namespace mlir;
using namespace opweld::expanders;

namespace opweld::imports {
namespace {

class UserOpCall {
public:
  UserOpCall(OpCall &op, const OpRow &row, func::FuncOp function)
      : op(op), builder(op.builder), row(row), function(function) {}

  Results run(ArrayRef<OpRow> userOps);

private:
  Tensor attrValue(const Attr &attr, Type element);
  Tensor input(size_t position, unsigned argument, const std::string &name);
  Tensor foldBatch(Tensor x, int64_t rank, const std::string &name);
  Tensor unfoldBatch(Tensor y, size_t position);

  OpCall &op;
  TensorBuilder &builder;
  const OpRow &row;
  func::FuncOp function;
  /// The axes that `gk.batch` stands for, and the input that first had them.
  std::optional<std::pair<Shape, std::string>> batch;
};

Tensor UserOpCall::attrValue(const Attr &attr, Type element) {
  if (attr.type != AttrType::Integer)
    return builder.scalar(
        attr.type == AttrType::Real ? op.real(attr.name) : double(op.flag(attr.name)), element);
  int64_t value = op.integer(attr.name);
  unsigned bits = element.getIntOrFloatBitWidth();
  if (element.isUnsignedInteger() ? value < 0 || !llvm::isUIntN(bits, value)
                                  : !llvm::isIntN(bits, value))
    return builder.fail("the attr {0} is {1}, but must fit {2}", attr.name, value, nameOf(element));
  Attribute exact = IntegerAttr::get(element, value);
  return builder.constant(DenseElementsAttr::get(gk::tensorType({}, element), exact));
}

Tensor UserOpCall::foldBatch(Tensor x, int64_t rank, const std::string &name) {
  int64_t leading = x.rank() - (rank - 1);
  if (leading < 0)
    return builder.fail("{0} has shape {1}, but must have rank {2} or more", name, x.str(),
                        rank - 1);
  if (!batch)
    batch = {x.sizes(axisRange(0, leading)), name};
  Shape rest = x.sizes(x.axesFrom(leading));
  Shape whole = batch->first;
  whole.append(rest);
  rest.insert(rest.begin(), gk::product(batch->first));
  return reshape(expectShape(x, whole, name, "the batch of " + batch->second), rest);
}

Tensor UserOpCall::input(size_t position, unsigned argument, const std::string &name) {
  Tensor x = op.input(position);
  Type type = function.getArgumentTypes()[argument];
  Type element = elementFor(type);
  if (isTiled(op.format(position)))
    return builder.decline("{0} has format {1}, but a user's op takes no tiled formats", name,
                           quote(op.format(position)));
  if (x.element() != element && (x.isComplex() || widened(x.element()) != element))
    return builder.decline("{0} is {1}, but must be {2}{3}", name, nameOf(x.element()),
                           nameOf(element), element.isF32() ? ", float16 or bfloat16" : "");
  x = castTo(x, element);
  return function.getArgAttr(argument, kBatchAttr)
             ? foldBatch(x, std::ssize(declaredSizes(type)), name)
             : x;
}

Tensor UserOpCall::unfoldBatch(Tensor y, size_t position) {
  Shape shape = y.shape();
  shape.front() = gk::product(batch->first);
  y = expectShape(y, shape, "output " + Twine(position), "the batch of " + batch->second);
  shape.insert(shape.erase(shape.begin()), batch->first.begin(), batch->first.end());
  return reshape(y, shape);
}

Results UserOpCall::run(ArrayRef<OpRow> userOps) {
  Results arguments;
  SmallVector<std::string> names;
  SmallVector<size_t> positions;
  size_t attrs = 0;
  for (auto [argument, type] : llvm::enumerate(function.getArgumentTypes())) {
    bool isAttr = bool(function.getArgAttr(argument, kAttrAttr));
    size_t position = isAttr ? attrs++ : argument - attrs;
    positions.push_back(position);
    names.push_back(
        isAttr ? row.attrs[position].name.str()
               : llvm::formatv("input {0} ({1})", position, row.inputs[position].name).str());
    arguments.push_back(isAttr ? attrValue(row.attrs[position], elementFor(type))
                               : input(position, argument, names.back()));
  }
  if (builder.failed())
    return {};
  Results outputs;
  Results results =
      FunctionImporter(builder, userOps, builder.location).call(function, arguments, names);
  for (auto [result, y] : llvm::enumerate(results))
    if (std::optional<unsigned> argument = gk::updatedArgument(function, result))
      op.update(positions[*argument], reshape(y, op.input(positions[*argument]).shape()));
    else
      outputs.push_back(function.getResultAttr(result, kBatchAttr) ? unfoldBatch(y, outputs.size())
                                                                   : y);
  return outputs;
}

} // namespace

Results callUserOp(OpCall &op, const OpRow &row, func::FuncOp function, ArrayRef<OpRow> userOps) {
  return UserOpCall(op, row, function).run(userOps);
}

} // namespace opweld::imports

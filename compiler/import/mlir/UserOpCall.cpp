#include "compiler/import/mlir/UserOpCall.h"

#include "compiler/import/linalg/FunctionImporter.h"
#include "compiler/import/mlir/Retype.h"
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
  Attribute settingOf(const Attr &attr);
  Tensor constantFor(const Attr &attr, Type element);
  Tensor input(size_t position, unsigned argument, const std::string &name);
  Tensor foldBatch(Tensor x, int64_t rank, const std::string &name);
  Tensor unfoldBatch(Tensor y, size_t position);

  OpCall &op;
  TensorBuilder &builder;
  const OpRow &row;
  func::FuncOp function;
  NamedAttrList settings;
  /// The axes that `gk.batch` stands for, and the input that first had them.
  std::optional<std::pair<Shape, std::string>> batch;
};

Attribute UserOpCall::settingOf(const Attr &attr) {
  switch (attr.type) {
  case AttrType::Flag:
    return builder.ops.getBoolAttr(op.flag(attr.name));
  case AttrType::Integer:
    return builder.ops.getI64IntegerAttr(op.integer(attr.name));
  case AttrType::Integers:
    return builder.ops.getI64ArrayAttr(op.integers(attr.name));
  case AttrType::Real:
    return builder.ops.getF64FloatAttr(op.real(attr.name));
  default:
    return builder.ops.getF64ArrayAttr(op.reals(attr.name));
  }
}

/// The attr as the function's argument: a scalar, or a vector for a list.
Tensor UserOpCall::constantFor(const Attr &attr, Type element) {
  Attribute setting = settingOf(attr);
  settings.append(attr.name, setting);
  auto list = dyn_cast<ArrayAttr>(setting);
  SmallVector<Attribute> numbers;
  for (Attribute number : list ? list.getValue() : ArrayRef<Attribute>(setting)) {
    numbers.push_back(isBool(element) ? number : convertNumber(number, element));
    if (numbers.back())
      continue;
    auto real = dyn_cast<FloatAttr>(number);
    return builder.fail("the attr {0} {1} {2}, but must fit {3}", attr.name, list ? "holds" : "is",
                        real ? llvm::formatv("{0:e}", real.getValueAsDouble()).str()
                             : std::to_string(cast<IntegerAttr>(number).getInt()),
                        nameOf(element));
  }
  Shape shape(list ? 1 : 0, std::ssize(numbers));
  return builder.constant(DenseElementsAttr::get(gk::tensorType(shape, element), numbers));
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
  if (hasLogicalView(op.format(position)))
    return builder.decline(
        "{0} has format {1}, but a user's op takes neither FRACTAL_NZ nor NC1HWC0", name,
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
    arguments.push_back(isAttr ? constantFor(row.attrs[position], elementFor(type))
                               : input(position, argument, names.back()));
  }
  if (builder.failed())
    return {};
  Results outputs;
  FunctionImporter importer(builder, userOps, builder.location,
                            settings.getDictionary(function.getContext()));
  Results results = importer.call(function, arguments, names);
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

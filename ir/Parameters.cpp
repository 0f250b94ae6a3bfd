#include "ir/Parameters.h"

using namespace mlir;

namespace opweld::gk {
namespace {

size_t firstWith(func::FuncOp graph, StringRef attr) {
  unsigned number = 0;
  while (number < graph.getNumArguments() && !graph.getArgAttr(number, attr))
    ++number;
  return number;
}

} // namespace

bool isParameter(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  auto graph = argument ? dyn_cast_or_null<func::FuncOp>(argument.getOwner()->getParentOp())
                        : func::FuncOp();
  return graph && graph.getArgAttr(argument.getArgNumber(), kParameterAttr);
}

Block::BlockArgListType inputsOf(func::FuncOp graph) {
  return graph.getArguments().take_front(firstWith(graph, kParameterAttr));
}

Block::BlockArgListType parametersOf(func::FuncOp graph) {
  return graph.getArguments()
      .drop_front(inputsOf(graph).size())
      .drop_back(preparedOf(graph).size());
}

Block::BlockArgListType preparedOf(func::FuncOp graph) {
  return graph.getArguments().drop_front(firstWith(graph, kPreparedAttr));
}

void replaceWithArguments(func::FuncOp graph, ArrayRef<Value> values,
                          ArrayRef<DictionaryAttr> attrs) {
  unsigned first = graph.getNumArguments();
  auto types = llvm::to_vector(ValueRange(values).getTypes());
  auto locations = llvm::map_to_vector(values, std::mem_fn(&Value::getLoc));
  (void)graph.insertArguments(SmallVector<unsigned>(values.size(), first), types, attrs, locations);
  for (auto [number, value] : llvm::enumerate(values))
    Value(value).replaceAllUsesWith(graph.getArgument(first + number));
}

void moveParametersLast(func::FuncOp graph) {
  SmallVector<Value> parameters;
  SmallVector<DictionaryAttr> attrs;
  SmallVector<int64_t> newNumbers;
  BitVector moved;
  for (BlockArgument argument : graph.getArguments()) {
    newNumbers.push_back(argument.getArgNumber() - std::ssize(parameters));
    moved.push_back(isParameter(argument));
    if (!moved.back())
      continue;
    parameters.push_back(argument);
    attrs.push_back(graph.getArgAttrDict(argument.getArgNumber()));
  }
  if (parameters.empty())
    return;
  for (unsigned result = 0; result < graph.getNumResults(); ++result)
    for (StringRef name : {kUpdatesAttr, kAliasAttr})
      if (auto number = graph.getResultAttrOfType<IntegerAttr>(result, name))
        graph.setResultAttr(result, name,
                            IntegerAttr::get(number.getType(), newNumbers[number.getInt()]));
  replaceWithArguments(graph, parameters, attrs);
  moved.resize(graph.getNumArguments());
  (void)graph.eraseArguments(moved);
}

LogicalResult verifyParameters(func::FuncOp graph) {
  size_t inputs = inputsOf(graph).size();
  size_t firstPrepared = firstWith(graph, kPreparedAttr);
  for (BlockArgument argument : graph.getArguments().drop_front(std::min(inputs, firstPrepared))) {
    unsigned number = argument.getArgNumber();
    if (!isParameter(argument) ||
        (number > firstPrepared && !graph.getArgAttr(number, kPreparedAttr)))
      return graph.emitError() << "argument " << number << " is out of order; the inputs come "
                               << "first, then those with " << kParameterAttr
                               << ", then those with " << kPreparedAttr << " too";
    if (!cast<ShapedType>(argument.getType()).hasStaticShape() || stridesOf(argument))
      return graph.emitError() << "argument " << number
                               << " is a parameter, so it has fixed sizes, and no strides";
  }
  for (unsigned result = 0; result < graph.getNumResults(); ++result)
    if (std::optional<unsigned> number = updatedArgument(graph, result);
        number && *number >= inputs)
      return graph.emitError() << "argument " << *number << " is a parameter and cannot be updated";
  return success();
}

} // namespace opweld::gk

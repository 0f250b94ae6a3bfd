#include "ir/Graph.h"

#include "ir/Parameters.h"

#include "llvm/ADT/DenseSet.h"

using namespace mlir;

namespace opweld::gk {
namespace {

std::optional<unsigned> argumentNamedBy(func::FuncOp graph, unsigned result, StringRef attr) {
  if (auto number = graph.getResultAttrOfType<IntegerAttr>(result, attr))
    return number.getValue().getLimitedValue(graph.getNumArguments());
  return std::nullopt;
}

/// The sizes and strides of the arguments: all that the runtime sees of a call.
Shape argumentSizes(func::FuncOp graph) {
  Shape sizes;
  for (BlockArgument argument : graph.getArguments()) {
    llvm::append_range(sizes, shapeOf(argument));
    if (SizesAttr strides = stridesOf(argument))
      llvm::append_range(sizes, strides.getValues());
  }
  return sizes;
}

LogicalResult verifyArguments(func::FuncOp graph) {
  for (BlockArgument argument : graph.getArguments()) {
    if (!isGraphTensor(argument.getType()))
      return graph.emitError() << "argument " << argument.getArgNumber() << " has type "
                               << argument.getType()
                               << ", but must be a ranked tensor with a size for each '?'";
    if (Shape shape = shapeOf(argument);
        graph.getArgAttr(argument.getArgNumber(), kSizeAttr) &&
        (shape.size() != 2 || shape[1] != 0 || !elementOf(argument).isSignlessInteger(64) ||
         stridesOf(argument)))
      return graph.emitError() << "argument " << argument.getArgNumber()
                               << " is a size n, so it must be row-major i64 of shape [n, 0]";
    if (!graph.getArgAttr(argument.getArgNumber(), kStridesAttr))
      continue;
    SizesAttr strides = stridesOf(argument);
    if (!strides || strides.getValues().size() != shapeOf(argument).size())
      return graph.emitError() << "argument " << argument.getArgNumber()
                               << " needs one stride for each axis";
  }
  return success();
}

LogicalResult verifyUpdates(func::FuncOp graph) {
  llvm::DenseSet<unsigned> updated;
  for (auto [result, type] : llvm::enumerate(graph.getResultTypes())) {
    std::optional<unsigned> number = updatedArgument(graph, result);
    if (!number)
      continue;
    if (*number >= graph.getNumArguments() || graph.getArgument(*number).getType() != type)
      return graph.emitError() << "result " << result << " must update an argument of its type";
    if (stridesOf(graph.getArgument(*number)))
      return graph.emitError() << "argument " << *number << " has strides and cannot be updated";
    if (graph.getArgAttr(*number, kSizeAttr))
      return graph.emitError() << "argument " << *number << " is a size and cannot be updated";
    if (!updated.insert(*number).second)
      return graph.emitError() << "argument " << *number << " is updated twice";
  }
  for (auto [result, value] : llvm::enumerate(returnOf(graph).getOperands())) {
    std::optional<unsigned> number = aliasedArgument(graph, result);
    if (number &&
        (!updated.contains(*number) || elementOf(graph.getArgument(*number)) != elementOf(value) ||
         elementCount(graph.getArgument(*number)) != elementCount(value)))
      return graph.emitError() << "result " << result
                               << " must alias an updated argument with the same elements";
  }
  return success();
}

LogicalResult verifyChecks(func::FuncOp graph) {
  for (auto [result, value] : llvm::enumerate(returnOf(graph).getOperands()))
    if (messageOfCheck(graph, result) &&
        (elementCount(value) != 1 || !elementOf(value).isInteger(1) ||
         value.getDefiningOp<PlaceholderOp>() || updatedArgument(graph, result) ||
         aliasedArgument(graph, result)))
      return graph.emitError() << "result " << result
                               << " is a check, so it must be one i1 and nothing else";
  return success();
}

LogicalResult verifyComplex(func::FuncOp graph) {
  auto holdsPairs = [](Value value) {
    Shape shape = shapeOf(value);
    return !shape.empty() && shape.back() == 2 && !stridesOf(value) &&
           (elementOf(value).isF32() || elementOf(value).isF64());
  };
  StringRef rule = " is complex, so it must be row-major f32 or f64 with a last axis of 2";
  for (BlockArgument argument : graph.getArguments())
    if (graph.getArgAttr(argument.getArgNumber(), kComplexAttr) && !holdsPairs(argument))
      return graph.emitError() << "argument " << argument.getArgNumber() << rule;
  for (auto [result, value] : llvm::enumerate(returnOf(graph).getOperands())) {
    bool isComplex = bool(graph.getResultAttr(result, kComplexAttr));
    if (isComplex && !holdsPairs(value))
      return graph.emitError() << "result " << result << rule;
    std::optional<unsigned> number = aliasedArgument(graph, result);
    if (number && isComplex != bool(graph.getArgAttr(*number, kComplexAttr)))
      return graph.emitError() << "result " << result << " and the argument that it aliases must "
                               << "both be complex, or neither";
  }
  return success();
}

LogicalResult verifySymbols(func::FuncOp graph) {
  llvm::DenseSet<unsigned> bound;
  for (const Size &size : argumentSizes(graph))
    if (std::optional<unsigned> number = size.asSymbol())
      bound.insert(*number);

  Shape used = argumentSizes(graph);
  if (auto pairs = graph->getAttrOfType<SizesAttr>(kEqualAttr))
    llvm::append_range(used, pairs.getValues());
  graph.getBody().walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      if (auto sizes = dyn_cast_or_null<SizesAttr>(cast<RankedTensorType>(type).getEncoding()))
        llvm::append_range(used, sizes.getValues());
    if (auto size = dyn_cast<SizeOp>(op))
      used.push_back(size.getValue().getValue());
    if (auto length = op->getAttrOfType<SizeAttr>("length"))
      used.push_back(length.getValue());
    if (auto offsets = op->getAttrOfType<SizesAttr>("offsets"))
      llvm::append_range(used, offsets.getValues());
  });
  unsigned count = 0;
  for (const Size &size : used)
    count = std::max(count, size.symbolCount());
  for (unsigned number = 0; number < count; ++number)
    if (!bound.contains(number))
      return graph.emitError() << "no argument has s" << number << " as a size or stride";
  return success();
}

/// Empty unless `list` has a string there.
StringRef textAt(ArrayAttr list, size_t number) {
  auto text = list && number < list.size() ? dyn_cast<StringAttr>(list[number]) : StringAttr();
  return text ? text.getValue() : StringRef();
}

} // namespace

LogicalResult verifyGraph(func::FuncOp graph) {
  if (!graph.getBody().hasOneBlock() || !isa<func::ReturnOp>(graph.front().back()))
    return graph.emitError("a graph must be a single block");
  for (Operation &op : graph.front().without_terminator())
    if (!isa_and_nonnull<GkDialect>(op.getDialect()))
      return op.emitOpError("is not supported; a graph holds only ops of the gk dialect");
  if (Attribute pairs = graph->getAttr(kEqualAttr))
    if (!isa<SizesAttr>(pairs) || cast<SizesAttr>(pairs).getValues().size() % 2 != 0)
      return graph.emitError() << kEqualAttr << " must list pairs of sizes";
  return success(succeeded(verifyArguments(graph)) && succeeded(verifyUpdates(graph)) &&
                 succeeded(verifyParameters(graph)) && succeeded(verifyComplex(graph)) &&
                 succeeded(verifyChecks(graph)) && succeeded(verifySymbols(graph)));
}

func::ReturnOp returnOf(func::FuncOp graph) { return cast<func::ReturnOp>(graph.front().back()); }

std::optional<unsigned> updatedArgument(func::FuncOp graph, unsigned result) {
  return argumentNamedBy(graph, result, kUpdatesAttr);
}

std::optional<unsigned> aliasedArgument(func::FuncOp graph, unsigned result) {
  return argumentNamedBy(graph, result, kAliasAttr);
}

StringAttr messageOfCheck(func::FuncOp graph, unsigned result) {
  return graph.getResultAttrOfType<StringAttr>(result, kFailsAttr);
}

SmallVector<BufferAttr> resultBuffers(func::FuncOp graph) {
  SmallVector<BufferAttr> buffers;
  int64_t outputs = 0;
  for (auto [result, value] : llvm::enumerate(returnOf(graph).getOperands())) {
    if (std::optional<unsigned> argument = updatedArgument(graph, result)) {
      buffers.push_back(BufferAttr::get(graph.getContext(), BufferKind::Input, *argument));
      continue;
    }
    if (messageOfCheck(graph, result)) {
      buffers.push_back(BufferAttr::get(graph.getContext(), BufferKind::Workspace, 0));
      continue;
    }
    bool isStored = !aliasedArgument(graph, result) && !value.getDefiningOp<PlaceholderOp>();
    buffers.push_back(isStored ? BufferAttr::get(graph.getContext(), BufferKind::Output, outputs)
                               : BufferAttr());
    ++outputs;
  }
  return buffers;
}

bool needsStoring(func::FuncOp graph, Value value, BufferAttr buffer) {
  if (!buffer || elementCount(value) == 0)
    return false;
  return buffer.getKind() != BufferKind::Input ||
         stripReshapes(value) != graph.getArgument(buffer.getPosition().constant());
}

BufferAttr bufferOf(Value result) {
  auto kernel = result.getDefiningOp<KernelOp>();
  if (!kernel || !kernel.getBuffersAttr())
    return {};
  return cast<BufferAttr>(kernel.getBuffersAttr()[cast<OpResult>(result).getResultNumber()]);
}

void eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

SizesAttr stridesOf(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  auto graph = argument ? dyn_cast_or_null<func::FuncOp>(argument.getOwner()->getParentOp())
                        : func::FuncOp();
  return graph ? graph.getArgAttrOfType<SizesAttr>(argument.getArgNumber(), kStridesAttr)
               : SizesAttr();
}

DenseSet<Value> fixedValues(func::FuncOp graph) {
  DenseSet<Value> fixed;
  for (BlockArgument argument : graph.getArguments())
    if (isParameter(argument))
      fixed.insert(argument);
  auto isConstant = [](const Size &size) { return size.isConstant(); };
  for (Operation &op : graph.front()) {
    if (op.getNumResults() != 1 || isa<PlaceholderOp, KernelOp>(op))
      continue;
    auto size = op.getAttrOfType<SizeAttr>(isa<UpdateOp>(op) ? "length" : "value");
    auto offsets = op.getAttrOfType<SizesAttr>("offsets");
    if (llvm::all_of(shapeOf(op.getResult(0)), isConstant) &&
        (!size || isConstant(size.getValue())) &&
        (!offsets || llvm::all_of(offsets.getValues(), isConstant)) &&
        llvm::all_of(op.getOperands(), [&](Value operand) { return fixed.contains(operand); }))
      fixed.insert(op.getResult(0));
  }
  return fixed;
}

unsigned symbolCount(func::FuncOp graph) {
  unsigned count = 0;
  for (const Size &size : argumentSizes(graph))
    count = std::max(count, size.symbolCount());
  return count;
}

StringRef originOfEquality(func::FuncOp graph, size_t number) {
  return textAt(graph->getAttrOfType<ArrayAttr>(kEqualForAttr), number);
}

StringRef messageOfEquality(func::FuncOp graph, size_t number) {
  return textAt(graph->getAttrOfType<ArrayAttr>(kEqualMessagesAttr), number);
}

Location Origin::toLocation(MLIRContext *context) const {
  return NameLoc::get(StringAttr::get(context, place),
                      NameLoc::get(StringAttr::get(context, name)));
}

std::optional<Origin> Origin::of(Location location) {
  auto outer = dyn_cast<NameLoc>(location);
  auto inner = outer ? dyn_cast<NameLoc>(outer.getChildLoc()) : NameLoc();
  if (!inner)
    return std::nullopt;
  return Origin{outer.getName(), inner.getName()};
}

std::string Origin::str() const {
  return place.empty() ? name.str() : (place + " (" + name + ")").str();
}

StringRef primitiveNameOf(Operation *op) {
  if (auto map = dyn_cast<MapOp>(op))
    return stringifyMapKind(map.getKind());
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return stringifyReduceKind(reduce.getKind());
  return op->getName().stripDialect();
}

StringRef userNameOf(Operation *op) {
  std::optional<Origin> origin = Origin::of(op->getLoc());
  return origin ? origin->name : primitiveNameOf(op);
}

} // namespace opweld::gk

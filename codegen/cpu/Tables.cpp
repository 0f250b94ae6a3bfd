#include "codegen/cpu/Tables.h"

#include "codegen/common/OpCost.h"
#include "ir/Graph.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cpu {
namespace {

constexpr int64_t kEntries = 1 << 16;
/// Unless the graph is prepared, each call fills the table again.
constexpr int64_t kMinElements = 8 * kEntries;
/// The instructions that a lookup must spare. It takes as long as about 40 of AVX-512.
constexpr unsigned kMinInstructions = 52;

bool isShortFloat(Value value) { return elementOf(value).isF16() || elementOf(value).isBF16(); }

/// Elementwise ops that depend on nothing but one argument and constants, in their order.
using Function = SmallVector<Operation *>;

/// By their arguments, which lie as far back as they can.
llvm::MapVector<Value, Function> findFunctions(Block &block) {
  llvm::MapVector<Value, Function> functions;
  DenseMap<Value, Value> arguments;
  for (MapOp op : block.getOps<MapOp>()) {
    Size count = elementCount(op.getResult());
    if (!count.isConstant() || count.constant() < kMinElements || op.getKind() == MapKind::Copy)
      continue;
    SmallVector<Value> found;
    for (Value input : op.getInputs())
      if (!splatOf(input))
        found.push_back(arguments.lookup_or(input, input));
    if (found.empty() || !llvm::all_equal(found) || !isShortFloat(found.front()))
      continue;
    arguments[op.getResult()] = found.front();
    functions[found.front()].push_back(op);
  }
  return functions;
}

/// Drops the ops that follow the last 16-bit values, and gives the values that others use.
SmallVector<Value> trimToResults(Function &function) {
  SmallPtrSet<Operation *, 16> kept;
  SmallVector<Value> results;
  for (Operation *op : llvm::reverse(function)) {
    auto isKept = [&](Operation *user) { return kept.contains(user); };
    if (!isShortFloat(op->getResult(0)) && llvm::none_of(op->getUsers(), isKept))
      continue;
    if (!llvm::all_of(op->getUsers(), isKept))
      results.push_back(op->getResult(0));
    kept.insert(op);
  }
  llvm::erase_if(function, [&](Operation *op) { return !kept.contains(op); });
  return results;
}

bool isWorthTables(const Function &function, ArrayRef<Value> results) {
  if (results.empty() || !llvm::all_of(results, isShortFloat))
    return false;
  std::optional<Body> body = llvm::expectedToOptional(buildBody(function, results));
  if (!body)
    return false;
  size_t instructions = 0;
  for (const Node &node : body->nodes)
    instructions += node.as<MapNode>() ? instructionsOf(*body, node) : 0;
  return instructions >= kMinInstructions * results.size();
}

Value convert(ImplicitLocOpBuilder &b, MapKind kind, Value x, Type element) {
  return MapOp::create(b, tensorType(shapeOf(x), element), kind, x);
}

/// Maps each value of `function` to the same for every argument, in the order of their bits.
IRMapping fillTables(ImplicitLocOpBuilder &b, Value argument, const Function &function) {
  auto tableOf = [](Value value) { return tensorType({kEntries}, elementOf(value)); };
  Value numbers = IotaOp::create(b, tensorType({kEntries}, b.getI64Type()));
  Value bits = convert(b, MapKind::Cast, numbers, b.getIntegerType(16, /*isSigned=*/false));
  IRMapping tables;
  tables.map(argument, convert(b, MapKind::Bitcast, bits, elementOf(argument)));
  for (Operation *op : function) {
    for (Value operand : op->getOperands())
      if (Attribute constant = splatOf(operand)) {
        RankedTensorType scalar = tensorType({}, elementOf(operand));
        Value value = ConstantOp::create(b, scalar, DenseElementsAttr::get(scalar, constant));
        tables.map(operand, BroadcastOp::create(b, tableOf(operand), value).getResult());
      }
    b.clone(*op, tables)->getResult(0).setType(tableOf(op->getResult(0)));
  }
  return tables;
}

void lookUp(Value argument, const Function &function, ArrayRef<Value> results) {
  ImplicitLocOpBuilder b(function.back()->getLoc(), function.front());
  IRMapping tables = fillTables(b, argument, function);
  Type word = b.getIntegerType(16, /*isSigned=*/false);
  Shape flat{elementCount(argument)};
  Value all = ReshapeOp::create(b, tensorType(flat, elementOf(argument)), argument);
  Value indices =
      convert(b, MapKind::Cast, convert(b, MapKind::Bitcast, all, word), b.getI64Type());
  for (Value result : results) {
    Value table = convert(b, MapKind::Bitcast, tables.lookup(result), word);
    Value found = GatherOp::create(b, tensorType(flat, word), table, indices, 0);
    found = convert(b, MapKind::Bitcast, found, elementOf(result));
    result.replaceAllUsesWith(ReshapeOp::create(b, result.getType(), found));
  }
}

} // namespace

void tabulateFunctions(Block &block) {
  bool hasChanged = false;
  for (auto &[argument, function] : findFunctions(block))
    if (SmallVector<Value> results = trimToResults(function); isWorthTables(function, results)) {
      lookUp(argument, function, results);
      hasChanged = true;
    }
  if (hasChanged)
    eraseDeadOps(block);
}

} // namespace opweld::codegen::cpu

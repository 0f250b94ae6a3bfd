#include "compiler/import/mlir/MlirReader.h"

#include "compiler/import/linalg/Bodies.h"
#include "compiler/import/linalg/Dialects.h"
#include "compiler/import/linalg/FunctionImporter.h"
#include "compiler/import/mlir/Calls.h"
#include "compiler/import/mlir/MlirAttributes.h"
#include "compiler/import/mlir/MlirText.h"
#include "expanders/Expand.h"
#include "expanders/Indexing.h"
#include "expanders/OpTable.h"
#include "ir/Unsupported.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace opweld {
namespace {

using namespace expanders;
using namespace imports;

/// The only function, or else the only one that is public and not called, or else `main`.
func::FuncOp entryOf(ModuleOp module) {
  SmallVector<func::FuncOp> functions;
  DenseSet<StringRef> called;
  module.walk([&](func::CallOp call) { called.insert(call.getCallee()); });
  module.walk([&](func::FuncOp function) {
    if (!function.isExternal())
      functions.push_back(function);
  });
  if (functions.size() == 1)
    return functions.front();
  if (failed(checkCalls(functions)))
    return nullptr;
  llvm::erase_if(functions, [&](func::FuncOp function) {
    return !function.isPublic() || called.contains(function.getName());
  });
  for (func::FuncOp function : functions)
    if (functions.size() == 1 || function.getName() == "main")
      return function;
  auto foreign = llvm::find_if(module.getOps(), [](Operation &op) { return !op.isRegistered(); });
  if (functions.empty() && foreign != module.getOps().end())
    gk::emitUnsupported(foreign->getLoc())
        << foreign->getName().getStringRef() << ": " << kUnknownOp;
  else
    emitError(functions.empty() ? UnknownLoc::get(module.getContext()) : functions[1].getLoc())
        << "expected exactly one func.func that is public and not called, or one named main";
  return nullptr;
}

bool isGraphAlready(func::FuncOp function) {
  return function.getBody().hasOneBlock() &&
         llvm::all_of(function.getArgumentTypes(), gk::isGraphTensor) &&
         llvm::all_of(function.front(), [](Operation &op) {
           return isa<func::ReturnOp>(op) || isa_and_nonnull<gk::GkDialect>(op.getDialect());
         });
}

/// Other graphs are held to these limits as they are built.
LogicalResult checkLimits(func::FuncOp graph) {
  TensorBuilder builder(graph.getContext());
  auto check = [&](Value value, Location location) {
    if (builder.failed())
      return;
    builder.location = location;
    builder.typeOf(gk::shapeOf(value), gk::elementOf(value));
    if (gk::SizesAttr strides = gk::stridesOf(value))
      for (const Size &stride : strides.getValues())
        if (!hasSensibleSize(stride, gk::elementOf(value)))
          builder.fail("the stride {0} is too large; the limit is 2^48 bytes", stride.str());
  };
  for (Value argument : graph.getArguments())
    check(argument, graph.getLoc());
  graph.getBody().walk([&](Operation *op) {
    for (Value result : op->getResults())
      check(result, op->getLoc());
  });
  return builder.report();
}

/// The verifier cannot tell whether a box with run-time bounds lies inside its tensor, so each call
/// checks it, as for other graphs.
LogicalResult requireBoxesInside(func::FuncOp graph) {
  TensorBuilder builder(graph.getContext());
  Block unused;
  builder.ops.setInsertionPointToEnd(&unused);
  auto require = [&](auto op, ArrayRef<Size> shape, StringRef noun) {
    builder.location = originOf(op, op->getName().getStringRef());
    SmallVector<Walk> walks;
    for (auto [axis, size, step] : llvm::zip(op.getAxes(), shape, op.getSteps()))
      walks.push_back({axis, size, step});
    Tensor whole(builder, op->getOperand(0));
    ArrayRef<Size> offsets = op.getOffsets().getValues();
    Requirement inside(builder);
    slice(whole, offsets, walks);
    inside.orRefuse("{0} of shape {1} from {2} does not lie inside the shape {3}", noun,
                    gk::toString(shape), gk::toString(offsets), whole.str());
  };
  for (Operation &op : graph.front())
    if (auto part = dyn_cast<gk::SliceOp>(op))
      require(part, gk::shapeOf(part), "a slice");
    else if (auto update = dyn_cast<gk::UpdateOp>(op))
      require(update, update.boxShape(), "an update");
  builder.symbols.recordChecks(graph);
  return builder.report();
}

LogicalResult expandUserOps(func::FuncOp graph, ArrayRef<OpRow> userOps) {
  TensorBuilder builder(graph.getContext());
  for (auto op : llvm::make_early_inc_range(graph.getOps<gk::CompositeOp>())) {
    const OpRow *row = findOp(op.getCallee(), OpKind::Composite, userOps);
    if (!row)
      return gk::emitUnsupported(op.getLoc()) << whyUnsupported(op.getCallee(), userOps);
    op->setLoc(originOf(op, op.getCallee()));
    if (row->kind == OpKind::User && failed(replaceComposite(builder, *row, op)))
      return failure();
  }
  builder.symbols.recordChecks(graph);
  return success();
}

DictionaryAttr ownAttrs(DictionaryAttr attrs, MLIRContext *context) {
  NamedAttrList own;
  for (NamedAttribute attr : attrs ? attrs.getValue() : ArrayRef<NamedAttribute>())
    if (attr.getName().strref().starts_with("gk."))
      own.push_back(attr);
  return own.getDictionary(context);
}

/// Each `?` is a size of its own until an op ties it to another.
Results addArguments(TensorBuilder &builder, func::FuncOp source, Block &block) {
  Results arguments;
  for (BlockArgument given : source.getArguments()) {
    builder.location =
        given.getLoc()->findInstanceOf<FileLineColLoc>() ? given.getLoc() : source.getLoc();
    if (source.getArgAttr(given.getArgNumber(), gk::kStridesAttr))
      builder.decline("{0} is supported only in a graph of nothing but gk ops", gk::kStridesAttr);
    if (!checkType(builder, given.getType()))
      return {};
    Shape shape;
    for (const std::optional<Size> &size : declaredSizes(given.getType()))
      shape.push_back(size && size->isConstant() ? *size : builder.symbols.fresh());
    Type type = builder.typeOf(shape, elementFor(given.getType()));
    if (!type)
      return {};
    arguments.emplace_back(builder, block.addArgument(type, builder.location));
  }
  builder.location = source.getLoc();
  return arguments;
}

OwningOpRef<func::FuncOp> importFunction(func::FuncOp source, ArrayRef<OpRow> userOps) {
  MLIRContext *context = source.getContext();
  TensorBuilder builder(context);
  OwningOpRef<func::FuncOp> owner =
      func::FuncOp::create(source.getLoc(), source.getName(), builder.ops.getFunctionType({}, {}));
  func::FuncOp graph = *owner;
  builder.ops.setInsertionPointToEnd(graph.addEntryBlock());
  Results results = addArguments(builder, source, graph.front());
  std::vector<DataCheck> checks;
  FunctionImporter importer(builder, userOps);
  importer.checks = &checks;
  if (!builder.failed())
    results = importer.call(source, results);
  if (failed(builder.report()))
    return nullptr;
  for (const DataCheck &check : checks)
    results.push_back(check.fails);
  auto values = llvm::map_to_vector(results, [](Tensor y) { return y.value(); });
  func::ReturnOp::create(builder.ops, source.getLoc(), values);
  if (failed(builder.symbols.applyTo(graph)))
    return nullptr;

  graph.setFunctionType(
      builder.ops.getFunctionType(graph.front().getArgumentTypes(), ValueRange(values).getTypes()));
  if (Attribute name = source->getAttr(gk::kNameAttr))
    graph->setAttr(gk::kNameAttr, name);
  for (unsigned k = 0; k < graph.getNumArguments(); ++k)
    graph.setArgAttrs(k, ownAttrs(source.getArgAttrDict(k), context));
  for (unsigned k = 0; k < source.getNumResults(); ++k)
    graph.setResultAttrs(k, ownAttrs(source.getResultAttrDict(k), context));
  for (auto [k, check] : llvm::enumerate(checks))
    graph.setResultAttr(source.getNumResults() + k, gk::kFailsAttr,
                        builder.ops.getStringAttr(check.message));
  return succeeded(verify(graph)) ? std::move(owner) : nullptr;
}

} // namespace

LogicalResult importModule(ModuleOp module, ArrayRef<OpRow> userOps) {
  func::FuncOp source = succeeded(checkAttributes(module)) ? entryOf(module) : nullptr;
  if (!source || failed(checkRoles(module, source)))
    return failure();
  OwningOpRef<func::FuncOp> graph;
  if (isGraphAlready(source)) {
    source->remove();
    graph = source;
    if (failed(gk::verifyGraph(source)) || failed(checkLimits(source)) ||
        failed(requireBoxesInside(source)) ||
        (!userOps.empty() && failed(expandUserOps(source, userOps))))
      return failure();
  } else {
    flattenBodies(module);
    graph = succeeded(checkCalls(source)) ? importFunction(source, userOps) : nullptr;
    if (!graph || failed(gk::verifyGraph(*graph)))
      return failure();
  }
  module.getBody()->clear();
  module.push_back(graph.release());
  return success();
}

OwningOpRef<ModuleOp> readMlir(StringRef text, MLIRContext *context, ArrayRef<OpRow> userOps) {
  OwningOpRef<ModuleOp> module = parseMlir(text, kGraphFile, context);
  if (!module || failed(importModule(*module, userOps)))
    return nullptr;
  return module;
}

} // namespace opweld

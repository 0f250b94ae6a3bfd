#include "compiler/import/json/JsonReader.h"

#include "compiler/import/json/Importer.h"
#include "expanders/Complex.h"
#include "expanders/ElementTypes.h"
#include "expanders/Expand.h"

using namespace mlir;

namespace opweld::imports {

using namespace expanders;

namespace {

std::pair<Value, Value> identityOf(Tensor x) {
  auto [real, imaginary] = x.parts();
  return {gk::stripReshapes(real), imaginary ? gk::stripReshapes(imaginary) : Value()};
}

} // namespace

Declared Importer::declare(const TensorEntry &entry) const {
  Declared declared{.element = entry.element, .format = entry.format};
  for (auto [axis, size] : llvm::enumerate(entry.shape)) {
    auto named = entry.symbols.empty() ? namedSizes.end() : namedSizes.find(entry.symbols[axis]);
    if (size >= 0)
      declared.shape.emplace_back(size);
    else if (named != namedSizes.end())
      declared.shape.emplace_back(builder.symbols.resolve(named->second));
    else
      declared.shape.emplace_back();
  }
  return declared;
}

void Importer::nameSizes(const TensorEntry &entry, Tensor x) {
  if (entry.symbols.empty())
    return;
  for (auto [name, size] : llvm::zip(entry.symbols, x.shape())) {
    if (name.empty())
      continue;
    const Size &known = namedSizes.try_emplace(name, size).first->second;
    if (!builder.unify(known, size))
      builder.fail("{0}: symbolic_shape calls a size of {1} {2}, which is {3} elsewhere",
                   entry.place, size.str(), quote(name), builder.symbols.resolve(known).str());
  }
}

Tensor Importer::constant(const TensorEntry &entry) {
  Tensor value = castTo(builder.constant(entry.value), entry.element);
  return broadcast(value, Shape(entry.shape.begin(), entry.shape.end()));
}

Tensor Importer::read(const TensorEntry &entry) {
  auto label = [&] { return entry.place + ": " + quote(entry.name.value_or("")); };
  auto found = entry.name ? bindings.find(*entry.name) : bindings.end();
  if (found == bindings.end())
    return builder.fail("{0} is not defined: it is no input, and no output of an earlier op",
                        label());
  Tensor x = found->second.value;
  if (!builder.failed() && x.element() != entry.element)
    return builder.fail("{0} is declared as {1}, but is {2}", label(), nameOf(entry.element),
                        nameOf(x.element()));
  x = conform(x, declare(entry), label());
  nameSizes(entry, x);
  return x;
}

void Importer::define(const TensorEntry &entry, Binding binding) {
  nameSizes(entry, binding.value);
  if (entry.name && !bindings.try_emplace(*entry.name, binding).second)
    builder.fail("{0}: {1} is defined twice; each tensor needs a tensor_name of its own",
                 entry.place, quote(*entry.name));
}

void Importer::createGraph() {
  builder.ops.setInsertionPointToEnd(module.getBody());
  graph = func::FuncOp::create(builder.ops, builder.location, "main",
                               builder.ops.getFunctionType({}, {}));
  graph->setAttr(gk::kNameAttr, builder.ops.getStringAttr(description.name));
  builder.ops.setInsertionPointToEnd(graph.addEntryBlock());
}

DictionaryAttr Importer::boundaryAttrs(ArrayRef<NamedAttribute> given, bool isComplex) {
  NamedAttrList attrs(given);
  if (isComplex)
    attrs.set(gk::kComplexAttr, builder.ops.getUnitAttr());
  return attrs.getDictionary(module.getContext());
}

void Importer::addInput(const TensorEntry &input) {
  if (input.value)
    return define(input, {constant(input)});
  Shape shape;
  for (int64_t size : input.shape)
    shape.push_back(size < 0 ? builder.symbols.fresh() : Size(size));
  addArgument(input, shape);
}

void Importer::addArgument(const TensorEntry &input, Shape shape) {
  bool hasParts = isComplex(input.element);
  if (hasParts)
    shape.push_back(2);
  BlockArgument argument =
      graph.front().addArgument(gk::tensorType(shape, partOf(input.element)), builder.location);
  argumentAttrs.push_back(boundaryAttrs(nameAttr(*input.name), hasParts));
  Tensor x(builder, argument);
  define(input, {hasParts ? deinterleave(x) : x, argument.getArgNumber()});
}

Request Importer::requestOf(const OpEntry &op) {
  builder.location = op.location;
  Request request{.settings = op.settings};
  for (const TensorEntry &input : op.inputs) {
    request.inputs.push_back(input.value ? constant(input) : read(input));
    request.formats.push_back(input.format);
  }
  for (const TensorEntry &output : op.outputs)
    request.outputs.push_back(declare(output));
  return request;
}

void Importer::addOp(const OpEntry &op) {
  Request request = requestOf(op);
  Expansion expansion = builder.failed() ? Expansion() : emit(builder, *op.row, request);
  if (!builder.failed())
    bindResults(op, expansion);
}

void Importer::bindResults(const OpEntry &op, const Expansion &expansion) {
  for (auto [output, value] : llvm::zip(op.outputs, expansion.outputs))
    define(output, {.value = value, .isPlaceholder = op.isFake});
  for (auto [position, value] : expansion.updates) {
    // Nothing can read an inline constant again.
    if (op.inputs[position].value)
      continue;
    Binding &target = bindings[*op.inputs[position].name];
    target.value = expectShape(value, target.value.shape(), "the new value", "its target");
    if (target.argument)
      updates[*target.argument] = target.value;
  }
}

void Importer::addResult(Tensor value, ArrayRef<NamedAttribute> attrs) {
  results.push_back(interleave(value).value());
  resultAttrs.push_back(boundaryAttrs(attrs, value.isComplex()));
}

void Importer::addPlaceholder(Tensor like, NamedAttribute name) {
  Tensor real = interleave(like);
  results.push_back(builder.create<gk::PlaceholderOp>(real.shape(), real.element()).value());
  resultAttrs.push_back(boundaryAttrs(name, like.isComplex()));
}

void Importer::addOutput(const TensorEntry &output,
                         const DenseMap<Identity, unsigned> &updatedWith) {
  Tensor x = read(output);
  if (builder.failed())
    return;
  NamedAttribute name = nameAttr(*output.name);
  if (bindings[*output.name].isPlaceholder)
    return addPlaceholder(x, name);
  auto updated = updatedWith.find(identityOf(x));
  if (updated == updatedWith.end() ||
      (x.count() != 1 && x.shape() != updates[updated->second].shape()))
    return addResult(x, name);
  addResult(x, {name, {gk::kAliasAttr, builder.ops.getI64IntegerAttr(updated->second)}});
}

void Importer::addResults() {
  builder.location = builder.ops.getUnknownLoc();
  DenseMap<Identity, unsigned> updatedWith;
  for (auto [argument, value] : updates)
    updatedWith.try_emplace(identityOf(value), argument);
  for (const TensorEntry &output : description.outputs)
    addOutput(output, updatedWith);
  for (auto [argument, value] : updates)
    addResult(value, NamedAttribute(gk::kUpdatesAttr, builder.ops.getI64IntegerAttr(argument)));
}

void Importer::finishGraph() {
  // Such as the constants that only stood for attrs.
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(graph.front())))
    if (isa<gk::ConstantOp, gk::ReshapeOp, gk::BroadcastOp, gk::SliceOp>(op) && op.use_empty())
      op.erase();
  graph.setFunctionType(builder.ops.getFunctionType(graph.front().getArgumentTypes(),
                                                    ValueRange(results).getTypes()));
  graph.setAllArgAttrs(argumentAttrs);
  graph.setAllResultAttrs(resultAttrs);
}

LogicalResult Importer::run() {
  createGraph();
  for (const TensorEntry &input : description.inputs)
    addInput(input);
  for (const OpEntry &op : description.ops)
    if (!builder.failed())
      addOp(op);
  if (!builder.failed())
    addResults();
  if (builder.failed())
    return builder.report();
  func::ReturnOp::create(builder.ops, builder.location, results);
  if (failed(builder.symbols.applyTo(graph)))
    return failure();
  finishGraph();
  return success();
}

} // namespace opweld::imports

namespace opweld {

using namespace imports;

OwningOpRef<ModuleOp> readJson(StringRef text, MLIRContext *context, ArrayRef<OpRow> userOps) {
  FailureOr<Description> description = parseDescription(text, context, userOps);
  if (failed(description))
    return nullptr;
  return importDescription(*description, context);
}

OwningOpRef<ModuleOp> importDescription(const Description &description, MLIRContext *context) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(context));
  if (failed(Importer(description, *module).run()))
    return nullptr;
  return module;
}

} // namespace opweld

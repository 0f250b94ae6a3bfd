#include "compiler/builder/GraphBuilder.h"

#include "compiler/builder/JsonSteps.h"
#include "compiler/builder/OpenTypes.h"
#include "compiler/builder/Primitives.h"
#include "expanders/Attrs.h"
#include "expanders/ElementTypes.h"
#include "expanders/OpTable.h"
#include "expanders/Requirement.h"
#include "ir/Parameters.h"
#include "ir/Unsupported.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace opweld::imports {

using namespace expanders;

namespace {

/// No shorter description can pass the JSON reader's limits on values and ops.
constexpr size_t kLongDescription = 32 << 20;
/// On a graph that has no description: what its symbols were called.
constexpr StringLiteral kSizeNamesAttr = "opweld.size_names";

bool hasOpenShape(const TensorEntry &entry) {
  return entry.shape.size() == 1 && entry.shape.front() == kOpenShape;
}

bool isAllOpen(const TensorEntry &entry) {
  return !entry.element && hasOpenShape(entry) && entry.format.empty();
}

/// JSON has one NaN, without a sign or payload.
bool isOtherNan(const APFloat &x) {
  return x.isNaN() && !x.bitwiseIsEqual(APFloat::getQNaN(x.getSemantics()));
}

bool hasOtherNan(const TensorEntry &entry) {
  if (!entry.value || !isFloat(entry.value.getElementType()))
    return false;
  // A constant may be a whole weight, and an APFloat for each of its elements would take seconds.
  if (entry.value.getElementType().isF32() &&
      llvm::none_of(entry.value.getValues<float>(), [](float x) { return std::isnan(x); }))
    return false;
  return llvm::any_of(entry.value.getValues<APFloat>(), isOtherNan);
}

} // namespace

/// Takes back all that happens to the builder during its life, unless it is committed.
class GraphBuilder::Transaction {
public:
  explicit Transaction(GraphBuilder &owner)
      : owner(owner), block(owner.graph.front()), builder(owner.builder),
        attrs(owner.graph->getDiscardableAttrDictionary()),
        last(block.empty() ? nullptr : &block.back()), arguments(block.getNumArguments()),
        isDescribed(owner.isDescribed) {}

  ~Transaction() {
    if (isCommitted)
      return;
    for (const std::function<void()> &restore : llvm::reverse(undo))
      restore();
    while (!block.empty() && &block.back() != last)
      block.back().erase();
    block.eraseArguments(arguments, block.getNumArguments() - arguments);
    owner.argumentAttrs.truncate(arguments);
    owner.results.clear();
    owner.resultAttrs.clear();
    owner.graph->setDiscardableAttrs(attrs);
    owner.builder = std::move(builder);
    owner.isDescribed = isDescribed;
  }

  /// Must come before a step reads, defines or updates `entry`.
  void cover(const TensorEntry &entry) {
    for (const std::string &name : entry.symbols)
      remember(owner.namedSizes, name);
    if (!entry.name)
      return;
    remember(owner.bindings, *entry.name);
    if (std::optional<unsigned> argument = owner.bindings.lookup(*entry.name).argument)
      remember(owner.updates, *argument);
  }

  /// Fails instead, with its error, if the tensor builder has failed.
  LogicalResult commit() {
    isCommitted = !owner.builder.failed();
    return owner.builder.report();
  }

private:
  void remember(auto &map, const auto &key) {
    if (auto found = map.find(key); found == map.end())
      undo.emplace_back([&map, key] { map.erase(key); });
    else
      undo.emplace_back([&map, key, old = found->second] { map[key] = old; });
  }

  GraphBuilder &owner;
  Block &block;
  TensorBuilder builder;
  DictionaryAttr attrs;
  Operation *last;
  unsigned arguments;
  bool isDescribed;
  SmallVector<std::function<void()>> undo;
  bool isCommitted = false;
};

GraphBuilder::GraphBuilder(Description &steps, ModuleOp module, ArrayRef<OpRow> userOps)
    : Importer(steps, module), userOps(userOps), steps(steps) {
  createGraph();
}

std::string GraphBuilder::placeOfNextInput() const {
  return "input_desc[" + std::to_string(steps.inputs.size()) + "]";
}

std::string GraphBuilder::unusedName(std::string name) const {
  while (bindings.contains(name))
    name += '\'';
  return name;
}

/// A size that was declared by name keeps that name, which may be all that ties it to this tensor.
void GraphBuilder::writeShape(Tensor x, TensorEntry &entry) {
  entry.shape.resize(x.rank());
  entry.symbols.resize(x.rank());
  for (auto [size, written, name] : llvm::zip(x.shape(), entry.shape, entry.symbols)) {
    if (written < 0 && !name.empty())
      continue;
    int64_t id = sizes.idOf(size);
    written = std::max<int64_t>(id, -1);
    name = id < 0 ? sizes.nameOf(id) : "";
  }
}

/// Comes after a step's commit, as the table takes nothing back.
void GraphBuilder::listSizes(const TensorEntry &entry) {
  for (const std::string &name : entry.symbols)
    if (!name.empty())
      sizes.named(name, namedSizes.at(name));
}

//===--- Inputs ---===//

/// Also names the sizes that have no name.
Shape GraphBuilder::shapeOfInput(TensorEntry &entry) {
  entry.symbols.resize(entry.shape.size());
  auto isFormula = [&](StringRef name) {
    return !sizes.sizeOf(name).value_or(0).isConstant() && !sizes.sizeOf(name)->asSymbol();
  };
  // A description knows a formula only as the name of a size of an op's output.
  for (const std::string &name : entry.symbols)
    isDescribed &= !isFormula(name) || namedSizes.contains(name);
  Shape shape;
  for (auto [axis, size, name] : llvm::enumerate(entry.shape, entry.symbols)) {
    if (size < 0 && name.empty())
      for (name = *entry.name + ".shape[" + std::to_string(axis) + "]"; sizes.sizeOf(name);)
        name += '\'';
    // There the input gets a symbol of its own, which is then made equal to the formula.
    std::optional<Size> known = isDescribed && isFormula(name) ? std::nullopt : sizes.sizeOf(name);
    shape.push_back(size >= 0 ? size : known ? *known : builder.symbols.fresh());
  }
  return shape;
}

void GraphBuilder::declareStrides(ArrayRef<int64_t> strides, Type element) {
  if (isComplex(element))
    builder.decline("a complex input cannot have strides");
  Shape values;
  for (int64_t id : strides) {
    values.push_back(id == -1 ? builder.symbols.fresh() : *sizes.sizeOf(id));
    if (!hasSensibleSize(values.back(), element))
      builder.fail("the stride {0} is too large; the limit is 2^48 bytes", values.back().str());
  }
  NamedAttrList attrs(argumentAttrs.back());
  attrs.set(gk::kStridesAttr, gk::SizesAttr::get(context(), values));
  argumentAttrs.back() = attrs.getDictionary(context());
  isDescribed = false;
}

FailureOr<TensorEntry> GraphBuilder::input(TensorEntry entry, ArrayRef<int64_t> strides) {
  Transaction transaction(*this);
  builder.location = builder.ops.getUnknownLoc();
  entry.place = placeOfNextInput();
  if (!entry.name)
    entry.name =
        unusedName(entry.value ? "constant." + std::to_string(steps.inputs.size() + opCount)
                               : "input_" + std::to_string(argumentAttrs.size()));
  if (entry.format.empty())
    entry.format = kDefaultFormat;
  Shape shape = shapeOfInput(entry);
  transaction.cover(entry);
  if (builder.typeOf(shape, entry.element))
    entry.value ? addInput(entry) : addArgument(entry, shape);
  if (!builder.failed() && !strides.empty())
    declareStrides(strides, entry.element);
  isDescribed &= !hasOtherNan(entry);
  if (failed(transaction.commit()))
    return failure();
  listSizes(entry);
  return steps.inputs.emplace_back(std::move(entry));
}

FailureOr<TensorEntry> GraphBuilder::parameter(TensorEntry entry, std::string_view bytes) {
  Transaction transaction(*this);
  builder.location = builder.ops.getUnknownLoc();
  entry.place = placeOfNextInput();
  if (!entry.name)
    entry.name = unusedName("parameter_" + std::to_string(parameters.size()));
  if (entry.format.empty())
    entry.format = kDefaultFormat;
  Shape shape = shapeOfInput(entry);
  transaction.cover(entry);
  if (builder.typeOf(shape, entry.element))
    addArgument(entry, shape);
  Result<ParameterSpec> added = builder.failed() ? Error() : weights.add(*entry.name, bytes);
  if (!added)
    builder.fail("{0}: {1}", quote(*entry.name), added.error().message);
  if (failed(transaction.commit()))
    return failure();
  NamedAttrList attrs(argumentAttrs.back());
  attrs.set(gk::kParameterAttr, builder.ops.getUnitAttr());
  argumentAttrs.back() = attrs.getDictionary(context());
  parameters.push_back(*added);
  isDescribed = false;
  return steps.inputs.emplace_back(std::move(entry));
}

LogicalResult GraphBuilder::sizeInput(StringRef name, const Size &size) {
  Transaction transaction(*this);
  builder.location = builder.ops.getUnknownLoc();
  TensorEntry entry{.element = builder.ops.getI64Type()};
  entry.place = placeOfNextInput();
  entry.name =
      name.empty() ? unusedName("input_" + std::to_string(argumentAttrs.size())) : name.str();
  transaction.cover(entry);
  if (size.isConstant() && size.constant() < 0)
    builder.fail("{0} is {1}, but a size is not negative", quote(*entry.name), size.str());
  if (Shape shape{size, 0}; builder.typeOf(shape, entry.element)) {
    addArgument(entry, shape);
    NamedAttrList attrs(argumentAttrs.back());
    attrs.set(gk::kSizeAttr, builder.ops.getUnitAttr());
    argumentAttrs.back() = attrs.getDictionary(context());
  }
  isDescribed = false;
  return transaction.commit();
}

//===--- Checks ---===//

/// Its ops count as parts of the op that made the condition.
LogicalResult GraphBuilder::forbid(const TensorEntry &condition, StringRef message) {
  if (!condition.element || !isBool(condition.element))
    return emitError(builder.ops.getUnknownLoc(), "a condition must be a tensor of bools");
  Transaction transaction(*this);
  Tensor x = bindings.at(*condition.name).value;
  builder.location = x.value().getLoc();
  Tensor all = reshape(x, {x.count()});
  Tensor any = builder.create<gk::ReduceOp>({1}, x.element(), gk::ReduceKind::Max, all.value(),
                                            ArrayRef<int64_t>{0});
  isDescribed = false;
  if (failed(transaction.commit()))
    return failure();
  checks.emplace_back(any, builder.ops.getStringAttr(message));
  return success();
}

LogicalResult GraphBuilder::require(const Size &low, const Size &high, StringRef message) {
  Transaction transaction(*this);
  // As an origin, the text is never searched for symbols.
  builder.location = gk::Origin{"", message}.toLocation(context());
  Requirement(builder).atMost(low, high).orRefuse("{0} is more than {1}", low.str(), high.str());
  isDescribed = false;
  return transaction.commit();
}

//===--- Ops ---===//

/// A description may hold attrs for other compilers, but here an unknown one is a slip.
void GraphBuilder::checkAttrs(OpEntry &entry) {
  NamedAttrList settings(entry.settings);
  if (Attribute given = settings.erase(kFakeOutputAttr))
    entry.isFake =
        convertAttr(builder, {kFakeOutputAttr, AttrType::Flag}, given) == AttrValue(true);
  entry.settings = settings.getDictionary(context());
  auto known = llvm::map_range(entry.row->attrs, [](const Attr &attr) { return attr.name; });
  for (NamedAttribute attr : settings)
    if (!listsAttr(*entry.row, attr.getName()))
      builder.fail("there is no attr {0}; it has {1}", quote(attr.getName()),
                   known.empty() ? "none" : llvm::join(known, ", "));
}

void GraphBuilder::completeOutputs(OpEntry &entry, const Expansion &expansion) {
  entry.outputs.resize(std::max(entry.outputs.size(), expansion.outputs.size()),
                       {.shape = {kOpenShape}});
  for (auto [k, y] : llvm::enumerate(expansion.outputs)) {
    TensorEntry &output = entry.outputs[k];
    output.place = "output_desc[" + std::to_string(k) + "]";
    if (!output.name)
      output.name = unusedName(*entry.outputs.front().name + "_" + std::to_string(k));
    if (!output.element)
      output.element = roundedType(entry, y.element());
    if (output.format.empty())
      output.format =
          expansion.formats.empty() ? formatOfPrimitive(entry, y.rank()) : expansion.formats[k];
    if (hasOpenShape(output))
      writeShape(y, output);
  }
}

void GraphBuilder::applyRow(OpEntry &entry, Transaction &transaction) {
  checkAttrs(entry);
  typeNumbers(builder, entry);
  OpEntry guess = entry;
  for (TensorEntry &output : guess.outputs) {
    output.element = output.element ? output.element : likelyType(entry);
    output.format = output.format.empty() ? kDefaultFormat.str() : output.format;
    if (hasOpenShape(output))
      output.shape.clear();
  }
  Request request = requestOf(guess);
  if (builder.failed())
    return;

  // A composite decides its own outputs. Any other op needs a trial to find what to declare.
  bool needsTrial = entry.row->kind != OpKind::Composite || !llvm::all_of(entry.outputs, isAllOpen);
  Block scratch;
  Expansion expansion;
  if (needsTrial) {
    OpBuilder::InsertionGuard guard(builder.ops);
    builder.ops.setInsertionPointToStart(&scratch);
    expansion = expand(builder, *entry.row, request, Outputs::Open);
  } else {
    expansion = emit(builder, *entry.row, request, Outputs::Open);
  }
  if (builder.failed())
    return;
  completeOutputs(entry, expansion);
  request.outputs.clear();
  for (const TensorEntry &output : entry.outputs) {
    transaction.cover(output);
    request.outputs.push_back(declare(output));
  }
  if (needsTrial)
    expansion = emit(builder, *entry.row, request);
  for (auto [position, value] : expansion.updates) {
    TensorEntry &target = entry.inputs[position];
    std::optional<unsigned> argument =
        target.value ? std::nullopt : bindings.at(*target.name).argument;
    if (argument && argumentAttrs[*argument].contains(gk::kStridesAttr))
      builder.decline("{0} has strides and cannot be updated", quote(*target.name));
    if (argument && argumentAttrs[*argument].contains(gk::kParameterAttr))
      builder.fail("{0} is a parameter and cannot be updated", quote(*target.name));
    // In a description, a one-element result of assigning to any other shape is a placeholder.
    if (!builder.failed() && value.count() == 1)
      llvm::fill(target.shape, 1);
  }
  if (!builder.failed())
    bindResults(entry, expansion);
}

LogicalResult GraphBuilder::applyPrimitive(StringRef name, OpEntry &entry) {
  TensorEntry &output = entry.outputs.front();
  PrimitiveCall call{.name = name, .attrs = entry.settings, .element = output.element};
  for (const TensorEntry &input : entry.inputs) {
    if (!input.element || isComplex(input.element))
      return emitError(builder.location, "a primitive takes only real tensors, and no bare number");
    call.operands.push_back(bindings.at(*input.name).value.value());
  }
  if (entry.outputs.size() > 1)
    return emitError(builder.location, "a primitive has one output");
  if (!hasOpenShape(output)) {
    Declared declared = declare(output);
    if (llvm::is_contained(declared.shape, std::nullopt))
      return emitError(builder.location, "a primitive's declared shape cannot leave a size open");
    call.shape = llvm::map_to_vector<4>(declared.shape, [](const auto &size) { return *size; });
  }
  Value result = createPrimitive(builder, sizes, call);
  if (!result)
    return success(builder.failed());
  output.element = gk::elementOf(result);
  output.format = output.format.empty() ? kDefaultFormat.str() : output.format;
  define(output, {Tensor(builder, result)});
  return success();
}

FailureOr<OpEntry> GraphBuilder::op(StringRef name, OpEntry entry, gk::Origin origin) {
  bool isPrimitive = name.starts_with("gk.");
  std::string place = placeOfNextOp();
  entry.row = findOp(name, OpKind::Primitive, userOps);
  if (!entry.row && !isPrimitive)
    return gk::emitUnsupported(builder.ops.getUnknownLoc())
           << place << ": " << whyUnsupported(name, userOps);

  Transaction transaction(*this);
  builder.location = entry.location =
      (origin.name.empty() ? gk::Origin{place, name} : origin).toLocation(context());
  if (entry.outputs.empty())
    entry.outputs.push_back({.shape = {kOpenShape}});
  if (TensorEntry &first = entry.outputs.front(); !first.name)
    first.name = unusedName((name + "." + Twine(steps.inputs.size() + opCount)).str());
  for (const TensorEntry &tensor : llvm::concat<TensorEntry>(entry.inputs, entry.outputs))
    transaction.cover(tensor);
  // A description cannot declare a size that no tensor has had so far.
  for (const TensorEntry &output : entry.outputs)
    for (const std::string &sizeName : output.symbols)
      if (std::optional<Size> size = sizes.sizeOf(sizeName))
        isDescribed &= !namedSizes.try_emplace(sizeName, *size).second;

  if (entry.row)
    applyRow(entry, transaction);
  else if (failed(applyPrimitive(name, entry)))
    return failure();
  // A size that the caller left open has a name by now, by which later ops may refer to it.
  for (TensorEntry &output : entry.outputs) {
    if (builder.failed())
      break;
    Tensor y = bindings.at(*output.name).value;
    writeShape(y, output);
    transaction.cover(output);
    nameSizes(output, y);
  }
  isDescribed &= entry.row && origin.name.empty() && llvm::none_of(entry.inputs, hasOtherNan);
  entry.settings.walk([&](FloatAttr real) { isDescribed &= !isOtherNan(real.getValue()); });
  if (failed(transaction.commit()))
    return failure();
  for (const TensorEntry &output : entry.outputs)
    listSizes(output);
  ++opCount;
  if (isDescribed)
    steps.ops.push_back(entry);
  return entry;
}

//===--- Finishing ---===//

void GraphBuilder::addGivenResults(ArrayRef<GraphResult> given) {
  steps.outputs.clear();
  auto outputs = llvm::make_filter_range(given, [](const GraphResult &x) { return !x.overwrites; });
  for (const GraphResult &result : outputs) {
    steps.outputs.push_back(result.value);
    steps.outputs.back().place = "output_desc[" + std::to_string(steps.outputs.size() - 1) + "]";
  }
  addResults();
  for (auto [result, attrs] : llvm::zip(outputs, resultAttrs))
    if (result.name && result.name != result.value.name) {
      NamedAttrList renamed(attrs);
      renamed.set(gk::kNameAttr, builder.ops.getStringAttr(*result.name));
      attrs = renamed.getDictionary(context());
      isDescribed = false;
    }
  for (const GraphResult &result : given) {
    if (!result.overwrites || builder.failed())
      continue;
    if (std::optional<unsigned> argument = bindings.at(*result.overwrites).argument;
        argument && !argumentAttrs[*argument].contains(gk::kParameterAttr))
      addResult(bindings.at(*result.value.name).value,
                NamedAttribute(gk::kUpdatesAttr, builder.ops.getI64IntegerAttr(*argument)));
    else
      builder.fail("{0} is no input, so no result can overwrite it", quote(*result.overwrites));
    isDescribed = false;
  }
  for (auto [value, message] : checks)
    addResult(value, NamedAttribute(gk::kFailsAttr, message));
}

void GraphBuilder::keepSizeNames() {
  SmallVector<StringRef> names(gk::symbolCount(graph));
  for (const TensorEntry &input : llvm::reverse(steps.inputs))
    if (std::optional<unsigned> argument = bindings.lookup(*input.name).argument)
      for (auto [name, size] : llvm::zip(input.symbols, gk::shapeOf(graph.getArgument(*argument))))
        if (std::optional<unsigned> number = size.asSymbol(); number && !name.empty())
          names[*number] = name;
  for (BlockArgument argument : graph.getArguments())
    if (unsigned k = argument.getArgNumber(); graph.getArgAttr(k, gk::kSizeAttr))
      if (std::optional<unsigned> number = gk::shapeOf(argument).front().asSymbol();
          number && names[*number].empty())
        names[*number] = graph.getArgAttrOfType<StringAttr>(k, gk::kNameAttr);
  // The module's own names, in another order, would only mislead.
  auto isTaken = [&](unsigned k) { return llvm::is_contained(names, Size::symbol(k).str()); };
  if (!llvm::all_of(llvm::seq<unsigned>(names.size()), isTaken))
    graph->setAttr(kSizeNamesAttr, builder.ops.getStrArrayAttr(names));
}

/// Solving the symbols rewrites a graph, so it is done to a copy.
FailureOr<FinishedGraph> GraphBuilder::copyOut(bool keepsConstants) {
  OwningOpRef<ModuleOp> copy = module.clone();
  llvm::SaveAndRestore original(graph, cast<func::FuncOp>(copy->getBody()->front()));
  results = llvm::to_vector(gk::returnOf(graph).getOperands());
  finishGraph();
  if (failed(builder.symbols.applyTo(graph)))
    return failure();
  graph.setFunctionType(builder.ops.getFunctionType(graph.front().getArgumentTypes(),
                                                    ValueRange(results).getTypes()));
  std::vector<ParameterSpec> all = parameters;
  if (!keepsConstants && failed(turnConstantsIntoParameters(graph, weights, all)))
    return failure();
  isDescribed &= all.empty();
  if (!isDescribed)
    keepSizeNames();
  if (!all.empty())
    gk::moveParametersLast(graph);
  if (failed(gk::verifyGraph(graph)) || (!isDescribed && failed(verify(graph))))
    return failure();

  FinishedGraph finished{.weights = weights.finish(std::move(all))};
  llvm::raw_string_ostream ir(finished.ir);
  llvm::raw_string_ostream text(finished.text);
  if (isDescribed)
    text << printDescription(steps);
  else
    graph.print(text, OpPrintingFlags().enableDebugInfo().useLocalScope().assumeVerified());
  // A module keeps the text, to be explained and compiled again.
  if (isDescribed && finished.text.size() > kLongDescription &&
      failed(parseDescription(finished.text, context(), userOps)))
    return failure();
  if (failed(writeBytecodeToFile(*copy, ir)))
    return failure();
  return finished;
}

FailureOr<FinishedGraph> GraphBuilder::finish(ArrayRef<GraphResult> given, bool keepsConstants) {
  Transaction neverCommitted(*this);
  addGivenResults(given);
  if (failed(builder.report()))
    return failure();
  func::ReturnOp::create(builder.ops, builder.location, results);
  return copyOut(keepsConstants);
}

} // namespace opweld::imports

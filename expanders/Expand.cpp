#include "expanders/Expand.h"

#include "expanders/BlockedFormats.h"
#include "expanders/Complex.h"
#include "expanders/ElementTypes.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

class Expander {
public:
  Expander(TensorBuilder &builder, const OpRow &row, const Request &request, Outputs outputs)
      : builder(builder), row(row), request(request), outputs(outputs) {}

  Expansion run();

private:
  void checkInputCount();
  void checkMainInput();
  void checkComplex();
  void checkType(const Operand &operand, const Twine &name, Type element, Type usual);
  void checkFormat(const Operand &operand, const Twine &name, StringRef format);
  Tensor prepareInput(size_t position);
  Results callExpander(OpCall &call);
  Tensor enterLayout(const Operand &operand, const Twine &name, Tensor stored);
  Tensor leaveLayout(const Operand &operand, const Twine &name, Tensor logical);
  Tensor finishOutput(size_t position, Tensor x);
  Tensor finishUpdate(unsigned position, Tensor x);
  Tensor round(Tensor x, Type element);
  Type usualType(const Operand &operand) const;
  StringRef usualFormat(const Operand &operand) const;
  /// Whether the expander sees logical views of blocked operands.
  bool seesLogicalViews() const {
    return row.kind == OpKind::Composite && !row.formats.empty() && hasLogicalView(mainFormat());
  }
  StringRef mainFormat() const { return request.formats[row.mainInput]; }
  Tensor mainInput() const { return request.inputs[row.mainInput]; }
  StringRef mainName() const { return row.inputs[row.mainInput].name; }

  TensorBuilder &builder;
  const OpRow &row;
  const Request &request;
  Outputs outputs;
  /// An output that is also an update must stay the same value.
  llvm::SmallDenseMap<std::pair<Value, Type>, Tensor> rounded;
  /// The logical view of each blocked input, and the input.
  SmallVector<std::pair<Tensor, Tensor>> views;
  std::optional<StoredOrder> storedOrder;
};

/// Such as "input 1 (gamma)".
std::string label(StringRef side, ArrayRef<Operand> operands, size_t position) {
  const Operand &operand = operandAt(operands, position);
  std::string text = (side + " " + Twine(position)).str();
  return operand.is(Operand::Variadic) ? text : (text + " (" + operand.name + ")").str();
}

void Expander::checkInputCount() {
  auto isNeeded = [](const Operand &operand) {
    return !operand.is(Operand::Optional | Operand::Unused | Operand::Setting);
  };
  size_t least = llvm::count_if(row.inputs, isNeeded);
  size_t given = request.inputs.size();
  bool isOpen = row.inputs.back().is(Operand::Variadic);
  if (given >= least && (isOpen || given <= row.inputs.size()))
    return;
  std::string range = std::to_string(least);
  if (isOpen)
    range += " or more";
  else if (least < row.inputs.size())
    range += " to " + std::to_string(row.inputs.size());
  auto names = llvm::map_range(row.inputs, [](const Operand &operand) { return operand.name; });
  builder.fail("it takes {0} input{1} ({2}{3}), not {4}", range, range == "1" ? "" : "s",
               llvm::join(names, ", "), isOpen ? ", ..." : "", given);
}

void Expander::checkMainInput() {
  if (!gk::contains(row.types, partOf(mainInput().element())))
    builder.decline("{0} is {1}, but must be {2}", label("input", row.inputs, row.mainInput),
                    nameOf(mainInput().element()), gk::describe(row.types));
  StringRef format = request.formats[row.mainInput];
  if (!row.formats.empty() && !llvm::is_contained(row.formats, format))
    builder.decline("{0} has format {1}, but only {2} is supported",
                    label("input", row.inputs, row.mainInput), quote(format),
                    llvm::join(row.formats, " or "));
}

Type Expander::usualType(const Operand &operand) const {
  if (operand.is(Operand::Float32))
    return builder.ops.getF32Type();
  return request.inputs[operand.typeFrom.value_or(row.mainInput)].element();
}

StringRef Expander::usualFormat(const Operand &operand) const {
  bool isPlain = operand.is(Operand::Plain) ||
                 (operand.is(Operand::PerChannel) && mainFormat() != kNc1hwc0) ||
                 (operand.is(Operand::Scalar) && seesLogicalViews());
  return isPlain ? StringRef(kDefaultFormat) : mainFormat();
}

void Expander::checkComplex() {
  for (auto [position, x] : llvm::enumerate(request.inputs))
    if (x.isComplex() && !operandAt(row.inputs, position).is(Operand::OrComplex | Operand::Unused))
      builder.decline("{0} is {1}, but must be real", label("input", row.inputs, position),
                      nameOf(x.element()));
  if (llvm::any_of(row.inputs, [](const Operand &x) { return x.is(Operand::OrComplex); }) ||
      row.outputs.front().is(Operand::OrComplex))
    return;
  for (auto [position, declared] : llvm::enumerate(request.outputs))
    if (isComplex(declared.element))
      builder.decline("output {0} is {1}, but must be real", position, nameOf(declared.element));
}

void Expander::checkType(const Operand &operand, const Twine &name, Type element, Type usual) {
  bool takesFloat32 = operand.is(Operand::OrFloat32);
  bool takesFloat16 = operand.is(Operand::OrFloat16);
  if (element != usual && !(takesFloat32 && element.isF32()) && !(takesFloat16 && element.isF16()))
    builder.fail("{0} is {1}, but must be {2}{3}{4}", name.str(), nameOf(element), nameOf(usual),
                 takesFloat16 && !usual.isF16() ? " or float16" : "",
                 takesFloat32 && !usual.isF32() ? " or float32" : "");
}

void Expander::checkFormat(const Operand &operand, const Twine &name, StringRef format) {
  StringRef expected = usualFormat(operand);
  bool isPlainScalar = operand.is(Operand::Scalar) && format == kDefaultFormat;
  if (!format.empty() && format != expected && !isPlainScalar)
    builder.decline("{0} has format {1}, but must have {2}", name.str(), quote(format),
                    quote(expected));
}

Tensor Expander::prepareInput(size_t position) {
  const Operand &operand = operandAt(row.inputs, position);
  Tensor x = request.inputs[position];
  if (row.kind != OpKind::Composite || operand.is(Operand::Unused | Operand::Setting))
    return x;
  std::string name = label("input", row.inputs, position);
  if (!operand.is(Operand::OwnType))
    checkType(operand, name, x.element(), usualType(operand));
  checkFormat(operand, name, request.formats[position]);
  if (operand.is(Operand::Scalar))
    x = expectShape(x, {1}, name, "a scalar");
  if (operand.is(Operand::SameShape))
    x = expectShape(x, mainInput().shape(), name, "matching " + mainName());
  x = atLeastVector(x);
  if (!operand.is(Operand::OwnType))
    x = castTo(x, widened(mainInput().element()));
  return enterLayout(operand, name, x);
}

Tensor Expander::enterLayout(const Operand &operand, const Twine &name, Tensor stored) {
  if (!seesLogicalViews() || !hasLogicalView(usualFormat(operand)))
    return stored;
  if (operand.is(Operand::PerChannel)) {
    Shape sizes = mainInput().shape();
    if (sizes.size() == 5)
      stored = expectShape(stored, {1, sizes[1], 1, 1, sizes[4]}, name,
                           mainName() + " " + mainInput().str() + " in NC1HWC0");
    return reshape(stored, {stored.count()});
  }
  views.emplace_back(toLogical(stored, mainFormat(), name), stored);
  return views.back().first;
}

Tensor Expander::leaveLayout(const Operand &operand, const Twine &name, Tensor logical) {
  if (!storedOrder)
    return logical;
  Tensor x = storedOrder->logicalOf(logical);
  if (!hasLogicalView(usualFormat(operand)))
    return x;
  if (operand.is(Operand::PerChannel))
    return reshape(x, {1, mainInput().count(1), 1, 1, mainInput().count(4)});
  std::optional<Tensor> twin = storedOrder->storedOf(logical);
  return twin ? *twin : toStored(x, mainFormat(), name);
}

Results Expander::callExpander(OpCall &call) {
  if (!seesLogicalViews())
    return row.expand(call);
  // The logical views are ops, so the expansion has one to follow.
  Block::iterator last = std::prev(builder.ops.getInsertionPoint());
  Results results = row.expand(call);
  if (builder.failed())
    return results;
  storedOrder.emplace(builder, mainFormat(), call.input(row.mainInput).shape());
  for (auto [logical, stored] : views)
    storedOrder->link(logical, stored);
  auto emitted = llvm::make_range(std::next(last), builder.ops.getInsertionPoint());
  storedOrder->rewrite(llvm::to_vector(llvm::make_pointer_range(emitted)));
  return results;
}

Tensor Expander::round(Tensor x, Type element) {
  if (x.isComplex())
    return castTo(x, element);
  auto [entry, isNew] = rounded.try_emplace({x.value(), element});
  if (isNew)
    entry->second = castTo(x, element);
  return entry->second;
}

Tensor Expander::finishOutput(size_t position, Tensor x) {
  const Operand &operand = operandAt(row.outputs, position);
  std::string name = label("output", row.outputs, position);
  Type usual = operand.is(Operand::OwnType) ? x.element() : usualType(operand);
  x = leaveLayout(operand, name, x);
  if (outputs == Outputs::Open && row.kind == OpKind::Primitive)
    return x;
  if (outputs == Outputs::Open || position >= request.outputs.size())
    return round(x, usual);
  const Declared &declared = request.outputs[position];
  if (row.kind == OpKind::Primitive)
    return conform(round(x, declared.element), declared, "the output");
  if (builder.failed())
    return builder.poison();
  checkType(operand, name, declared.element, usual);
  if (row.kind == OpKind::Composite)
    checkFormat(operand, name, declared.format);
  return conform(round(x, declared.element), declared, name);
}

Tensor Expander::finishUpdate(unsigned position, Tensor x) {
  Tensor target = request.inputs[position];
  x = leaveLayout(operandAt(row.inputs, position), "the new value", x);
  return expectShape(round(x, target.element()), target.shape(), "the new value", "its target");
}

Expansion Expander::run() {
  checkInputCount();
  checkComplex();
  if (!builder.failed() && row.kind == OpKind::Composite)
    checkMainInput();
  Results operands;
  for (size_t k = 0; k < request.inputs.size() && !builder.failed(); ++k)
    operands.push_back(prepareInput(k));
  if (builder.failed())
    return {};
  OpCall call(builder, row, request, operands);
  Results results = builder.failed() ? Results() : callExpander(call);
  if (builder.failed())
    return {};

  size_t most = results.size() + (request.declaresUpdates ? call.updates().size() : 0);
  if (request.outputs.size() > most)
    builder.fail("it has {0} output{1}, but {2} are declared", most, most == 1 ? "" : "s",
                 request.outputs.size());
  Expansion expansion;
  for (auto [position, x] : llvm::enumerate(results)) {
    expansion.outputs.push_back(finishOutput(position, x));
    if (row.kind == OpKind::Composite)
      expansion.formats.push_back(usualFormat(operandAt(row.outputs, position)));
  }
  for (auto [position, x] : call.updates())
    expansion.updates[position] = finishUpdate(position, x);
  return expansion;
}

bool hasComplexInput(const OpRow &row, const Request &request, unsigned traits) {
  return llvm::any_of(llvm::enumerate(request.inputs), [&](auto input) {
    return input.value().isComplex() && operandAt(row.inputs, input.index()).is(traits);
  });
}

/// Runs a linear op on the real parts and on the imaginary parts.
Expansion expandByParts(TensorBuilder &builder, const OpRow &row, const Request &request,
                        Outputs outputs) {
  for (auto [position, declared] : llvm::enumerate(request.outputs))
    if (!isComplex(declared.element))
      builder.fail("output {0} is {1}, but must be complex, as an input is", position,
                   nameOf(declared.element));
  auto expandPart = [&](Tensor (*part)(Tensor)) {
    Request real = request;
    for (auto [position, x] : llvm::enumerate(real.inputs))
      if (operandAt(row.inputs, position).is(Operand::ByParts))
        x = part(x);
    for (Declared &declared : real.outputs)
      declared.element = partOf(declared.element);
    return builder.failed() ? Expansion() : Expander(builder, row, real, outputs).run();
  };
  Expansion expansion = expandPart(realPart);
  Expansion imaginary = expandPart(imaginaryPart);
  for (auto [x, y] : llvm::zip(expansion.outputs, imaginary.outputs))
    x = makeComplex(x, y);
  return expansion;
}

/// `row` without a setting between its inputs, if `request` leaves that one out.
std::optional<OpRow> withoutInnerSetting(const OpRow &row, const Request &request) {
  auto setting = llvm::find_if(row.inputs, [](const Operand &x) { return x.is(Operand::Setting); });
  if (setting == row.inputs.end() ||
      row.inputs.back().is(Operand::Setting | Operand::Unused | Operand::Optional) ||
      request.inputs.size() + 1 != row.inputs.size())
    return std::nullopt;
  OpRow shorter = row;
  shorter.inputs.erase(shorter.inputs.begin() + (setting - row.inputs.begin()));
  return shorter;
}

gk::CompositeOp createComposite(TensorBuilder &builder, const OpRow &row, const Request &request,
                                ArrayRef<Tensor> results) {
  auto inputs = llvm::map_to_vector(request.inputs, [](Tensor x) { return x.value(); });
  auto types = llvm::map_to_vector(results, [](Tensor x) { return x.value().getType(); });
  bool isPlain = llvm::all_of(request.formats, [](StringRef f) { return f == kDefaultFormat; });
  bool hasSettings = request.settings && !request.settings.empty();
  return gk::CompositeOp::create(builder.ops, builder.location, types, row.names.front(), inputs,
                                 hasSettings ? request.settings : DictionaryAttr(),
                                 isPlain ? ArrayAttr()
                                         : builder.ops.getStrArrayAttr(request.formats));
}

} // namespace

Results Expansion::all() const {
  Results results = outputs;
  llvm::append_range(results, llvm::make_second_range(updates));
  return results;
}

Expansion expand(TensorBuilder &builder, const OpRow &row, const Request &request,
                 Outputs outputs) {
  if (std::optional<OpRow> shorter = withoutInnerSetting(row, request))
    return expand(builder, *shorter, request, outputs);
  if (hasComplexInput(row, request, Operand::ByParts))
    return expandByParts(builder, row, request, outputs);
  return Expander(builder, row, request, outputs).run();
}

Expansion emit(TensorBuilder &builder, const OpRow &row, const Request &request, Outputs outputs) {
  // `gk` has no complex types for a `gk.composite` to take.
  if (row.kind != OpKind::Composite ||
      llvm::any_of(request.inputs, [](const Tensor &x) { return x.isComplex(); }))
    return expand(builder, row, request, outputs);

  // A trial expansion does the checks and finds the result types.
  Block scratch;
  OpBuilder::InsertPoint place = builder.ops.saveInsertionPoint();
  builder.ops.setInsertionPointToStart(&scratch);
  Expansion trial = expand(builder, row, request, outputs);
  builder.ops.restoreInsertionPoint(place);
  if (builder.failed())
    return {};

  ValueRange results = createComposite(builder, row, request, trial.all()).getResults();
  Expansion expansion{.formats = trial.formats};
  llvm::SmallDenseMap<Value, Tensor> updateWith;
  for (auto [position, x] : trial.updates) {
    Tensor result(builder, results[trial.outputs.size() + expansion.updates.size()]);
    expansion.updates[position] = updateWith[gk::stripReshapes(x.value())] = result;
  }
  // An output that repeats an update is taken from it, so that the caller sees that they are one.
  for (auto [x, result] : llvm::zip(trial.outputs, results)) {
    auto same = updateWith.find(gk::stripReshapes(x.value()));
    expansion.outputs.push_back(same == updateWith.end() ? Tensor(builder, result)
                                                         : reshape(same->second, x.shape()));
  }
  return expansion;
}

Results expandComposite(TensorBuilder &builder, const OpRow &row, gk::CompositeOp op,
                        Request request) {
  if (op.getOutputs().empty())
    return {builder.fail("it needs at least one output")};
  request.declaresUpdates = true;
  request.formats.assign(request.inputs.size(), kDefaultFormat);
  if (ArrayAttr formats = op.getFormatsAttr())
    for (auto [position, name] : llvm::enumerate(formats.getAsValueRange<StringAttr>())) {
      std::optional<StringRef> format = formatNamed(name);
      if (!format)
        return {builder.decline("input {0}: {1}", position, whyUnknownFormat(name))};
      request.formats[position] = *format;
    }

  Results all = expand(builder, row, request).all();
  Results results;
  for (auto [x, declared] : llvm::zip(all, request.outputs)) {
    if (!builder.failed() && x.element() != declared.element)
      builder.fail("result {0} is {1}, but must be {2}", results.size(), nameOf(declared.element),
                   nameOf(x.element()));
    results.push_back(conform(x, declared, "result " + Twine(results.size())));
  }
  return results;
}

LogicalResult replaceComposite(TensorBuilder &builder, const OpRow &row, gk::CompositeOp op) {
  builder.ops.setInsertionPoint(op);
  builder.location = op.getLoc();
  Request request{.settings = op.getSettingsAttr()};
  for (Value x : op.getInputs())
    request.inputs.emplace_back(builder, x);
  for (Value y : op.getOutputs())
    request.outputs.push_back(
        {gk::elementOf(y), llvm::to_vector_of<std::optional<Size>, 4>(gk::shapeOf(y))});
  Results results = expandComposite(builder, row, op, std::move(request));
  if (builder.failed())
    return builder.report();
  op.replaceAllUsesWith(llvm::map_to_vector(results, [](Tensor y) { return y.value(); }));
  op.erase();
  return success();
}

} // namespace opweld::expanders

#include "expanders/Expand.h"

#include "expanders/ElementTypes.h"

using namespace mlir;

namespace opweld::expanders {
namespace {

class Expander {
public:
  Expander(TensorBuilder &builder, const OpRow &row, const Request &request)
      : builder(builder), row(row), request(request) {}

  Expansion run();

private:
  void checkInputCount();
  void checkMainInput();
  void checkOperand(const Operand &operand, const Twine &name, Type element, StringRef format);
  Tensor prepareInput(size_t position);
  Tensor finishOutput(size_t position, Tensor x);
  Tensor finishUpdate(unsigned position, Tensor x);
  Tensor round(Tensor x, Type element);
  Type usualType(const Operand &operand) const;
  Tensor mainInput() const { return request.inputs[row.mainInput]; }
  StringRef mainName() const { return row.inputs[row.mainInput].name; }

  TensorBuilder &builder;
  const OpRow &row;
  const Request &request;
  /// An output that is also an update must stay the same value.
  llvm::SmallDenseMap<std::pair<Value, Type>, Tensor> rounded;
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
  if (!gk::contains(row.types, mainInput().element()))
    builder.fail("{0} is {1}, but must be {2}", label("input", row.inputs, row.mainInput),
                 nameOf(mainInput().element()), gk::describe(row.types));
  StringRef format = request.formats[row.mainInput];
  if (!row.formats.empty() && !llvm::is_contained(row.formats, format))
    builder.fail("{0} has format {1}, but only {2} is supported",
                 label("input", row.inputs, row.mainInput), quote(format),
                 llvm::join(row.formats, " or "));
}

Type Expander::usualType(const Operand &operand) const {
  if (operand.is(Operand::Float32))
    return builder.ops.getF32Type();
  return request.inputs[operand.typeFrom.value_or(row.mainInput)].element();
}

void Expander::checkOperand(const Operand &operand, const Twine &name, Type element,
                            StringRef format) {
  Type usual = usualType(operand);
  bool takesFloat32 = operand.is(Operand::OrFloat32);
  if (element != usual && !(takesFloat32 && element.isF32()))
    builder.fail("{0} is {1}, but must be {2}{3}", name.str(), nameOf(element), nameOf(usual),
                 takesFloat32 && !usual.isF32() ? " or float32" : "");

  StringRef expected = operand.is(Operand::Plain) ? kDefaultFormat : request.formats[row.mainInput];
  bool isPlainScalar = operand.is(Operand::Scalar) && format == kDefaultFormat;
  if (!format.empty() && format != expected && !isPlainScalar)
    builder.fail("{0} has format {1}, but must have {2}", name.str(), quote(format),
                 quote(expected));
}

Tensor Expander::prepareInput(size_t position) {
  const Operand &operand = operandAt(row.inputs, position);
  Tensor x = request.inputs[position];
  if (row.kind == OpKind::Primitive || operand.is(Operand::Unused | Operand::Setting))
    return x;
  std::string name = label("input", row.inputs, position);
  checkOperand(operand, name, x.element(), request.formats[position]);
  if (operand.is(Operand::Scalar))
    x = expectShape(x, {1}, name, "a scalar");
  if (operand.is(Operand::SameShape))
    x = expectShape(x, mainInput().shape(), name, "matching " + mainName());
  return castTo(atLeastVector(x), widened(mainInput().element()));
}

Tensor Expander::round(Tensor x, Type element) {
  auto [entry, isNew] = rounded.try_emplace({x.value(), element});
  if (isNew)
    entry->second = castTo(x, element);
  return entry->second;
}

Tensor Expander::finishOutput(size_t position, Tensor x) {
  const Operand &operand = operandAt(row.outputs, position);
  if (position >= request.outputs.size())
    return round(x, usualType(operand));
  const Declared &declared = request.outputs[position];
  if (row.kind == OpKind::Primitive)
    return conform(round(x, declared.element), declared, "the output");
  std::string name = label("output", row.outputs, position);
  checkOperand(operand, name, declared.element, declared.format);
  return conform(round(x, declared.element), declared, name);
}

Tensor Expander::finishUpdate(unsigned position, Tensor x) {
  Tensor target = request.inputs[position];
  return expectShape(round(x, target.element()), target.shape(), "the new value", "its target");
}

Expansion Expander::run() {
  checkInputCount();
  if (!builder.failed() && row.kind == OpKind::Composite)
    checkMainInput();
  Results operands;
  for (size_t k = 0; k < request.inputs.size() && !builder.failed(); ++k)
    operands.push_back(prepareInput(k));
  if (builder.failed())
    return {};
  OpCall call(builder, row, request, operands);
  Results results = builder.failed() ? Results() : row.expand(call);
  if (builder.failed())
    return {};

  size_t most = results.size() + (request.declaresUpdates ? call.updates().size() : 0);
  if (request.outputs.size() > most)
    builder.fail("it has {0} output{1}, but {2} are declared", most, most == 1 ? "" : "s",
                 request.outputs.size());
  Expansion expansion;
  for (auto [position, x] : llvm::enumerate(results))
    expansion.outputs.push_back(finishOutput(position, x));
  for (auto [position, x] : call.updates())
    expansion.updates[position] = finishUpdate(position, x);
  return expansion;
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

Expansion expand(TensorBuilder &builder, const OpRow &row, const Request &request) {
  return Expander(builder, row, request).run();
}

Expansion emit(TensorBuilder &builder, const OpRow &row, const Request &request) {
  if (row.kind == OpKind::Primitive)
    return expand(builder, row, request);

  // A trial expansion does the checks and finds the result types.
  Block scratch;
  OpBuilder::InsertPoint place = builder.ops.saveInsertionPoint();
  builder.ops.setInsertionPointToStart(&scratch);
  Expansion trial = expand(builder, row, request);
  builder.ops.restoreInsertionPoint(place);
  if (builder.failed())
    return {};

  ValueRange results = createComposite(builder, row, request, trial.all()).getResults();
  Expansion expansion;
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

} // namespace opweld::expanders

#include "compiler/import/json/Inference.h"

#include "expanders/Attrs.h"
#include "expanders/ElementTypes.h"
#include "expanders/Expand.h"
#include "expanders/OpTable.h"
#include "runtime/SymbolText.h"

using namespace mlir;

namespace opweld::imports {

using namespace expanders;

namespace {

/// The list `key` of `owner`, if it has only objects.
bool isListOfObjects(const Json &owner, const char *key) {
  auto list = owner.find(key);
  return list != owner.end() && list->is_array() &&
         llvm::all_of(*list, [](const Json &entry) { return entry.is_object(); });
}

/// The parser reports what is no string.
std::string textAt(const Json &owner, const char *key) {
  auto found = owner.find(key);
  return found != owner.end() && found->is_string() ? found->get<std::string>() : "";
}

/// As in NumPy, a bare number takes the type of the tensor beside it, if that can hold its kind.
Type typeOfNumber(const Json &number, const Operand &operand, ArrayRef<Type> peers,
                  Builder &types) {
  if (number.is_boolean())
    return types.getI1Type();
  if (operand.is(Operand::Float32) || (operand.is(Operand::Setting) && number.is_number_float()))
    return types.getF32Type();
  const Type *peer = llvm::find_if(peers, [&](Type type) {
    return number.is_number_float() ? isFloat(partOf(type)) : !isBool(type);
  });
  if (peer == peers.end() || operand.is(Operand::Setting))
    return number.is_number_float() ? Type(types.getF32Type()) : types.getI64Type();
  return operand.is(Operand::OrFloat32) ? widened(*peer) : *peer;
}

void typeNumbers(Json &inputs, const OpRow &row, Builder &types) {
  SmallVector<Type> peers;
  for (const Json &input : inputs)
    if (Type type = elementNamed(textAt(input, "data_type"), types.getContext()))
      peers.push_back(type);
  // Wide integers and a float are computed in float64, so the number must not be rounded before.
  bool promotes = row.kind == OpKind::Primitive && row.fusion == Fusion::Elementwise &&
                  row.names.front() != "OneHot";
  if (promotes &&
      llvm::any_of(peers, [&](Type type) { return promote(type, types.getF32Type()).isF64(); }))
    peers.push_back(types.getF64Type());
  for (auto [position, input] : llvm::enumerate(inputs))
    if (input.contains("value") && !input.contains("data_type") && !row.inputs.empty()) {
      Type type = typeOfNumber(input["value"], operandAt(row.inputs, position), peers, types);
      input["data_type"] = nameOf(type).str();
      input.emplace("shape", Json::array());
    }
}

/// For the primitives whose declared type takes part in computing them.
Type likelyType(const OpEntry &op) {
  Type first = op.inputs.front().element;
  if (op.row->names.front() == "OneHot")
    return op.inputs.back().element;
  if (op.row->kind == OpKind::Primitive && op.row->outputs.front().is(Operand::OrComplex))
    return ComplexType::get(widened(floatFor(partOf(promote(first, op.inputs.back().element)))));
  return op.row->kind == OpKind::Primitive || op.row->inputs.front().is(Operand::ByParts)
             ? first
             : partOf(first);
}

/// Primitives sum 16-bit floats in float32, and leave the rounding to the declared type.
Type roundedType(const OpEntry &op, Type computed) {
  Type first = op.inputs.empty() ? computed : op.inputs.front().element;
  bool isUniform = llvm::all_of(op.inputs, [&](const TensorEntry &input) {
    return input.element == first || !isFloat(input.element);
  });
  bool isWidened = op.row->kind == OpKind::Primitive && isUniform && widened(first) == computed;
  return isWidened ? first : computed;
}

/// An elementwise primitive keeps the format of a tiled operand.
StringRef formatOfPrimitive(const OpEntry &op, const Request &request, Tensor result) {
  if (op.row->fusion == Fusion::Elementwise)
    for (auto [x, format] : llvm::zip(request.inputs, request.formats))
      if (format != kDefaultFormat && x.rank() == result.rank())
        return format;
  return kDefaultFormat;
}

} // namespace

Inference::Inference(const Description &description, ModuleOp module, ArrayRef<OpRow> userOps)
    : Importer(description, module), userOps(userOps) {
  createGraph();
}

/// The parser wants a name, a type and a shape for each output, so it is lent those that are open.
FailureOr<OpEntry> Inference::parseOpen(Json &op) const {
  SmallVector<std::pair<Json *, const char *>> lent;
  for (auto [position, output] : llvm::enumerate(op["output_desc"])) {
    auto lend = [&, tensor = &output](const char *key, Json value) {
      if (tensor->emplace(key, std::move(value)).second)
        lent.emplace_back(tensor, key);
    };
    lend("data_type", "float32");
    lend("shape", Json::array());
    if (position > 0)
      lend("tensor_name", "");
  }
  FailureOr<OpEntry> entry = parseOpEntry(op, "op_desc[" + std::to_string(opCount) + "]",
                                          builder.ops.getContext(), userOps);
  for (auto [tensor, key] : lent)
    tensor->erase(key);
  return entry;
}

std::string Inference::nameOfSize(const Size &size) const {
  return replaceSymbols(size.str(), [&](unsigned number) {
    auto found = symbolNames.find(number);
    return found == symbolNames.end() ? "?" + std::to_string(number) : found->second;
  });
}

void Inference::writeShape(Tensor x, Json &tensor) const {
  Json &shape = tensor["shape"] = Json::array();
  Json names = Json::array();
  for (const Size &size : builder.symbols.resolve(x.shape())) {
    shape.push_back(size.isConstant() ? size.constant() : -1);
    names.push_back(size.isConstant() ? "" : nameOfSize(size));
  }
  tensor.erase("symbolic_shape");
  if (llvm::is_contained(shape, -1))
    tensor["symbolic_shape"] = std::move(names);
}

LogicalResult Inference::completeInput(Json &input) {
  FailureOr<TensorEntry> parsed = parseInputEntry(
      input, "input_desc[" + std::to_string(inputCount++) + "]", module.getContext());
  if (failed(parsed))
    return failure();
  const TensorEntry &entry = *parsed;
  input["data_type"] = nameOf(entry.element).str();
  addInput(entry);
  if (builder.failed() || !entry.name)
    return builder.report();
  Tensor x = bindings[*entry.name].value;
  for (auto [name, size] : llvm::zip(entry.symbols, builder.symbols.resolve(x.shape())))
    if (std::optional<unsigned> number = size.asSymbol(); number && !name.empty())
      symbolNames.try_emplace(*number, name);
  return success();
}

/// A description may hold attrs for other compilers, but here an unknown one is a slip.
LogicalResult Inference::checkAttrs(const Json &op, const OpEntry &entry) {
  if (!isListOfObjects(op, "attr"))
    return success();
  for (const Json &attr : op["attr"]) {
    std::string name = textAt(attr, "name");
    if (listsAttr(*entry.row, name) || name == kFakeOutputAttr || !attr.contains("value") ||
        attr["value"].is_null())
      continue;
    auto known = llvm::map_range(entry.row->attrs, [](const Attr &one) { return one.name; });
    return emitError(entry.location) << "there is no attr " << quote(name) << "; it has "
                                     << (known.empty() ? "none" : llvm::join(known, ", "));
  }
  return success();
}

void Inference::completeOutputs(Json &op, const OpEntry &entry) {
  Block scratch;
  OpBuilder::InsertionGuard guard(builder.ops);
  builder.ops.setInsertionPointToStart(&scratch);
  Request request = requestOf(entry);
  Json &outputs = op["output_desc"];
  for (auto [declared, given] : llvm::zip(request.outputs, outputs))
    if (!given.contains("data_type") && !entry.inputs.empty())
      declared.element = likelyType(entry);
  if (builder.failed())
    return;
  Expansion trial = expand(builder, *entry.row, request, Outputs::Open);
  for (size_t k = 0; k < trial.outputs.size() && !builder.failed(); ++k) {
    Json &output = outputs[k];
    Tensor y = trial.outputs[k];
    StringRef format =
        trial.formats.empty() ? formatOfPrimitive(entry, request, y) : trial.formats[k];
    if (k > 0)
      output.emplace("tensor_name", *entry.outputs.front().name + "_" + std::to_string(k));
    output.emplace("data_type", nameOf(roundedType(entry, y.element())).str());
    output.emplace("format", format.str());
    if (!output.contains("shape"))
      writeShape(y, output);
  }
}

LogicalResult Inference::completeOp(Json &op) {
  if (!isListOfObjects(op, "input_desc") || !isListOfObjects(op, "output_desc"))
    return emitError(builder.ops.getUnknownLoc(),
                     "an op needs input_desc and output_desc, each a flat list of tensors");
  if (const OpRow *row = findOp(textAt(op, "name"), OpKind::Primitive, userOps))
    typeNumbers(op["input_desc"], *row, builder.ops);
  FailureOr<OpEntry> entry = parseOpen(op);
  if (failed(entry) || failed(checkAttrs(op, *entry)))
    return failure();
  if (llvm::any_of(entry->outputs, [](const TensorEntry &output) { return bool(output.value); }))
    return emitError(entry->location, "an output cannot have a value");
  completeOutputs(op, *entry);
  if (builder.failed())
    return builder.report();
  entry = parseOpen(op);
  if (failed(entry))
    return failure();
  addOp(*entry);
  ++opCount;
  for (auto [output, written] : llvm::zip(entry->outputs, op["output_desc"])) {
    if (builder.failed())
      break;
    // A size that the caller left open has a name by now, by which later ops may refer to it.
    Tensor y = bindings[*output.name].value;
    written["data_type"] = nameOf(output.element).str();
    writeShape(y, written);
    output.symbols = written.value("symbolic_shape", std::vector<std::string>());
    nameSizes(output, y);
  }
  return builder.report();
}

FailureOr<std::string> Inference::add(StringRef step) {
  builder.location = builder.ops.getUnknownLoc();
  FailureOr<Json> entry = parseJson(step, module.getContext());
  if (failed(entry))
    return failure();
  if (!entry->is_object())
    return emitError(builder.location, "a step must be an object: an input or an op");
  if (failed(entry->contains("output_desc") ? completeOp(*entry) : completeInput(*entry)))
    return failure();
  return printJson(*entry);
}

} // namespace opweld::imports

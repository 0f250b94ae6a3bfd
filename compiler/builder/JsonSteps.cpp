#include "compiler/builder/JsonSteps.h"

#include "compiler/import/json/JsonText.h"
#include "expanders/Attrs.h"
#include "expanders/ElementTypes.h"

using namespace mlir;

namespace opweld::imports {

using namespace expanders;

namespace {

Json toJson(const APInt &bits, Type element) {
  if (auto type = dyn_cast<FloatType>(element))
    return APFloat(type.getFloatSemantics(), bits).convertToDouble();
  if (isBool(element))
    return bits.isOne();
  return element.isUnsignedInteger() ? Json(bits.getZExtValue()) : Json(bits.getSExtValue());
}

Json toJson(Attribute value) {
  if (auto integer = dyn_cast<IntegerAttr>(value))
    return toJson(integer.getValue(), integer.getType());
  if (auto real = dyn_cast<FloatAttr>(value))
    return real.getValueAsDouble();
  if (auto text = dyn_cast<StringAttr>(value))
    return text.str();
  Json list = Json::array();
  if (auto items = dyn_cast<ArrayAttr>(value))
    for (Attribute item : items)
      list.push_back(toJson(item));
  return list;
}

/// Takes the elements of one list of this shape from `next`.
Json nest(ArrayRef<int64_t> shape, Type element, DenseElementsAttr::IntElementIterator &next) {
  if (shape.empty())
    return toJson(*next++, element);
  Json list = Json::array();
  for (int64_t k = 0; k < shape.front(); ++k)
    list.push_back(nest(shape.drop_front(), element, next));
  return list;
}

Json toJson(const TensorEntry &tensor) {
  Json entry = {{"data_type", nameOf(tensor.element).str()},
                {"format", tensor.format},
                {"shape", std::vector(tensor.shape.begin(), tensor.shape.end())}};
  if (tensor.name)
    entry["tensor_name"] = *tensor.name;
  if (llvm::is_contained(tensor.shape, -1))
    entry["symbolic_shape"] = tensor.symbols;
  if (DenseElementsAttr value = tensor.value) {
    Type element = value.getElementType();
    Type bits = IntegerType::get(element.getContext(), element.getIntOrFloatBitWidth());
    auto next = value.bitcast(bits).value_begin<APInt>();
    entry["value"] =
        value.empty() ? Json::array() : nest(value.getType().getShape(), element, next);
  }
  return entry;
}

/// Inputs stand in lists of one, as MindSpore writes them.
Json toJson(ArrayRef<TensorEntry> tensors, bool areInputs) {
  Json list = Json::array();
  for (const TensorEntry &tensor : tensors)
    list.push_back(areInputs ? Json::array({toJson(tensor)}) : toJson(tensor));
  return list;
}

Json toJson(const OpEntry &op) {
  Json attrs = Json::array();
  for (NamedAttribute attr : op.settings)
    attrs.push_back({{"name", attr.getName().str()}, {"value", toJson(attr.getValue())}});
  if (op.isFake)
    attrs.push_back({{"name", kFakeOutputAttr.str()}, {"value", true}});
  return {{"name", gk::Origin::of(op.location)->name.str()},
          {"attr", std::move(attrs)},
          {"input_desc", toJson(op.inputs, true)},
          {"output_desc", toJson(op.outputs, false)}};
}

/// The list `key` of `owner`, if it has only objects.
bool isListOfObjects(const Json &owner, const char *key) {
  auto list = owner.find(key);
  return list != owner.end() && list->is_array() &&
         llvm::all_of(*list, [](const Json &entry) { return entry.is_object(); });
}

/// The parser wants a name, a type and a shape for each tensor, so it is lent those that are open.
FailureOr<OpEntry> parseOpenOp(GraphBuilder &builder, const Json &step) {
  Json lent = step;
  for (Json &input : lent["input_desc"])
    if (input.contains("value") && !input.contains("data_type")) {
      const Json &number = input["value"];
      input["data_type"] = number.is_boolean()           ? "bool"
                           : number.is_number_unsigned() ? "uint64"
                           : number.is_number_integer()  ? "int64"
                                                         : "float64";
      input.emplace("shape", Json::array());
    }
  for (auto [position, output] : llvm::enumerate(lent["output_desc"])) {
    output.emplace("data_type", "float32");
    output.emplace("shape", Json::array());
    if (position > 0)
      output.emplace("tensor_name", "");
  }
  FailureOr<OpEntry> op =
      parseOpEntry(lent, builder.placeOfNextOp(), builder.context(), builder.userOps);
  if (failed(op))
    return failure();
  for (auto [input, given] : llvm::zip(op->inputs, step["input_desc"]))
    if (!given.contains("data_type") && input.value.getNumElements() == 1)
      input.element = {};
  for (auto [output, given] : llvm::zip(op->outputs, step["output_desc"])) {
    if (output.value)
      return emitError(op->location, "an output cannot have a value");
    output.name = given.contains("tensor_name") ? output.name : std::nullopt;
    output.element = given.contains("data_type") ? output.element : Type();
    output.format = given.contains("format") ? output.format : "";
    if (!given.contains("shape"))
      output.shape = {kOpenShape};
  }
  // The parser skips the attrs that it takes to be for other compilers, which a builder refuses.
  NamedAttrList settings(op->settings);
  if (isListOfObjects(step, "attr"))
    for (const Json &attr : step["attr"])
      if (std::string name = attr["name"]; !name.empty() && name != kFakeOutputAttr &&
                                           !listsAttr(*op->row, name) &&
                                           !attr.value("value", Json()).is_null())
        settings.set(name, UnitAttr::get(builder.context()));
  op->settings = settings.getDictionary(builder.context());
  return op;
}

/// Keeps the keys that mean nothing here.
void complete(Json &given, const TensorEntry &tensor) {
  given.erase("symbolic_shape");
  given.update(toJson(tensor));
}

} // namespace

std::string printDescription(const Description &description) {
  Json ops = Json::array();
  for (const OpEntry &op : description.ops)
    ops.push_back(toJson(op));
  return printJson({{"op", description.name},
                    {"input_desc", toJson(description.inputs, true)},
                    {"op_desc", std::move(ops)},
                    {"output_desc", toJson(description.outputs, false)}});
}

FailureOr<CompletedStep> addJsonStep(GraphBuilder &builder, StringRef text) {
  Location nowhere = UnknownLoc::get(builder.context());
  FailureOr<Json> step = parseJson(text, builder.context());
  if (failed(step))
    return failure();
  if (!step->is_object())
    return emitError(nowhere, "a step must be an object: an input or an op");
  if (!step->contains("output_desc")) {
    auto input = parseInputEntry(*step, builder.placeOfNextInput(), builder.context());
    if (succeeded(input))
      input = builder.input(*input);
    if (failed(input))
      return failure();
    complete(*step, *input);
    return CompletedStep{printJson(*step), {*input}};
  }
  if (!isListOfObjects(*step, "input_desc") || !isListOfObjects(*step, "output_desc"))
    return emitError(nowhere,
                     "an op needs input_desc and output_desc, each a flat list of tensors");
  FailureOr<OpEntry> op = parseOpenOp(builder, *step);
  if (succeeded(op))
    op = builder.op(gk::Origin::of(op->location)->name, *op);
  if (failed(op))
    return failure();
  for (auto [given, input] : llvm::zip((*step)["input_desc"], op->inputs))
    if (!given.contains("data_type"))
      complete(given, input);
  Json::array_t &outputs = (*step)["output_desc"].get_ref<Json::array_t &>();
  outputs.resize(op->outputs.size(), Json::object());
  for (auto [given, output] : llvm::zip(outputs, op->outputs))
    complete(given, output);
  return CompletedStep{printJson(*step), op->outputs};
}

} // namespace opweld::imports

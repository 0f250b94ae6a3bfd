#include "compiler/mindspore/JsonWriter.h"

#include "compiler/import/json/JsonText.h"
#include "expanders/ElementTypes.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace opweld::mindspore {
namespace {

using namespace imports;

Json valueOf(Attribute value) {
  if (auto flag = dyn_cast<BoolAttr>(value))
    return flag.getValue();
  if (auto real = dyn_cast<FloatAttr>(value))
    return real.getValueAsDouble();
  if (auto text = dyn_cast<StringAttr>(value))
    return text.str();
  if (auto integer = dyn_cast<IntegerAttr>(value))
    return integer.getType().isUnsignedInteger() ? Json(integer.getValue().getZExtValue())
                                                 : Json(integer.getValue().getSExtValue());
  Json list = Json::array();
  if (auto entries = dyn_cast<ArrayAttr>(value))
    for (Attribute entry : entries)
      list.push_back(valueOf(entry));
  return list;
}

Json elementsOf(DenseElementsAttr value) {
  Json list = Json::array();
  for (Attribute element : value.getValues<Attribute>())
    list.push_back(valueOf(element));
  return list.size() == 1 ? list.front() : list;
}

const char *typeNameOf(const Json &value) {
  if (value.is_array())
    return !value.empty() && value.front().is_string() ? "listStr" : "listInt";
  if (value.is_number())
    return value.is_number_float() ? "float" : "int";
  return value.is_boolean() ? "bool" : "str";
}

class Writer {
public:
  explicit Writer(const Description &graph) : names(graph.inputs.size()) {
    for (const OpEntry &op : graph.ops)
      names += op.outputs.size();
  }

  Json toJson(const TensorEntry &tensor);
  Json toJson(const OpEntry &op);

private:
  /// The tensors of the graph are t0, t1, ..., and constants go on from there.
  size_t names;
};

Json Writer::toJson(const TensorEntry &tensor) {
  Json entry = {{"tensor_name", tensor.name ? *tensor.name : "t" + std::to_string(names++)},
                {"shape", std::vector(tensor.shape.begin(), tensor.shape.end())},
                {"data_type", expanders::nameOf(tensor.element).str()},
                {"format", tensor.format}};
  if (!tensor.symbols.empty())
    entry["symbolic_shape"] = tensor.symbols;
  if (tensor.value)
    entry["value"] = elementsOf(tensor.value);
  return entry;
}

Json Writer::toJson(const OpEntry &op) {
  auto operand = [&](const TensorEntry &tensor) {
    Json entry = toJson(tensor);
    entry["name"] = "";
    return entry;
  };
  Json entry = {{"name", op.row->names.front().str()}, {"impl_path", ""}, {"attr", Json::array()}};
  for (NamedAttribute attr : op.settings) {
    Json value = valueOf(attr.getValue());
    entry["attr"].push_back(
        {{"name", attr.getName().str()}, {"value", value}, {"data_type", typeNameOf(value)}});
  }
  for (const TensorEntry &input : op.inputs)
    entry["input_desc"].push_back(Json::array({operand(input)}));
  for (const TensorEntry &output : op.outputs)
    entry["output_desc"].push_back(operand(output));
  return entry;
}

} // namespace

std::string writeJson(const Description &graph) {
  Writer writer(graph);
  auto lines = [&](const auto &entries, bool isGrouped = false) {
    std::vector<std::string> texts;
    for (const auto &entry : entries) {
      std::string text = printJson(writer.toJson(entry));
      texts.push_back(isGrouped ? "[" + text + "]" : text);
    }
    return "[\n  " + llvm::join(texts, ",\n  ") + "]";
  };
  return R"({"composite": true, "composite_graph": "", "id": 0, "platform": "AKG", "op": )" +
         printJson(graph.name) + ", \"process\": " + printJson(graph.process) +
         ",\n \"input_desc\": " + lines(graph.inputs, /*isGrouped=*/true) +
         ",\n \"op_desc\": " + lines(graph.ops) + ",\n \"output_desc\": " + lines(graph.outputs) +
         "}\n";
}

} // namespace opweld::mindspore

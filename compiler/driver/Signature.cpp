#include "compiler/driver/Signature.h"

#include "codegen/common/Buffers.h"
#include "ir/Parameters.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld {
namespace {

DataType dataTypeOf(Type element) {
  using enum DataType;
  if (element.isInteger(1))
    return Bool;
  unsigned widthClass = llvm::Log2_64(byteWidth(element));
  if (element.isUnsignedInteger())
    return std::array{UInt8, UInt16, UInt32, UInt64}[widthClass];
  if (element.isInteger())
    return std::array{Int8, Int16, Int32, Int64}[widthClass];
  return element.isBF16() ? BFloat16 : std::array{Float16, Float32, Float64}[widthClass - 1];
}

std::vector<SizeExpr> toSizeExprs(ArrayRef<Size> sizes) {
  std::vector<SizeExpr> expressions;
  llvm::append_range(expressions, llvm::map_range(sizes, codegen::toSizeExpr));
  return expressions;
}

/// `attrs` are those of the argument or result, or null.
TensorSpec specOf(Value tensor, DictionaryAttr attrs, const Twine &fallback) {
  auto name = attrs ? attrs.getAs<StringAttr>(kNameAttr) : StringAttr();
  DataType type = dataTypeOf(elementOf(tensor));
  Shape shape = shapeOf(tensor);
  if (attrs && attrs.contains(kComplexAttr)) {
    type = type == DataType::Float32 ? DataType::Complex64 : DataType::Complex128;
    shape.pop_back();
  }
  if (attrs && attrs.contains(kSizeAttr))
    shape.pop_back();
  return {name ? name.str() : fallback.str(), type, toSizeExprs(shape)};
}

} // namespace

Signature signatureOf(func::FuncOp graph) {
  Signature signature;
  auto name = graph->getAttrOfType<StringAttr>(kNameAttr);
  signature.name = name ? name.str() : graph.getName().str();
  signature.symbolCount = symbolCount(graph);
  for (BlockArgument argument : inputsOf(graph)) {
    unsigned number = argument.getArgNumber();
    InputSpec input{specOf(argument, graph.getArgAttrDict(number), "input_" + Twine(number))};
    if (SizesAttr strides = stridesOf(argument))
      input.strides = toSizeExprs(strides.getValues());
    input.isSize = bool(graph.getArgAttr(number, kSizeAttr));
    signature.inputs.push_back(std::move(input));
  }
  for (auto [number, value] : llvm::enumerate(returnOf(graph).getOperands())) {
    if (std::optional<unsigned> argument = updatedArgument(graph, number)) {
      signature.inputs[*argument].updated = true;
      continue;
    }
    if (StringAttr message = messageOfCheck(graph, number)) {
      signature.checks.push_back(message.str());
      continue;
    }
    OutputSpec output{specOf(value, graph.getResultAttrDict(number),
                             "output_" + Twine(signature.outputs.size()))};
    if (std::optional<unsigned> argument = aliasedArgument(graph, number)) {
      output.kind = OutputSpec::Kind::Alias;
      output.input = *argument;
    } else if (value.getDefiningOp<PlaceholderOp>()) {
      output.kind = OutputSpec::Kind::Placeholder;
    }
    signature.outputs.push_back(std::move(output));
  }
  if (auto pairs = graph->getAttrOfType<SizesAttr>(kEqualAttr)) {
    std::vector<SizeExpr> sizes = toSizeExprs(pairs.getValues());
    for (size_t k = 0; k < sizes.size(); k += 2)
      signature.equalities.push_back({sizes[k], sizes[k + 1], originOfEquality(graph, k / 2).str(),
                                      messageOfEquality(graph, k / 2).str()});
  }
  return signature;
}

} // namespace opweld

#include "compiler/mindspore/Split.h"

#include "compiler/driver/Pipeline.h"
#include "compiler/import/json/JsonText.h"
#include "compiler/import/mlir/MlirText.h"
#include "compiler/mindspore/Cuts.h"

#include "llvm/ADT/StringMap.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace mlir;

namespace opweld::mindspore {
namespace {

using namespace imports;

/// The keys that hold only for the whole graph.
constexpr StringLiteral kWholeGraphKeys[] = {"op",           "op_desc",         "input_desc",
                                             "output_desc",  "parallel_fusion", "buffer_stitch",
                                             "op_full_name", "recompute_ops"};

std::vector<Json *> tensorsOf(Json &owner, const char *key) {
  std::vector<Json *> tensors;
  for (Json &group : owner[key]) {
    if (!group.is_array())
      tensors.push_back(&group);
    for (size_t k = 0; group.is_array() && k < group.size(); ++k)
      tensors.push_back(&group[k]);
  }
  return tensors;
}

/// Writes text, since entries may be nested too deeply to be copied.
class PartWriter {
public:
  PartWriter(Json &root, const Description &description);

  std::string write(const Part &part, const std::string &name) const;
  /// The graph as its only part.
  std::string writeWhole() const;

private:
  void nameTensors(Json &owner, const char *key, ArrayRef<TensorEntry> entries);
  std::string listOf(ArrayRef<StringRef> names, bool isGrouped) const;

  Json &root;
  const Description &description;
  std::vector<const Json *> ops;
  /// The entry that defines each tensor.
  llvm::StringMap<const Json *> definitions;
  std::string commonKeys;
};

/// Also gives the tensors of a single op the names that they are known by.
void PartWriter::nameTensors(Json &owner, const char *key, ArrayRef<TensorEntry> entries) {
  for (auto [tensor, entry] : llvm::zip(tensorsOf(owner, key), entries))
    if (entry.name) {
      (*tensor)["tensor_name"] = *entry.name;
      definitions[*entry.name] = tensor;
    }
}

PartWriter::PartWriter(Json &root, const Description &description)
    : root(root), description(description) {
  bool isGraph = root.contains("op_desc");
  nameTensors(root, "input_desc", isGraph ? description.inputs : description.ops.front().inputs);
  for (auto [position, entry] : llvm::enumerate(description.ops)) {
    Json &op = isGraph ? root["op_desc"][position] : root;
    nameTensors(op, "output_desc", entry.outputs);
    ops.push_back(&op);
  }
  if (!isGraph)
    commonKeys = R"("composite": true, "platform": "AKG", )";
  for (const auto &[key, value] : root.items())
    if (isGraph ? !llvm::is_contained(kWholeGraphKeys, key) : key == "process")
      commonKeys += fmt::format("{}: {}, ", printJson(key), printJson(value));
}

std::string PartWriter::listOf(ArrayRef<StringRef> names, bool isGrouped) const {
  auto entries = llvm::map_to_vector(names, [&](StringRef name) {
    std::string entry = printJson(*definitions.lookup(name));
    return isGrouped ? "[" + entry + "]" : entry;
  });
  return fmt::format("[{}]", fmt::join(entries, ",\n    "));
}

std::string PartWriter::write(const Part &part, const std::string &name) const {
  Json recomputed;
  for (unsigned op : part.copies)
    for (const TensorEntry &output : description.ops[op].outputs)
      recomputed.push_back(output.name.value_or(""));
  auto entries = llvm::map_to_vector(part.ops, [&](unsigned op) { return printJson(*ops[op]); });
  return fmt::format(
      "{{{}\"op\": {},{}\n   \"input_desc\": {},\n   \"op_desc\": [{}],\n   \"output_desc\": {}}}",
      commonKeys, printJson(name),
      recomputed.empty() ? "" : " \"recompute_ops\": " + printJson(recomputed) + ",",
      listOf(part.inputs, /*isGrouped=*/true), fmt::join(entries, ",\n    "),
      listOf(part.outputs, /*isGrouped=*/false));
}

std::string PartWriter::writeWhole() const {
  if (root.contains("op_desc"))
    return printJson(root);
  Part whole{.ops = {0}};
  for (const TensorEntry &input : description.inputs)
    whole.inputs.emplace_back(*input.name);
  for (const TensorEntry &output : description.outputs)
    whole.outputs.emplace_back(*output.name);
  return write(whole, description.name);
}

std::string writeAnswer(Json &root, const Description &description, std::vector<Part> parts) {
  parts.resize(std::max<size_t>(parts.size(), 1));
  PartWriter writer(root, description);
  std::vector<std::string> graphs;
  Json modes;
  Json unsupported;
  for (auto [number, part] : llvm::enumerate(parts)) {
    std::string name = fmt::format("{}_{}", description.name, number);
    graphs.push_back(parts.size() == 1 ? writer.writeWhole() : writer.write(part, name));
    modes.push_back(part.isBasic ? "basic" : "composite");
    for (unsigned op : part.ops)
      if (const std::string &reason = description.ops[op].whyUnsupported; !reason.empty())
        unsupported.push_back({{"part", number}, {"reason", reason}});
  }
  return fmt::format(
      "{{\"multi_graph\": {},\n \"graph_mode\": {},{}\n \"graph_desc\": [\n  {}]}}\n",
      parts.size() > 1, printJson(modes),
      unsupported.empty() ? "" : "\n \"unsupported\": " + printJson(unsupported) + ",",
      fmt::join(graphs, ",\n  "));
}

/// `Unsupported::Keep` cuts around what is not supported.
Result<std::string> splitGraph(const Source &source, CompileOptions options,
                               Unsupported unsupported) {
  // MindSpore gives a lone product to its own libraries, and takes each other part as one loop
  // nest.
  options.stages = false;
  Pipeline pipeline(source, options);
  Result<ArrayRef<expanders::OpRow>> rows = pipeline.userOps();
  if (!rows)
    return rows.error();
  MLIRContext *context = pipeline.getContext();
  FailureOr<Description> description = parseDescription(source.text, context, *rows, unsupported);
  if (failed(description))
    return pipeline.firstError();
  FailureOr<std::vector<Part>> parts;
  if (unsupported == Unsupported::Keep)
    parts = partitionAroundUnsupported(*description, pipeline);
  else if (pipeline.run(Stage::Fused))
    parts = partition(*description, pipeline.graph());
  if (failed(parts))
    return pipeline.firstError();
  FailureOr<Json> root = parseJson(source.text, context);
  if (failed(root))
    return pipeline.firstError();
  return writeAnswer(*root, *description, std::move(*parts));
}

} // namespace

Result<std::string> split(const Source &source, const CompileOptions &options) {
  if (isMlir(source.text, source.name))
    return Error{source.name + ": only a JSON description can be split, and this is IR",
                 Error::Kind::Unsupported};
  Result<std::string> whole = splitGraph(source, options, Unsupported::Refuse);
  if (whole || whole.error().kind != Error::Kind::Unsupported)
    return whole;
  return splitGraph(source, options, Unsupported::Keep);
}

} // namespace opweld::mindspore

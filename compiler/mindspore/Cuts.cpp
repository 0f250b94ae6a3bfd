#include "compiler/mindspore/Cuts.h"

#include "compiler/import/json/JsonReader.h"
#include "expanders/TensorBuilder.h"
#include "ir/Graph.h"
#include "ir/Unsupported.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace opweld::mindspore {
namespace {

using namespace imports;
using expanders::quote;

class Cutter {
public:
  Cutter(Description &description, Pipeline &pipeline)
      : description(description), ops(description.ops), pipeline(pipeline) {}

  FailureOr<std::vector<Part>> run();

private:
  /// The position of the graph's inputs among the ops.
  static constexpr int64_t kBeforeAll = -1;
  struct Definition {
    const TensorEntry *entry = nullptr;
    int64_t op = kBeforeAll;
  };

  LogicalResult define(ArrayRef<TensorEntry> tensors, int64_t op, Location location);
  LogicalResult checkDefined(ArrayRef<TensorEntry> tensors, Location location) const;
  LogicalResult findDefinitions();
  LogicalResult markDeclined();
  Description graphOf(int64_t begin, int64_t end) const;
  LogicalResult addOutputs(Description &graph, int64_t begin, int64_t end) const;
  FailureOr<std::vector<Part>> partitionRun(int64_t begin, int64_t end);
  Part partOf(int64_t op) const;
  bool isSupported(int64_t op) const { return ops[op].whyUnsupported.empty(); }

  const Description &description;
  MutableArrayRef<OpEntry> ops;
  Pipeline &pipeline;
  llvm::StringMap<Definition> definitions;
  /// The tensor that first has each name of `symbolic_shape`.
  llvm::StringMap<StringRef> carriers;
  /// The inputs of the parts so far, which are made from the last to the first.
  llvm::StringSet<> readLater;
};

LogicalResult Cutter::define(ArrayRef<TensorEntry> tensors, int64_t op, Location location) {
  for (const TensorEntry &tensor : tensors) {
    if (!tensor.name)
      continue;
    if (!definitions.try_emplace(*tensor.name, Definition{&tensor, op}).second)
      return emitError(location) << tensor.place << ": " << quote(*tensor.name)
                                 << " is defined twice";
    for (const std::string &symbol : tensor.symbols)
      carriers.try_emplace(symbol, *tensor.name);
  }
  return success();
}

LogicalResult Cutter::checkDefined(ArrayRef<TensorEntry> tensors, Location location) const {
  for (const TensorEntry &tensor : tensors)
    if (!tensor.value && !definitions.contains(*tensor.name))
      return emitError(location) << tensor.place << ": " << quote(*tensor.name)
                                 << " is not defined";
  return success();
}

/// The importer checks names too, but it sees only one run of ops at a time.
LogicalResult Cutter::findDefinitions() {
  Location nowhere = UnknownLoc::get(pipeline.getContext());
  if (failed(define(description.inputs, kBeforeAll, nowhere)))
    return failure();
  for (auto [position, op] : llvm::enumerate(ops))
    if (failed(checkDefined(op.inputs, op.location)) ||
        failed(define(op.outputs, int64_t(position), op.location)))
      return failure();
  return checkDefined(description.outputs, nowhere);
}

/// The ops from `begin` up to `end`, without outputs. Its inputs are the earlier tensors that they
/// read, or take a run-time size from.
Description Cutter::graphOf(int64_t begin, int64_t end) const {
  Description graph{.name = description.name, .ops = ops.slice(begin, end - begin).vec()};
  llvm::SetVector<StringRef> names;
  for (const OpEntry &op : graph.ops) {
    for (const TensorEntry &input : op.inputs)
      if (!input.value)
        names.insert(*input.name);
    for (const TensorEntry &output : op.outputs)
      for (auto [symbol, size] : llvm::zip(output.symbols, output.shape))
        if (size < 0 && !symbol.empty() && carriers.contains(symbol))
          names.insert(carriers.at(symbol));
  }
  for (StringRef name : names)
    if (auto [entry, op] = definitions.at(name); op < begin && entry->whyUnsupported.empty())
      graph.inputs.push_back(*entry);
  return graph;
}

/// An import stops at the first op that is declined, so the search goes on behind that.
LogicalResult Cutter::markDeclined() {
  for (int64_t begin = 0, end = 0; begin < std::ssize(ops); begin = end + 1) {
    for (end = begin; end < std::ssize(ops) && isSupported(end);)
      ++end;
    bool isDeclined = false;
    ScopedDiagnosticHandler handler(pipeline.getContext(), [&](Diagnostic &error) {
      for (int64_t op = begin; op < end && gk::isUnsupported(error); ++op)
        if (ops[op].location == LocationAttr(error.getLocation())) {
          ops[op].whyUnsupported = error.str();
          isDeclined = true;
          end = op;
        }
      return success(isDeclined);
    });
    if (!importDescription(graphOf(begin, end), pipeline.getContext()) && !isDeclined)
      return failure();
  }
  return success();
}

LogicalResult Cutter::addOutputs(Description &graph, int64_t begin, int64_t end) const {
  for (const TensorEntry &output : description.outputs) {
    Definition definition = definitions.lookup(output.name.value_or(""));
    if (definition.op >= begin && definition.op < end)
      graph.outputs.push_back(output.whyUnsupported.empty() ? output : *definition.entry);
  }
  for (const OpEntry &op : graph.ops)
    for (const TensorEntry &output : op.outputs) {
      if (!output.name || !readLater.contains(*output.name))
        continue;
      if (op.isFake)
        return gk::emitUnsupported(op.location)
               << quote(*output.name)
               << " is a placeholder, so it cannot be read at or behind an unsupported op";
      graph.outputs.push_back(output);
    }
  return success();
}

FailureOr<std::vector<Part>> Cutter::partitionRun(int64_t begin, int64_t end) {
  Description graph = graphOf(begin, end);
  if (failed(addOutputs(graph, begin, end)))
    return failure();
  OwningOpRef<ModuleOp> module = importDescription(graph, pipeline.getContext());
  if (!module)
    return failure();
  auto function = cast<func::FuncOp>(module->getBody()->front());
  if (failed(gk::verifyGraph(function)) || !pipeline.runOn(function, Stage::Fused))
    return failure();
  std::vector<Part> parts = partition(graph, function);
  for (Part &part : parts) {
    for (unsigned &op : llvm::concat<unsigned>(part.ops, part.copies))
      op += begin;
    // The names must outlive `graph`.
    for (StringRef &name : llvm::concat<StringRef>(part.inputs, part.outputs))
      name = *definitions.at(name).entry->name;
  }
  return parts;
}

Part Cutter::partOf(int64_t op) const {
  llvm::SetVector<StringRef> inputs;
  for (const TensorEntry &input : ops[op].inputs)
    if (!input.value)
      inputs.insert(*input.name);
  Part part{.ops = {unsigned(op)}, .inputs = {inputs.begin(), inputs.end()}, .isBasic = true};
  for (const TensorEntry &output : ops[op].outputs)
    part.outputs.emplace_back(*output.name);
  return part;
}

FailureOr<std::vector<Part>> Cutter::run() {
  if (failed(findDefinitions()) || failed(markDeclined()))
    return failure();
  // With no op to cut around, the answer would be the graph that was just refused.
  if (llvm::all_of(ops, [](const OpEntry &op) { return op.whyUnsupported.empty(); }))
    for (const TensorEntry &tensor :
         llvm::concat<const TensorEntry>(description.inputs, description.outputs))
      if (!tensor.whyUnsupported.empty())
        return LogicalResult(gk::emitUnsupported(UnknownLoc::get(pipeline.getContext()))
                             << tensor.whyUnsupported);
  std::vector<Part> parts;
  for (int64_t end = std::ssize(ops), begin = 0; end > 0; end = begin) {
    for (begin = end - 1; isSupported(begin) && begin > 0 && isSupported(begin - 1);)
      --begin;
    FailureOr<std::vector<Part>> made =
        isSupported(begin) ? partitionRun(begin, end) : std::vector{partOf(begin)};
    if (failed(made))
      return failure();
    for (Part &part : llvm::reverse(*made)) {
      readLater.insert_range(part.inputs);
      parts.push_back(std::move(part));
    }
  }
  std::ranges::reverse(parts);
  return parts;
}

} // namespace

FailureOr<std::vector<Part>> partitionAroundUnsupported(Description &description,
                                                        Pipeline &pipeline) {
  return Cutter(description, pipeline).run();
}

} // namespace opweld::mindspore

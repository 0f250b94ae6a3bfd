#include "compiler/driver/Parameters.h"

#include "compiler/driver/Pipeline.h"
#include "compiler/import/Weights.h"
#include "compiler/import/mlir/MlirText.h"
#include "ir/Parameters.h"

#include "mlir/Bytecode/BytecodeWriter.h"

using namespace mlir;

namespace opweld {
namespace {

/// Spares other texts from being read twice. Two characters may stand for eight bytes.
bool mayHaveLargeConstants(StringRef text) {
  constexpr size_t kEnough = kMaxConstantBytes / 4;
  if (text.size() < kEnough)
    return false;
  size_t length = 0;
  for (size_t at = 0; length < kEnough && (at = text.find("dense<", at)) != StringRef::npos;) {
    size_t end = std::min(text.find('>', at), text.size());
    length += end - std::exchange(at, end);
  }
  return length >= kEnough || text.contains("dense_resource<");
}

} // namespace

Result<std::optional<Source>> withoutLargeConstants(const Source &source,
                                                    const CompileOptions &options) {
  std::optional<Source> made;
  if (source.weights || !source.ir.empty() || !mayHaveLargeConstants(source.text) ||
      !imports::isMlir(source.text, source.name))
    return made;
  Pipeline pipeline(source, options);
  if (Status status = pipeline.run(Stage::Gk); !status)
    return status.error();
  func::FuncOp graph = pipeline.graph();
  WeightWriter writer;
  std::vector<ParameterSpec> parameters;
  if (gk::inputsOf(graph).size() == graph.getNumArguments() &&
      failed(turnConstantsIntoParameters(graph, writer, parameters)))
    return pipeline.firstError();
  if (parameters.empty())
    return made;
  made = Source{.name = source.name, .weights = writer.finish(std::move(parameters))};
  llvm::raw_string_ostream text(made->text);
  llvm::raw_string_ostream ir(made->ir);
  graph.print(text, OpPrintingFlags().enableDebugInfo().useLocalScope().assumeVerified());
  if (failed(writeBytecodeToFile(graph->getParentOp(), ir)))
    return pipeline.firstError();
  return made;
}

ArgumentPlaces::ArgumentPlaces(func::FuncOp graph)
    : inputs(gk::inputsOf(graph).size()), parameters(gk::parametersOf(graph).size()) {
  for (Value value : gk::preparedOf(graph))
    offsets.push_back(offsets.back() + alignUp(gk::byteCount(value), kBufferAlignment).constant());
}

void ArgumentPlaces::describe(ModuleImage &image) const {
  image.weights.parameters.resize(parameters);
  image.preparedBytes = offsets.back();
}

void ArgumentPlaces::applyToProgram(Program &program) const { apply(program, inputs, false); }

void ArgumentPlaces::applyToPreparation(Program &preparation) const { apply(preparation, 0, true); }

void ArgumentPlaces::apply(Program &program, size_t firstParameter, bool writesPrepared) const {
  using enum BufferRef::Kind;
  auto place = [&](BufferRef buffer) -> BufferRef {
    size_t number = asConstant(buffer.position).value_or(0);
    if (buffer.kind == Output && writesPrepared)
      return {Prepared, SizeExpr::constant(offsets[number])};
    if (buffer.kind != Input || number < firstParameter)
      return buffer;
    number -= firstParameter;
    if (number < parameters)
      return {Parameter, SizeExpr::constant(static_cast<int64_t>(number))};
    return {Prepared, SizeExpr::constant(offsets[number - parameters])};
  };
  for (Launch &launch : program.launches)
    for (Call &call : launch.calls)
      for (BufferRef &buffer : call.buffers)
        buffer = place(std::move(buffer));
}

} // namespace opweld

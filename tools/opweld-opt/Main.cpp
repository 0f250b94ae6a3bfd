// Runs single passes on IR text, as mlir-opt does. A JSON description is imported first.

#include "codegen/cpu/Passes.h"
#include "codegen/cuda/Passes.h"
#include "compiler/import/Passes.h"
#include "compiler/import/json/JsonReader.h"
#include "compiler/import/linalg/Dialects.h"
#include "expanders/Passes.h"
#include "ir/Graph.h"
#include "passes/Passes.h"

#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

using namespace mlir;
using namespace opweld;

namespace {

bool isJson(const llvm::MemoryBuffer &input) {
  StringRef text = input.getBuffer().ltrim();
  return input.getBufferIdentifier().ends_with(".json") ||
         (text.starts_with("{") && !text.starts_with("{-#"));
}

/// The description as IR text with locations, or null after an error message.
std::unique_ptr<llvm::MemoryBuffer> import(const llvm::MemoryBuffer &input,
                                           const DialectRegistry &registry) {
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.loadDialect<gk::GkDialect, func::FuncDialect>();
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &error) {
    llvm::errs() << input.getBufferIdentifier();
    if (auto place = dyn_cast<FileLineColLoc>(error.getLocation()))
      llvm::errs() << ':' << place.getLine() << ':' << place.getColumn();
    else if (std::optional<gk::Origin> origin = gk::Origin::of(error.getLocation()))
      llvm::errs() << ": " << origin->str();
    llvm::errs() << ": " << error << '\n';
  });
  OwningOpRef<ModuleOp> module = readJson(input.getBuffer(), &context);
  if (!module || failed(gk::verifyGraph(*module->getOps<func::FuncOp>().begin())))
    return nullptr;
  std::string text;
  llvm::raw_string_ostream stream(text);
  module->print(stream, OpPrintingFlags().enableDebugInfo());
  return llvm::MemoryBuffer::getMemBufferCopy(text, input.getBufferIdentifier());
}

} // namespace

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  DialectRegistry registry;
  registry.insert<gk::GkDialect, func::FuncDialect>();
  imports::registerUpstreamDialects(registry);
  registerImportPasses();
  registerExpanderPasses();
  registerGraphPasses();
  registerCpuPasses();
  registerCudaPasses();
  auto [inputPath, outputPath] =
      registerAndParseCLIOptions(argc, argv, "opweld's passes, one at a time\n", registry);

  std::string error;
  std::unique_ptr<llvm::MemoryBuffer> input = openInputFile(inputPath, &error);
  std::unique_ptr<llvm::ToolOutputFile> output =
      input ? openOutputFile(outputPath, &error) : nullptr;
  if (!output) {
    llvm::errs() << error << '\n';
    return EXIT_FAILURE;
  }
  if (isJson(*input))
    input = import(*input, registry);
  if (!input || failed(MlirOptMain(output->os(), std::move(input), registry,
                                   MlirOptMainConfig::createFromCLOptions())))
    return EXIT_FAILURE;
  output->keep();
  return EXIT_SUCCESS;
}

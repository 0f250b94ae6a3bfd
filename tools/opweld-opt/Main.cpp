// Runs single passes on IR text, as mlir-opt does. A file named *.json or *.info is a
// description, and is imported first.

#include "codegen/cpu/Backend.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cuda/Backend.h"
#include "codegen/cuda/Passes.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/import/Passes.h"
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

/// The description as IR text with its origins, or null after an error message.
std::unique_ptr<llvm::MemoryBuffer> import(const llvm::MemoryBuffer &input) {
  Source source{input.getBufferIdentifier().str(), input.getBuffer().str()};
  CompileOptions options;
  Pipeline pipeline(source, options);
  if (Status status = pipeline.run(Stage::Gk); !status) {
    llvm::errs() << status.error().message << '\n';
    return nullptr;
  }
  std::string text;
  llvm::raw_string_ostream stream(text);
  pipeline.graph()->getParentOp()->print(stream, OpPrintingFlags().enableDebugInfo());
  return llvm::MemoryBuffer::getMemBufferCopy(text, source.name);
}

} // namespace

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  DialectRegistry registry;
  registry.insert<gk::GkDialect, func::FuncDialect>();
  registry.addExtension(+[](MLIRContext *, gk::GkDialect *dialect) {
    dialect->targets = {&codegen::cpu::kTarget, &codegen::cuda::kTarget};
  });
  imports::registerInputDialects(registry);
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
  if (StringRef(inputPath).ends_with(".json") || StringRef(inputPath).ends_with(".info"))
    input = import(*input);
  if (!input || failed(MlirOptMain(output->os(), std::move(input), registry,
                                   MlirOptMainConfig::createFromCLOptions())))
    return EXIT_FAILURE;
  output->keep();
  return EXIT_SUCCESS;
}

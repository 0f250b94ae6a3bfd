#include "codegen/common/LlvmIr.h"

#include "codegen/common/translate/Translator.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/LICM.h"
#include "llvm/Transforms/Scalar/LowerExpectIntrinsic.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"

using namespace mlir;

namespace opweld::codegen {
namespace {

/// Left alone, LLVM prints a back end's diagnostics, and exits after an error. A fatal error goes
/// to a handler instead, if the client has installed one.
void handleDiagnostic(const llvm::DiagnosticInfo *diagnostic, void * /*context*/) {
  if (diagnostic->getSeverity() != llvm::DS_Error)
    return;
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
  llvm::reportFatalInternalError(StringRef(text));
}

} // namespace

void loadCodeDialects(MLIRContext &context) {
  context.loadDialect<arith::ArithDialect, LLVM::LLVMDialect, math::MathDialect, scf::SCFDialect,
                      vector::VectorDialect>();
}

std::unique_ptr<llvm::Module> toLlvmIr(ArrayRef<LLVM::LLVMFuncOp> functions,
                                       llvm::LLVMContext &context) {
  context.setDiagnosticHandlerCallBack(handleDiagnostic);
  auto module = std::make_unique<llvm::Module>("opweld", context);
  Translator translator(*module);
  for (LLVM::LLVMFuncOp function : functions)
    translator.add(function);
  std::string fault;
  if (llvm::raw_string_ostream stream(fault); llvm::verifyModule(*module, &stream))
    llvm::reportFatalInternalError("the generated code is not valid: " + Twine(fault));
  return module;
}

std::unique_ptr<llvm::Module> toLlvmIr(ModuleOp code, llvm::LLVMContext &context) {
  return toLlvmIr(llvm::to_vector(code.getOps<LLVM::LLVMFuncOp>()), context);
}

void optimise(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, callGraphs, modules);

  llvm::FunctionPassManager passes;
  passes.addPass(llvm::LowerExpectIntrinsicPass());
  passes.addPass(llvm::EarlyCSEPass());
  passes.addPass(llvm::InstCombinePass());
  passes.addPass(llvm::SimplifyCFGPass());
  passes.addPass(llvm::createFunctionToLoopPassAdaptor(llvm::LICMPass(llvm::LICMOptions()),
                                                       /*UseMemorySSA=*/true));
  for (llvm::Function &function : module)
    if (!function.isDeclaration())
      passes.run(function, functions);
}

} // namespace opweld::codegen

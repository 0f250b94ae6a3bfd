#include "compiler/import/Passes.h"
#include "compiler/import/linalg/Dialects.h"
#include "compiler/import/mlir/MlirReader.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

namespace opweld {

#define GEN_PASS_DEF_IMPORTPASS
#include "compiler/import/Passes.h.inc"

namespace {

struct ImportPass : impl::ImportPassBase<ImportPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<gk::GkDialect>();
    imports::registerInputDialects(registry);
  }
  void runOnOperation() override {
    if (failed(importModule(getOperation())))
      signalPassFailure();
  }
};

} // namespace

void registerImportPasses() {
  registerPass([] { return createImportPass(); });
}

} // namespace opweld

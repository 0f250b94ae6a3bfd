#include "compiler/formats/MlirReader.h"
#include "compiler/formats/Passes.h"
#include "compiler/formats/upstream/Dialects.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

namespace opweld {

#define GEN_PASS_DEF_IMPORTPASS
#include "compiler/formats/Passes.h.inc"

namespace {

struct ImportPass : impl::ImportPassBase<ImportPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<gk::GkDialect>();
    formats::registerUpstreamDialects(registry);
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

// The pass that expands composite ops.

include "mlir/Pass/PassBase.td"

def ExpandPass : Pass<"gk-expand", "::mlir::func::FuncOp"> {
  let summary = "Replaces each gk.composite with primitives";
  let description = [{
    The op table checks each composite and gives its expansion. The primitives take the location of
    the composite. Run-time sizes that an op needs to be equal are added to `gk.equal`.
  }];
  let dependentDialects = ["::opweld::gk::GkDialect"];
}

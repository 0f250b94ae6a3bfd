// The pass that imports other dialects.

include "mlir/Pass/PassBase.td"

def ImportPass : Pass<"gk-import", "::mlir::ModuleOp"> {
  let summary = "Turns linalg on tensors and TOSA into one graph of gk ops";
  let description = [{
    Leaves only the entry function, with its calls inlined. Each `?` of an argument becomes a symbol,
    and sizes that the ops need to be equal become one.
  }];
}

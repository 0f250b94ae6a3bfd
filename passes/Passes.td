// The passes between expansion and code generation, in the order in which they run.

include "mlir/Pass/PassBase.td"

class GraphPass<string flag> : Pass<flag, "::mlir::func::FuncOp"> {
  let dependentDialects = ["::opweld::gk::GkDialect"];
}

def SimplifyPass : GraphPass<"gk-simplify"> {
  let summary = "Folds constants and views, and removes duplicate and dead ops";
  let description = [{
    Fused and unfused graphs both go through it, so it is the last pass that may change a rounding.
    It knows no identity that fails for NaN, infinity or a signed zero.
  }];
}

def ChooseLayoutsPass : GraphPass<"gk-choose-layouts"> {
  let summary = "Moves the channels of convolutions and pooling, and of all between them, last";
  let description = [{
    It reads neither the target nor a cost, so every module of a graph has the same layouts.
  }];
}

def PreparePass : Pass<"gk-prepare", "::mlir::ModuleOp"> {
  let summary = "Moves what depends on parameters alone into a graph of its own, which runs once";
  let description = [{
    Its results become further parameters. A value that would take much more memory than the
    parameters that it comes from stays where it is.
  }];
  let dependentDialects = ["::opweld::gk::GkDialect"];
}

def FusePass : GraphPass<"gk-fuse"> {
  let summary = "Puts every computation into a scheduled `gk.kernel`";
  let options = [
    Option<"merge", "merge", "bool", "true", "Without it, each primitive is a kernel of its own">,
    Option<"stages", "stages", "bool", "true", "Without it, each kernel is one loop nest">,
    Option<"target", "target", "std::string", "", "What to plan for; its bare name will do too">
  ];
}

def PlaceResultsPass : GraphPass<"gk-place-results"> {
  let summary = "Lets kernels store straight into outputs and updated inputs";
  let description = [{
    An update that would overwrite what is still to be read goes through the workspace and a copy.
  }];
}

def AssignLaunchesPass : GraphPass<"gk-assign-launches"> {
  let summary = "Gives each kernel the earliest launch that it can run in";
  let options = [
    Option<"share", "share", "bool", "true", "Without it, each kernel has its launches to itself">
  ];
}

def PlanWorkspacePass : GraphPass<"gk-plan-workspace"> {
  let summary = "Gives intermediates and partial results their offsets in one workspace";
}

opweld_mlir_library(opweld-reference opweld-ir)

opweld_mlir_library(opweld-codegen-sim opweld-codegen-cpu)

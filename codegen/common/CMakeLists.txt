opweld_mlir_library(opweld-codegen-common opweld-ir opweld-runtime)

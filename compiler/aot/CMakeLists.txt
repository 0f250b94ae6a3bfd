opweld_mlir_library(opweld-aot opweld-driver)

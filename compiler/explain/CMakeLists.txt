opweld_mlir_library(opweld-explain opweld-driver)

opweld_mlir_library(opweld-mindspore opweld-driver)

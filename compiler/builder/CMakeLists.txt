opweld_mlir_library(opweld-builder opweld-import MLIRBytecodeWriter nlohmann_json::nlohmann_json)

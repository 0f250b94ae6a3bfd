opweld_mlir_library(opweld-driver
  opweld-import opweld-reference opweld-passes opweld-codegen-cpu opweld-codegen-cuda
  opweld-codegen-sim MLIRBytecodeWriter fmt::fmt-header-only nlohmann_json::nlohmann_json)

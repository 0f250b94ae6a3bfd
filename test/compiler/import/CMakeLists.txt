opweld_mlir_test(import-tests opweld-import nlohmann_json::nlohmann_json)

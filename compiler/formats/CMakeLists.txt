opweld_mlir_library(opweld-formats opweld-expanders)
target_link_libraries(opweld-formats PRIVATE nlohmann_json::nlohmann_json)

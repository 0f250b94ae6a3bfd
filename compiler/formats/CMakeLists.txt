set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name Import)
add_public_tablegen_target(opweld-formats-tablegen)

opweld_mlir_library(opweld-formats opweld-expanders)
add_dependencies(opweld-formats opweld-formats-tablegen)
target_link_libraries(opweld-formats PRIVATE nlohmann_json::nlohmann_json)

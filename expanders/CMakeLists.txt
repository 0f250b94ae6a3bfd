set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name Expander)
add_public_tablegen_target(opweld-expanders-tablegen)

opweld_mlir_library(opweld-expanders opweld-ir)
add_dependencies(opweld-expanders opweld-expanders-tablegen)
target_link_libraries(opweld-expanders PRIVATE nlohmann_json::nlohmann_json)

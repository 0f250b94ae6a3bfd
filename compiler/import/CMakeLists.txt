set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name Import)
add_public_tablegen_target(opweld-import-tablegen)

opweld_mlir_library(opweld-import opweld-expanders)
add_dependencies(opweld-import opweld-import-tablegen)
target_link_libraries(opweld-import PRIVATE nlohmann_json::nlohmann_json)

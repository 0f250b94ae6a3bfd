set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name Graph)
add_public_tablegen_target(opweld-passes-tablegen)

opweld_mlir_library(opweld-passes opweld-ir)
add_dependencies(opweld-passes opweld-passes-tablegen)

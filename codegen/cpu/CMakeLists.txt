set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name Cpu)
add_public_tablegen_target(opweld-codegen-cpu-tablegen)

opweld_mlir_library(opweld-codegen-cpu opweld-codegen-common)
add_dependencies(opweld-codegen-cpu opweld-codegen-cpu-tablegen)

set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name Cuda)
add_public_tablegen_target(opweld-codegen-cuda-tablegen)

opweld_mlir_library(opweld-codegen-cuda opweld-codegen-common)
add_dependencies(opweld-codegen-cuda opweld-codegen-cuda-tablegen)

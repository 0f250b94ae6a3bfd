opweld_mlir_test(math-tests opweld-driver opweld-runtime fmt::fmt-header-only)

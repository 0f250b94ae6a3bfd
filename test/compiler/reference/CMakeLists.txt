opweld_mlir_test(reference-tests opweld-reference)

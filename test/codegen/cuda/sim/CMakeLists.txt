opweld_mlir_test(simulator-tests opweld-explain)

opweld_mlir_test(expanders-tests opweld-expanders)

opweld_mlir_test(cuda-tests opweld-driver)

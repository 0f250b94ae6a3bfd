opweld_mlir_test(ir-tests opweld-ir)

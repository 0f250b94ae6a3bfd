opweld_test(ir-tests opweld-ir)

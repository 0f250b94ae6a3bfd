opweld_test(expanders-tests opweld-expanders)

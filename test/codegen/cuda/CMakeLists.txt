opweld_test(cuda-tests opweld-driver)

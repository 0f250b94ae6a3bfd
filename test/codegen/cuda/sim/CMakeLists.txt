opweld_test(simulator-tests opweld-driver)

opweld_test(simulator-tests opweld-explain)

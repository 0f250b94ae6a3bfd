opweld_test(simulator-tests opweld-codegen-sim)

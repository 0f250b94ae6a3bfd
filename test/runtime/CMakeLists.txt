opweld_test(runtime-tests opweld-runtime opweld-allocations)

opweld_test(reference-tests opweld-reference)

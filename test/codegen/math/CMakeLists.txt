opweld_test(math-tests opweld-driver opweld-runtime fmt::fmt-header-only)

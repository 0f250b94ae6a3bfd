find_package(Threads REQUIRED)
opweld_test(api-tests opweld::compiler Threads::Threads fmt::fmt-header-only)
add_test(NAME api-tests-cold COMMAND api-tests [cold])

opweld_public_library(compiler opweld-driver)
target_link_libraries(opweld_compiler PUBLIC opweld::runtime)

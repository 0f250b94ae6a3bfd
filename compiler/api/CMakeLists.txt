opweld_public_library(compiler opweld-driver)
target_link_libraries(opweld_compiler PUBLIC opweld::runtime)
# For OutOfMemory.cpp.
target_link_options(opweld_compiler PRIVATE LINKER:--wrap=malloc,--wrap=_Znwm)

# Objects get this code as bitcode, from compiler/aot. Here the warnings and the linters see it.
opweld_library(opweld-object opweld::runtime)
